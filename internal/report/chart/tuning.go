package chart

import (
	"github.com/gcfarm/gcfarm/internal/report/analysis"
	"github.com/gcfarm/gcfarm/internal/tune"
	"github.com/gcfarm/gcfarm/store/trial"
)

// Tuning draws the best configuration so far against the trials spent, in the goal's
// first key, and then the proof. link, which may be nil, returns where a point leads.
func Tuning(r *tune.Result, link func(*analysis.Cell) string) *Figure {
	m := r.Metrics[0]
	f := &Figure{
		Title: "Best so far", Subtitle: r.Workload + ", " + r.Hardware, wide: true,
		X:     Axis{Label: "Trials spent", Unit: analysis.Count, Include: []float64{0, float64(r.Trials)}},
		Y:     Axis{Label: m.Title, Unit: m.Unit, Include: []float64{0}},
		Notes: []string{"The line is the search's own estimate, which flatters its leaders; only the proof is a claim"},
	}
	point := func(trials int, c *analysis.Cell, y Value) Point {
		tip := c.Without(trial.WorkloadAxis, trial.HardwareAxis).String() + "\n" + reading(m, c.Estimate(m)) + "\n" + analysis.Plural(c.OK, "trial")
		p := Point{X: exactly(float64(trials)), Y: y, Tip: tip}
		if link != nil {
			p.Link = link(c)
		}
		return p
	}
	search := Series{Name: "leader of the search", Style: palette(0), Line: true}
	for _, p := range r.Progress {
		if e := p.Cell.Estimate(m); e.N > 0 {
			search.Points = append(search.Points, point(p.Trials, p.Cell, exactly(p.Value)))
			if !p.Feasible {
				search.Points[len(search.Points)-1].Hollow = true
				f.Notes = append(f.Notes[:1], "A hollow point did not seem to meet the requirements")
			}
		}
	}
	f.Series = append(f.Series, search)
	proved := func(name string, c *tune.Choice, style Style) {
		if e := c.Figures[m.Name]; e.N > 0 {
			f.Series = append(f.Series, Series{Name: name + ", in the proof", Style: style, Points: []Point{point(r.Trials, c.Cell, estimated(e))}})
		}
	}
	if r.Confirmed {
		proved("baseline", r.Baseline, palette(1))
	}
	if r.Improved {
		proved("best", r.Best, palette(2))
	}
	return f
}
