package dashboard

import (
	"cmp"
	"math"
	"slices"
	"strings"

	"github.com/gcfarm/gcfarm/internal/report/analysis"
	"github.com/gcfarm/gcfarm/store/trial"
)

// comparisonTable is an analysis.Table with one tested metric, sorted and paged.
type comparisonTable struct {
	Metric  analysis.Metric
	Beside  []analysis.Metric
	Headers []header
	Rows    []comparisonRow
	Pager   pager
	// Common is what all rows share.
	Common      string
	Comparisons int
	Geomeans    []geomeanBox
}

type header struct {
	Key, Label, Help, Href string
	// Sorted is the value of aria-sort.
	Sorted string
	// Barred says that the column has a bar after each figure.
	Numeric, Barred bool
}

type comparisonRow struct {
	*analysis.Cell
	Href   string
	Labels []link
	// Opens says that the row is the first of a group with one baseline.
	Opens, IsBaseline bool
	Before            *figureText
	Figure            figureText
	// Bar is the median as a percentage of the largest in its group.
	Bar     float64
	Verdict verdictText
	Beside  []figureText
}

// figureText is an estimate in words.
type figureText struct{ Median, Range, Href string }

func textOf(m analysis.Metric, e analysis.Estimate) figureText {
	median := m.Unit.FormatMedian(e)
	return figureText{Median: median, Range: strings.TrimSpace(strings.TrimPrefix(m.Unit.FormatEstimate(e), median))}
}

// verdictText is a change in words. Class picks its colour.
type verdictText struct{ Change, Words, Class, Evidence string }

func verdictOf(c *analysis.Change) verdictText {
	return verdictText{c.Percent(), c.Words(), string(c.Verdict), c.Evidence() + " before correction"}
}

// newComparisonTable lays out a table of one sweep's cells. earlier is the sweep
// that the baselines come from, if that is another.
func newComparisonTable(a address, t *analysis.Table, sweep, earlier string) comparisonTable {
	axes := t.Axes()
	view := comparisonTable{Metric: t.Metrics[0], Beside: t.Metrics[1:], Comparisons: t.Comparisons, Geomeans: geomeanBoxes(t)}
	view.Headers = headers(a, t, axes, earlier != "")
	if len(t.Rows) > 0 {
		view.Common = t.Rows[0].Without(axes...).String()
	}
	group := func(r analysis.Row) *analysis.Cell {
		if r.IsBaseline {
			return r.Cell
		}
		return r.Base
	}
	largest := map[*analysis.Cell]float64{}
	for _, r := range t.Rows {
		largest[group(r)] = max(largest[group(r)], r.Figures[0].Estimate.Median)
	}
	rows, sorted := sortRows(t, a.query.Get("sort"))
	rows, view.Pager = paginate(a, rows)
	for i, r := range rows {
		row := comparisonRow{
			Cell: r.Cell, Href: cellPath(sweep, r.Cell), IsBaseline: r.IsBaseline,
			Opens:   i > 0 && !sorted && earlier == "" && group(r) != group(rows[i-1]),
			Figure:  textOf(view.Metric, r.Figures[0].Estimate),
			Verdict: verdictText{Words: r.Verdict(0), Class: "none"},
			Labels:  axisLabels(r.Cell.Cell, axes),
		}
		if top := largest[group(r)]; top > 0 && earlier == "" {
			row.Bar = math.Round(1000*max(r.Figures[0].Estimate.Median, 0)/top) / 10
		}
		if change := r.Figures[0].Change; change != nil {
			row.Verdict = verdictOf(change)
		} else if r.Failed > 0 {
			row.Verdict = verdictText{Words: r.Outcome(), Class: "failed", Evidence: r.Error}
		}
		if earlier != "" {
			row.Before = &figureText{Median: "–"}
			if r.Base != nil {
				*row.Before = textOf(view.Metric, r.Base.Estimate(view.Metric))
				row.Before.Href = cellPath(earlier, r.Base)
			}
		}
		for column, m := range view.Beside {
			row.Beside = append(row.Beside, textOf(m, r.Figures[column+1].Estimate))
		}
		view.Rows = append(view.Rows, row)
	}
	return view
}

func axisLabels(c trial.Cell, axes []trial.Axis) []link {
	labels := make([]link, len(axes))
	for i, axis := range axes {
		if labels[i].Label = c.Label(axis); axis == trial.CollectorAxis {
			labels[i].Collector = c.Collector
		}
	}
	return labels
}

func axisHeading(axis trial.Axis) string {
	if axis == trial.CPUsAxis {
		return "CPUs"
	}
	return strings.ToUpper(string(axis[:1])) + string(axis[1:])
}

// The keys by which a table sorts are these two, the axes after a prefix, and
// the names of the metrics.
const (
	byTrials = "trials"
	byChange = "change"
	byAxis   = "axis."
)

