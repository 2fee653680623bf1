package chart

import (
	"cmp"
	"math"
	"slices"
	"strconv"
	"strings"

	"gonum.org/v1/plot/vg"

	"github.com/gcfarm/gcfarm/internal/report/analysis"
	"github.com/gcfarm/gcfarm/store/trial"
)

// against draws the plan's metric against its axis, or as bars where the axis
// has only one value.
func (p *Plan) against(f *Figure, cells []*analysis.Cell) error {
	m := p.metric
	estimates := map[*analysis.Cell]analysis.Estimate{}
	var absent, zero []string
	for _, c := range cells {
		if e := c.Estimate(m); e.N > 0 {
			estimates[c] = e
		} else if c.OK > 0 {
			absent = append(absent, p.name(c))
		}
	}
	scale := metricAxis(m, estimates)
	for _, c := range cells {
		if e, ok := estimates[c]; ok && scale.Log && e.Median <= 0 {
			zero = append(zero, p.name(c))
			delete(estimates, c)
		}
	}
	f.noteOn("Not measured", absent)
	f.noteOn("Zero, below the scale", zero)
	if p.axis == trial.CollectorAxis || len(analysis.Labels(cells, p.axis)) == 1 {
		p.asBars(f, cells, estimates, scale)
	} else {
		p.asLines(f, cells, estimates, scale)
	}
	if m.AboutPauses() {
		p.noteStalls(f, cells)
	}
	return nil
}

func (p *Plan) asLines(f *Figure, cells []*analysis.Cell, estimates map[*analysis.Cell]analysis.Estimate, scale Axis) {
	m := p.metric
	var places map[string]float64
	var numeric bool
	f.Title, f.Y = m.Title+" against "+axisTitle(p.axis), scale
	f.X, places, numeric = sweptAxis(cells, p.axis)
	f.dodge = numeric
	lines := p.lines(cells)
	for i, line := range lines {
		s := p.series(line...)
		// Words have no values between them: their points stand side by side.
		var offset float64
		if s.Line = numeric; !numeric {
			offset = 0.6 * ((float64(i)+0.5)/float64(len(lines)) - 0.5)
		}
		slices.SortFunc(line, func(a, b *analysis.Cell) int { return cmp.Compare(places[a.Label(p.axis)], places[b.Label(p.axis)]) })
		s.Points = along(line, func(c *analysis.Cell) (Point, bool) {
			e, ok := estimates[c]
			return p.point(c, exactly(places[c.Label(p.axis)]+offset), estimated(e), reading(m, e)), ok
		})
		f.Series = append(f.Series, s)
	}
}

// along returns the points of a line's cells. The line breaks at a cell that has
// failed trials or no point, since it would claim a figure there.
func along(line []*analysis.Cell, pointOf func(*analysis.Cell) (Point, bool)) (points []Point) {
	broken := false
	for _, c := range line {
		point, ok := pointOf(c)
		if point.Detached = broken || c.Failed > 0; ok {
			points = append(points, point)
		}
		broken = !ok || c.Failed > 0
	}
	return points
}

func (p *Plan) asBars(f *Figure, cells []*analysis.Cell, estimates map[*analysis.Cell]analysis.Estimate, scale Axis) {
	f.Title, f.X, f.bars = p.metric.Title, scale, true
	f.Subtitle = cells[0].Without(trial.CollectorAxis, trial.BuildAxis).String()
	if !scale.Log {
		f.X.Include = append(f.X.Include, 0)
	}
	for _, c := range cells {
		if e, ok := estimates[c]; ok {
			s := p.series(c)
			s.Points = []Point{p.point(c, estimated(e), exactly(float64(-len(f.Series))), reading(p.metric, e))}
			f.Series = append(f.Series, s)
		}
	}
}

// metricAxis starts at 0, or at 1 for a ratio, unless the values are so far
// apart that the small ones would vanish.
func metricAxis(m analysis.Metric, estimates map[*analysis.Cell]analysis.Estimate) Axis {
	low, high := math.Inf(1), 0.0
	for _, e := range estimates {
		if e.Median > 0 {
			low, high = min(low, e.Median), max(high, e.Median)
		}
	}
	axis := Axis{Label: m.Title, Unit: m.Unit, Include: []float64{0}}
	switch {
	case m.Unit == analysis.Share:
		axis.Include = []float64{0, 1}
	case high > 30*low:
		axis.Log = true
	case m.Unit == analysis.Ratio:
		axis.Include = []float64{1}
	}
	return axis
}

func axisTitle(axis trial.Axis) string {
	if axis == trial.CPUsAxis {
		return "CPUs"
	}
	return axis.Name()
}

