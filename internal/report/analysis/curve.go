package analysis

import (
	"cmp"
	"maps"
	"math"
	"slices"

	"github.com/gcfarm/gcfarm/internal/measure"
	"github.com/gcfarm/gcfarm/store/trial"
)

// CurvePoint is a cell's figure at one place on a curve.
type CurvePoint struct {
	At float64
	Estimate
}

// Percentiles returns a cell's durations by percentile, from 50 up to where the
// samples run out, and then at 100. Each Median is that of the merged histograms
// of all ok trials; Low and High are from the trials' own percentiles. It returns
// nothing if there are no durations.
func (c *Cell) Percentiles(of func(*trial.Record) *trial.Distribution) ([]CurvePoint, error) {
	levels := []float64{50, 75, 90, 95, 99, 99.5, 99.9, 99.95, 99.99, 99.999, 100}
	var all measure.Accumulator
	byLevel := make([][]float64, len(levels))
	for _, r := range c.ok {
		d := of(r)
		if d == nil || d.Count == 0 {
			continue
		}
		own, err := all.MergeAndRead(d, levels)
		if err != nil {
			return nil, err
		}
		for i, ns := range own {
			byLevel[i] = append(byLevel[i], float64(ns))
		}
	}
	var curve []CurvePoint
	for i, level := range levels {
		// A percentile with no sample beyond it would only repeat the maximum.
		if beyond := float64(all.Count()) * (100 - level) / 100; all.Count() == 0 || level < 100 && i > 0 && beyond < 0.999 {
			continue
		}
		e := Median(byLevel[i])
		e.Median = float64(all.Percentile(level))
		curve = append(curve, CurvePoint{level, e})
	}
	return curve, nil
}

// MMUCurve returns the cell's minimum mutator utilisation at each window, in
// nanoseconds, that all its trials with a curve have.
func (c *Cell) MMUCurve() []CurvePoint {
	if c.hiddenWaits {
		return nil
	}
	byWindow := map[int64][]float64{}
	curves := 0
	for _, r := range c.ok {
		if len(r.MMU) > 0 {
			curves++
		}
		for _, p := range r.MMU {
			byWindow[p.WindowNS] = append(byWindow[p.WindowNS], utilization(r, p))
		}
	}
	var curve []CurvePoint
	for _, window := range slices.Sorted(maps.Keys(byWindow)) {
		if len(byWindow[window]) == curves {
			curve = append(curve, CurvePoint{float64(window), Median(byWindow[window])})
		}
	}
	return curve
}

// Speedup returns how many times as fast c works as base: in operations a second,
// or if they are not counted by wall time. N is 0 if there is neither.
func Speedup(base, c *Cell) Estimate {
	change := Between(base, c, workRate([]*Cell{base, c}))
	if change == nil || !change.shift.logarithmic {
		return Estimate{}
	}
	s := change.shift
	speed := func(at float64) float64 { return math.Exp(-change.metric.badness(at)) }
	e := Estimate{N: s.n, Median: speed(s.centre), Low: speed(s.centre), High: speed(s.centre), Interval: s.n >= MinForInterval}
	if s.bounded {
		e.Low, e.High = min(speed(s.low), speed(s.high)), max(speed(s.low), speed(s.high))
	}
	return e
}

// ParetoFront returns the completed cells that no other matches in both metrics
// and beats in one, from the best in x to the best in y.
func ParetoFront(cells []*Cell, x, y Metric) []*Cell {
	type point struct {
		cell *Cell
		x, y float64
	}
	var points []point
	for _, c := range cells {
		if ex, ey := c.Estimate(x), c.Estimate(y); c.sound() && c.mayWin(x) && c.mayWin(y) {
			points = append(points, point{c, x.badness(ex.Median), y.badness(ey.Median)})
		}
	}
	slices.SortStableFunc(points, func(a, b point) int { return cmp.Or(cmp.Compare(a.x, b.x), cmp.Compare(a.y, b.y)) })
	var front []*Cell
	last := point{y: math.Inf(1)}
	for _, p := range points {
		if p.y < last.y || p.x == last.x && p.y == last.y {
			front, last = append(front, p.cell), p
		}
	}
	return front
}
