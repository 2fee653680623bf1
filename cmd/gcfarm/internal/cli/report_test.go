package cli

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	tt "github.com/gcfarm/gcfarm/internal/testing/trialtest"
	"github.com/gcfarm/gcfarm/store/trial"
)

// reported runs report, and returns the file that it wrote.
func reported(t *testing.T, stdin, extension string, args ...string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "report"+extension)
	var output strings.Builder
	if status := Main(t.Context(), append([]string{"report", "-o", path}, args...), strings.NewReader(stdin), &output, &output); status != 0 {
		t.Fatalf("report %v: status %d\n%s", args, status, &output)
	}
	text, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

func mentions(t *testing.T, text string, words ...string) {
	t.Helper()
	for _, word := range words {
		if !strings.Contains(text, word) {
			t.Errorf("no %q in\n%.3000s", word, text)
		}
	}
}

func TestReportStandsAlone(t *testing.T) {
	hostile := tt.Workload(tt.Hostile + "\n# heading")
	troubled := func(r *trial.Record) {
		r.Warnings = []trial.Warning{{Code: "noisy", Message: tt.Hostile}}
		r.Findings = []trial.Finding{{Code: trial.FindingHeapTooSmall, Message: "it was full", Remedy: "give it more"}}
		r.Findings = append(r.Findings, trial.Finding{Code: trial.FindingLeak, Message: "über-cache grew", Remedy: "bound it"})
		r.Runtime.FlagSet = []string{"-Da=\n```\n<script>"}
	}
	file := exportedFile(t, tt.Cell("jvm/g1", tt.From(100), onJDK, hostile, tt.Detailed), tt.Cell("jvm/zgc", tt.From(80), onJDK, hostile, tt.Detailed, troubled),
		tt.Cell("jvm/serial", []float64{1}, onJDK, hostile, tt.Failed(trial.OutOfMemory)))
	both := []string{"Findings", "It was full. Give it more.", "Über-cache grew.", "-XX:", "UseZGC -Xms128m", "102 ms [100–105]", "better", "Warnings", "noisy", "out-of-memory", "Method", "jvm 17.0.9"}

	page := reported(t, "", ".html", file, "--baseline", "collector=jvm/g1")
	mentions(t, page, append(both, "<svg", "Pause by percentile", "&lt;script&gt;")...)
	if found := regexp.MustCompile(`<script|<link|<img|\b(src|href)=|url\(`).FindString(page); found != "" {
		t.Errorf("the page has %s", found)
	}

	text := reported(t, "", ".md", file, "--baseline", "collector=jvm/g1")
	mentions(t, text, append(both, "| --- |", "data:image/svg+xml;base64,")...)
	for line := range strings.Lines(text) {
		if !strings.HasPrefix(line, "    ") && regexp.MustCompile("<script|\\[a\\]\\(b|^# heading|^```|\x1b|' \\| \\[").MatchString(line) {
			t.Errorf("markup in %q", line)
		}
	}

	mentions(t, reported(t, "", ".md", file, "--require", "wall<1ms"), "the nearest is")
	analyse(t, []string{"report", file, "-o", "report.pdf"}, exitUsage, ".html or .md")
	analyse(t, []string{"report", file, "-o", filepath.Join(t.TempDir(), "r.md"), "--where", "heap=9x"}, exitUsage, "--where")
}

func TestReportReadsALogWithNoServer(t *testing.T) {
	log := "[0.005s][info][gc] Using Serial\n"
	for i := range 30 {
		log += fmt.Sprintf("[%d.500s][info][gc] GC(%d) Pause Full (System.gc()) 40M->10M(64M) 200.000ms\n", 10*i+1, i)
	}
	path := filepath.Join(t.TempDir(), "gc.log")
	if err := os.WriteFile(path, []byte(log), 0o600); err != nil {
		t.Fatal(err)
	}
	for _, page := range []string{reported(t, "", ".html", path), reported(t, log, ".html", "-")} {
		mentions(t, page, trial.FindingExplicitGC, "Pauses for System.gc()", "<svg", "200 ms", "<td>4.85 min", "MiB/s")
	}
	analyse(t, []string{"report", path + ".1", "-o", path + ".md"}, exitUsage, "gc.log.1")
}

func TestReportOnAServer(t *testing.T) {
	_, url := serveFarm(t)
	analyse(t, []string{"import", exportedFile(t, tt.Cell("g1", tt.From(100))), "--save", "--name", "nightly", "--server", url}, 0)
	mentions(t, reported(t, "", ".md", "latest", "--server", url), "# nightly", "102 ms")
}