// sweptAxis places the cells' values on an axis: by size if all are quantities,
// and else evenly.
func sweptAxis(cells []*analysis.Cell, axis trial.Axis) (scale Axis, places map[string]float64, numeric bool) {
	scale, places, numeric = Axis{Label: axisTitle(axis)}, map[string]float64{}, true
	sized := axis == trial.HeapAxis && !slices.ContainsFunc(cells, func(c *analysis.Cell) bool { return c.HeapBytes == 0 })
	for _, c := range cells {
		at, ok := analysis.Quantity(c.Label(axis))
		if sized {
			at, ok = float64(c.HeapBytes), true
		}
		if _, seen := places[c.Label(axis)]; !seen {
			places[c.Label(axis)], numeric = at, numeric && ok
			scale.Ticks = append(scale.Ticks, Tick{at, c.Label(axis)})
		}
	}
	if axis == trial.HeapAxis {
		scale.Label = "Heap limit"
		if least := cells[0].Trials[0].MinHeapBytes; least > 0 {
			scale.Label += " (1x is the minimum, " + analysis.Bytes.Format(float64(least)) + ")"
		}
	}
	if numeric {
		slices.SortFunc(scale.Ticks, func(a, b Tick) int { return cmp.Compare(a.At, b.At) })
		first, last := scale.Ticks[0].At, scale.Ticks[len(scale.Ticks)-1].At
		scale.Log = first > 0 && last >= 8*first
		return scale, places, true
	}
	slices.SortFunc(scale.Ticks, func(a, b Tick) int { return analysis.CompareValues(a.Label, b.Label) })
	for i, t := range scale.Ticks {
		places[t.Label] = float64(i)
		scale.Ticks[i] = Tick{float64(i), strings.Join(wrap(t.Label, textSize, 0.6*panelWidth/vg.Length(min(len(scale.Ticks), 6))), "\n")}
	}
	scale.Include = []float64{-0.35, float64(len(scale.Ticks)) - 0.65}
	return scale, places, false
}

func (p *Plan) speedup(f *Figure, cells []*analysis.Cell) error {
	f.Title, f.dodge = "Speed-up against CPUs", true
	f.X, _, _ = sweptAxis(cells, trial.CPUsAxis)
	f.Y = Axis{Label: "Speed-up", Unit: analysis.Ratio, Include: []float64{0, 1}}
	for _, line := range p.lines(cells) {
		line = slices.DeleteFunc(line, func(c *analysis.Cell) bool { return c.CPUs == 0 })
		first := slices.IndexFunc(line, func(c *analysis.Cell) bool { return c.OK > 0 })
		if first < 0 {
			continue
		}
		s := p.series(line...)
		s.Points = along(line, func(c *analysis.Cell) (Point, bool) {
			e := analysis.Speedup(line[first], c)
			tip := "Speed-up over " + strconv.Itoa(line[first].CPUs) + ": " + analysis.Ratio.FormatEstimate(e)
			return p.point(c, exactly(float64(c.CPUs)), estimated(e), tip), e.N > 0
		})
		f.Series = append(f.Series, s)
	}
	return nil
}

func (p *Plan) pareto(f *Figure, cells []*analysis.Cell) error {
	x, y := p.metric, analysis.MustMetric("throughput")
	if x.Name == "" {
		x = analysis.TailMetric(cells)
	}
	if !y.In(cells) {
		y = analysis.MustMetric("wall")
	}
	xs, ys := map[*analysis.Cell]analysis.Estimate{}, map[*analysis.Cell]analysis.Estimate{}
	var absent, zero []string
	for _, c := range cells {
		if ex, ey := c.Estimate(x), c.Estimate(y); ex.N > 0 && ey.N > 0 {
			xs[c], ys[c] = ex, ey
		} else if c.OK > 0 {
			absent = append(absent, p.name(c))
		}
	}
	f.Title, f.X, f.Y = y.Title+" against tail latency", metricAxis(x, xs), metricAxis(y, ys)
	front := Series{Name: "Pareto front", Style: Style{Color: rule}, Line: true, Unmarked: true}
	best := analysis.ParetoFront(cells, x, y)
	for i, c := range best {
		// Nothing lies between two points of the front, so it rises in steps.
		if i > 0 {
			front.Points = append(front.Points, Point{X: exactly(xs[c].Median), Y: exactly(ys[best[i-1]].Median)})
		}
		front.Points = append(front.Points, Point{X: exactly(xs[c].Median), Y: exactly(ys[c].Median)})
	}
	f.Series = append(f.Series, front)
	for _, line := range p.lines(cells) {
		s := p.series(line...)
		s.Line = false
		for _, c := range line {
			if ex, ok := xs[c]; ok {
				tips := []string{reading(y, ys[c]), reading(x, ex)}
				if slices.Contains(best, c) {
					tips = append(tips, "On the Pareto front")
				}
				if f.X.Log && ex.Median <= 0 {
					zero = append(zero, s.Name)
				}
				s.Points = append(s.Points, p.point(c, estimated(ex), estimated(ys[c]), tips...))
			}
		}
		f.Series = append(f.Series, s)
	}
	f.noteOn("Not measured", absent)
	f.noteOn("Zero, drawn at the left edge", zero)
	if x.AboutPauses() {
		p.noteStalls(f, cells)
	}
	return nil
}
