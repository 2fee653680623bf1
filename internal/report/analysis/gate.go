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

// Limits are the relative changes that a gate goes by: 0.03 is 3%.
type Limits struct {
	// Threshold is the worsening that is tolerated.
	Threshold float64 `json:"threshold"`
	// RuleOut is the worsening that a pass shows not to be there.
	RuleOut float64 `json:"rule_out"`
}

// DefaultRuleOut leaves room between the two limits for the trials' noise.
func DefaultRuleOut(threshold float64) float64 { return max(2*threshold, 0.1) }

// Decision says whether a table shows a regression, or rules one out.
type Decision struct {
	Result GateResult `json:"result"`
	// Reason explains the result.
	Reason string `json:"reason"`
	Limits
	// RepeatsNeeded estimates how many repeats would decide, if noise is in the way
	// and some number would.
	RepeatsNeeded int          `json:"repeats_needed,omitempty"`
	Regressions   []Regression `json:"regressions"`
	Table         *Table       `json:"table,omitempty"`
}

// Regression is a cell that got significantly worse in a metric, or, if Metric
// is empty, one that has a Fault.
type Regression struct {
	Cell     *Cell    `json:"cell"`
	Metric   string   `json:"metric,omitempty"`
	Estimate Estimate `json:"estimate,omitzero"`
	Change   *Change  `json:"change,omitempty"`
	Fault    string   `json:"fault,omitempty"`
}

// Undecidable returns the decision of a gate that has nothing to go by.
func Undecidable(reason string, limits Limits) *Decision {
	return &Decision{Result: Undecided, Reason: reason, Limits: limits, Regressions: []Regression{}}
}

// Gate decides on a table of finished sweeps. A regression that is certain counts
// whatever else is open; a pass needs every figure of the baseline accounted for.
func Gate(t *Table, limits Limits) *Decision {
	d := Undecidable("", limits)
	d.Table = t
	var pairs int
	var wide []*Change
	var gaps []string
	asked, compared := make([]bool, t.Tested), make([]bool, t.Tested)
	for _, row := range t.Rows {
		if row.Base == nil {
			continue
		}
		if pairs++; row.Fault != "" {
			d.Regressions = append(d.Regressions, Regression{Cell: row.Cell, Fault: row.Fault})
			row.Figures[row.Column()].Regression = true
			continue
		}
		for column, m := range t.Metrics[:t.Tested] {
			f := &row.Figures[column]
			asked[column] = asked[column] || f.Judged && (row.Base.OK > 0 || len(t.options.Metrics) > 0)
			compared[column] = compared[column] || f.Change != nil || f.harmless
			switch c := f.Change; {
			case !f.Judged || f.harmless:
			case c != nil && c.Exceeds(limits.Threshold):
				d.Regressions = append(d.Regressions, Regression{Cell: row.Cell, Metric: m.Name, Estimate: f.Estimate, Change: c})
				f.Regression = true
			case c == nil && row.Base.has(m):
				gaps, f.Open = append(gaps, fmt.Sprintf("%s of %s (%s)", m.Name, row.Cell.Cell, row.Verdict(column))), true
			case c != nil && f.Estimate.N < row.OK && c.Base.N == row.Base.OK:
				gaps, f.Open = append(gaps, fmt.Sprintf("%s of %s (measured in %d of %d trials)", m.Name, row.Cell.Cell, f.Estimate.N, row.OK)), true
			case c != nil && !c.RulesOut(limits.RuleOut):
				wide, f.Open = append(wide, c), true
			}
		}
	}
	var unmeasured string
	for column, m := range slices.Backward(t.Metrics[:t.Tested]) {
		if !compared[column] && (asked[column] || !slices.Contains(compared, true)) {
			unmeasured = m.Name
		}
	}
	missing := slices.DeleteFunc(slices.Clone(t.Missing), func(c *Cell) bool { return c.OK == 0 })
	switch {
	case pairs == 0:
		d.Reason = "There are no common cells" + t.mismatch() + "."
	case len(d.Regressions) > 0:
		d.Result = Regressed
		d.Reason = fmt.Sprintf("%s in %s, at a threshold of %s.", Plural(len(d.Regressions), "regression"), Plural(pairs, "cell"), percent(limits.Threshold))
	case len(gaps) > 0:
		d.Reason = fmt.Sprintf("%s of the baseline cannot be compared, such as %s.", Plural(len(gaps), "figure"), gaps[0])
	case unmeasured != "":
		d.Reason = fmt.Sprintf("No common cell completed and measured %s on both sides.", unmeasured)
	case len(missing) > 0:
		d.Reason = fmt.Sprintf("The other side lacks %s of the baseline, such as %s.", Plural(len(missing), "cell"), missing[0].Cell)
	case len(wide) > 0:
		d.askForRepeats(wide)
	default:
		d.Result = Pass
		d.Reason = fmt.Sprintf("A worsening of %s is ruled out in %s, and no significant change is worse than %s.",
			percent(limits.RuleOut), Plural(pairs, "cell"), percent(limits.Threshold))
	}
	return d
}

// Nearest returns what came nearest to being a regression: the change that is worst,
// whether or not it is significant. It is nil if nothing was compared.
func (d *Decision) Nearest() (nearest *Regression) {
	var worst float64
	for _, row := range d.Table.Rows {
		for _, f := range row.Figures {
			if f.Change == nil || f.Change.Delta == nil {
				continue
			}
			if badness := f.Change.metric.badness(*f.Change.Delta); nearest == nil || badness > worst {
				nearest, worst = &Regression{Cell: row.Cell, Metric: f.Metric, Estimate: f.Estimate, Change: f.Change}, badness
			}
		}
	}
	return nearest
}

