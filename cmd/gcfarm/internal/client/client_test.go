package client

import (
	"encoding/pem"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

func connect(t *testing.T, config Config) *Client {
	t.Helper()
	c, err := New(config)
	if err != nil {
		t.Fatal(err)
	}
	return c
}

func TestSubmitRepeatsWithOneKeyWhenTheAnswerIsLost(t *testing.T) {
	keys := make(chan string, createAttempts+1)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if body, _ := io.ReadAll(r.Body); string(body) != "sweep" || r.Header.Get("Authorization") != "Bearer secret" {
			t.Errorf("got %q with %v", body, r.Header)
		}
		switch keys <- r.Header.Get("Idempotency-Key"); len(keys) {
		case 1:
			panic(http.ErrAbortHandler)
		case 2:
			w.WriteHeader(http.StatusServiceUnavailable)
		default:
			fmt.Fprint(w, `{"id": "abc"}`)
		}
	}))
	defer server.Close()
	c := connect(t, Config{URL: strings.TrimPrefix(server.URL, "http://") + "/", Token: "secret\n"})
	for range 2 {
		if status, err := c.Submit(t.Context(), []byte("sweep")); err != nil || status.ID != "abc" {
			t.Fatal(status, err)
		}
	}
	if first := <-keys; first == "" || <-keys != first || <-keys != first || <-keys == first {
		t.Error("the tries of one submission must share a key, and the next must have another")
	}
}

func TestErrorsNameTheCause(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch filepath.Base(r.URL.Path) {
		case "missing":
			http.Error(w, `{"error": "no sweep is named missing"}`, http.StatusNotFound)
		case "guarded":
			w.WriteHeader(http.StatusUnauthorized)
		default:
			fmt.Fprint(w, "<html>")
		}
	}))
	c := connect(t, Config{URL: strings.Replace(server.URL, "//", "//me:hunter2@", 1)})
	check := func(ref, want string) {
		t.Helper()
		if _, err := c.Sweep(t.Context(), ref); err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%s: got %v, want %q and no password", ref, err, want)
		}
	}
	check("missing", "no sweep is named missing")
	check("guarded", "--token")
	check("other", "does not answer as a gcfarm coordinator")
	server.Close()
	check("any", "gcfarm serve")
}

func TestAStreamThatIsCutShortIsAnError(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Length", "1000")
		fmt.Fprintln(w, `{"status": "ok"}`)
	}))
	defer server.Close()
	var errs []error
	for _, err := range connect(t, Config{URL: server.URL}).Trials(t.Context(), "latest") {
		errs = append(errs, err)
	}
	if len(errs) != 2 || errs[0] != nil || !errors.Is(errs[1], io.ErrUnexpectedEOF) {
		t.Error(errs)
	}
}

func TestAPrivateAuthority(t *testing.T) {
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, "[]") }))
	server.Config.ErrorLog = slog.NewLogLogger(slog.DiscardHandler, slog.LevelError)
	server.StartTLS()
	defer server.Close()
	if _, err := connect(t, Config{URL: server.URL}).Workers(t.Context()); err == nil || !strings.Contains(err.Error(), "--server-ca") {
		t.Errorf("without the authority: %v", err)
	}
	file := filepath.Join(t.TempDir(), "ca.pem")
	if err := os.WriteFile(file, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw}), 0o600); err != nil {
		t.Fatal(err)
	}
	if _, err := connect(t, Config{URL: server.URL, CAFile: file}).Workers(t.Context()); err != nil {
		t.Error(err)
	}
}

func TestOnlyABackupMayTakeAnyTimeToBegin(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if !strings.HasSuffix(r.URL.Path, "/backup") {
			<-r.Context().Done()
			return
		}
		time.Sleep(200 * time.Millisecond)
		fmt.Fprint(w, "{}")
	}))
	defer server.Close()
	c := connect(t, Config{URL: server.URL, answerTimeout: time.Millisecond})
	if _, err := c.Sweep(t.Context(), "latest"); !errors.Is(err, ErrUnreachable) {
		t.Errorf("a status that came late: %v", err)
	}
	backup, err := c.Backup(t.Context())
	if err != nil || backup.Close() != nil {
		t.Errorf("a backup that came late: %v", err)
	}
}
