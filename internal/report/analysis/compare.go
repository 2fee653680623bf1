package analysis

import (
	"slices"
	"strings"

	"github.com/gcfarm/gcfarm/store/trial"
)

// CompareOptions says what to compare.
type CompareOptions struct {
	// Baseline picks the cells that the others are compared with. Within one
	// sweep the zero Selector means the DefaultBaseline of what Where picks.
	Baseline Selector
	// Metrics get verdicts. With none, each cell gets one on its headline metric.
	Metrics []Metric
	// Where picks the cells to compare. It may pick among several baselines of a
	// cell, but never hides the last.
	Where []Selector
	// Tolerate holds bounds on error_rate, within which failed operations are no fault.
	Tolerate []Requirement
}

// Table compares cells with their baselines.
type Table struct {
	Baseline Selector `json:"baseline,omitzero"`
	// Metrics are the columns; the first Tested have verdicts, and the rest are Beside.
	Metrics []Metric `json:"metrics"`
	Tested  int      `json:"-"`
	Rows    []Row    `json:"rows"`
	// Missing holds the baselines that the other side has no cell for.
	Missing []*Cell `json:"missing,omitempty"`
	// Comparisons is the number of tests that the verdicts are corrected for.
	Comparisons int       `json:"comparisons"`
	Geomeans    []Geomean `json:"geomeans,omitempty"`
	Warnings    []Warning `json:"warnings,omitempty"`

	options CompareOptions
}

// Row is one cell of a table.
type Row struct {
	*Cell
	IsBaseline bool `json:"is_baseline,omitempty"`
	// Base is the cell that this one is compared with, if there is one.
	Base *Cell `json:"base,omitempty"`
	// JudgedBy names the first metric in which the row is compared.
	JudgedBy string `json:"judged_by"`
	// Fault says how the cell did its work worse than its baseline: with failed
	// trials, more failed operations or another checksum. It is a regression.
	Fault string `json:"fault,omitempty"`
	// Figures has one entry for each of the table's metrics.
	Figures []Figure `json:"figures"`
}

// Figure is one metric of one row.
type Figure struct {
	Metric string `json:"metric"`
	// Estimate is zero if no ok trial has the metric.
	Estimate Estimate `json:"estimate,omitzero"`
	Change   *Change  `json:"change,omitempty"`
	// Withheld says why a figure that the baseline has too gets no Change.
	Withheld string `json:"withheld,omitempty"`
	// Judged says that the row is to have a verdict in this metric.
	Judged bool `json:"-"`
	// Regression and Open are set by Gate. A cell's fault marks its JudgedBy.
	Regression, Open bool `json:"-"`

	// harmless says that the change was withheld only because it would have won.
	harmless bool
}

// Compare compares each cell with the one that differs from it only in having
// the baseline's value. Where a baseline collector or workload has several
// variants, see bySettings.
func Compare(cells []*Cell, options CompareOptions) *Table {
	if options.Baseline == (Selector{}) {
		options.Baseline = DefaultBaseline(Filter(cells, options.Where))
	}
	t := &Table{Baseline: options.Baseline, Rows: []Row{}, options: options}
	t.match(cells, options.Where)
	t.fill(t.Cells(), Between)
	return t
}

// match makes the rows of one sweep's cells.
func (t *Table) match(cells []*Cell, where []Selector) {
	groups := [][]*Cell{cells}
	if t.Baseline != (Selector{}) {
		groups = nil
		for _, group := range Partition(cells, t.Baseline.Axis) {
			if shown := Filter(group, where); t.baselineOf(shown) != nil {
				group = shown
			}
			groups = append(groups, t.bySettings(group)...)
		}
	}
	for _, group := range groups {
		base, shown := t.baselineOf(group), Filter(group, where)
		if base != nil && len(shown) > 0 {
			t.Rows = append(t.Rows, Row{Cell: base, IsBaseline: true})
		}
		for _, c := range shown {
			if c != base {
				t.Rows = append(t.Rows, Row{Cell: c, Base: base})
			}
		}
	}
	t.Missing = t.unrivalled(cells, groups, where)
}

// unrivalled returns the baselines that nothing is compared with, or, among
// builds, that one of the builds has no cell for.
func (t *Table) unrivalled(cells []*Cell, groups [][]*Cell, where []Selector) (missing []*Cell) {
	axis, rivals, all := t.Baseline.Axis, map[*Cell]int{}, []*Cell{}
	for _, row := range t.Rows {
		if row.Base != nil {
			rivals[row.Base]++
			all = append(all, row.Cell)
		}
	}
	if len(all) == 0 {
		return nil
	}
	wanted := 1
	if axis == trial.BuildAxis {
		wanted = len(Labels(all, axis))
	}
	// A collector that never sets an option has nothing to be compared with.
	concerned := map[*Cell]bool{}
	for _, c := range Filter(OnAxis(cells, axis), slices.DeleteFunc(slices.Clone(where), func(s Selector) bool { return s.Axis == axis })) {
		concerned[c] = true
	}
	for _, group := range groups {
		if base := t.baselineOf(group); concerned[base] && base.OK > 0 && rivals[base] < wanted {
			missing = append(missing, base)
		}
	}
	return missing
}

// CompareSweeps compares each later cell with the earlier one that matches it
// on everything but the build. With a baseline, the earlier cell is instead the
// one that has the baseline's value.
func CompareSweeps(earlier, later []*Cell, options CompareOptions) *Table {
	t := &Table{Baseline: options.Baseline, Rows: []Row{}, options: options}
	free := []trial.Axis{trial.BuildAxis}
	if t.Baseline != (Selector{}) {
		free = append(free, t.Baseline.Axis)
		earlier = Filter(earlier, []Selector{t.Baseline})
	}
	// Two logs are compared for the very settings in which they differ.
	if len(earlier) == 1 && len(later) == 1 && earlier[0].imported && later[0].imported {
		free = append(free, trial.CollectorAxis, trial.HeapAxis, trial.CPUsAxis)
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
	matched := map[string]bool{}
	later = Filter(later, options.Where)
	for _, c := range later {
		row := Row{Cell: c}
		if group := candidates[c.Without(free...).Key()]; len(group) > 0 {
			row.Base = group[max(slices.IndexFunc(group, func(o *Cell) bool { return o.Build == c.Build }), 0)]
			matched[c.Without(free...).Key()] = true
			if !used[row.Base] {
				used[row.Base], bases = true, append(bases, row.Base)
			}
		}
		t.Rows = append(t.Rows, row)
	}
	// A filter on what may differ between the sweeps picks among the later cells.
	shared := slices.DeleteFunc(slices.Clone(options.Where), func(s Selector) bool { return slices.Contains(free, s.Axis) })
	t.Missing = slices.DeleteFunc(Filter(earlier, shared), func(c *Cell) bool { return matched[c.Without(free...).Key()] })
	t.fill(slices.Concat(later, bases), apart)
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
