package gclog

import (
	"cmp"
	"slices"

	"github.com/gcfarm/gcfarm/internal/measure"
	"github.com/gcfarm/gcfarm/store/trial"
)

// drawing keeps enough of a log of any length to draw its timeline.
type drawing struct {
	pauses, stalls, concurrent spanSample
	occupancy                  occupancySample
}

// sampleLimit is how many entries a sample holds before it halves itself.
const sampleLimit = 1 << 14

// stride counts entries into groups, whose size doubles whenever a sample is full.
type stride struct {
	halvings uint
	seen     int64
}

// opensGroup counts an entry, and reports whether it is the first of its group.
func (s *stride) opensGroup() bool {
	s.seen++
	return (s.seen-1)&(1<<s.halvings-1) == 0
}

// spanSample keeps the longest span of each group.
type spanSample struct {
	stride
	kept []trial.Span
}

func longer(a, b trial.Span) trial.Span {
	if b.DurationNS > a.DurationNS {
		return b
	}
	return a
}

func (s *spanSample) add(span trial.Span) {
	if !s.opensGroup() {
		s.kept[len(s.kept)-1] = longer(s.kept[len(s.kept)-1], span)
		return
	}
	if len(s.kept) == sampleLimit {
		s.kept = halve(s.kept, longer)
		s.halvings++
	}
	s.kept = append(s.kept, span)
}

// band is the lowest and the highest occupancy of a group.
type band struct{ low, high trial.Occupancy }

func widen(a, b band) band {
	if b.low.Bytes < a.low.Bytes {
		a.low = b.low
	}
	if b.high.Bytes > a.high.Bytes {
		a.high = b.high
	}
	return a
}

type occupancySample struct {
	stride
	kept []band
}

func (s *occupancySample) add(o trial.Occupancy) {
	if !s.opensGroup() {
		s.kept[len(s.kept)-1] = widen(s.kept[len(s.kept)-1], band{o, o})
		return
	}
	if len(s.kept) == sampleLimit {
		s.kept = halve(s.kept, widen)
		s.halvings++
	}
	s.kept = append(s.kept, band{o, o})
}

func halve[T trial.Span | band](entries []T, merge func(a, b T) T) []T {
	for i := range len(entries) / 2 {
		entries[i] = merge(entries[2*i], entries[2*i+1])
	}
	return entries[:len(entries)/2]
}

// timeline returns what was kept, counting from origin, or nil if nothing was.
func (d *drawing) timeline(origin int64) *trial.Timeline {
	t := &trial.Timeline{
		Pauses:     rebase(d.pauses.kept, origin),
		Stalls:     rebase(d.stalls.kept, origin),
		Concurrent: rebase(d.concurrent.kept, origin),
	}
	for _, b := range d.occupancy.kept {
		t.Occupancy = append(t.Occupancy, b.high, b.low)
	}
	if len(t.Pauses)+len(t.Stalls)+len(t.Concurrent)+len(t.Occupancy) == 0 {
		return nil
	}
	t.Occupancy = slices.Compact(t.Occupancy)
	for i := range t.Occupancy {
		t.Occupancy[i].AtNS = max(t.Occupancy[i].AtNS-origin, 0)
	}
	slices.SortStableFunc(t.Occupancy, func(a, b trial.Occupancy) int { return cmp.Compare(a.AtNS, b.AtNS) })
	measure.Thin(t, measure.TimelineLimit)
	return t
}
