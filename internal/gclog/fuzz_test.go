package gclog

import (
	"bytes"
	"encoding/json"
	"slices"
	"strings"
	"testing"

	"github.com/gcfarm/gcfarm/internal/report/diagnosis"
	"github.com/gcfarm/gcfarm/store/trial"
)

// fuzzParser checks that no text makes a parser panic or report a negative figure.
func fuzzParser(f *testing.F, create func(func(Event)) parser, samples ...string) {
	for _, name := range samples {
		lines := strings.SplitAfter(keep(sample(f, name), `Pause|Stall \(|afepoint|Using|pacing acc|total>|^gc|^Mono`), "\n")
		f.Add([]byte(strings.Join(lines[:min(len(lines), 12)], "")))
	}
	f.Fuzz(func(t *testing.T, text []byte) {
		p := create(func(e Event) {
			if e.Duration < 0 || e.Bytes < 0 || e.Period < 0 || e.ToSafepoint < 0 || e.ToSafepoint > e.Duration {
				t.Errorf("impossible event %+v", e)
			}
		})
		for line := range bytes.SplitSeq(text, []byte("\n")) {
			p.Line(line)
		}
		if facts := p.Finish(); facts.First > facts.Last || facts.HeapBytes < 0 || facts.CPUs < 0 {
			t.Errorf("impossible facts %+v", facts)
		}
	})
}

func FuzzHotSpot(f *testing.F) {
	fuzzParser(f, func(emit func(Event)) parser { return NewHotSpot(emit) }, "jdk11-serial", "jdk17-shenandoah", "jdk25-g1", "jdk25-z")
}

func FuzzGoTrace(f *testing.F) {
	fuzzParser(f, func(emit func(Event)) parser { return NewGoTrace(emit) }, "go")
}

func FuzzMono(f *testing.F) {
	fuzzParser(f, func(emit func(Event)) parser { return NewMono(emit) }, "mono")
}

func addFiles(f *testing.F) {
	head := func(text string, lines int) string {
		all := strings.SplitAfter(text, "\n")
		return strings.Join(all[:min(len(all), lines)], "")
	}
	f.Add([]byte(sample(f, "go")))
	f.Add([]byte(compress(sample(f, "mono"))))
	f.Add([]byte(keep(sample(f, "jdk11-serial"), `\[gc *\]`)))
	f.Add([]byte(head(keep(sample(f, "jdk25-z"), `Collection|Live:|Reclaimed:|Pause`), 16)))
	f.Add([]byte(wrapLines("[\n", ",\n", `{"a":[%s]}`, "]")(head(sample(f, "go"), 3))))
	f.Add([]byte(legacyShenandoah))
	f.Add([]byte(legacyOf7))
	for _, log := range awkwardLogs(f) {
		f.Add([]byte(head(keep(sample(f, log.path()), `Using|VM|GC|CMS|Eden|stopped|message|OutOf`), 12)))
	}
}

// FuzzReader covers the wrappers, the order, the runs, the parser of JDK 8 and the
// diagnosis. It makes no histograms, which would take nearly all of its time.
func FuzzReader(f *testing.F) {
	addFiles(f)
	f.Fuzz(func(t *testing.T, data []byte) {
		r, watches := &reader{}, map[*run]*watch{}
		r.begin = func() *run {
			w := &watch{pauseKind: Pause}
			next := &run{parser: r.format.newParser(func(e Event) {
				if e.Duration < 0 || e.Bytes < 0 || e.Before < 0 || e.Period < 0 || e.ToSafepoint < 0 || e.ToSafepoint > e.Duration {
					t.Errorf("impossible event %+v", e)
				}
				w.add(&e)
			})}
			watches[next] = w
			return next
		}
		r.end = func(ended *run) {
			facts := ended.parser.Finish()
			if _, err := json.Marshal(watches[ended].conclude(facts, facts.Last-facts.First)); err != nil || facts.First > facts.Last {
				t.Errorf("%v, of %+v", err, facts)
			}
		}
		_, _ = readLines(bytes.NewReader(data), func(line []byte) bool { r.line(line); return true }) // Any text may be refused.
		for _, open := range r.runs {
			r.end(open)
		}
	})
}

func FuzzImport(f *testing.F) {
	addFiles(f)
	f.Fuzz(func(t *testing.T, data []byte) {
		together, errTogether := ImportUpload(t.Context(), "log", bytes.NewReader(data), mib, false)
		each, errEach := ImportUpload(t.Context(), "log", bytes.NewReader(data), mib, true)
		var collections int64
		for _, run := range each {
			collections += *run.Record.Collections
		}
		if errTogether == nil && errEach == nil && collections != *together[0].Record.Collections {
			t.Errorf("the runs have %d collections apart, and %d together", collections, *together[0].Record.Collections)
		}
		Label(each, "", "")
		for _, run := range append(each, together...) {
			checkPossible(t, run.Record)
		}
	})
}

func FuzzRecording(f *testing.F) {
	for _, name := range []string{"g1", "zgc"} {
		var printed struct {
			Recording struct{ Events []json.RawMessage }
		}
		if err := json.Unmarshal([]byte(unzip(f, "recorded/"+name+".json.gz")), &printed); err != nil {
			f.Fatal(err)
		}
		for events := range slices.Chunk(printed.Recording.Events[:48], 8) {
			seed, _ := json.Marshal(events)
			f.Add(seed)
		}
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		if record, err := readRecording(bytes.NewReader(data)); err == nil {
			checkPossible(t, record)
		}
	})
}

func checkPossible(t *testing.T, r trial.Record) {
	if _, err := json.Marshal(r); err != nil {
		t.Error(err)
	}
	for _, point := range r.MMU {
		if point.Utilization < 0 || point.Utilization > 1 {
			t.Errorf("MMU %+v", point)
		}
	}
	for _, figure := range []*int64{r.WallNS, r.LiveBytes, r.AllocatedBytes, r.PromotedBytes} {
		if figure != nil && *figure < 0 {
			t.Errorf("a negative figure in %+v", r)
		}
	}
	if _, err := diagnosis.SweepFile(&r); err != nil {
		t.Error(err)
	}
}
