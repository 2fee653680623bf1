package dashboard

import (
	"cmp"
	"math"
	"slices"
	"strings"

	"github.com/gcfarm/gcfarm/internal/report/analysis"
	"github.com/gcfarm/gcfarm/store/trial"
)

// comparisonTable is an analysis.Table with its first metric in front, sorted and paged.
type comparisonTable struct {
	Metric  analysis.Metric
	Beside  []analysis.Metric
	Headers []header
	Rows    []comparisonRow
	Pager   pager
	// Common is what all rows share.
	Common       string
	Comparisons  int
	Geomeans     []geomeanBox
	MoreGeomeans link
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
	Bar float64
	// Verdicts has one entry for each metric that the row is judged by.
	Verdicts []verdictText
	Beside   []namedFigure
}

// figureText is an estimate in words.
type figureText struct{ Median, Range, Href string }

func textOf(m analysis.Metric, e analysis.Estimate) figureText {
	median := m.Unit.FormatMedian(e)
	return figureText{Median: median, Range: strings.TrimSpace(strings.TrimPrefix(m.Unit.FormatEstimate(e), median))}
}

// verdictText is a change in words. Class picks its colour.
type verdictText struct{ Change, Interval, Words, Class, Evidence string }

func verdictOf(c *analysis.Change) verdictText {
	return verdictText{c.Percent(), c.Interval(), c.Words(), string(c.Verdict), c.Evidence() + " before correction"}
}

func verdictsOf(t *analysis.Table, r analysis.Row, gate *gated) (verdicts []verdictText) {
	for column, f := range r.Figures {
		if !f.Judged {
			continue
		}
		v := verdictText{Words: r.Verdict(column), Class: "none"}
		if f.Change != nil {
			v = verdictOf(f.Change)
		} else if r.Failed > 0 || r.Fault != "" {
			v.Class, v.Evidence = "failed", r.Error
		}
		if gate != nil {
			v = gate.reword(v, r, f)
		}
		if t.Tested > 1 && r.Base != nil {
			v.Words = f.Metric + ": " + v.Words
		}
		verdicts = append(verdicts, v)
	}
	return verdicts
}

// newComparisonTable lays out a table of one sweep's cells. gate is nil unless the
// baselines come from another.
func newComparisonTable(a address, t *analysis.Table, sweep string, gate *gated) comparisonTable {
	axes := t.Axes()
	view := comparisonTable{Metric: t.Metrics[0], Beside: t.Metrics[1:], Comparisons: t.Comparisons}
	view.Geomeans, view.MoreGeomeans = geomeanBoxes(a, t)
	view.Headers = headers(a, t, axes, gate != nil)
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
	if gate != nil && !sorted {
		rows = gate.GravestFirst()
	}
	rows, view.Pager = paginate(a, rows)
	for i, r := range rows {
		row := comparisonRow{
			Cell: r.Cell, Href: cellPath(sweep, r.Cell), IsBaseline: r.IsBaseline,
			Opens:    i > 0 && !sorted && gate == nil && group(r) != group(rows[i-1]),
			Figure:   textOf(view.Metric, r.Figures[0].Estimate),
			Verdicts: verdictsOf(t, r, gate),
			Labels:   axisLabels(r.Cell.Cell, axes),
		}
		if top := largest[group(r)]; top > 0 && gate == nil {
			row.Bar = math.Round(1000*max(r.Figures[0].Estimate.Median, 0)/top) / 10
		}
		if gate != nil {
			row.Before = &figureText{Median: "–"}
			if r.Base != nil {
				*row.Before = textOf(view.Metric, r.Base.Estimate(view.Metric))
				row.Before.Href = cellPath(gate.earlier, r.Base)
			}
		}
		for column, m := range view.Beside {
			row.Beside = append(row.Beside, namedFigure{m, textOf(m, r.Figures[column+1].Estimate)})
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
			all = append(all, header{Key: byChange, Label: "Change", Help: "The change from the baseline in a typical trial, with its 95% interval.", Numeric: true}, header{Label: "Verdict"})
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
		switch change := r.Figures[r.Column()].Change; {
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
	Change, Interval string
}

func geomeanBoxes(a address, t *analysis.Table) (boxes []geomeanBox, more link) {
	fixed := analysis.Fixed(t.Cells())
	means, more := abridge(a, "geomeans", t.Geomeans, 12)
	for _, g := range means {
		box := geomeanBox{Geomean: g, Heading: g.Where.Without(fixed...).String()}
		if t.Baseline.Axis == "" { // its one line names the collector
			box.Heading = g.Where.Without(fixed...).Without(trial.CollectorAxis).String()
		}
		shared := slices.Clone(fixed)
		for _, axis := range []trial.Axis{trial.HeapAxis, trial.CPUsAxis, trial.HardwareAxis, trial.BuildAxis, trial.CollectorAxis} {
			if t.Baseline.Axis == axis || axis == trial.CollectorAxis && t.Baseline.Axis.Owner() == trial.CollectorAxis {
				continue
			}
			shared = append(shared, axis)
		}
		for _, r := range g.Ratios {
			change, interval := r.Words()
			box.Lines = append(box.Lines, geomeanLine{link{Label: analysis.Name(r.Config, shared), Collector: r.Config.Collector}, change, interval})
		}
		boxes = append(boxes, box)
	}
	return boxes, more
}
