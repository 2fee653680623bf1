package dashboard

import (
	"log/slog"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/gin-gonic/gin"

	tt "github.com/gcfarm/gcfarm/internal/testing/trialtest"
)

const testToken = "a-token-for-tests"

func TestOtherPagesCannotSubmitCancelOrRead(t *testing.T) {
	t.Parallel()
	s := newSite(t, Config{})
	s.do("POST", "/api/v1/sweeps", tinySweep, asYAML).is(201)
	for _, headers := range [][]string{
		{"Origin: https://other.example"},
		{"Origin: null"},
		{"Origin: http://127.0.0.1:1"},
		{"Sec-Fetch-Site: cross-site", "Sec-Fetch-Dest: empty"},
		{"Sec-Fetch-Site: same-site", "Sec-Fetch-Dest: iframe"},
		// A name that its owner has pointed at this machine.
		{"Host: other.example", "Origin: http://other.example", "Sec-Fetch-Site: same-origin"},
		{"Host: localhost.other.example"},
	} {
		s.do("POST", "/api/v1/sweeps", tinySweep, append(headers, asYAML)...).is(403, `"error"`)
		for _, path := range []string{"/api/v1/sweeps/latest/cancel", "/sweeps/latest/cancel", "/sweeps/latest/again", "/new"} {
			s.do("POST", path, "", headers...).is(403)
		}
		for _, path := range []string{"/api/v1/sweeps", "/api/v1/backup", "/"} {
			s.get(path, headers...).is(403)
		}
	}
	// A link from elsewhere opens a page, but a form from elsewhere does nothing.
	followed := []string{"Sec-Fetch-Site: cross-site", "Sec-Fetch-Dest: document"}
	s.do("POST", "/sweeps/latest/cancel", "", followed...).is(403)
	if policy := s.get("/sweeps/latest", followed...).is(200).header.Get("Content-Security-Policy"); !strings.Contains(policy, "frame-ancestors 'none'") {
		t.Errorf("the policy is %q", policy)
	}
	for _, own := range []string{"Origin: " + s.url, "Host: localhost:8080", "Host: [::1]:8080", "Sec-Fetch-Site: same-origin"} {
		if list := s.get("/api/v1/sweeps", own).is(200, `"state":"running"`); strings.Count(list.body, `"id"`) != 1 {
			t.Errorf("sweeps: %s", list.body)
		}
	}
}

func TestTheTokenGuardsEveryRouteButTheProbes(t *testing.T) {
	t.Parallel()
	s := newSite(t, Config{Token: testToken})
	id := s.store("secret-name", tt.Cell("g1", tt.From(100)))
	open := regexp.MustCompile(`^/(healthz|readyz|login|logout|assets/)`)
	guarded := 0
	for _, route := range New(s.Coordinator, Config{}).(*gin.Engine).Routes() {
		if open.MatchString(route.Path) {
			continue
		}
		guarded++
		for _, header := range []string{"Accept: */*", "Authorization: Bearer wrong", "Authorization: " + testToken, "Authorization: Basic " + testToken} {
			if a := s.do(route.Method, strings.Replace(route.Path, ":id", id, 1), "", header).is(401); strings.Contains(a.body, "secret-name") {
				t.Errorf("%s shows a sweep", a.what)
			}
		}
	}
	if guarded < 40 {
		t.Errorf("only %d routes were tried", guarded)
	}
	s.get("/healthz", "Host: farm.example").is(200)
	s.get("/readyz").is(200)
	s.get("/api/v1/sweeps", "Authorization: Bearer "+testToken, "Host: farm.example").is(200, "secret-name")
	s.get("/api/v1/sweeps", "Authorization: Bearer "+testToken, "Origin: https://other.example").is(403)
}

func TestSessionsNeverShowTheToken(t *testing.T) {
	t.Parallel()
	log, err := os.Create(filepath.Join(t.TempDir(), "log"))
	if err != nil {
		t.Fatal(err)
	}
	defer log.Close()
	s := newSite(t, Config{Token: testToken, Logger: slog.New(slog.NewTextHandler(log, &slog.HandlerOptions{Level: slog.LevelDebug}))})
	seen := s.get("/workers?token="+testToken).is(401, `type="password"`).body
	seen += s.do("POST", "/login", "token="+testToken+"x").is(401, "not this server").body
	login := s.do("POST", "/login", "next=/workers&token="+testToken).is(303)
	cookie, err := http.ParseSetCookie(login.header.Get("Set-Cookie"))
	if err != nil || !cookie.HttpOnly || cookie.SameSite != http.SameSiteLaxMode || login.header.Get("Location") != "/workers" {
		t.Fatalf("the answer has %v (%v)", login.header, err)
	}
	session := "Cookie: " + cookie.Name + "="
	seen += cookie.String() + s.get("/workers", session+cookie.Value).is(200, "Sign out").body
	s.do("POST", "/new", "", session+cookie.Value, "Origin: http://127.0.0.1:1").is(403)
	for _, forged := range []string{
		"9" + cookie.Value, (&server{token: testToken}).session(time.Now().Unix() - 1), (&server{token: "earlier"}).session(time.Now().Unix() + 999),
	} {
		s.get("/workers", session+forged).is(401)
	}
	for _, next := range []string{"//other.example", `/\other.example`, "https://other.example", "/%09/other.example"} {
		if got := s.do("POST", "/login", "token="+testToken+"&next="+next).is(303).header.Get("Location"); got != "/" {
			t.Errorf("next=%s leads to %s", next, got)
		}
	}
	logged, err := os.ReadFile(log.Name())
	if err != nil || !strings.Contains(string(logged), "route=/workers") || strings.Contains(seen+string(logged), testToken) {
		t.Errorf("the token shows, or nothing was logged (%v):\n%s\n%s", err, logged, seen)
	}
}
