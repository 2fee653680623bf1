package measure

import (
	"cmp"
	"slices"
	"time"

	"github.com/gcfarm/gcfarm/store/trial"
)

// MMU returns the exact minimum mutator utilisation of a run of wallNS, for
// windows of 1, 2 and 5 times each power of ten from 10 µs, and for the whole
// run. The time lost is that of its pauses and its stalls, which may overlap, come
// in any order and reach outside the run.
func MMU(lost []trial.Span, wallNS int64) []trial.MMUPoint {
	if wallNS <= 0 {
		return nil
	}
	stops := disjoint(lost, wallNS)
	var curve []trial.MMUPoint
	for decade := int64(10 * time.Microsecond); decade < wallNS && decade < 1e17; decade *= 10 {
		for _, window := range [...]int64{decade, 2 * decade, 5 * decade} {
			if window < wallNS {
				curve = append(curve, trial.MMUPoint{WindowNS: window, Utilization: utilization(stops, wallNS, window)})
			}
		}
	}
	return append(curve, trial.MMUPoint{WindowNS: wallNS, Utilization: utilization(stops, wallNS, wallNS)})
}

// stop is a pause, with the time paused before it.
type stop struct{ start, end, before int64 }

// disjoint clips pauses to the run, sorts them and joins those that overlap.
func disjoint(pauses []trial.Span, wall int64) []stop {
	clipped := make([]stop, 0, len(pauses))
	for _, p := range pauses {
		if s := (stop{start: max(p.StartNS, 0), end: min(p.StartNS+p.DurationNS, wall)}); s.start < s.end {
			clipped = append(clipped, s)
		}
	}
	slices.SortFunc(clipped, func(a, b stop) int { return cmp.Compare(a.start, b.start) })
	joined := clipped[:0]
	for _, s := range clipped {
		if n := len(joined); n > 0 {
			last := &joined[n-1]
			if s.start <= last.end {
				last.end = max(last.end, s.end)
				continue
			}
			s.before = last.before + last.end - last.start
		}
		joined = append(joined, s)
	}
	return joined
}

// utilization tries only the windows that open with a pause, or close with the
// run. Any other window can slide to one of those without losing paused time.
func utilization(stops []stop, wall, window int64) float64 {
	pausedUntil := func(t int64, cursor *int) int64 {
		for *cursor+1 < len(stops) && stops[*cursor+1].start <= t {
			*cursor++
		}
		s := stops[*cursor]
		return s.before + max(min(t, s.end)-s.start, 0)
	}
	var worst int64
	var left, right int
	for _, s := range stops {
		from := min(s.start, wall-window)
		worst = max(worst, pausedUntil(from+window, &right)-pausedUntil(from, &left))
	}
	return float64(window-worst) / float64(window)
}
