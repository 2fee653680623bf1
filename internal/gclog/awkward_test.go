package gclog

import (
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"os"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/gcfarm/gcfarm/store/trial"
)

type pauseTotal struct {
	Pauses  int64
	TotalMS float64 `json:"total_ms"`
}

func (want pauseTotal) matches(r trial.Record) bool {
	return r.Pauses != nil && r.Pauses.Count == want.Pauses && math.Abs(float64(*r.Pauses.TotalNS)/1e6-want.TotalMS) < 1e-5
}

// awkwardLog is a log as people keep them, with its right answers.
type awkwardLog struct {
	pauseTotal
	File, Status, Collector string
	Runs                    int
	Collections             int64
	WallMS                  float64      `json:"wall_ms"`
	PerRun                  []pauseTotal `json:"per_run"`
	WantWarnings            []string     `json:"want_warnings"`
	NotWarnings             []string     `json:"not_warnings"`
	StoppedCount            int64        `json:"stopped_count"`
}

func (l awkwardLog) path() string { return "awkward/" + l.File }

func awkwardLogs(t testing.TB) (logs []awkwardLog) {
	data, err := os.ReadFile("testdata/awkward/expected.json")
	if err = errors.Join(err, json.Unmarshal(data, &logs)); err != nil {
		t.Fatal(err)
	}
	return logs
}

func importEach(t *testing.T, texts ...string) []Run {
	t.Helper()
	runs, err := ImportEach(t.Context(), writeFiles(t, texts...), nil)
	if err != nil {
		t.Fatal(err)
	}
	return runs
}

func TestAwkwardLogs(t *testing.T) {
	for _, want := range awkwardLogs(t) {
		t.Run(want.File, func(t *testing.T) {
			text := sample(t, want.path())
			r, runs := importText(t, text), importEach(t, text)
			if !want.matches(r) || len(runs) != want.Runs {
				t.Fatalf("%v in %d runs, want %+v", figures(r), len(runs), want)
			}
			for i, run := range want.PerRun {
				if !run.matches(runs[i].Record) {
					t.Errorf("run %d: %v, want %v", i, figures(runs[i].Record), run)
				}
			}
			if (want.Status != "" && string(r.Status) != want.Status) || (want.Collector != "" && r.Collector != want.Collector) ||
				(want.Collections > 0 && *r.Collections != want.Collections) || (want.WallMS > 0 && *r.WallNS != int64(want.WallMS*1e6)) ||
				(want.StoppedCount > 0 && r.TimeToSafepoint.Count != want.StoppedCount) {
				t.Errorf("got %s, %s, %v; want %+v", r.Status, r.Collector, figures(r), want)
			}
			for _, code := range slices.Concat(want.WantWarnings, want.NotWarnings, []string{"missing-collections", "cut-off"}) {
				if (warning(r, code) != "") != slices.Contains(want.WantWarnings, code) {
					t.Errorf("%s: %q", code, warning(r, code))
				}
			}
			if r.Status == trial.OK && len(r.Findings) > 0 {
				t.Errorf("a healthy program has %+v", r.Findings)
			}
		})
	}
}

// interleave deals out the lines of logs in turn.
func interleave(texts ...string) string {
	var out strings.Builder
	for slices.ContainsFunc(texts, func(text string) bool { return text != "" }) {
		for i, text := range texts {
			if line, rest, ok := strings.Cut(text, "\n"); ok {
				out.WriteString(line + "\n")
				texts[i] = rest
			}
		}
	}
	return out.String()
}

