package farmtest

import (
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
)

func TestRedirectNeverLooksLikeSuccess(t *testing.T) {
	f := startFarm(t)
	id := f.importWalls("kept", 100, 1, 0)
	file := filepath.Join(t.TempDir(), "sweep.yaml")
	Check(t, os.WriteFile(file, []byte(QuickSweep), 0o600))
	redirect := func(code int) string {
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			http.Redirect(w, r, f.URL+r.URL.RequestURI(), code)
		}))
		t.Cleanup(server.Close)
		return server.URL
	}
	moved, keeping := redirect(http.StatusMovedPermanently), redirect(http.StatusPermanentRedirect)
	contains(t, Command(t, 1, "submit", file, "--server", moved), "redirects to "+f.URL)
	contains(t, Command(t, 1, "delete", id, "--server", moved), "redirects to "+f.URL)
	contains(t, Command(t, 0, "status", id, "--server", moved), "kept")
	Command(t, 0, "delete", id, "--server", keeping)
	added := strings.TrimSpace(Command(t, 0, "submit", file, "--server", keeping))
	if sweeps := Must(f.Client.Sweeps(t.Context()))(t); len(sweeps) != 1 || sweeps[0].ID != added {
		t.Errorf("sweeps: %+v", sweeps)
	}
}

func TestFirstInterruptEndsACommandThatWaitsForInput(t *testing.T) {
	t.Parallel()
	for _, command := range []string{"compare", "recommend", "export", "chart", "submit", "submit --local", "submit --wait", "status", "import", "events"} {
		t.Run(command, func(t *testing.T) {
			t.Parallel()
			input := filepath.Join(t.TempDir(), "input.jsonl")
			Check(t, syscall.Mkfifo(input, 0o600))
			args := append(strings.Fields(command), input)
			if command == "chart" {
				args = append(args, "-o", filepath.Join(t.TempDir(), "chart.svg"))
			}
			p := Gcfarm(t, args...).Start()
			// This succeeds once the command has opened the other end.
			Eventually(t, "it reads", func() bool {
				pipe, err := os.OpenFile(input, os.O_WRONLY|syscall.O_NONBLOCK, 0)
				if err == nil {
					t.Cleanup(func() { _ = pipe.Close() })
				}
				return err == nil || !p.Running()
			})
			p.Signal(syscall.SIGINT)
			if status := p.Wait(); status != 1 || !strings.Contains(p.Log(), "interrupted") {
				t.Errorf("exit status %d", status)
			}
		})
	}
}

func TestUnknownGinModeIsIgnored(t *testing.T) {
	t.Parallel()
	f := NewFarm(t, "")
	f.Serve.Setenv("GIN_MODE", "production")
	contains(t, f.Start().text("/"), "Sweeps")
}

func TestSigningOutEndsTheSessionForGood(t *testing.T) {
	const token = "a-token-for-this-test"
	f := startFarm(t, "--token", token)
	send := func(method, path, body string, cookie *http.Cookie) (int, []*http.Cookie) {
		request := Must(http.NewRequestWithContext(t.Context(), method, f.URL+path, strings.NewReader(body)))(t)
		if request.Close = true; cookie != nil {
			request.AddCookie(cookie)
		}
		response, err := http.DefaultTransport.RoundTrip(request)
		Check(t, err)
		Check(t, response.Body.Close())
		return response.StatusCode, response.Cookies()
	}
	_, ended := send(http.MethodPost, "/login", "token="+url.QueryEscape(token), nil)
	_, other := send(http.MethodPost, "/login", "token="+url.QueryEscape(token), nil)
	send(http.MethodPost, "/logout", "", ended[0])
	for range 2 {
		gone, _ := send(http.MethodGet, "/", "", ended[0])
		if kept, _ := send(http.MethodGet, "/", "", other[0]); gone != http.StatusUnauthorized || kept != http.StatusOK {
			t.Errorf("the session that signed out gets %d, and another %d", gone, kept)
		}
		f.Serve.Kill()
		f.Start()
	}
}

func TestNextWorkerRemovesTheFolderOfOneThatWasKilled(t *testing.T) {
	f := startFarm(t)
	tmp := t.TempDir()
	folders := func() []string { return Must(filepath.Glob(filepath.Join(tmp, "gcfarm-artifacts-*")))(t) }
	killed := f.NewWorker("killed").Setenv("TMPDIR", tmp).Start()
	f.Submit(eventSweep(1e8) + "repeats: 1\nhardware: test")
	Eventually(t, "the trial has its folder", func() bool {
		return len(Must(filepath.Glob(filepath.Join(tmp, "gcfarm-artifacts-*", "events*")))(t)) > 0
	})
	next := f.NewWorker("next", "--hardware", "other").Setenv("TMPDIR", tmp)
	next.Start().AwaitLog("joined")
	if next.Stop(); len(folders()) != 1 {
		t.Fatal("the folder of a live worker was removed")
	}
	killed.Kill()
	next.Start()
	Eventually(t, "the folder is gone", func() bool { return len(folders()) == 0 })
}
