package measure

import "github.com/gcfarm/gcfarm/store/trial"

// TimelineLimit is how many entries of each kind a stored timeline keeps.
const TimelineLimit = 400

// Thin keeps at most limit entries of each kind, which must be in order of
// time. It keeps what a reader looks for: the longest span, and the lowest and
// highest occupancy, of each stretch. Derive figures before thinning.
func Thin(t *trial.Timeline, limit int) {
	limit = max(limit, 2)
	for _, spans := range []*[]trial.Span{&t.Pauses, &t.Stalls, &t.Concurrent} {
		if len(*spans) > limit {
			*spans, t.Thinned = longestSpans(*spans, limit), true
		}
	}
	if len(t.Occupancy) > limit {
		t.Occupancy, t.Thinned = extremes(t.Occupancy, limit/2), true
	}
}

func longestSpans(spans []trial.Span, stretches int) []trial.Span {
	kept := make([]trial.Span, stretches)
	for i := range kept {
		stretch := spans[i*len(spans)/stretches : (i+1)*len(spans)/stretches]
		kept[i] = stretch[0]
		for _, s := range stretch {
			if s.DurationNS > kept[i].DurationNS {
				kept[i] = s
			}
		}
	}
	return kept
}

func extremes(samples []trial.Occupancy, stretches int) []trial.Occupancy {
	kept := make([]trial.Occupancy, 0, 2*stretches)
	for i := range stretches {
		stretch := samples[i*len(samples)/stretches : (i+1)*len(samples)/stretches]
		var low, high int
		for j, s := range stretch {
			if s.Bytes < stretch[low].Bytes {
				low = j
			}
			if s.Bytes > stretch[high].Bytes {
				high = j
			}
		}
		kept = append(kept, stretch[min(low, high)])
		if low != high {
			kept = append(kept, stretch[max(low, high)])
		}
	}
	return kept
}