func TestRunsAreToldApart(t *testing.T) {
	if testing.Short() {
		t.Skip("it reads many megabytes")
	}
	decorate := func(with string) func(string) string { return replace(`^(\[[^]]*\])`, "$1"+with) }
	bornAt := func(hour int) func(string) string {
		return replace(`^\[(\d)\.(\d+)s *\]`, fmt.Sprintf("[2026-01-01T%02d:00:0$1.$2+0000]$0[1]", hour))
	}
	wallOnly := func(hour int) func(string) string {
		return replace(`^\[(\d)\.(\d+)s *\]`, fmt.Sprintf("[2026-01-01T%02d:00:0$1.$2+0000]", hour))
	}
	for _, collector := range []string{"serial", "parallel", "g1", "z", "shenandoah"} {
		a, b := sample(t, "jdk17-"+collector), sample(t, "jdk25-"+collector)
		bare := func(text string) string { return keep(text, `GC\(`) }
		untimed := replace(`^(\[[^]]*\])+ `, "")
		for name, c := range map[string]struct {
			first, second string
			join          func(...string) string
		}{
			"restart":                {a, b, nil},
			"the same log twice":     {b, b, nil},
			"no opening":             {bare(a), bare(b), nil},
			"no opening or clock":    {untimed(bare(a)), untimed(bare(b)), nil},
			"wall clock alone":       {wallOnly(1)(a), wallOnly(2)(b), nil},
			"other decorators":       {a, decorate("[7]")(b), nil},
			"at once":                {decorate("[7]")(a), decorate("[8]")(b), interleave},
			"at once, no opening":    {decorate("[7][70]")(bare(a)), decorate("[8][80]")(bare(b)), interleave},
			"at once, both of pid 1": {bornAt(1)(a), bornAt(2)(b), interleave},
		} {
			text := c.first + c.second
			if c.join != nil {
				text = c.join(c.first, c.second)
			}
			runs := importEach(t, text)
			if len(runs) != 2 {
				t.Errorf("%s, %s: %d runs", collector, name, len(runs))
				continue
			}
			for i, alone := range []string{c.first, c.second} {
				if got, want := runs[i].Record, importText(t, alone); !reflect.DeepEqual(got, want) {
					t.Errorf("%s, %s: run %d has %v, want %v; %v", collector, name, i, figures(got), figures(want), got.Warnings)
				}
			}
		}
	}
	for _, name := range []string{"go", "jdk8-g1-everything", "awkward/8-jdk8-cms-details"} {
		for _, text := range []string{sample(t, name), keep(sample(t, name), `secs|clock`)} {
			if runs := importEach(t, text+"\n"+text); len(runs) != 2 || !slices.Equal(figures(runs[0].Record), figures(runs[1].Record)) {
				t.Errorf("%s twice: %d runs", name, len(runs))
			}
		}
	}
}

func TestThreadIDsMakeNoRuns(t *testing.T) {
	text := sample(t, "jdk25-g1")
	var threads strings.Builder
	for line := range strings.Lines(text) {
		thread := "[101]"
		if strings.Contains(line, ") Concurrent") {
			thread = "[103]"
		} else if strings.Contains(line, "GC(") || strings.Contains(line, "Safepoint") {
			thread = "[102]"
		}
		threads.WriteString(strings.Replace(line, "][", "]"+thread+"[", 1))
	}
	if got, want := importText(t, threads.String()), importText(t, text); !reflect.DeepEqual(got, want) {
		t.Errorf("%v, want %v; %v", figures(got), figures(want), got.Warnings)
	}
}

func TestRunsThatOnlyNumbersTellApartSaySo(t *testing.T) {
	text := sample(t, "awkward/2-two-jvms")
	runs := importEach(t, replace(`^\[[^]]*\](\[[^]]*\])\[\d+\]`, "$1")(text))
	if len(runs) < 2 || !strings.Contains(warning(runs[0].Record, "runs-guessed"), "pid") {
		t.Errorf("%d runs, %v", len(runs), runs[0].Record.Warnings)
	}
	if r := importText(t, text); r.MMU != nil || r.PauseShare != nil {
		t.Error("the pauses of one JVM count against the time of another")
	}
}

