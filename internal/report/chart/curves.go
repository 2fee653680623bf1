package chart

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/gcfarm/gcfarm/internal/report/analysis"
	"github.com/gcfarm/gcfarm/store/trial"
)

func (p *Plan) pauses(f *Figure, cells []*analysis.Cell) error {
	err := p.percentiles(f, cells, "Pause", func(r *trial.Record) *trial.Distribution { return r.Pauses })
	p.noteStalls(f, cells)
	return err
}

func (p *Plan) stalls(f *Figure, cells []*analysis.Cell) error {
	return p.percentiles(f, cells, "Stall", func(r *trial.Record) *trial.Distribution { return r.Stalls })
}

func (p *Plan) latency(f *Figure, cells []*analysis.Cell) error {
	return p.percentiles(f, cells, "Latency", func(r *trial.Record) *trial.Distribution { return r.Latency })
}

func (p *Plan) metered(f *Figure, cells []*analysis.Cell) error {
	return p.percentiles(f, cells, "Metered latency", func(r *trial.Record) *trial.Distribution { return r.MeteredLatency })
}

// noteStalls says what a chart of pauses leaves out, beneath it and beside its series.
func (p *Plan) noteStalls(f *Figure, cells []*analysis.Cell) {
	longest, total := analysis.MustMetric("stall_max"), analysis.MustMetric("stall_total")
	for _, line := range p.lines(cells) {
		worst := slices.MaxFunc(line, func(a, b *analysis.Cell) int { return cmp.Compare(a.Estimate(total).Median, b.Estimate(total).Median) })
		e := worst.Estimate(total)
		if e.Median == 0 {
			continue
		}
		note := fmt.Sprintf("%s also stalls: %s a trial", p.name(worst), total.Unit.Format(e.Median))
		if e := worst.Estimate(longest); e.N > 0 {
			note += ", " + longest.Unit.Format(e.Median) + " at once"
		}
		if len(line) > 1 {
			note += ", at " + p.axis.Name() + " " + worst.Label(p.axis)
		}
		f.Notes = append(f.Notes, note)
		name := p.name(worst)
		if i := slices.IndexFunc(f.Series, func(s Series) bool { return s.Name == name }); i >= 0 {
			f.Series[i].Caveat = strings.TrimPrefix(f.Series[i].Caveat+", stalls", ", ")
		}
	}
}

func (p *Plan) percentiles(f *Figure, cells []*analysis.Cell, what string, of func(*trial.Record) *trial.Distribution) error {
	// Each nine of a percentile gets the same room; the maximum comes last.
	nines := func(percentile float64) float64 { return -math.Log10(1 - percentile/100) }
	curves := make([][]analysis.CurvePoint, len(cells))
	top := 50.0
	var none, absent []string
	for i, c := range cells {
		lacks := func(r *trial.Record) bool {
			return r.Status == trial.OK && (of(r) == nil || of(r).Count > 0 && of(r).Histogram == "")
		}
		if slices.ContainsFunc(c.Trials, lacks) {
			absent = append(absent, p.name(c))
			continue
		}
		var err error
		if curves[i], err = c.Percentiles(of); err != nil {
			return err
		}
		if n := len(curves[i]); n > 1 {
			top = max(top, curves[i][n-2].At)
		} else if c.OK > 0 {
			none = append(none, p.name(c))
		}
	}
	end := nines(top) + max(0.25, nines(top)/6)
	f.Title = what + " by percentile"
	f.X = Axis{Label: "Percentile"}
	f.Y = Axis{Label: what, Unit: analysis.Nanoseconds, Log: true}
	for _, level := range []float64{50, 90, 99, 99.9, 99.99, 99.999} {
		if level <= top {
			f.X.Ticks = append(f.X.Ticks, Tick{nines(level), fmt.Sprint(level)})
		}
	}
	f.X.Ticks = append(f.X.Ticks, Tick{end, "max"})
	for i, c := range cells {
		s := p.series(c)
		s.Band = true
		for _, point := range curves[i] {
			at, name := end, "max"
			if point.At < 100 {
				at, name = nines(point.At), fmt.Sprint("p", point.At)
			}
			unit := analysis.Nanoseconds
			s.Points = append(s.Points, p.point(c, exactly(at), estimated(point.Estimate),
				fmt.Sprintf("%s %s of all trials: %s", what, name, unit.Format(point.Median)),
				fmt.Sprintf("Of one trial: %s – %s", unit.Format(point.Low), unit.Format(point.High))))
		}
		f.Series = append(f.Series, s)
	}
	f.noteOn("None at all", none)
	f.noteOn("No histogram", absent)
	return nil
}

func (p *Plan) mmu(f *Figure, cells []*analysis.Cell) error {
	f.Title = "Minimum mutator utilisation"
	f.X = Axis{Label: "Window", Unit: analysis.Nanoseconds, Log: true}
	f.Y = Axis{Label: "Utilisation", Unit: analysis.Share, Include: []float64{0, 1}}
	var absent []string
	for _, c := range cells {
		s := p.series(c)
		s.Band = true
		for _, point := range c.MMUCurve() {
			tip := fmt.Sprintf("MMU at %s: %s", analysis.Nanoseconds.Format(point.At), analysis.Share.FormatEstimate(point.Estimate))
			s.Points = append(s.Points, p.point(c, exactly(point.At), estimated(point.Estimate), tip))
		}
		if len(s.Points) == 0 && c.OK > 0 {
			absent = append(absent, s.Name)
		}
		f.Series = append(f.Series, s)
	}
	f.noteOn("Not measured", absent)
	p.noteStalls(f, cells)
	return nil
}
