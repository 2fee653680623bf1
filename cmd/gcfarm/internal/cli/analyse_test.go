package cli

import (
	"bytes"
	"encoding/json"
	"io"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/gcfarm/gcfarm/cmd/gcfarm/internal/local"
	"github.com/gcfarm/gcfarm/coordinator"
	"github.com/gcfarm/gcfarm/dashboard"
	"github.com/gcfarm/gcfarm/internal/report/analysis"
	tt "github.com/gcfarm/gcfarm/internal/testing/trialtest"
	"github.com/gcfarm/gcfarm/store/trial"
)

// exportedFile writes records as 'gcfarm export' does, and returns the path.
func exportedFile(t *testing.T, records ...[]trial.Record) string {
	t.Helper()
	var lines bytes.Buffer
	for _, r := range slices.Concat(records...) {
		if err := printJSON(&lines, r); err != nil {
			t.Fatal(err)
		}
	}
	path := filepath.Join(t.TempDir(), "trials.jsonl")
	if err := os.WriteFile(path, lines.Bytes(), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

// analyse runs a command, checks its exit status and that its two outputs have
// each text between them, and returns its standard output.
func analyse(t *testing.T, args []string, status int, texts ...string) string {
	t.Helper()
	var stdout, stderr strings.Builder
	got := Main(t.Context(), args, strings.NewReader(""), &stdout, &stderr)
	all := stdout.String() + stderr.String()
	if got != status {
		t.Errorf("%v: exit status %d, want %d:\n%s", args, got, status, all)
	}
	for _, text := range texts {
		if !strings.Contains(all, text) {
			t.Errorf("%v lacks %q:\n%s", args, text, all)
		}
	}
	return stdout.String()
}

func TestCompareIsAReadableTable(t *testing.T) {
	ring := tt.Workload("ring")
	file := exportedFile(t,
		tt.Cell("g1", tt.From(100)), tt.Cell("zgc", tt.From(90)), tt.Cell("nogc", []float64{1}, tt.Failed(trial.OutOfMemory)),
		tt.Cell("g1", tt.From(200), ring), tt.Cell("zgc", []float64{210, 220}, ring))
	const want = `Wall time, median [95% interval], against collector=g1
All cells: 2x, 1 CPU, small

WORKLOAD  COLLECTOR  TRIALS  WALL                 CHANGE                   VERDICT                           PAUSE_MAX  STALL_TOTAL  RSS
ring      g1         6       202 ms [200–205]                              baseline                          20.2 ms    0            200 MiB
ring      zgc        2       215 ms (210–220)     +7.20% [-17.7%, +39.6%]  too few trials, need 6 (p=0.185)  21.5 ms    0            200 MiB

splay     g1         6       102 ms [100–105]                              baseline                          10.2 ms    0            200 MiB
splay     zgc        6       92.5 ms [90.0–95.0]  -9.76% [-10.1%, -9.45%]  better (p<0.001)                  9.25 ms    0            200 MiB
splay     nogc       0       –                                             out-of-memory                     –          –            –

Geometric mean over ring, splay
  zgc   -1.64% [-13.9%, +12.4%]
  nogc  no workload to compare

Verdicts are corrected for 2 comparisons; p is from before the correction.

out-of-memory: splay, nogc
  it was out-of-memory

warning: few-trials: an interval needs 6 trials; cells with fewer show their range, in round brackets
`
	if got := analyse(t, []string{"compare", file}, 0); got != want {
		t.Errorf("got:\n%s\nwant:\n%s", got, want)
	}
	analyse(t, []string{"compare", file, "--baseline", "collector=zgc", "--metric", "pause_p99,rss", "--where", "workload=splay"}, 0, "+10.8%", "STALL_TOTAL", "Peak RSS, median")
	analyse(t, []string{"compare", exportedFile(t, tt.Cell("g1", tt.From(50)), tt.Cell("sgen", tt.From(50))), file}, 0, "BEFORE", "+95.3%", "no baseline", "Only in")
	var table analysis.Table
	if err := json.Unmarshal([]byte(analyse(t, []string{"compare", file, "--json"}, 0)), &table); err != nil || table.Rows[3].Figures[0].Change.Verdict != analysis.Better {
		t.Errorf("as JSON: %v, %+v", err, table)
	}
}

func TestAnalysisRefusesBadUsage(t *testing.T) {
	file := exportedFile(t, tt.Cell("g1", tt.From(100)))
	svg := filepath.Join(t.TempDir(), "chart.svg")
	for line, cause := range map[string]string{
		"compare FILE --metric wal":                       `did you mean "wall"`,
		"compare FILE --baseline collector=zgc":           `unknown collector "zgc"`,
		"compare FILE --where colour=red":                 `unknown axis "colour"`,
		"compare missing.jsonl":                           "missing.jsonl",
		"gate FILE":                                       "a second sweep",
		"gate FILE FILE --threshold 0.03":                 "ambiguous",
		"gate FILE missing.jsonl":                         "missing.jsonl",
		"recommend FILE --require wall=1s":                "needs one of",
		"recommend FILE --minimize cost":                  "needs a price",
		"export FILE --format xml":                        "jsonl, csv, benchfmt",
		"chart FILE -o chart.png":                         ".svg or .pdf",
		"chart FILE -o SVG --kind pie":                    "choose from time",
		"chart FILE -o SVG --kind speedup":                "more than one CPU count",
		"chart FILE -o SVG --kind mmu --metric pause_max": "takes no metric",
	} {
		args := strings.Fields(line)
		for i, arg := range args {
			if path, ok := map[string]string{"FILE": file, "SVG": svg}[arg]; ok {
				args[i] = path
			}
		}
		analyse(t, args, exitUsage, cause)
	}
}

func TestGateExitStatuses(t *testing.T) {
	base, slow := tt.Cell("g1", tt.From(100), tt.Build("base")), tt.Cell("g1", tt.From(110), tt.Build("new"))
	before, after, both := exportedFile(t, base), exportedFile(t, slow), exportedFile(t, base, slow)
	analyse(t, []string{"gate", before, after}, 1, "### GC gate: regression", "| g1 | wall | 102 ms [100–105] | 112 ms [110–115] | +9.76% [+3.87%, +16.0%] | worse (p=0.006) |")
	analyse(t, []string{"gate", both, "--baseline", "build=base", "--json"}, 1, `"result":"regression"`, `"threshold":0.03`)
	analyse(t, []string{"gate", both, "--baseline", "build=base"}, 1, "All cells: splay, g1, 2x, 1 CPU, small.\n", "Compared: build new against base.")
	analyse(t, []string{"gate", before, after, "--threshold", "10%"}, 0, "passed", "<details>")
	analyse(t, []string{"gate", after, before}, 0, "better")
	analyse(t, []string{"gate", before, exportedFile(t, tt.Cell("g1", []float64{1}, tt.Failed(trial.Crashed)))}, 1, "| crashed |")
	analyse(t, []string{"gate", before, exportedFile(t, slow[:2])}, 3, "undecided", "Too few trials")
	analyse(t, []string{"gate", before, exportedFile(t, tt.Cell("zgc", tt.From(1)))}, 3, "no common cells")
	analyse(t, []string{"gate", before, exportedFile(t)}, 3, "no finished trials")
	cut := exportedFile(t, base, tt.Cell("zgc", []float64{1}, tt.Failed(trial.Cancelled)))
	analyse(t, []string{"gate", before, cut}, 3, "unfinished")
	analyse(t, []string{"gate", cut, before, "--where", "collector=g1"}, 3, "unfinished")
}

func TestAnalysisOnAServer(t *testing.T) {
	f, err := local.Start(t.Context(), local.Config{Data: t.TempDir()})
	if err != nil {
		t.Fatal(err)
	}
	defer f.Close()
	server := httptest.NewServer(dashboard.New(f.Coordinator, dashboard.Config{}))
	defer server.Close()
	stored, err := f.Coordinator.Import(t.Context(), coordinator.Import{Records: slices.Concat(tt.Cell("g1", tt.From(100)), tt.Cell("zgc", tt.From(90)))}, "")
	if err != nil {
		t.Fatal(err)
	}
	on := func(args ...string) []string { return append(args, "--server", server.URL) }

	file := filepath.Join(t.TempDir(), "export.jsonl")
	if err := os.WriteFile(file, []byte(analyse(t, on("export", "latest"), 0)), 0o600); err != nil {
		t.Fatal(err)
	}
	for _, command := range [][]string{{"compare"}, {"recommend"}, {"export", "--format=csv"}, {"export", "--format=benchfmt"}} {
		if served, read := analyse(t, on(append(command, stored.ID[:6])...), 0, "zgc"), analyse(t, append(command, file), 0); served != read {
			t.Errorf("%v: from the server:\n%s\nfrom its export:\n%s", command, served, read)
		}
	}

	// With no worker, this sweep stays unfinished.
	if _, err := f.Coordinator.Submit(t.Context(), []byte("{collectors: semispace, workloads: splay}"), ""); err != nil {
		t.Fatal(err)
	}
	analyse(t, on("gate", stored.ID, "latest"), 3, "undecided")
	analyse(t, on("gate", stored.ID, "nosuchsweep"), exitUsage, "nosuchsweep")
	server.Close()
	analyse(t, on("gate", stored.ID, "latest", "--json"), 3, `"result":"undecided"`)
	analyse(t, on("compare", "latest"), exitFailed)
}

func TestRecommendExitStatuses(t *testing.T) {
	file := exportedFile(t, tt.Cell("g1", tt.From(100)), tt.Cell("g1", tt.From(50), tt.Heap(3)), tt.Cell("zgc", tt.DownTo(50.5), tt.Heap(3)))
	analyse(t, []string{"recommend", file, "--require", "pause_max<=6ms"}, 0, "splay on small: 2 of 3 configurations qualified", "best       g1, 3x, 1 CPU", "runner-up  zgc, 3x")
	analyse(t, []string{"recommend", file, "--price", "small:cpu=1,gib=0", "--json"}, 0, `"order":["cost"]`, `"overall":[`)
	analyse(t, []string{"recommend", file, "--require", "pause_max<=1ms"}, exitFailed, "nothing meets pause_max<=1ms: the nearest is g1, 3x")
}

func TestCSVFromStandardInput(t *testing.T) {
	in, err := os.Open(exportedFile(t, tt.Cell("g1", tt.From(100), tt.Option("a", "b"))))
	if err != nil {
		t.Fatal(err)
	}
	defer in.Close()
	var out strings.Builder
	if status := Main(t.Context(), []string{"export", "-", "--format", "csv"}, in, &out, io.Discard); status != 0 || strings.Count(out.String(), "\n") != 7 || !strings.Contains(out.String(), "options.a") {
		t.Errorf("exit status %d:\n%s", status, &out)
	}
}

func TestChartWritesBothFormats(t *testing.T) {
	file := exportedFile(t, tt.Cell("g1", tt.From(100), tt.Detailed), tt.Cell("g1", tt.From(50), tt.Heap(3), tt.Detailed))
	for name, start := range map[string]string{"a.svg": "<svg", "a.PDF": "%PDF"} {
		path := filepath.Join(t.TempDir(), name)
		analyse(t, []string{"chart", file, "--kind", "pauses", "-o", path}, 0)
		if content, err := os.ReadFile(path); err != nil || !bytes.HasPrefix(content, []byte(start)) {
			t.Errorf("%s: %v: %.20s", name, err, content)
		}
	}
	analyse(t, []string{"chart", file, "--metric", "counters.none", "-o", filepath.Join(t.TempDir(), "a.svg")}, exitFailed, "nothing to draw")
}

func TestNamesStayTextInTerminalsAndMarkdown(t *testing.T) {
	named := []tt.Change{tt.Workload(tt.Hostile), tt.Hardware(tt.Hostile + "\n"), func(r *trial.Record) { r.Warnings = []trial.Warning{{Code: tt.Hostile, Message: tt.Hostile}} }}
	file := exportedFile(t, tt.Cell("g1", tt.From(100), named...), tt.Cell(tt.Hostile, tt.From(200), named...), tt.Cell(tt.Hostile+"2", []float64{1}, append(named, tt.Failed(tt.Hostile))...))
	summary := analyse(t, []string{"gate", file, "--baseline", "collector=g1"}, 1, `&lt;script&gt;`, `\|`)
	if strings.Contains(summary, "<script") || strings.Contains(summary, "](b)") {
		t.Errorf("markup in:\n%s", summary)
	}
	for _, out := range []string{summary, analyse(t, []string{"compare", file}, 0), analyse(t, []string{"recommend", file}, 0), analyse(t, []string{"export", file, "--format", "benchfmt"}, 0)} {
		if strings.Contains(out, "\x1b") {
			t.Errorf("an escape character in %q", out)
		}
	}
}
