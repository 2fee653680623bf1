package analysis

import (
	"fmt"
	"slices"
	"strings"

	"github.com/gcfarm/gcfarm/store/trial"
)

// CompareOptions says what to compare.
type CompareOptions struct {
	// Baseline picks the cells that the others are compared with. Within one
	// sweep the zero Selector means the DefaultBaseline of what Where picks.
	Baseline Selector
	// Metrics get verdicts. None means wall.
	Metrics []Metric
	// Where picks the cells to compare. It may pick among several baselines of a
	// cell, but never hides the last.
	Where []Selector
}

// Table compares cells with their baselines.
type Table struct {
	Baseline Selector `json:"baseline,omitzero"`
	// Metrics are the columns; the first Tested have verdicts, and the rest are Beside.
	Metrics []Metric `json:"metrics"`
	Tested  int      `json:"-"`
	Rows    []Row    `json:"rows"`
	// Missing holds the cells of an earlier sweep that the later one lacks.
	Missing []*Cell `json:"missing,omitempty"`
	// Comparisons is the number of tests that the verdicts are corrected for.
	Comparisons int       `json:"comparisons"`
	Geomeans    []Geomean `json:"geomeans,omitempty"`
	Warnings    []Warning `json:"warnings,omitempty"`
}

// Row is one cell of a table.
type Row struct {
	*Cell
	IsBaseline bool `json:"is_baseline,omitempty"`
	// Base is the cell that this one is compared with, if there is one.
	Base *Cell `json:"base,omitempty"`
	// Figures has one entry for each of the table's metrics.
	Figures []Figure `json:"figures"`
}

// Figure is one metric of one row.
type Figure struct {
	Metric string `json:"metric"`
	// Estimate is zero if no ok trial has the metric.
	Estimate Estimate `json:"estimate,omitzero"`
	Change   *Change  `json:"change,omitempty"`
	// Regression is set by Gate. The first figure of a cell that newly fails has it.
	Regression bool `json:"-"`
}

// Compare compares each cell with the one that differs from it only in having
// the baseline's value. Where a baseline collector or workload has several
// variants, see bySettings.
func Compare(cells []*Cell, options CompareOptions) *Table {
	if options.Baseline == (Selector{}) {
		options.Baseline = DefaultBaseline(Filter(cells, options.Where))
	}
	t := newTable(options)
	groups := [][]*Cell{cells}
	if t.Baseline != (Selector{}) {
		groups = nil
		for _, group := range Partition(cells, t.Baseline.Axis) {
			if shown := Filter(group, options.Where); t.baselineOf(shown) != nil {
				group = shown
			}
			groups = append(groups, t.bySettings(group)...)
		}
	}
	for _, group := range groups {
		base, shown := t.baselineOf(group), Filter(group, options.Where)
		if base != nil && len(shown) > 0 {
			t.Rows = append(t.Rows, Row{Cell: base, IsBaseline: true})
		}
		for _, c := range shown {
			if c != base {
				t.Rows = append(t.Rows, Row{Cell: c, Base: base})
			}
		}
	}
	t.fill(t.Cells())
	return t
}

// CompareSweeps compares each later cell with the earlier one that matches it
// on everything but the build. With a baseline, the earlier cell is instead the
// one that has the baseline's value.
func CompareSweeps(earlier, later []*Cell, options CompareOptions) *Table {
	t := newTable(options)
	free := []trial.Axis{trial.BuildAxis}
	if t.Baseline != (Selector{}) {
		free = append(free, t.Baseline.Axis)
		earlier = Filter(earlier, []Selector{t.Baseline})
	}
	candidates := map[string][]*Cell{}
	for _, group := range Partition(earlier, free...) {
		if shown := Filter(group, options.Where); len(shown) > 0 {
			group = shown
		}
		candidates[group[0].Without(free...).Key()] = group
	}
	used := map[*Cell]bool{}
	var bases []*Cell
	resized := false
	later = Filter(later, options.Where)
	for _, c := range later {
		row := Row{Cell: c}
		if group := candidates[c.Without(free...).Key()]; len(group) > 0 {
			row.Base = group[max(slices.IndexFunc(group, func(o *Cell) bool { return o.Build == c.Build }), 0)]
			resized = resized || c.Heap == row.Base.Heap && c.HeapBytes != row.Base.HeapBytes && min(c.HeapBytes, row.Base.HeapBytes) > 0
			if !used[row.Base] {
				used[row.Base], bases = true, append(bases, row.Base)
			}
		}
		t.Rows = append(t.Rows, row)
	}
	t.Missing = slices.DeleteFunc(Filter(earlier, options.Where), func(c *Cell) bool { return used[c] })
	t.fill(slices.Concat(later, bases))
	if resized {
		t.Warnings = append(t.Warnings, Warning{Code: "heap-differs",
			Message: "the sweeps found different minimum heaps, so equal multiples are not equal sizes"})
	}
	return t
}

