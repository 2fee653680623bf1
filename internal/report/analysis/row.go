package analysis

import (
	"fmt"
	"slices"
)

// fill computes everything that follows from the rows' cells.
func (t *Table) fill(all []*Cell, compare func(base, cell *Cell, m Metric) *Change) {
	judged := t.chooseMetrics()
	t.Tested = len(t.Metrics)
	t.Metrics = append(t.Metrics, slices.DeleteFunc(Beside(all), func(m Metric) bool { return hasMetric(t.Metrics, m.Name) })...)
	var changes []*Change
	for i := range t.Rows {
		row := &t.Rows[i]
		if row.JudgedBy = judged[i][0]; row.Base != nil {
			row.Fault = fault(row.Base, row.Cell, t.options.Tolerate)
		}
		for _, m := range t.Metrics {
			f := Figure{Metric: m.Name, Estimate: row.Estimate(m), Judged: slices.Contains(judged[i], m.Name)}
			// The survivors of a cell that sometimes fails are no fair sample of it.
			if f.Judged && row.Base != nil && row.Completed() && row.Base.Completed() {
				if row.Fault != "" && m.Name != errorRateName {
					f.Withheld = row.Fault
				} else if f.Withheld = unfair(row.Base, row.Cell, m); f.Withheld == "" {
					f.Change = compare(row.Base, row.Cell, m)
					changes = append(changes, f.Change)
				}
			}
			row.Figures = append(row.Figures, f)
		}
	}
	t.Comparisons = judge(changes)
	for _, row := range t.Rows {
		for column, m := range t.Metrics {
			if f := &row.Figures[column]; f.Change != nil && f.Change.Verdict == Better && !row.mayWin(m) {
				f.Change, f.Withheld, f.harmless = nil, "no verdict: it never collected", true
			}
		}
	}
	t.Geomeans = t.geomeans()
	t.Warnings = append(Warnings(all), t.caveats(changes)...)
}

// chooseMetrics sets the metrics that get verdicts, and returns those of each row.
func (t *Table) chooseMetrics() [][]string {
	var asked []string
	for _, m := range t.options.Metrics {
		asked = append(asked, m.Name)
	}
	t.Metrics = slices.Clone(t.options.Metrics)
	rivals := map[*Cell]*Cell{}
	for _, row := range slices.Backward(t.Rows) {
		rivals[row.Base] = row.Cell
	}
	judged := make([][]string, len(t.Rows))
	for i, row := range t.Rows {
		pair := []*Cell{row.Cell}
		if row.Base != nil {
			pair = append(pair, row.Base)
		} else if rival := rivals[row.Cell]; rival != nil {
			pair = append(pair, rival)
		}
		if judged[i] = asked; asked == nil {
			judged[i] = []string{headline(pair...)}
		}
		if row.Base != nil && resized(row.Base, row.Cell) {
			judged[i] = append(slices.Clone(judged[i]), "min_heap")
		}
		for _, name := range judged[i] {
			if !hasMetric(t.Metrics, name) {
				t.Metrics = append(t.Metrics, MustMetric(name))
			}
		}
	}
	if len(t.Metrics) == 0 {
		t.Metrics = []Metric{MustMetric("wall")}
	}
	return judged
}

// few reports whether the cell has figures, but too few for an interval.
func (c *Cell) few() bool { return c.OK > 0 && c.OK < MinForInterval }

func fewTrials() Warning {
	return Warning{Code: "few-trials", Message: fmt.Sprintf("an interval needs %d trials; cells with fewer show their range, in round brackets", MinForInterval)}
}

// caveats returns the warnings about the comparison itself.
func (t *Table) caveats(changes []*Change) (warnings []Warning) {
	if slices.ContainsFunc(t.Rows, Row.few) {
		warnings = append(warnings, fewTrials())
	}
	if slices.ContainsFunc(t.Rows, func(r Row) bool { return r.Base != nil && resized(r.Base, r.Cell) }) {
		warnings = append(warnings, Warning{Code: "heap-differs",
			Message: "the two sides found different minimum heaps, so equal multiples are not equal sizes; compare times at a fixed size"})
	}
	if slices.ContainsFunc(changes, func(c *Change) bool { return c != nil && !c.Paired && !c.metric.Exact }) {
		warnings = append(warnings, Warning{Code: "not-interleaved",
			Message: "these trials did not take turns on one machine, so the intervals are widened for drift; one sweep with builds decides more finely"})
	}
	return warnings
}

// RowsJudgedIn returns the rows that have a verdict in a column, with their baselines.
func (t *Table) RowsJudgedIn(column int) []Row {
	bases := map[*Cell]bool{}
	for _, row := range t.Rows {
		bases[row.Base] = bases[row.Base] || row.Figures[column].Judged
	}
	return slices.DeleteFunc(slices.Clone(t.Rows), func(r Row) bool { return !r.Figures[column].Judged && (!r.IsBaseline || !bases[r.Cell]) })
}

// Beside returns the columns to show beside a tested one: those without verdicts,
// and stalls wherever there are pauses.
func (t *Table) Beside(column int) (columns []int) {
	for i, m := range t.Metrics {
		if i >= t.Tested || i != column && m.Name == "stall_total" {
			columns = append(columns, i)
		}
	}
	return columns
}

// Column returns the index of the figure that the row is JudgedBy.
func (r Row) Column() int {
	return slices.IndexFunc(r.Figures, func(f Figure) bool { return f.Metric == r.JudgedBy })
}

// Verdict words the verdict in a column that the row is judged by, or why there is none.
func (r Row) Verdict(column int) string {
	switch figure := r.Figures[column]; {
	case figure.Change != nil:
		return figure.Change.Words()
	case r.Fault != "":
		return r.Fault
	case figure.Withheld != "":
		return figure.Withheld
	case !r.Completed():
		return r.Outcome()
	case figure.Estimate.N == 0:
		return "not measured"
	case r.IsBaseline:
		return "baseline"
	case r.Base == nil:
		return "no baseline"
	case !r.Base.Completed():
		return "baseline: " + r.Base.Outcome()
	}
	return "baseline not measured"
}