func TestRotatedPartsThatSpanARestart(t *testing.T) {
	for _, names := range [][2]string{{"jdk17-g1", "jdk25-g1"}, {"jdk25-z", "jdk21-z"}, {"awkward/8-jdk8-cms-details", "awkward/8-jdk8-serial-details"}} {
		a, b := sample(t, names[0]), sample(t, names[1])
		lines := strings.SplitAfter(a+b, "\n")
		for parts := 3; parts <= 5; parts++ {
			var files []string
			for chunk := range slices.Chunk(lines, len(lines)/parts+1) {
				files = slices.Insert(files, len(files)/2, strings.Join(chunk, ""))
			}
			var got, want []string
			for _, run := range importEach(t, files...) {
				got = append(got, fmt.Sprint(figures(run.Record)))
			}
			want = append(want, fmt.Sprint(figures(importText(t, a))), fmt.Sprint(figures(importText(t, b))))
			if !slices.Equal(slices.Sorted(slices.Values(got)), slices.Sorted(slices.Values(want))) {
				t.Errorf("%v in %d parts: %v, want %v", names, parts, got, want)
			}
		}
	}
	first, second := sample(t, "jdk8-rotated-0"), sample(t, "jdk8-rotated-1")
	if runs := importEach(t, second, first); len(runs) != 1 || warning(runs[0].Record, "partial-log") != "" || warning(importText(t, second), "partial-log") == "" {
		t.Errorf("JDK 8, which repeats its opening in each part: %d runs", len(runs))
	}
}

func TestNoPartOfALogLacksCollections(t *testing.T) {
	for _, name := range []string{"jdk25-z", "jdk17-g1", "jdk11-serial", "jdk25-shenandoah"} {
		lines := strings.SplitAfter(keep(sample(t, name), `\[gc *\] GC\(`), "\n")
		for start := 0; start+8 < len(lines); start += 1 + len(lines)/40 {
			r := importText(t, strings.Join(lines[start:start+8], ""))
			if message := warning(r, "missing-collections") + warning(r, "several-runs"); message != "" {
				t.Errorf("%s from line %d: %s", name, start, message)
			}
		}
	}
}

func TestALongLogIsTurnedRound(t *testing.T) {
	if testing.Short() {
		t.Skip("it reads many megabytes")
	}
	var text strings.Builder
	for i := range 40000 {
		fmt.Fprintf(&text, "[%d.000s][info][gc] GC(%d) Pause Young (Normal) (G1 Evacuation Pause) 9M->3M(32M) %d.5ms\n", i+1, i, i%7)
	}
	if got, want := importText(t, reverse(text.String())), importText(t, text.String()); text.Len() < 3*orderBlock || !reflect.DeepEqual(got, want) {
		t.Errorf("%v, want %v; %v", figures(got), figures(want), got.Warnings)
	}
}

func TestOnlyAThrownErrorIsOutOfMemory(t *testing.T) {
	for line, want := range map[string]trial.Status{
		`Exception in thread "main" java.lang.OutOfMemoryError: Java heap space`:                     trial.OutOfMemory,
		`Terminating due to java.lang.OutOfMemoryError: Metaspace`:                                   trial.OutOfMemory,
		`shop_1 | Caused by: java.lang.OutOfMemoryError`:                                             trial.OutOfMemory,
		`{"msg":"failed","stack":"java.lang.OutOfMemoryError: Java heap space\n\tat A.b(A.java:1)"}`: trial.OutOfMemory,
		`-XX:OnOutOfMemoryError=kill -XX:AbortVMOnException=java.lang.OutOfMemoryError`:              trial.OK,
		`[Loaded java.lang.OutOfMemoryError from rt.jar]`:                                            trial.OK,
		`   12:   9   288  java.lang.OutOfMemoryError`:                                               trial.OK,
		`installed a handler for java.lang.OutOfMemoryError`:                                         trial.OK,
	} {
		if r := importText(t, sample(t, "jdk17-parallel")+line+"\n"); r.Status != want || (want != trial.OK) != (r.Error != "") {
			t.Errorf("%s: %s, %q", line, r.Status, r.Error)
		}
	}
}

