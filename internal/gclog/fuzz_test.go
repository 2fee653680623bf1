package gclog

import (
	"bytes"
	"encoding/json"
	"strings"
	"testing"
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

func FuzzImport(f *testing.F) {
	f.Add([]byte(sample(f, "go")))
	f.Add([]byte(compress(sample(f, "mono"))))
	f.Add([]byte(keep(sample(f, "jdk11-serial"), `\[gc *\]`)))
	f.Fuzz(func(t *testing.T, data []byte) {
		record, err := Import([]string{Stdin}, bytes.NewReader(data))
		if err != nil {
			return
		}
		if _, err := json.Marshal(record); err != nil {
			t.Error(err)
		}
		for _, point := range record.MMU {
			if point.Utilization < 0 || point.Utilization > 1 {
				t.Errorf("MMU %+v", point)
			}
		}
	})
}
