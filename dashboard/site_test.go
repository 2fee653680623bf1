package dashboard

import (
	"encoding/json"
	"fmt"
	"html"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"

	"github.com/gcfarm/gcfarm/coordinator"
	"github.com/gcfarm/gcfarm/internal/testing/farmtest"
	"github.com/gcfarm/gcfarm/store/trial"
	"github.com/gcfarm/gcfarm/worker"
)

// site is a real farm behind a dashboard on a loopback port.
type site struct {
	*farmtest.Embedded
	t   testing.TB
	url string
	// locks is where its workers lock their cores. It is removed after they stop.
	locks string
}

func newSite(t testing.TB, config Config) *site {
	t.Helper()
	locks := t.TempDir()
	f := farmtest.Embed(t, t.TempDir(), coordinator.Config{})
	server := httptest.NewServer(New(f.Coordinator, config))
	t.Cleanup(server.Close)
	return &site{f, t, server.URL, locks}
}

// addWorkers starts a worker of each class. They share cores with each other, and
// wait for no other test. A test that calls this cannot be parallel.
func (s *site) addWorkers(classes ...string) {
	s.t.Helper()
	s.t.Setenv("GCFARM_LOCK_DIR", s.locks)
	for _, class := range classes {
		s.AddWorker(worker.Config{Name: "on-" + class, Hardware: class})
	}
}

// store saves records as a sweep, and returns its ID.
func (s *site) store(name string, records ...[]trial.Record) string {
	s.t.Helper()
	status, err := s.Import(s.t.Context(), coordinator.Import{Name: name, Labels: map[string]string{"commit": name}, Records: slices.Concat(records...)}, "")
	if err != nil {
		s.t.Fatal(err)
	}
	return status.ID
}

type answer struct {
	t      testing.TB
	what   string
	status int
	header http.Header
	body   string
}

// do sends a request with headers given as "Name: value", and follows no redirect.
func (s *site) do(method, path, body string, headers ...string) answer {
	s.t.Helper()
	request, err := http.NewRequestWithContext(s.t.Context(), method, s.url+path, strings.NewReader(body))
	if err != nil {
		s.t.Fatal(err)
	}
	for _, header := range headers {
		if name, value, _ := strings.Cut(header, ": "); name == "Host" {
			request.Host = value
		} else {
			request.Header.Set(name, value)
		}
	}
	response, err := http.DefaultTransport.RoundTrip(request)
	if err != nil {
		s.t.Fatal(err)
	}
	defer response.Body.Close()
	content, err := io.ReadAll(response.Body)
	if err != nil {
		s.t.Fatal(err)
	}
	return answer{s.t, fmt.Sprint(method, " ", path, " ", headers), response.StatusCode, response.Header, string(content)}
}

func (s *site) get(path string, headers ...string) answer {
	s.t.Helper()
	return s.do(http.MethodGet, path, "", headers...)
}

// is checks the status, and that the body has each text, escaped for HTML or not.
func (a answer) is(status int, texts ...string) answer {
	a.t.Helper()
	if a.status != status {
		a.t.Fatalf("%s: status %d, want %d: %.2000s", a.what, a.status, status, a.body)
	}
	for _, text := range texts {
		if !strings.Contains(a.body, text) && !strings.Contains(html.UnescapeString(a.body), text) {
			a.t.Errorf("%s lacks %q: %.3000s", a.what, text, a.body)
		}
	}
	return a
}

func decode[T any](a answer) (value T) {
	a.t.Helper()
	if err := json.Unmarshal([]byte(a.body), &value); err != nil {
		a.t.Fatalf("%s: %v: %s", a.what, err, a.body)
	}
	return value
}

const (
	asYAML = "Content-Type: application/yaml"
	// tinySweep is two trials of a few milliseconds.
	tinySweep = "name: tiny\ncollectors: [semispace]\nworkloads: [{name: binary-trees, params: {depth: 8}}]\nheaps: [8MiB]\nrepeats: 2\n"
)