func headers(a address, t *analysis.Table, axes []trial.Axis, withBefore bool) []header {
	var all []header
	for _, axis := range axes {
		all = append(all, header{Key: byAxis + string(axis), Label: axisHeading(axis)})
	}
	all = append(all, header{Key: byTrials, Label: "Trials", Help: "The trials that ended ok.", Numeric: true})
	if withBefore {
		all = append(all, header{Label: "Before", Numeric: true})
	}
	for i, m := range t.Metrics {
		all = append(all, header{Key: m.Name, Label: m.Title, Help: m.Help, Numeric: true, Barred: i == 0 && !withBefore})
		if i == 0 {
			all = append(all, header{Key: byChange, Label: "Change", Help: "The change of the median from the baseline's.", Numeric: true}, header{Label: "Verdict"})
		}
	}
	current := a.query.Get("sort")
	a = a.with(pageParam)
	for i := range all {
		switch h := &all[i]; {
		case h.Key == "":
		case current == h.Key:
			h.Sorted, h.Href = "ascending", a.with("sort", "-"+h.Key).String()
		case current == "-"+h.Key:
			h.Sorted, h.Href = "descending", a.with("sort").String()
		default:
			h.Href = a.with("sort", h.Key).String()
		}
	}
	return all
}

// sortRows orders rows by a key, downwards if it begins with a minus. Rows that
// lack the figure or have failed come last either way.
func sortRows(t *analysis.Table, key string) (rows []analysis.Row, sorted bool) {
	key, descending := strings.CutPrefix(key, "-")
	direction := 1
	if descending {
		direction = -1
	}
	rows = slices.Clone(t.Rows)
	if axis, ok := strings.CutPrefix(key, byAxis); ok {
		slices.SortStableFunc(rows, func(a, b analysis.Row) int {
			return direction * analysis.CompareValues(a.Label(trial.Axis(axis)), b.Label(trial.Axis(axis)))
		})
		return rows, true
	}
	column := slices.IndexFunc(t.Metrics, func(m analysis.Metric) bool { return m.Name == key })
	if column < 0 && key != byTrials && key != byChange {
		return rows, false
	}
	score := func(r analysis.Row) float64 {
		switch change := r.Figures[0].Change; {
		case key == byTrials:
			return float64(direction * r.OK)
		case column >= 0 && r.Completed() && r.Figures[column].Estimate.N > 0:
			return float64(direction) * r.Figures[column].Estimate.Median
		case key == byChange && change != nil && change.Delta != nil:
			return float64(direction) * *change.Delta
		case key == byChange && change != nil:
			return float64(direction) * math.MaxFloat64
		case key == byChange && r.IsBaseline && r.Completed():
			return 0
		}
		return math.Inf(1)
	}
	slices.SortStableFunc(rows, func(a, b analysis.Row) int { return cmp.Compare(score(a), score(b)) })
	return rows, true
}

// geomeanBox is a geometric mean with its configurations named.
type geomeanBox struct {
	analysis.Geomean
	Heading string
	Lines   []geomeanLine
}

type geomeanLine struct {
	link
	Change string
}

func geomeanBoxes(t *analysis.Table) []geomeanBox {
	const most = 24
	fixed := analysis.Fixed(t.Cells())
	var boxes []geomeanBox
	for _, g := range t.Geomeans[:min(len(t.Geomeans), most)] {
		box := geomeanBox{Geomean: g, Heading: g.Where.Without(fixed...).String()}
		shared := slices.Clone(fixed)
		for _, axis := range []trial.Axis{trial.HeapAxis, trial.CPUsAxis, trial.HardwareAxis, trial.BuildAxis, trial.CollectorAxis} {
			if t.Baseline.Axis == axis || axis == trial.CollectorAxis && t.Baseline.Axis.Owner() == trial.CollectorAxis {
				continue
			}
			shared = append(shared, axis)
		}
		for _, r := range g.Ratios {
			box.Lines = append(box.Lines, geomeanLine{link{Label: analysis.Name(r.Config, shared), Collector: r.Config.Collector}, r.String()})
		}
		boxes = append(boxes, box)
	}
	return boxes
}

// baselineMenu offers every value of every swept axis.
func baselineMenu(cells []*analysis.Cell, axes []trial.Axis, chosen analysis.Selector) menu {
	m := menu{Name: "baseline", Label: "Baseline"}
	for _, axis := range axes {
		if axis == trial.WorkloadAxis {
			continue
		}
		group, found := menuGroup{Label: axis.Name()}, false
		values := analysis.Values(cells, axis)
		if axis == trial.CollectorAxis {
			values = analysis.Labels(cells, axis)
		}
		for _, value := range values {
			// A collector's bare name stands for its first variant.
			selected := !found && chosen.Axis == axis && (value == chosen.Value || strings.HasPrefix(value, chosen.Value+" "))
			found = found || selected
			item := menuItem{analysis.Selector{Axis: axis, Value: value}.String(), value, selected}
			if axis != trial.CollectorAxis {
				item.Label = axis.Name() + " " + value
			}
			group.Items = append(group.Items, item)
		}
		m.Groups = append(m.Groups, group)
	}
	return m
}
