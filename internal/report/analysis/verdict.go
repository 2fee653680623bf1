package analysis

import (
	"cmp"
	"fmt"
	"math"
	"slices"
)

// Verdict is what the trials say about a change.
type Verdict string

// The verdicts.
const (
	Better       Verdict = "better"
	Worse        Verdict = "worse"
	NoDifference Verdict = "no-difference"
	TooFewTrials Verdict = "too-few-trials"
)

// Change compares one metric of a cell with that of its baseline.
type Change struct {
	Base Estimate `json:"base"`
	// Delta is the relative change of the median: -0.1 is 10% lower. It is
	// absent for a change from 0.
	Delta *float64 `json:"delta,omitempty"`
	// P is from a two-sided Mann-Whitney test, and AdjustedP is P corrected
	// over the whole table.
	P         float64 `json:"p"`
	AdjustedP float64 `json:"adjusted_p"`
	Verdict   Verdict `json:"verdict"`
	// TrialsNeeded is how many trials a side a verdict needs, if there are too few.
	TrialsNeeded int `json:"trials_needed,omitempty"`

	trials int
	// worsening is positive if the metric got worse, and negative if better.
	worsening float64
	exact     bool
}

// newChange tests two samples, neither of them empty. judge gives the verdict.
func newChange(m Metric, base, sample []float64) *Change {
	c := &Change{Base: Median(base), trials: len(sample), exact: m.Exact}
	median := Median(sample).Median
	switch {
	case c.Base.Median != 0:
		c.Delta = new((median - c.Base.Median) / math.Abs(c.Base.Median))
	case median == 0:
		c.Delta = new(0.0)
	}
	c.worsening = m.badness(median) - m.badness(c.Base.Median)
	switch {
	case !m.Exact:
		c.P = mannWhitney(base, sample)
	case c.worsening == 0:
		c.P = 1
	}
	return c
}

// judge gives verdicts to all the changes of one table, by the Benjamini-Hochberg
// procedure, and returns how many tests it corrected for.
func judge(changes []*Change) int {
	tests := slices.DeleteFunc(slices.Clone(changes), func(c *Change) bool { return c.exact })
	slices.SortFunc(tests, func(a, b *Change) int { return cmp.Compare(a.P, b.P) })
	adjusted := 1.0
	for i, c := range slices.Backward(tests) {
		adjusted = min(adjusted, c.P*float64(len(tests))/float64(i+1))
		c.AdjustedP = adjusted
	}
	for _, c := range changes {
		if c.exact {
			c.AdjustedP = c.P
		}
		significant := c.AdjustedP <= falseDiscoveryRate
		switch {
		case significant && c.worsening > 0:
			c.Verdict = Worse
		case significant && c.worsening < 0:
			c.Verdict = Better
		case significant || c.exact || canTell(c.Base.N, c.trials, len(tests)):
			c.Verdict = NoDifference
		default:
			c.Verdict, c.TrialsNeeded = TooFewTrials, RepeatsNeeded(len(tests))
		}
	}
	return len(tests)
}

// Percent writes the change of the median, such as "-9.76%".
func (c *Change) Percent() string {
	if c.Delta == nil {
		return "from 0"
	}
	return FormatDelta(*c.Delta)
}

// FormatDelta writes a relative change as a percentage, or from a threefold
// rise on as a factor.
func FormatDelta(delta float64) string {
	switch {
	case delta >= 2:
		return Ratio.Format(1 + delta)
	case math.Abs(delta) >= 0.1:
		return fmt.Sprintf("%+.1f%%", 100*delta)
	}
	return fmt.Sprintf("%+.2f%%", 100*delta)
}

// Words writes the verdict for a reader.
func (c *Change) Words() string {
	switch c.Verdict {
	case NoDifference:
		return "no difference found"
	case TooFewTrials:
		return fmt.Sprintf("too few trials, need %d", c.TrialsNeeded)
	}
	return string(c.Verdict)
}

// Evidence writes the p-value before correction, such as "p=0.002".
func (c *Change) Evidence() string {
	switch {
	case c.exact:
		return "exact"
	case c.P < 0.001:
		return "p<0.001"
	}
	return fmt.Sprintf("p=%.3f", c.P)
}
