// Package analysis turns trial records into figures and verdicts. It is pure:
// the commands, the API and the pages all call it, and it knows none of them.
package analysis

import (
	"math"
	"slices"

	"golang.org/x/perf/benchmath"
)

const (
	// Confidence is the level of every interval.
	Confidence = 0.95
	// MinForInterval is the fewest trials that give an interval at that level.
	MinForInterval = 6
	// falseDiscoveryRate is the level at which a table's verdicts are corrected.
	falseDiscoveryRate = 0.05
)

// Estimate is the median of some trials and how far it can be trusted.
type Estimate struct {
	N      int     `json:"n"`
	Median float64 `json:"median"`
	// Low and High are the 95% order-statistic interval of the median if
	// Interval is set. With too few trials for that, they are the range.
	Low      float64 `json:"low"`
	High     float64 `json:"high"`
	Interval bool    `json:"interval"`
}

// Median estimates the median of what values were drawn from. No values give
// the zero Estimate.
func Median(values []float64) Estimate {
	if len(values) == 0 {
		return Estimate{}
	}
	sample := newSample(values)
	s := benchmath.AssumeNothing.Summary(sample, Confidence)
	if math.IsInf(s.Lo, 0) || math.IsInf(s.Hi, 0) {
		return Estimate{N: len(values), Median: s.Center, Low: sample.Values[0], High: sample.Values[len(values)-1]}
	}
	return Estimate{N: len(values), Median: s.Center, Low: s.Lo, High: s.Hi, Interval: true}
}

func newSample(values []float64) *benchmath.Sample {
	return benchmath.NewSample(slices.Clone(values), &benchmath.DefaultThresholds)
}

// Within reports whether there is an interval, and both its ends are within
// precision (0.02 for 2%) of the median.
func (e Estimate) Within(precision float64) bool {
	return e.Interval && max(e.High-e.Median, e.Median-e.Low) <= precision*math.Abs(e.Median)
}
