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

// minForDifference is the fewest repeats that may show a difference. That there
// is none takes MinForInterval.
const minForDifference = 3

// Change compares one metric of a cell with that of its baseline.
type Change struct {
	Base Estimate `json:"base"`
	// Delta is the relative change in a typical trial: -0.1 is 10% lower. It is
	// absent for a change from 0.
	Delta *float64 `json:"delta,omitempty"`
	// Low and High are its 95% interval. An end that the trials do not bound is absent.
	Low  *float64 `json:"low,omitempty"`
	High *float64 `json:"high,omitempty"`
	// Paired says that the trials took turns, and were compared repeat by repeat.
	Paired bool `json:"paired"`
	// P is two-sided, and AdjustedP is P corrected over the whole table.
	P         float64 `json:"p"`
	AdjustedP float64 `json:"adjusted_p"`
	Verdict   Verdict `json:"verdict"`
	// TrialsNeeded is how many trials a side a verdict needs, if there are too few.
	TrialsNeeded int `json:"trials_needed,omitempty"`

	shift  shift
	metric Metric
	// worsening is positive if the metric got worse, and negative if better.
	worsening float64
}

// newChange compares two samples. It returns nil if either is empty.
func newChange(m Metric, base, sample []float64, paired bool, looks int) *Change {
	if len(base) == 0 || len(sample) == 0 {
		return nil
	}
	s := newShift(base, sample, paired, looks)
	if m.Exact {
		if s.low, s.high, s.bounded, s.p = s.centre, s.centre, true, 0; s.centre == 0 {
			s.p = 1
		}
	}
	finite := func(at float64) *float64 {
		if change := s.relative(at); !math.IsInf(change, 0) {
			return &change
		}
		return nil
	}
	c := &Change{Base: Median(base), Delta: finite(s.centre), Paired: paired, P: s.p, shift: s, metric: m, worsening: m.badness(s.centre)}
	if s.bounded {
		c.Low, c.High = finite(s.low), finite(s.high)
	}
	c.conclude(c.P)
	return c
}

// judge corrects the verdicts of all the changes of one table, by the
// Benjamini-Hochberg procedure, and returns how many tests it corrected for.
func judge(changes []*Change) int {
	tests := slices.DeleteFunc(slices.Clone(changes), func(c *Change) bool { return c == nil || c.metric.Exact })
	slices.SortFunc(tests, func(a, b *Change) int { return cmp.Compare(a.P, b.P) })
	adjusted := 1.0
	for i, c := range slices.Backward(tests) {
		adjusted = min(adjusted, c.P*float64(len(tests))/float64(i+1))
		c.conclude(adjusted)
	}
	return len(tests)
}

// conclude gives the verdict that follows from a corrected p.
func (c *Change) conclude(adjusted float64) {
	c.AdjustedP, c.TrialsNeeded = adjusted, 0
	significant := adjusted <= falseDiscoveryRate && (c.metric.Exact || c.shift.n >= minForDifference)
	switch {
	case significant && c.worsening > 0:
		c.Verdict = Worse
	case significant && c.worsening < 0:
		c.Verdict = Better
	case c.metric.Exact || c.shift.n >= MinForInterval:
		c.Verdict = NoDifference
	default:
		c.Verdict, c.TrialsNeeded = TooFewTrials, MinForInterval
	}
}

// Percent writes the change, such as "-9.76%".
func (c *Change) Percent() string {
	if c.Delta == nil {
		return "from 0"
	}
	return FormatDelta(*c.Delta)
}

// Interval writes the interval, such as "[-12.0%, -7.50%]". It is empty if there
// is none, or if it is only the change again.
func (c *Change) Interval() string { return formatInterval(c.Low, c.High) }

func formatInterval(low, high *float64) string {
	if low == nil || high == nil || *low == *high {
		return ""
	}
	return "[" + FormatDelta(*low) + ", " + FormatDelta(*high) + "]"
}

// String writes the change with its interval.
func (c *Change) String() string { return withInterval(c.Percent(), c.Interval()) }

func withInterval(change, interval string) string {
	if interval == "" {
		return change
	}
	return change + " " + interval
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

// CouldMiss returns the largest change, either way, that the interval still holds.
// It is nil if the trials set no bound.
func (c *Change) CouldMiss() *float64 {
	if c.Low == nil || c.High == nil || c.Verdict == TooFewTrials {
		return nil
	}
	return new(max(-*c.Low, *c.High))
}

// FormatMiss writes a result of CouldMiss.
func FormatMiss(miss *float64) string {
	if miss == nil {
		return "could miss any change"
	}
	return "could miss " + Share.Format(*miss)
}

// Words writes the verdict for a reader.
func (c *Change) Words() string {
	switch miss := c.CouldMiss(); {
	case c.Verdict == NoDifference && miss != nil && *miss == 0:
		return "no difference found"
	case c.Verdict == NoDifference:
		return "no difference found, " + FormatMiss(miss)
	case c.Verdict == TooFewTrials:
		return fmt.Sprintf("too few trials, need %d", c.TrialsNeeded)
	}
	return string(c.Verdict)
}

// Evidence writes the p-value before correction, such as "p=0.002".
func (c *Change) Evidence() string {
	switch {
	case c.metric.Exact:
		return "exact"
	case c.P < 0.001:
		return "p<0.001"
	}
	return fmt.Sprintf("p=%.3f", c.P)
}
