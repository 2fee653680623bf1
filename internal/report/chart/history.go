package chart

import (
	"cmp"
	"slices"
	"strings"

	"github.com/gcfarm/gcfarm/internal/report/analysis"
	"github.com/gcfarm/gcfarm/store/trial"
)

// History draws a metric of one cell over its runs, oldest first. describe names a
// run's sweep for a tip, and says where its point leads.
func History(t *analysis.Trend, describe func(analysis.Run) (name, link string)) *Figure {
	m := t.Metric
	f := &Figure{Title: m.Title + " over sweeps and builds", X: Axis{Label: "Commit or sweep"}, wide: true, dodge: true}
	estimates := map[*analysis.Cell]analysis.Estimate{}
	var changes, failures []string
	leftOut, broken := map[string][]string{}, map[string]bool{}
	for i, run := range t.Runs {
		c, label := run.Cell, run.Label()
		f.Subtitle = c.Without(trial.BuildAxis).String()
		if i == 0 || run.Sweep != t.Runs[i-1].Sweep {
			f.X.Ticks = append(f.X.Ticks, Tick{float64(len(f.X.Ticks) + 1), shorten(label, textSize, 110)})
		}
		at := float64(len(f.X.Ticks))
		if run.LeftOut != "" {
			leftOut[run.LeftOut] = append(leftOut[run.LeftOut], label)
			continue
		}
		if c.Failed > 0 {
			failures, broken[run.Line] = append(failures, label+", "+run.Line+": "+c.Outcome()), true
		}
		if run.Estimate.N == 0 {
			continue
		}
		line := slices.IndexFunc(f.Series, func(s Series) bool { return s.Name == run.Line })
		if line < 0 {
			line = len(f.Series)
			f.Series = append(f.Series, Series{Name: run.Line, Style: StyleOf(c.Collector).variant(line), Line: true})
		}
		name, link := describe(run)
		tips := []string{name, "Commit " + cmp.Or(run.Commit, "not given") + ", " + run.Line, reading(m, run.Estimate), analysis.Plural(run.Estimate.N, "trial")}
		if step := run.Step; step != nil {
			tips, changes = append(tips, step.String()), append(changes, label+", "+run.Line+": "+step.String())
			f.Turns = append(f.Turns, Turn{At: at, Label: label + " " + step.Change.Percent(), Doubtful: !step.Confirmed})
		}
		estimates[c] = run.Estimate
		f.Series[line].Points = append(f.Series[line].Points, Point{
			X: exactly(at), Y: estimated(run.Estimate), Link: link, Tip: strings.Join(tips, "\n"), Hollow: !c.Completed(), Detached: broken[run.Line],
		})
		broken[run.Line] = c.Failed > 0
	}
	f.X.Include, f.Y = []float64{0.5, float64(len(f.X.Ticks)) + 0.5}, metricAxis(m, estimates)
	f.Notes = slices.Concat(changes, failures)
	for _, run := range t.Runs {
		f.noteOn("Not drawn, since "+run.LeftOut, leftOut[run.LeftOut])
		delete(leftOut, run.LeftOut)
	}
	return f
}
