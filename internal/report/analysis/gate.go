package analysis

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/gcfarm/gcfarm/store/trial"
)

// GateResult is the answer of a gate.
type GateResult string

// The answers of a gate.
const (
	Pass      GateResult = "pass"
	Regressed GateResult = "regression"
	Undecided GateResult = "undecided"
)

// Decision says whether a table shows a regression.
type Decision struct {
	Result GateResult `json:"result"`
	// Reason is one sentence that explains the result.
	Reason string `json:"reason"`
	// Threshold is the relative change that is tolerated: 0.03 is 3%.
	Threshold   float64      `json:"threshold"`
	Regressions []Regression `json:"regressions"`
	Table       *Table       `json:"table,omitempty"`
}

// Regression is a cell that got significantly worse in a metric, or, if Metric
// is empty, one that was ok and no longer is.
type Regression struct {
	Cell     *Cell    `json:"cell"`
	Metric   string   `json:"metric,omitempty"`
	Estimate Estimate `json:"estimate,omitzero"`
	Change   *Change  `json:"change,omitempty"`
}

// Undecidable returns the decision of a gate that has nothing to go by.
func Undecidable(reason string, threshold float64) *Decision {
	return &Decision{Result: Undecided, Reason: reason, Threshold: threshold, Regressions: []Regression{}}
}

// Gate decides on a table of finished sweeps. A regression that is certain counts
// even if other cells have too few trials; a pass needs a verdict on every comparison.
func Gate(t *Table, threshold float64) *Decision {
	d := Undecidable("", threshold)
	d.Table = t
	var pairs, open, needed int
	compared := make([]int, t.Tested)
	for _, row := range t.Rows {
		if row.Base == nil {
			continue
		}
		pairs++
		if row.Base.Completed() && row.Failed > 0 {
			d.Regressions = append(d.Regressions, Regression{Cell: row.Cell})
			row.Figures[0].Regression = true
		}
		for column, f := range row.Figures {
			if f.Change == nil {
				continue
			}
			compared[column]++
			if f.Change.Exceeds(threshold) {
				d.Regressions = append(d.Regressions, Regression{row.Cell, f.Metric, f.Estimate, f.Change})
				row.Figures[column].Regression = true
			}
			if f.Change.Verdict == TooFewTrials {
				open, needed = open+1, f.Change.TrialsNeeded
			}
		}
	}
	limit := fmt.Sprintf("%.4g%%", 100*threshold)
	switch unmeasured := slices.Index(compared, 0); {
	case pairs == 0:
		d.Reason = "There are no common cells" + t.mismatch() + "."
	case len(d.Regressions) > 0:
		d.Result = Regressed
		d.Reason = fmt.Sprintf("%s in %s, at a threshold of %s.", Plural(len(d.Regressions), "regression"), Plural(pairs, "cell"), limit)
	case unmeasured >= 0:
		d.Reason = fmt.Sprintf("No common cell completed and measured %s on both sides.", t.Metrics[unmeasured].Name)
	case open > 0:
		d.Reason = fmt.Sprintf("Too few trials for a verdict on %s: run at least %d repeats.", Plural(open, "comparison"), needed)
	default:
		d.Result = Pass
		d.Reason = fmt.Sprintf("No significant change worse than %s in %s.", limit, Plural(pairs, "cell"))
	}
	return d
}

// Exceeds reports whether the change is significant and worse than threshold.
func (c *Change) Exceeds(threshold float64) bool {
	return c.Verdict == Worse && (c.Delta == nil || math.Abs(*c.Delta) > threshold)
}

// WasCancelled reports whether any of the cell's trials was.
func (c *Cell) WasCancelled() bool {
	return slices.ContainsFunc(c.Trials, func(r *trial.Record) bool { return r.Status == trial.Cancelled })
}

// mismatch names the axes on which two sweeps without common cells share no value.
func (t *Table) mismatch() string {
	var parts []string
	for _, axis := range []trial.Axis{trial.HardwareAxis, trial.WorkloadAxis, trial.CollectorAxis, trial.HeapAxis, trial.CPUsAxis} {
		earlier, later := Labels(t.Missing, axis), Labels(t.Cells(), axis)
		shared := slices.ContainsFunc(earlier, func(v string) bool { return slices.Contains(later, v) })
		if len(earlier) > 0 && len(later) > 0 && !shared {
			parts = append(parts, fmt.Sprintf("%s is %s in one sweep and %s in the other", axis, strings.Join(earlier, ", "), strings.Join(later, ", ")))
		}
	}
	if len(parts) == 0 {
		return ""
	}
	return ": " + strings.Join(parts, "; ")
}

// ParseThreshold reads a percentage such as 3%.
func ParseThreshold(text string) (float64, error) {
	digits, percent := strings.CutSuffix(strings.TrimSpace(text), "%")
	n, err := parseNumber(digits)
	switch {
	case err != nil || n < 0:
		return 0, fmt.Errorf("threshold %q is not a percentage such as 3%%", text)
	case !percent && n > 0 && n < 1:
		return 0, fmt.Errorf("threshold %q is ambiguous; write it with a %% sign", text)
	}
	return n / 100, nil
}