func TestAnOldCycleIsNoMeasureOfAGrownHeap(t *testing.T) {
	r := importText(t, "GC(0) Pause Young (Normal) 90M->40M(900M) 1ms\nGC(1) Pause Cleanup 41M->41M(900M) 1ms\nGC(2) Pause Young (Normal) 800M->700M(900M) 1ms\n")
	if *r.LiveBytes != 700*mib || !r.LiveIsUpperBound {
		t.Errorf("%d MiB live", *r.LiveBytes/mib)
	}
}

func TestMonoCountsAForcedStopOnce(t *testing.T) {
	if r := importText(t, sample(t, "mono-forced")); !(pauseTotal{33, 3199.07}).matches(r) {
		t.Errorf("figures = %v", figures(r))
	}
}

func TestUploadsAreBounded(t *testing.T) {
	if testing.Short() {
		t.Skip("it reads many megabytes")
	}
	for text, want := range map[string]string{
		compress(strings.Repeat("x", 6*mib)):                                         "more than 5MiB",
		"time,message\n1,GC(0) Pause Young 1ms\n2,\"" + strings.Repeat("x\n", 3*mib): "no whole entry",
		strings.Repeat(keep(sample(t, "go"), "gc [12] "), MaxRuns+1):                 "more than 1000 runs",
		"FLR\x00\x00\x02": "gcfarm import",
	} {
		if _, err := ImportUpload(t.Context(), "a.log", strings.NewReader(text), 5*mib, true); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("error %v, want %q", err, want)
		}
	}
}

// Pauses of JDK 8 are summed here without following brackets: an outermost one
// is the last duration before the CPU times, unless those are a concurrent phase's.
func TestJDK8WithEveryFlag(t *testing.T) {
	for _, collector := range []string{"cms", "g1", "parallel"} {
		text := sample(t, "jdk8-"+collector+"-everything")
		var want pauseTotal
		for _, m := range regexp.MustCompile(`(?s)([ /])([\d.]+) secs\]([^][]*|\n   \[(?:Parallel|Root|Eden).*?)\[Times`).FindAllStringSubmatch(
			replace(`^.*(GC concurrent-|\[0x|G1Ergonomics.*\]$).*\n`, "")(replace(` *[\d.]+: \[G1Ergonomics[^]]*\]`, "")(text)), -1) {
			if seconds, _ := strconv.ParseFloat(m[2], 64); m[1] == " " {
				want.Pauses, want.TotalMS = want.Pauses+1, want.TotalMS+1000*seconds
			}
		}
		r := importText(t, text)
		if !want.matches(r) || r.Collector != "jvm/"+collector || r.Heap != "96MiB" || !strings.HasPrefix(r.Runtime.Version, "1.8.0_") ||
			warning(r, "missing-collections") != "" || !slices.Equal(codes(r), []string{"out-of-memory", "leak-suspected"}) {
			t.Errorf("%s: %v, want %v; %v, %v", collector, figures(r), want, codes(r), r.Warnings)
		}
	}
	if r := importText(t, sample(t, "jdk8-g1-plain")); r.Pauses.Count != 106 || r.Collector != "jvm/g1" || r.WallNS != nil {
		t.Errorf("without details or stamps: %v", figures(r))
	}
}

func codes(r trial.Record) (all []string) {
	for _, f := range r.Findings {
		all = append(all, f.Code)
	}
	return all
}

