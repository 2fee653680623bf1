package dashboard

import (
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"net/http"
	"net/netip"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/gin-gonic/gin"
)

const sessionLife = 30 * 24 * time.Hour

func setSecurityHeaders(c *gin.Context) {
	h := c.Writer.Header()
	h.Set("Content-Security-Policy", "default-src 'self'; base-uri 'none'; form-action 'self'; frame-ancestors 'none'")
	h.Set("Cross-Origin-Resource-Policy", "same-origin")
	h.Set("X-Content-Type-Options", "nosniff")
	h.Set("Referrer-Policy", "same-origin")
	h.Set("Cache-Control", "no-store")
}

// checkOrigin keeps out the other pages in a user's browser.
func (s *server) checkOrigin(c *gin.Context) {
	r := c.Request
	switch {
	// A page can point its own name at 127.0.0.1, and is then of the same origin.
	// With a token that gains it nothing, as the cookie is not sent to its name.
	case s.token == "" && !isLoopback(r.Host):
		s.fail(c, refuse(http.StatusForbidden, "without a token this server answers only to localhost, not to %q; start it with --token to use other names", r.Host))
	case isForeign(r):
		s.fail(c, refuse(http.StatusForbidden, "this request comes from a page of another origin"))
	}
}

func isLoopback(host string) bool {
	name := (&url.URL{Host: host}).Hostname()
	address, err := netip.ParseAddr(name)
	return strings.EqualFold(name, "localhost") || err == nil && address.IsLoopback()
}

// isForeign reports whether another origin's page made the request, other than
// by a link that the user followed.
func isForeign(r *http.Request) bool {
	if r.Method == http.MethodGet && r.Header.Get("Sec-Fetch-Dest") == "document" {
		return false
	}
	// The library lets every read pass, so it is asked about a write.
	write := &http.Request{Method: http.MethodPost, Host: r.Host, URL: r.URL, Header: r.Header}
	return http.NewCrossOriginProtection().Check(write) != nil
}

func (s *server) checkToken(c *gin.Context) {
	if s.token == "" || s.hasSession(c.Request) {
		return
	}
	scheme, given, _ := strings.Cut(c.GetHeader("Authorization"), " ")
	if strings.EqualFold(scheme, "Bearer") && s.isToken(given) {
		return
	}
	c.Header("WWW-Authenticate", `Bearer realm="gcfarm"`)
	switch {
	case !wantsJSON(c):
		c.Abort()
		if err := s.interrupt(c); err != nil {
			s.fail(c, err)
		}
	case given == "":
		s.fail(c, refuse(http.StatusUnauthorized, "this server needs a token: pass --token, or send it as 'Authorization: Bearer TOKEN'"))
	default:
		s.fail(c, refuse(http.StatusUnauthorized, "the token is wrong"))
	}
}

// isToken compares digests, so that its time tells nothing, not even the length.
func (s *server) isToken(given string) bool {
	a, b := sha256.Sum256([]byte(strings.TrimSpace(given))), sha256.Sum256([]byte(strings.TrimSpace(s.token)))
	return hmac.Equal(a[:], b[:])
}

// holdsToken reports whether a user tried to pass the token in the query, in
// which case the URL must not be repeated in a page.
func (s *server) holdsToken(u *url.URL) bool {
	for _, values := range u.Query() {
		for _, value := range values {
			if s.isToken(value) {
				return true
			}
		}
	}
	return false
}

// A session is its time of expiry and a random ID, signed with the token. So the browser
// never keeps the token, sessions outlast a restart, and a new token ends them all. The
// store knows only those that were ended early.
func (s *server) session(expiry int64) string { return s.sign(fmt.Sprint(expiry, ".", rand.Text())) }

func (s *server) sign(session string) string {
	mac := hmac.New(sha256.New, []byte(s.token))
	mac.Write([]byte("gcfarm session " + session))
	return session + "." + hex.EncodeToString(mac.Sum(nil))
}

// sessionOf returns the ID of a request's session, or "" if it has none that is valid.
func (s *server) sessionOf(r *http.Request) (id string, expiry time.Time) {
	cookie, err := r.Cookie(cookieName(r))
	if err != nil || s.token == "" {
		return "", expiry
	}
	text, rest, _ := strings.Cut(cookie.Value, ".")
	id, _, _ = strings.Cut(rest, ".")
	seconds, err := strconv.ParseInt(text, 10, 64)
	if err != nil || time.Now().Unix() >= seconds || !hmac.Equal([]byte(cookie.Value), []byte(s.sign(text+"."+id))) || s.farm.SignedOut(id) {
		return "", expiry
	}
	return id, time.Unix(seconds, 0)
}

func (s *server) hasSession(r *http.Request) bool {
	id, _ := s.sessionOf(r)
	return id != ""
}

// cookieName includes the port, since browsers share cookies among a host's
// ports and two farms would sign each other's users out.
func cookieName(r *http.Request) string { return "gcfarm_session" + (&url.URL{Host: r.Host}).Port() }

func setSession(c *gin.Context, value string, seconds int) {
	http.SetCookie(c.Writer, &http.Cookie{
		Name: cookieName(c.Request), Value: value, Path: "/", MaxAge: seconds,
		HttpOnly: true, SameSite: http.SameSiteLaxMode,
		Secure: c.Request.TLS != nil || strings.HasPrefix(c.GetHeader("Origin"), "https:"),
	})
}
