package tune

import (
	"cmp"
	"math"
	"slices"
	"strconv"

	"github.com/gcfarm/gcfarm/gcengine"
	"github.com/gcfarm/gcfarm/internal/report/analysis"
	"github.com/gcfarm/gcfarm/store/trial"
)

// Effect is what one choice does to the measured key, as the search estimates it.
// No proof stands behind it.
type Effect struct {
	// Name is that of an option, or collector, heap or cpus.
	Name  string `json:"name"`
	Value string `json:"value"`
	// Delta is the relative change from the default to Value.
	Delta float64 `json:"delta"`
	// Kept says that the finalist has it.
	Kept   bool `json:"kept"`
	Trials int  `json:"trials"`
}

// EffectsNote tells a reader what effects are.
const EffectsNote = "What each choice does in place of its default, as estimated from all trials of the search. No proof stands behind these figures."

// effects returns those of a cell's departures from the baseline, the largest first,
// and then that of the best value of each other option that its collector was tried with.
func (f *field) effects(c config) []Effect {
	effect := func(name, value string, with, without config, kept bool) Effect {
		loss := f.loss(without, with)
		if f.goal.key.HigherIsBetter {
			loss = -loss
		}
		trials, others := f.trialsWith(with, name)
		if name == "collector" {
			trials += others
		}
		return Effect{name, value, math.Expm1(loss), kept, trials}
	}
	var kept, others []Effect
	if usual := c.bare(); c.collector != f.baseline.collector {
		usual.collector = f.baseline.collector
		kept = append(kept, effect("collector", c.collector, c.bare(), usual, true))
	}
	for _, d := range f.departures(c) {
		value := map[string]string{"heap": gcengine.FormatSize(c.heap), "cpus": strconv.FormatInt(c.cpus, 10)}[d.name]
		kept = append(kept, effect(d.name, cmp.Or(value, c.options[d.name]), c, d.without, true))
	}
	for _, o := range f.ranked {
		for _, name := range o.names() {
			if !o.out && o.collector == c.collector && c.options[name] == "" && !slices.ContainsFunc(others, func(e Effect) bool { return e.Name == name }) {
				others = append(others, effect(name, o.options[name], c.with(name, o.options[name]), c, false))
			}
		}
	}
	largest := func(a, b Effect) int { return cmp.Compare(math.Abs(b.Delta), math.Abs(a.Delta)) }
	slices.SortStableFunc(kept, largest)
	slices.SortStableFunc(others, largest)
	return append(kept, others...)
}

// Point is the best cell that the search had tried after some trials, as all of its
// trials rank them.
type Point struct {
	Trials int
	Cell   *analysis.Cell
	// Value estimates the goal's first key, free of the machine's drift.
	Value float64
	// Feasible says that it seemed to meet the requirements.
	Feasible bool
}

func (f *field) value(c *candidate) float64 {
	switch {
	case len(f.goal.settings) > 0:
		return float64(*c.setting(f.goal.settings[0].Name))
	case f.goal.key.HigherIsBetter:
		return math.Exp(-f.scores.estimate(c.terms))
	}
	return math.Exp(f.scores.estimate(c.terms))
}

func (f *field) progress(steps []Step) (points []Point) {
	trials, leader := 0, f.leader()
	for i, step := range steps {
		for _, r := range step.Records {
			if r.Status != trial.Cancelled {
				trials++
			}
		}
		best := leader
		if leader.since > i {
			tried := slices.DeleteFunc(slices.Clone(f.ranked), func(c *candidate) bool { return c.since > i })
			if len(tried) == 0 {
				continue
			}
			best = slices.MinFunc(tried, func(a, b *candidate) int { return f.compare(a, b, 1) })
		}
		if step.Phase != Prove && !best.out {
			points = append(points, Point{trials, best.cell, f.value(best), best.feasible})
		}
	}
	return points
}
