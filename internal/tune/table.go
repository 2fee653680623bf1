package tune

import (
	"fmt"
	"slices"

	"github.com/gcfarm/gcfarm/internal/report/analysis"
)

// Key returns the measured metric that the search went by.
func (r *Result) Key() analysis.Metric { return r.Metrics[len(r.Order)-1] }

// Basis says which trials the figures come from.
func (r *Result) Basis() string {
	if !r.Confirmed {
		return analysis.Plural(r.Trials, "trial") + " and no proof, so these figures are the search's"
	}
	return fmt.Sprintf("%s; these figures are from the proof alone, %d of each configuration", analysis.Plural(r.Trials, "trial"), r.Repeats)
}

// Table lays out the configurations of the answer, each with its change from the
// baseline under it. title names a metric's column.
func (r *Result) Table(title func(analysis.Metric) string) (header []string, rows [][]string) {
	header = []string{"", "Configuration"}
	for _, m := range r.Metrics {
		header = append(header, title(m))
	}
	add := func(standing string, c *Choice) {
		figures, changes := []string{standing, c.Name()}, []string{"", "change from the baseline"}
		if !c.Cell.Completed() {
			figures[1] += ": " + c.Cell.Outcome()
		}
		for _, m := range r.Metrics {
			figures, changes = append(figures, m.Unit.FormatEstimate(c.Figures[m.Name])), append(changes, "")
			if change := c.Changes[m.Name]; change != nil && (c.Figures[m.Name].High > 0 || change.Base.High > 0) {
				changes[len(changes)-1] = change.String()
			}
		}
		if rows = append(rows, figures); slices.Max(changes[2:]) != "" {
			rows = append(rows, changes)
		}
	}
	switch {
	case r.Improved:
		add("best", r.Best)
	case !r.Confirmed && r.Best != nil && r.Best.Cell != r.Baseline.Cell:
		add("leader", r.Best)
	}
	add("baseline", r.Baseline)
	for _, c := range r.Rejected {
		add("finalist", c)
	}
	return header, rows
}

// EffectsTable lays out the effects.
func (r *Result) EffectsTable() (header []string, rows [][]string) {
	for _, e := range r.Effects {
		fate := "left out"
		if e.Kept {
			fate = "in the finalist"
		}
		rows = append(rows, []string{e.Name, e.Value, analysis.FormatDelta(e.Delta), analysis.GroupDigits(int64(e.Trials)), fate})
	}
	return []string{"Choice", "Value", r.Key().Title, "Trials", "Outcome"}, rows
}