func newTable(options CompareOptions) *Table {
	t := &Table{Baseline: options.Baseline, Metrics: slices.Clone(options.Metrics), Rows: []Row{}}
	if len(t.Metrics) == 0 {
		t.Metrics = []Metric{MustMetric("wall")}
	}
	t.Tested = len(t.Metrics)
	return t
}

// Beside returns those of the cells' metrics that a verdict on one alone would
// hide. A concurrent collector can trade pauses for stalls, so it has both.
func Beside(cells []*Cell) (metrics []Metric) {
	for _, name := range []string{"wall", "pause_max", "stall_total", "latency_p99", "rss"} {
		if m := MustMetric(name); m.In(cells) {
			metrics = append(metrics, m)
		}
	}
	return metrics
}

// bySettings splits a group in which the baseline and its rivals come in the
// same variants, such as two collectors on two JDKs, so that like is compared
// with like. Any other group stays whole, and its first variant is the baseline.
func (t *Table) bySettings(group []*Cell) [][]*Cell {
	variants := groupBy(group, func(c *Cell) string { return strings.TrimPrefix(c.Label(t.Baseline.Axis), c.Value(t.Baseline.Axis)) })
	for _, variant := range variants {
		if len(variant) < 2 || t.baselineOf(variant) == nil {
			return [][]*Cell{group}
		}
	}
	return variants
}

func (t *Table) baselineOf(group []*Cell) *Cell {
	if t.Baseline == (Selector{}) {
		return nil
	}
	if i := slices.IndexFunc(group, func(c *Cell) bool { return t.Baseline.Matches(c.Cell) }); i >= 0 {
		return group[i]
	}
	return nil
}

// fill computes everything that follows from the rows' cells.
func (t *Table) fill(all []*Cell) {
	t.Metrics = append(t.Metrics, slices.DeleteFunc(Beside(all), func(m Metric) bool { return hasMetric(t.Metrics, m.Name) })...)
	var changes []*Change
	few := false
	for i := range t.Rows {
		row := &t.Rows[i]
		few = few || row.OK > 0 && row.OK < MinForInterval
		for column, m := range t.Metrics {
			sample := row.Sample(m)
			figure := Figure{Metric: m.Name, Estimate: Median(sample)}
			// The survivors of a cell that sometimes fails are no fair sample of it.
			if column < t.Tested && len(sample) > 0 && row.Completed() && row.Base != nil && row.Base.Completed() {
				if base := row.Base.Sample(m); len(base) > 0 {
					figure.Change = newChange(m, base, sample)
					changes = append(changes, figure.Change)
				}
			}
			row.Figures = append(row.Figures, figure)
		}
	}
	t.Comparisons = judge(changes)
	t.Geomeans = t.geomeans()
	t.Warnings = Warnings(all)
	if few {
		t.Warnings = append(t.Warnings, Warning{Code: "few-trials",
			Message: fmt.Sprintf("an interval needs %d trials; cells with fewer show their range, in round brackets", MinForInterval)})
	}
}

// Cells returns the cells of the rows.
func (t *Table) Cells() []*Cell {
	cells := make([]*Cell, len(t.Rows))
	for i, row := range t.Rows {
		cells[i] = row.Cell
	}
	return cells
}

// Pairs returns each compared cell and its baseline, and the cells of either
// side that have no match.
func (t *Table) Pairs() (compared, bases, unmatched []*Cell) {
	unmatched = slices.Clone(t.Missing)
	for _, row := range t.Rows {
		if row.Base != nil {
			compared, bases = append(compared, row.Cell), append(bases, row.Base)
		} else if !row.IsBaseline {
			unmatched = append(unmatched, row.Cell)
		}
	}
	return compared, bases, unmatched
}

// Axes returns the axes that tell the rows apart, the baseline's last.
func (t *Table) Axes() []trial.Axis {
	cells := t.Cells()
	fixed := Fixed(cells)
	axes := slices.DeleteFunc([]trial.Axis{trial.HardwareAxis, trial.WorkloadAxis, trial.CPUsAxis, trial.HeapAxis, trial.CollectorAxis, trial.BuildAxis}, func(a trial.Axis) bool { return slices.Contains(fixed, a) })
	if i := slices.Index(axes, t.Baseline.Axis); i >= 0 {
		axes = append(slices.Delete(axes, i, i+1), t.Baseline.Axis)
	}
	if len(axes) == 0 {
		return []trial.Axis{trial.CollectorAxis}
	}
	return axes
}

// Verdict words the verdict in a tested column, or why there is none.
func (r Row) Verdict(column int) string {
	switch figure := r.Figures[column]; {
	case figure.Change != nil:
		return figure.Change.Words()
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
