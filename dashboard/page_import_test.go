package dashboard

import (
	"bytes"
	"compress/gzip"
	"mime/multipart"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/chromedp"
)

const gcLogs = "../internal/gclog/testdata/"

func (s *site) upload(name string, log []byte, fields ...string) answer {
	var body bytes.Buffer
	form := multipart.NewWriter(&body)
	for i := 0; i < len(fields); i += 2 {
		_ = form.WriteField(fields[i], fields[i+1])
	}
	file, _ := form.CreateFormFile("log", name)
	_, _ = file.Write(log)
	_ = form.Close()
	return s.do(http.MethodPost, "/import", body.String(), "Content-Type: "+form.FormDataContentType())
}

func TestUploadsThatAreRefused(t *testing.T) {
	s := newSite(t, Config{})
	s.upload("<b>.log", []byte("hello\n"), "workload", `"shop"`, "each", "on").
		is(http.StatusBadRequest, "&lt;b&gt;.log: no line of it", `value="&#34;shop&#34;"`, `name="each" checked`)
	s.upload("", nil).is(http.StatusBadRequest, "choose a log")
	s.upload("a.jfr", []byte("FLR\x00\x00\x02")).is(http.StatusBadRequest, "flight recording")
	s.upload("a.log", []byte("Using G1\nGC(0) Pause Young 1ms\nUsing Serial\n")).is(http.StatusBadRequest, "tick the box")
	s.upload("a.log", []byte("Using G1\n"), "workload", strings.Repeat("x", maxLogFormBytes)).is(http.StatusBadRequest, "over the limit")
	s.do(http.MethodPost, "/import", "log=x", "Content-Type: application/x-www-form-urlencoded").is(http.StatusBadRequest, "reading the form")

	var mebibyte bytes.Buffer
	packer := gzip.NewWriter(&mebibyte)
	_, _ = packer.Write(make([]byte, 1<<20))
	_ = packer.Close()
	s.upload("a.log.gz", bytes.Repeat(mebibyte.Bytes(), maxLogBytes>>20+1)).is(http.StatusRequestEntityTooLarge, "limit of 256MiB")
	s.get("/").is(http.StatusOK, "No sweeps yet")
}

// deadlines notes the read deadline of a connection.
type deadlines struct {
	*httptest.ResponseRecorder
	read time.Time
}

func (d *deadlines) SetReadDeadline(at time.Time) error { d.read = at; return nil }

func TestAnImportThatStandsStillCannotKeepItsTurn(t *testing.T) {
	t.Parallel()
	handler := New(newSite(t, Config{}).Coordinator, Config{})
	for path, kind := range map[string]string{"/import": "multipart/form-data; boundary=b", "/api/v1/imports": "application/jsonl"} {
		connection := &deadlines{ResponseRecorder: httptest.NewRecorder()}
		request := httptest.NewRequestWithContext(t.Context(), http.MethodPost, "http://localhost"+path, readerFunc(func([]byte) (int, error) {
			if connection.read.IsZero() {
				t.Errorf("%s would wait for ever", path)
			}
			return 0, os.ErrDeadlineExceeded
		}))
		request.Header.Set("Content-Type", kind)
		if handler.ServeHTTP(connection, request); connection.Code != http.StatusBadRequest {
			t.Errorf("%s: status %d", path, connection.Code)
		}
	}
}

func (b *browser) attach(path string) {
	b.t.Helper()
	path, err := filepath.Abs(path)
	if err != nil {
		b.t.Fatal(err)
	}
	b.do(chromedp.SetUploadFiles(chromedp.CSS("#log"), []string{path}))
}

func TestBrowserDiagnosesAnUploadedLog(t *testing.T) {
	s := newSite(t, Config{})
	b := newBrowser(t, s, "400")
	b.open("/")
	b.follow("#import-log")
	b.has("#help-log", "At most 256 MiB")
	b.enter("#workload", "shop")

	large := filepath.Join(t.TempDir(), "large.log")
	if err := os.WriteFile(large, nil, 0o600); err != nil || os.Truncate(large, maxLogBytes+1) != nil {
		t.Fatal(err)
	}
	b.attach(large)
	b.has("#problem-log", "over the limit of 256 MiB")

	b.attach(gcLogs + "generate.sh")
	b.follow("#read-log")
	b.has("#problem-log", "no line of it is from a GC log")
	b.until(`document.getElementById("workload").value === "shop"`)

	b.attach(gcLogs + "jdk8-g1-everything.log.gz")
	b.follow("#read-log")
	b.has("h1", "jvm/g1 on shop")
	b.has(".facts", "out-of-memory")
	b.count("#findings .trouble", 2)
	b.has("#findings", "kept rising after start-up")
	b.has("#figures", "live set")
	b.has("#after-collection svg", "whole heap")
	b.has(".shares", "Allocation Failure")
	b.has("#suggestion pre", "workloads: [shop]")
	b.until(`fetch(document.querySelector("#suggestion a").href).then(r => r.text()).then(text => window.file = text),
		window.file === document.querySelector("#suggestion pre").textContent`)

	b.do(chromedp.Evaluate[chromedp.Void]("history.go(-2)"))
	b.until(`document.getElementById("workload")?.value === "shop"`)
	b.click("#each")
	b.attach(gcLogs + "awkward/2-restarts-no-banner.log.gz")
	b.follow("#read-log")
	b.has("h1", "import of 2-restarts-no-banner.log.gz")
	b.has(".facts", "3 trials")
}