// GravestFirst returns the table's rows: those with a regression, then those that leave
// the gate undecided, then the rest.
func (d *Decision) GravestFirst() []Row {
	place := func(r Row) int {
		switch {
		case slices.ContainsFunc(r.Figures, func(f Figure) bool { return f.Regression }):
			return 0
		case slices.ContainsFunc(r.Figures, func(f Figure) bool { return f.Open }):
			return 1
		}
		return 2
	}
	return slices.SortedStableFunc(slices.Values(d.Table.Rows), func(a, b Row) int { return place(a) - place(b) })
}

func percent(share float64) string { return fmt.Sprintf("%.4g%%", 100*share) }

// askForRepeats explains that some intervals are too wide, and what would narrow them.
func (d *Decision) askForRepeats(wide []*Change) {
	if !slices.ContainsFunc(wide, func(c *Change) bool { return c.Verdict != TooFewTrials }) {
		d.Reason = fmt.Sprintf("Too few trials for a verdict on %s: ", Plural(len(wide), "comparison"))
	} else {
		d.Reason = fmt.Sprintf("A worsening of %s is not ruled out in %s: ", percent(d.RuleOut), Plural(len(wide), "comparison"))
	}
	for _, c := range wide {
		switch n := c.repeatsNeeded(d.Limits); {
		case n > 0:
			d.RepeatsNeeded = max(d.RepeatsNeeded, n)
			continue
		case c.shift.drift > 0:
			d.Reason += "no number of repeats would overcome the drift between two sweeps; run one sweep with builds."
		default:
			d.Reason += "no number of repeats would do; choose a steadier metric or a larger --rule-out."
		}
		d.RepeatsNeeded = 0
		return
	}
	d.Reason += fmt.Sprintf("run about %d repeats.", d.RepeatsNeeded)
}

// repeatsNeeded estimates the repeats that would decide the change, if it is as
// large as it looks, or returns 0 if none would.
func (c *Change) repeatsNeeded(limits Limits) int {
	// An interval that only just fits would decide in half of all sweeps.
	const margin = 0.7
	s, m := c.shift, c.metric
	switch {
	case m.Exact:
		return 0
	case s.n < minForDifference:
		return MinForInterval
	case s.noise+s.drift == 0 || !s.logarithmic && s.level == 0:
		return max(2*s.n, MinForInterval)
	}
	size := func(limit float64) float64 { return math.Abs(s.absolute(m.badness(limit))) }
	room := size(limits.RuleOut) - max(c.worsening, 0)
	if c.worsening > size(limits.Threshold) {
		room = max(room, c.worsening)
	}
	return s.repeatsFor(margin * room)
}

// Exceeds reports whether the change is significant and worse than threshold.
func (c *Change) Exceeds(threshold float64) bool {
	return c.Verdict == Worse && (c.Delta == nil || math.Abs(*c.Delta) > threshold)
}

// RulesOut reports whether the whole interval stays short of a worsening by limit.
func (c *Change) RulesOut(limit float64) bool {
	s, m := c.shift, c.metric
	enough := m.Exact || s.n >= MinForInterval || c.Verdict == Better
	return enough && s.bounded && max(m.badness(s.relative(s.low)), m.badness(s.relative(s.high))) < limit
}

// Unfinished reports whether the cell's sweep lacks trials: one was cancelled, or
// was exported before the sweep had ended.
func (c *Cell) Unfinished() bool {
	return slices.ContainsFunc(c.Trials, func(r *trial.Record) bool { return r.Status == trial.Cancelled || r.Unfinished })
}

// mismatch names the axes on which two sweeps without common cells share no value.
func (t *Table) mismatch() string {
	var parts []string
	var remedy Selector
	for _, axis := range []trial.Axis{trial.HardwareAxis, trial.WorkloadAxis, trial.CollectorAxis, trial.HeapAxis, trial.CPUsAxis} {
		earlier, later := Labels(t.Missing, axis), Labels(t.Cells(), axis)
		shared := slices.ContainsFunc(earlier, func(v string) bool { return slices.Contains(later, v) })
		if len(earlier) > 0 && len(later) > 0 && !shared {
			parts = append(parts, fmt.Sprintf("%s is %s in one sweep and %s in the other", axis, strings.Join(earlier, ", "), strings.Join(later, ", ")))
			remedy = Selector{axis, earlier[0]}
		}
	}
	switch {
	case len(parts) == 0:
		return ""
	case len(parts) == 1 && t.Baseline == Selector{}:
		parts = append(parts, fmt.Sprintf("to compare them, choose the baseline %q", remedy))
	}
	return ": " + strings.Join(parts, "; ")
}

// ParsePercent reads one of a gate's limits, such as 3%.
func ParsePercent(what, text string) (float64, error) {
	digits, signed := strings.CutSuffix(strings.TrimSpace(text), "%")
	n, err := parseNumber(digits)
	switch {
	case err != nil || n < 0:
		return 0, fmt.Errorf("%s %q is not a percentage such as 3%%", what, text)
	case !signed && n > 0 && n < 1:
		return 0, fmt.Errorf("%s %q is ambiguous; write it with a %% sign", what, text)
	}
	return n / 100, nil
}
