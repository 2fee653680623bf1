package gclog

import (
	"bytes"
	"compress/gzip"
	"encoding/csv"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"golang.org/x/text/encoding/unicode"

	"github.com/gcfarm/gcfarm/store/trial"
)

// known holds the figures of the logs in testdata, with times in microseconds.
// They were summed from the text by a script that shares nothing with the parsers.
var known = []struct {
	name                                                string
	collections, pauses, pauseTotal, stalls, stallTotal int64
}{
	{"jdk11-g1", 32, 30, 243284, 0, 0},
	{"jdk11-parallel", 10, 10, 287130, 0, 0},
	// Five of its 13 Pause lines are full collections within a young one's pause.
	{"jdk11-serial", 13, 8, 278435, 0, 0},
	{"jdk11-z", 2, 6, 1567, 0, 0},
	{"jdk17-g1", 53, 49, 340624, 0, 0},
	{"jdk17-parallel", 9, 9, 204218, 0, 0},
	{"jdk17-serial", 13, 13, 225548, 0, 0},
	{"jdk17-shenandoah", 18, 65, 30780, 15, 468000},
	{"jdk17-z", 6, 18, 166, 13, 241983},
	{"jdk21-g1", 39, 35, 249613, 0, 0},
	{"jdk21-parallel", 9, 9, 255487, 0, 0},
	{"jdk21-serial", 13, 13, 329745, 0, 0},
	{"jdk21-shenandoah", 19, 55, 76040, 15, 452000},
	{"jdk21-z", 6, 18, 228, 15, 248635},
	{"jdk25-g1", 33, 30, 214749, 0, 0},
	{"jdk25-parallel", 8, 8, 159022, -1, -1},
	{"jdk25-serial", 8, 8, 257005, -1, -1},
	{"jdk25-shenandoah", 18, 63, 17400, 16, 531000},
	// A 31st stall is that of one of the collector's own threads.
	{"jdk25-z", 21, 92, 1076, 30, 585446},
	{"go", 7, 14, 633, -1, -1},
	{"mono", 21, 21, 182900, -1, -1},
}

func sample(t testing.TB, name string) string {
	t.Helper()
	return unzip(t, name+".log.gz")
}

