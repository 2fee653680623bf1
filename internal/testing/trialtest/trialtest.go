// Package trialtest makes trial records with known figures, for the tests of
// what reads them.
package trialtest

import (
	"slices"
	"time"

	"github.com/gcfarm/gcfarm/internal/measure"
	"github.com/gcfarm/gcfarm/store/trial"
)

// Hostile is a name that would do harm wherever it was not kept as text.
const Hostile = `=1+1 <script>alert("x")</script> ]]> & 'q' | [a](b)` + "\x1b[2J"

// Change alters a record.
type Change func(*trial.Record)

// Cell returns an ok trial of a collector for each wall time, in milliseconds.
// Unless changed, each runs splay in 2x on one CPU of the class "small", and
// spends a tenth of its time in one pause.
func Cell(collector string, walls []float64, changes ...Change) []trial.Record {
	records := make([]trial.Record, len(walls))
	for i, ms := range walls {
		wall := int64(ms * float64(time.Millisecond))
		records[i] = trial.Record{
			Repeat: i, Attempt: 1, Hardware: "small", Runtime: trial.Runtime{Name: "gcengine"},
			Collector: collector, Workload: "splay", Heap: "2x", HeapBytes: 128 << 20, MinHeapBytes: 64 << 20, CPUs: 1,
			Status: trial.OK, Operations: new(int64(1000)), WallNS: &wall, CPUNS: new(wall), MaxRSSBytes: new(int64(200 << 20)),
			Pauses: &trial.Distribution{Count: 1, TotalNS: new(wall / 10), P50NS: new(wall / 10), P99NS: new(wall / 10), MaxNS: new(wall / 10)},
			Stalls: &trial.Distribution{TotalNS: new(int64(0))},
		}
		for _, change := range changes {
			change(&records[i])
		}
	}
	return records
}

// From returns six values that rise by one from first: the fewest with an interval.
func From(first float64) []float64 {
	return []float64{first, first + 1, first + 2, first + 3, first + 4, first + 5}
}

// DownTo returns the values of From in falling order, so that their repeats do not
// follow those of a cell with From.
func DownTo(last float64) []float64 {
	values := From(last)
	slices.Reverse(values)
	return values
}

// Workload sets the workload.
func Workload(name string) Change { return func(r *trial.Record) { r.Workload = name } }

// Build sets the build's name.
func Build(name string) Change { return func(r *trial.Record) { r.Build = name } }

// Hardware sets the hardware class.
func Hardware(name string) Change { return func(r *trial.Record) { r.Hardware = name } }

// CPUs sets the CPU count.
func CPUs(n int) Change { return func(r *trial.Record) { r.CPUs = n } }

// Option sets one option, in place of any others.
func Option(name, value string) Change {
	return func(r *trial.Record) { r.Options = map[string]string{name: value} }
}

// Heap sets the heap to a multiple of the minimum, from 1 to 9.
func Heap(multiple int) Change {
	return func(r *trial.Record) {
		r.Heap, r.HeapBytes = string(rune('0'+multiple))+"x", int64(multiple)*r.MinHeapBytes
	}
}

// Failed replaces the figures with a failure.
func Failed(status trial.Status) Change {
	return func(r *trial.Record) {
		r.Status, r.Error = status, "it was "+string(status)
		r.Operations, r.WallNS, r.CPUNS, r.MaxRSSBytes, r.Pauses, r.Stalls = nil, nil, nil, nil, nil, nil
	}
}

// Detailed adds what only some charts read: histograms, a timeline with its MMU,
// phases, counters and a census, all in proportion to the wall time.
func Detailed(r *trial.Record) {
	wall := *r.WallNS
	var requests []int64
	r.Timeline = &trial.Timeline{}
	for i := range int64(20) {
		r.Timeline.Pauses = append(r.Timeline.Pauses, trial.Span{Name: r.Collector, StartNS: i * wall / 20, DurationNS: (i + 1) * wall / 2100})
		r.Timeline.Occupancy = append(r.Timeline.Occupancy, trial.Occupancy{AtNS: i * wall / 20, Bytes: (i%4 + 1) << 24})
	}
	for i := range int64(1000) {
		requests = append(requests, (i+1)*wall/100_000)
	}
	r.Pauses, r.MMU = measure.SpanDistribution(r.Timeline.Pauses), measure.MMU(r.Timeline.Pauses, wall)
	r.TimeToSafepoint, r.PausesAtSafepoint, r.ResumeDelay = r.Pauses, r.Pauses, r.Pauses
	r.Stalls = measure.NewDistribution([]int64{wall / 50})
	r.Latency, r.MeteredLatency = measure.NewDistribution(requests), measure.NewDistribution(requests)
	r.PhaseNS = map[string]int64{"mark": wall / 20, "sweep": wall / 40}
	r.Counters = map[string]int64{
		"metadata.cards.peak_bytes": 1 << 20, "metadata.marks.peak_bytes": 2 << 20,
		"pins.type.Buffer.bytes": 4096, "pins.type.Buffer.objects": 2, "young": 20,
	}
	r.Retainers = []trial.Census{{AtNS: wall / 2, Sets: []trial.RetainerSet{{Retainers: []string{r.Workload}, Bytes: 1 << 20, Objects: 10}}}}
}
