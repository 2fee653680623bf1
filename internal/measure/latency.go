package measure

import (
	"cmp"
	"slices"
)

// MeteredLatencies returns each request's latency as if requests had arrived
// evenly and queued, in order of their starts. Due times are spread evenly from
// the first start to the last, and a request counts from the earlier of its due
// time and its start. starts[i] and durations[i] describe one request, in
// nanoseconds; the requests of several threads may come in any order.
func MeteredLatencies[D ~int64](starts, durations []D) []int64 {
	n := len(starts)
	order := make([]int, n)
	for i := range order {
		order[i] = i
	}
	if !slices.IsSorted(starts) {
		slices.SortStableFunc(order, func(a, b int) int { return cmp.Compare(starts[a], starts[b]) })
	}
	metered := make([]int64, n)
	if n == 0 {
		return metered
	}
	first := int64(starts[order[0]])
	gaps := int64(max(n-1, 1))
	// The quotient and remainder are scaled apart, as rank × span can overflow.
	span := int64(starts[order[n-1]]) - first
	step, rest := span/gaps, span%gaps
	for rank, i := range order {
		due := first + int64(rank)*step + int64(rank)*rest/gaps
		start := int64(starts[i])
		metered[rank] = start + int64(durations[i]) - min(due, start)
	}
	return metered
}