func unzip(t testing.TB, name string) string {
	t.Helper()
	data, err := os.ReadFile(filepath.Join("testdata", name))
	if err != nil {
		t.Fatal(err)
	}
	reader, err := gzip.NewReader(bytes.NewReader(data))
	if err != nil {
		t.Fatal(err)
	}
	text, err := io.ReadAll(reader)
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

func importText(t testing.TB, text string) trial.Record {
	t.Helper()
	record, err := Import(t.Context(), []string{Stdin}, strings.NewReader(text))
	if err != nil {
		t.Fatal(err)
	}
	return record
}

func compress(text string) string {
	var out strings.Builder
	writer := gzip.NewWriter(&out)
	_, _ = io.WriteString(writer, text)
	_ = writer.Close()
	return out.String()
}

// figures returns collections, then count and total of pauses and of stalls, or
// -1 for what is absent.
func figures(r trial.Record) []int64 {
	out := []int64{*r.Collections}
	for _, d := range []*trial.Distribution{r.Pauses, r.Stalls} {
		if d == nil {
			out = append(out, -1, -1)
		} else {
			out = append(out, d.Count, *d.TotalNS/1000)
		}
	}
	return out
}

func warning(r trial.Record, code string) string {
	for _, w := range r.Warnings {
		if w.Code == code {
			return w.Message
		}
	}
	return ""
}

func replace(pattern, with string) func(string) string {
	re := regexp.MustCompile("(?m)" + pattern)
	return func(text string) string { return re.ReplaceAllString(text, with) }
}

// keep returns the lines that match.
func keep(text, pattern string) string {
	return strings.Join(regexp.MustCompile("(?m)^.*(?:"+pattern+").*\n").FindAllString(text, -1), "")
}

func reverse(text string) string {
	lines := strings.SplitAfter(text, "\n")
	slices.Reverse(lines)
	return strings.Join(lines, "")
}

// wrapLines puts each line, as a JSON string, into a form.
func wrapLines(opening, between, form, closing string) func(string) string {
	return func(text string) string {
		var entries []string
		for line := range strings.Lines(text) {
			quoted, _ := json.Marshal(line)
			entries = append(entries, fmt.Sprintf(form, quoted))
		}
		return opening + strings.Join(entries, between) + closing
	}
}

// asCSV puts each line in the second column, or in the first if that is "@message".
func asCSV(comma rune, header ...string) func(string) string {
	return func(text string) string {
		rows := [][]string{header}
		for line := range strings.Lines(text) {
			row := slices.Repeat([]string{"web shop"}, len(header))
			row[1-strings.Count(header[0], "@")] = strings.TrimSuffix(line, "\n")
			rows = append(rows, row)
		}
		var out strings.Builder
		writer := csv.NewWriter(&out)
		writer.Comma = comma
		_ = writer.WriteAll(rows)
		return out.String()
	}
}

func TestKnownLogs(t *testing.T) {
	for _, log := range known {
		t.Run(log.name, func(t *testing.T) {
			r := importText(t, sample(t, log.name))
			want := []int64{log.collections, log.pauses, log.pauseTotal, log.stalls, log.stallTotal}
			if got := figures(r); !slices.Equal(got, want) {
				t.Errorf("figures = %v, want %v", got, want)
			}
			if message := warning(r, "missing-collections"); message != "" {
				t.Error(message)
			}
			jdk, collector, isJVM := strings.Cut(log.name, "-")
			if !isJVM {
				return
			}
			if collector == "z" {
				collector = "zgc"
			}
			if r.Collector != "jvm/"+collector || warning(r, "no-time-to-safepoint") == "" {
				t.Errorf("collector %s, warnings %v", r.Collector, r.Warnings)
			}
			if jdk != "jdk11" && (!strings.HasPrefix(r.Runtime.Version, jdk[3:]) || r.CPUs != 2) {
				t.Errorf("version %q, %d CPUs", r.Runtime.Version, r.CPUs)
			}
			// ZGC of JDK 11 does not log its limit.
			if r.Heap != "32MiB" && (log.name != "jdk11-z" || warning(r, "no-heap") == "") {
				t.Errorf("heap = %q", r.Heap)
			}
			paced := warning(r, "pacing-by-cycle") != ""
			if (len(r.MMU) == 0) != paced || int64(len(r.Timeline.Pauses)) != log.pauses || len(r.Timeline.Occupancy) == 0 {
				t.Errorf("MMU %v, timeline %+v", r.MMU, r.Timeline)
			}
		})
	}
}

func TestOtherFormsGiveTheSameRecord(t *testing.T) {
	if testing.Short() {
		t.Skip("it reads many megabytes")
	}
	forms := map[string]func(string) string{
		"CRLF":            replace("\n", "\r\n"),
		"CR":              replace("\n", "\r"),
		"no-break spaces": replace(" ", "\u00a0"),
		"gzip":            compress,
		"BOM":             func(text string) string { return "\ufeff" + text },
		"decimal commas":  replace(`(\d)\.(\d+(?:m?s\b| seconds))`, "$1,$2"),
		"UTF-16": func(text string) string {
			text, _ = unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(text)
			return text
		},
		"program output between": replace("\n", "\n[2031-01-01T00:00:00.000+0000] [INFO] Pause Young 5.000ms\n[99s] Version: 3 (x)\n"),
		"unended program output": replace(`^(\[.*GC\()`, "[main] 50% done...$1"),
		"container prefix":       replace(`^\[`, "2026-01-01T00:00:00Z stdout F ["),
		"truncated while open":   func(text string) string { return strings.Repeat("\x00", 3*maxLine) + text },
		"newest first":           reverse,
		"logged twice":           replace(`^(\[[^]]*\])(\[.*?\]\[.*?\])( .*)$`, "$1$2$3\n$1[4242]$3"),
		"logged twice alike":     replace(`^\[.*$`, "$0\n$0"),
		"Docker":                 wrapLines("", "", `{"log":%s,"stream":"stdout"}`+"\n", ""),
		"nested JSON":            wrapLines("", "", `{"message": "shipped", "event": {"tags": ["a"], "original": %s}, "n": 1}`+"\n", ""),
		"a JSON array":           wrapLines("[\n", ",\n", "  {\n    \"textPayload\": %s\n  }", "\n]"),
		"JSON on one line":       wrapLines(`{"events":[`, ",", `{"at":1,"message":%s}`, `],"next":"x"}`),
		"JSON, newest first":     func(text string) string { return reverse(wrapLines("", "", `{"msg":%s}`+"\n", "")(text)) },
		"CSV":                    asCSV(',', "time", "Message", "host"),
		"CSV with semicolons":    asCSV(';', "Zeit", "Nachricht"),
		"CSV, the line first":    asCSV(',', "@message", "host"),
		"TSV":                    asCSV('\t', "time", "_raw", "host"),
		"a very long line":       func(text string) string { return text + "\n" + strings.Repeat("x", 2*maxLine) + "\n" },
	}
	for _, name := range []string{"jdk11-g1", "jdk17-shenandoah", "jdk25-z", "jdk8-cms-everything", "go", "mono"} {
		text := sample(t, name)
		want := importText(t, text)
		for form, change := range forms {
			unified := strings.HasPrefix(name, "jdk") && !strings.HasPrefix(name, "jdk8")
			if (!unified && (form == "decimal commas" || strings.HasPrefix(form, "logged twice"))) ||
				(name == "mono" && strings.Contains(form, "newest first")) {
				continue
			}
			if got := importText(t, change(text)); !reflect.DeepEqual(got, want) {
				t.Errorf("%s with %s: figures %v, want %v; warnings %v", name, form, figures(got), figures(want), got.Warnings)
			}
		}
	}
}

func TestAnyDecorators(t *testing.T) {
	text := sample(t, "jdk25-z")
	want := importText(t, text)
	wallClock := func(d time.Duration) string {
		return time.Date(2026, 3, 29, 1, 59, 59, 9e8, time.FixedZone("", 3600)).Add(d).Format("[2006-01-02T15:04:05.000-0700]")
	}
	line := regexp.MustCompile(`(?m)^\[([\d.]+s) *\](\[.*?\]\[.*?\]) `)
	for name, decorate := range map[string]func(d time.Duration, levelAndTags string) string{
		"time":         func(d time.Duration, rest string) string { return wallClock(d) + rest + " " },
		"uptimemillis": func(d time.Duration, _ string) string { return fmt.Sprintf("[%dms] ", d.Milliseconds()) },
		"timemillis":   func(d time.Duration, _ string) string { return fmt.Sprintf("[%dms][info] ", 17e11+d.Milliseconds()) },
		"all": func(d time.Duration, rest string) string {
			return fmt.Sprintf("%s[%.3fs][%dns][10s-host][4242][4250 ]%s ", wallClock(d), d.Seconds(), d, rest)
		},
		"tags alone": func(_ time.Duration, rest string) string { return rest + " " },
		"none":       func(time.Duration, string) string { return "" },
	} {
		got := importText(t, line.ReplaceAllStringFunc(text, func(old string) string {
			match := line.FindStringSubmatch(old)
			d, _ := time.ParseDuration(match[1])
			return decorate(d, match[2])
		}))
		if !slices.Equal(figures(got), figures(want)) || got.Heap != want.Heap {
			t.Errorf("%s: figures %v in %s, want %v", name, figures(got), got.Heap, figures(want))
		}
		if name == "none" || name == "tags alone" {
			if got.WallNS != nil || got.MMU != nil || got.Timeline != nil || !strings.Contains(warning(got, "no-timestamps"), "uptime") {
				t.Errorf("%s: a log with no clock has times, or no warning: %v", name, got.Warnings)
			}
		} else if !slices.EqualFunc(got.Timeline.Pauses, want.Timeline.Pauses, func(a, b trial.Span) bool {
			return a.DurationNS == b.DurationNS && a.StartNS-got.Timeline.Pauses[0].StartNS == b.StartNS-want.Timeline.Pauses[0].StartNS
		}) {
			t.Errorf("%s: the pauses are at other times", name)
		}
	}
}

func TestWhatWasNotLoggedIsAbsent(t *testing.T) {
	const plainGC = `\[gc *\]`
	r := importText(t, keep(sample(t, "jdk25-z"), plainGC))
	if r.Pauses != nil || r.MMU != nil || *r.Collections != 21 || r.Stalls.Count != 30 ||
		!strings.Contains(warning(r, "no-pauses"), "-Xlog:gc*") {
		t.Errorf("ZGC without gc+phases: %v, %v", figures(r), r.Warnings)
	}
	r = importText(t, keep(sample(t, "jdk17-shenandoah"), plainGC))
	if r.Stalls != nil || r.Pauses.Count != 65 || !strings.Contains(warning(r, "no-stalls"), "gc+stats") {
		t.Errorf("Shenandoah without gc+stats: %v, %v", figures(r), r.Warnings)
	}
	r = importText(t, sample(t, "mono"))
	if r.WallNS != nil || r.MMU != nil || r.Timeline != nil || r.CPUNS != nil {
		t.Errorf("Mono's log has no times, but its record has: %+v", r)
	}
	r = importText(t, "[0.004s][info][gc] Using G1\n")
	if !slices.Equal(figures(r), []int64{0, 0, 0, 0, 0}) {
		t.Errorf("a run that never collected: %v", figures(r))
	}
}

func TestCollectorIsKnownWithoutTheOpening(t *testing.T) {
	for _, log := range known[:len(known)-2] {
		text := sample(t, log.name)
		got := importText(t, keep(text, `GC\([1-9]`))
		if want := importText(t, text).Collector; got.Collector != want || warning(got, "partial-log") == "" {
			t.Errorf("%s: collector %s, warnings %v", log.name, got.Collector, got.Warnings)
		}
	}
}

func TestCutOffLastLine(t *testing.T) {
	for name, last := range map[string]string{"jdk17-g1": ` Pause .*ms`, "go": `gc 7 .* ms clock`} {
		text := sample(t, name)
		matches := regexp.MustCompile(last).FindAllStringIndex(text, -1)
		end := matches[len(matches)-1][1]
		start := strings.LastIndex(text[:end], "\n") + 1
		want := figures(importText(t, text[:start]))
		for cut := start + 1; cut < end; cut++ {
			if r := importText(t, text[:cut]); !slices.Equal(figures(r), want) || warning(r, "cut-off") == "" {
				t.Fatalf("cut at %q: %v, want %v and a warning", text[start:cut], figures(r), want)
			}
		}
		if r := importText(t, text[:end]); r.Pauses.Count <= want[1] || warning(r, "cut-off") != "" {
			t.Errorf("%s: a whole last line with no ending was not counted", name)
		}
	}
	zipped := compress(sample(t, "jdk17-g1"))
	if r := importText(t, zipped[:len(zipped)/2]); r.Pauses.Count == 0 || warning(r, "cut-off") == "" {
		t.Errorf("half a gzip file: %v, %v", figures(r), r.Warnings)
	}
}

func writeFiles(t *testing.T, texts ...string) []string {
	t.Helper()
	dir := t.TempDir()
	var paths []string
	for i, text := range texts {
		paths = append(paths, filepath.Join(dir, fmt.Sprintf("gc.log.%d", i)))
		if err := os.WriteFile(paths[i], []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	return paths
}

func TestRotatedSet(t *testing.T) {
	for _, name := range []string{"jdk11-serial", "jdk25-g1", "jdk25-z", "go"} {
		text := sample(t, name)
		lines := strings.SplitAfter(text, "\n")
		n := len(lines) / 3
		a, b, c := strings.Join(lines[:n], ""), strings.Join(lines[n:2*n], ""), strings.Join(lines[2*n:], "")
		paths := writeFiles(t, c, "", compress(a), b)
		got, err := Import(t.Context(), append(paths, paths[0]), nil)
		if want := importText(t, text); err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("%s: %v; warnings %v", name, err, got.Warnings)
		}
		if got, err := Import(t.Context(), paths[:3], nil); err != nil || warning(got, "missing-collections") == "" {
			t.Errorf("%s without its middle: %v; warnings %v", name, err, got.Warnings)
		}
	}
}

func TestSeveralRuns(t *testing.T) {
	first, second := sample(t, "jdk17-g1"), sample(t, "jdk21-g1")
	if _, err := Import(t.Context(), writeFiles(t, first, second), nil); !errors.Is(err, ErrSeveralRuns) {
		t.Errorf("two runs in two files: %v", err)
	}
	r := importText(t, first+second)
	wall := *importText(t, first).WallNS + *importText(t, second).WallNS
	if r.Pauses.Count != 49+35 || *r.Collections != 53+39 || *r.WallNS > wall ||
		r.Timeline.Pauses[49].DurationNS != importText(t, second).Timeline.Pauses[0].DurationNS ||
		warning(r, "several-runs") == "" {
		t.Errorf("two runs in one file: %v in %d ns, want %d ns; %v", figures(r), *r.WallNS, wall, r.Warnings)
	}
}

func TestOtherFilesAreRefused(t *testing.T) {
	for _, c := range []struct{ text, want string }{
		{"", "empty"},
		{"\r\n \n", "empty"},
		{compress(""), "empty"},
		{"name,age\nAda,36\n", "no line of it is from a GC log"},
		{"\x7fELF\x02\x01\x00\n\x00", "no line of it is from a GC log"},
		{"PK\x03\x04", "zip"},
		{"<?xml version=\"1.0\" ?>\n<verbosegc>\n", "OpenJ9"},
		{`{"collector":"g1","status":"ok"}`, "trial records"},
		{keep(sample(t, "jdk17-g1"), `\[safepoint`), "neither a collector nor a collection"},
		{sample(t, "jdk17-g1") + sample(t, "jdk17-z"), "both jvm/g1 and jvm/zgc"},
	} {
		path := writeFiles(t, c.text)[0]
		if _, err := Import(t.Context(), []string{path}, nil); err == nil || !strings.Contains(err.Error(), c.want) || !strings.Contains(err.Error(), path) {
			t.Errorf("%.30q: error %v, want the file's name and %q", c.text, err, c.want)
		}
	}
}
