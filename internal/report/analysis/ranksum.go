package analysis

import (
	"math"

	"golang.org/x/perf/benchmath"
)

// exactLimit is the largest sample for which benchmath is exact too.
const exactLimit = 50

// mannWhitney returns the two-sided p of two samples. A tie counts as half a win
// for each side, and is not used to sharpen the test, so ties err on the side of
// caution. Small samples are counted here because benchmath, which agrees where
// there are no ties, takes a hundred times as long, and a page makes thousands
// of tests.
func mannWhitney(a, b []float64) float64 {
	if max(len(a), len(b)) > exactLimit {
		return min(benchmath.AssumeNothing.Compare(newSample(a), newSample(b)).P, 1)
	}
	var wins float64
	for _, x := range a {
		for _, y := range b {
			if x > y {
				wins++
			} else if x == y {
				wins += 0.5
			}
		}
	}
	fewer := int(math.Ceil(min(wins, float64(len(a)*len(b))-wins)))
	return min(2*atMostWins(min(len(a), len(b)), max(len(a), len(b)), fewer), 1)
}

// atMostWins returns the share of all orderings of m and n values in which one
// side wins at most u pairs. The orderings with k wins are counted by the k-th
// coefficient of the product, for i from 1 to m, of (1 − q^(n+i)) / (1 − q^i).
func atMostWins(m, n, u int) float64 {
	counts := make([]float64, u+1)
	counts[0] = 1
	orderings := 1.0
	for i := 1; i <= m; i++ {
		for k := u; k >= n+i; k-- {
			counts[k] -= counts[k-n-i]
		}
		for k := i; k <= u; k++ {
			counts[k] += counts[k-i]
		}
		orderings *= float64(n+i) / float64(i)
	}
	var sum float64
	for _, count := range counts {
		sum += count
	}
	return sum / orderings
}