// These are written by hand, in the forms of JVMs that the tests cannot run.
const (
	legacyOf7 = `1.000: [GC1.000: [ParNew: 900K->100K(1000K), 0.0090000 secs] 900K->300K(4000K), 0.0100000 secs] [Times: user=0.01 sys=0.00, real=0.01 secs]
2.000: [GC [1 CMS-initial-mark: 200K(3000K)] 400K(4000K), 0.0010000 secs] [Times: user=0.00 sys=0.00, real=0.00 secs]
2.500: [GC 2.500: [ParNew2.501: [CMS-concurrent-abortable-preclean: 0.100/0.400 secs] [Times: user=0.10 sys=0.00, real=0.40 secs]
: 900K->100K(1000K), 0.0190000 secs] 1100K->500K(4000K), 0.0200000 secs] [Times: user=0.02 sys=0.00, real=0.02 secs]
3.000: [GC[YG occupancy: 500 K (1000 K)]3.000: [GC 3.000: [ParNew: 500K->50K(1000K), 0.0020000 secs] 900K->500K(4000K), 0.0020000 secs] [Times: user=0.00 sys=0.00, real=0.00 secs]
3.002: [Rescan (parallel) , 0.0010000 secs] [1 CMS-remark: 450K(3000K)] 500K(4000K), 0.0040000 secs] [Times: user=0.00 sys=0.00, real=0.00 secs]
Total time for which application threads were stopped: 0.0041000 seconds
4.000: [Full GC (System) 4.000: [CMS: 450K->400K(3000K), 0.0900000 secs] 800K->400K(4000K), [CMS Perm : 70K->70K(900K)], 0.1000000 secs] [Times: user=0.10 sys=0.00, real=0.10 secs]
`
	legacyBrokenG1 = `1,000: [GC pause (young) (initial-mark) 9M->5M(32M), 0,0100000 secs]
1,011: [GC concurrent-root-region-scan-start]
1,012: [GC pause (young)1,013: [GC concurrent-root-region-scan-end, 0,0020000 secs]
1,013: [GC concurrent-mark-start]
 (to-space overflow) 30M->30M(32M), 0,0200000 secs]
1,1001,101: : [GC remark, 0,0030000 secs]
1,200: [GC cleanup 30M->20M(32M), 0,0010000 secs]
`
	legacyShenandoah = `1.000: [Concurrent reset, start]
1.001: [Concurrent reset, 1.000 ms]
1.001: [Pause Init Mark (process weakrefs), start]
    Using 2 of 2 workers for init marking
1.003: [Pause Init Mark (process weakrefs), 2.000 ms]
1.100: [Pause Final Mark, 3.000 ms]
1.101: [Concurrent cleanup 30M->20M(64M), 0.050 ms]
Trigger: Handle Allocation Failure
2.000: [Pause Degenerated GC (Mark), start]
2.040: [Pause Degenerated GC (Mark) 60M->12M(64M), 40.000 ms], [Metaspace: 3K->3K(9K)]
`
)

func TestOtherFormsOfJDK7And8(t *testing.T) {
	for _, c := range []struct {
		text, collector, cause string
		pauseTotal
		wallMS int64
	}{
		{legacyOf7, "jvm/cms", "System.gc()", pauseTotal{5, 135}, 3100},
		{legacyBrokenG1, "jvm/g1", "Not logged", pauseTotal{4, 34}, 201},
		{legacyShenandoah, "jvm/shenandoah", "Allocation Failure", pauseTotal{3, 45}, 1040},
	} {
		if r := importText(t, c.text); !c.matches(r) || r.Collector != c.collector || r.PausesByCause[0].Cause != c.cause ||
			*r.WallNS != c.wallMS*millisecond || warning(r, "several-runs")+warning(r, "missing-collections") != "" {
			t.Errorf("%s: %s, %v in %d ns, %v; %v", c.collector, r.Collector, figures(r), *r.WallNS, r.PausesByCause, r.Warnings)
		}
	}
}

// ofTheProgram leaves out the findings that a loaded machine causes in any program.
func ofTheProgram(r trial.Record) []string {
	return slices.DeleteFunc(codes(r), func(code string) bool { return code == trial.FindingStarvedOfCPU })
}
