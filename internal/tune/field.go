package tune

import (
	"cmp"
	"math"
	"slices"
	"time"

	"github.com/gcfarm/gcfarm/internal/report/analysis"
	"github.com/gcfarm/gcfarm/store/trial"
)

const (
	// optionCost is the gain, as a logarithm, that an option must bring to be worth having.
	optionCost = 0.005
	// An excess is bounded, since far from a limit the distance does not matter.
	leastExcess, mostExcess = -1.5, 2.5
	// margin is the deviations of one trial by which a cell must keep a requirement,
	// if it is to keep it across its interval in the proof.
	margin = 1.0
)

// A candidate is a configuration with what the search has seen of it.
type candidate struct {
	config
	terms []term
	cell  *analysis.Cell
	// since is the step in which it first ran.
	since     int
	durations []float64
	// out says that it failed, was stopped as too slow, or may not win.
	out bool
	// untested says that it may not win for want of a collection. A bisection may
	// still start from it.
	untested bool
	// score estimates the key, and excess by how much it breaks a requirement.
	score, excess float64
	feasible      bool
}

func (c *candidate) trials() int { return len(c.durations) }

// duration is the time of a typical trial, with its start and warm-up.
func (c *candidate) duration() time.Duration {
	if c.trials() == 0 {
		return 0
	}
	return time.Duration(quantile(c.durations, 0.5))
}

// field is the standings of a search.
type field struct {
	goal     Goal
	baseline *candidate
	// ranked has the best first.
	ranked           []*candidate
	byKey            map[string]*candidate
	scores, excesses *model
	// later models the key by the trials that followed the race alone.
	later *model
}

// newField ranks all that ran before the proof. It has no baseline if no probe ended.
func newField(g Goal, steps []Step) *field {
	f := &field{goal: g, byKey: map[string]*candidate{}}
	var records []*trial.Record
	var rounds []int
	for i, step := range steps {
		for j := range step.Records {
			if r := &step.Records[j]; step.Phase != Prove && r.Status != trial.Cancelled {
				records, rounds = append(records, r), append(rounds, i)
			}
		}
	}
	owners := make([]*candidate, len(records))
	for i := range records {
		r := records[i]
		key := configOf(r).key()
		c := f.byKey[key]
		if c == nil {
			c = &candidate{config: configOf(r), terms: configOf(r).terms(), since: rounds[i]}
			f.byKey[key], f.ranked = c, append(f.ranked, c)
		}
		if owners[i] = c; steps[rounds[i]].Phase == Probe {
			f.baseline = c
		}
		if r.Status == trial.OK {
			c.durations = append(c.durations, float64(r.EndedAt.Sub(r.StartedAt)))
		}
	}
	if f.baseline == nil {
		return f
	}
	f.group(records, owners)
	f.estimate(steps, records, owners, rounds)
	slices.SortStableFunc(f.ranked, func(a, b *candidate) int { return f.compare(a, b, 0) })
	return f
}

// group gives each candidate its cell, and finds those that are out.
func (f *field) group(records []*trial.Record, owners []*candidate) {
	// A trial that was stopped rules out only a cell that has not mostly done better.
	stopped := map[*candidate]int{}
	for i := range records {
		if records[i].Status == trial.Timeout {
			stopped[owners[i]]++
		}
	}
	kept := map[*candidate][]trial.Record{}
	for i, r := range records {
		if c := owners[i]; r.Status != trial.Timeout || stopped[c] >= c.trials() {
			kept[c] = append(kept[c], *r)
		}
	}
	for c, own := range kept {
		// There are several cells if the program changed under the tuning.
		for _, c.cell = range analysis.Group(own) {
			c.out = c.out || !f.goal.options.Admits(c.cell)
			c.untested = f.goal.options.Untested(c.cell)
		}
	}
	for _, c := range f.ranked {
		c.out = c.out || analysis.Disagree(f.baseline.cell, c.cell)
	}
}

// estimate fits the models of the key and of the requirements.
func (f *field) estimate(steps []Step, records []*trial.Record, owners []*candidate, rounds []int) {
	var scores, excesses []sample
	var failed []sample
	var total float64
	for i := range records {
		r, s := records[i], sample{of: owners[i], round: rounds[i]}
		if r.Status != trial.OK {
			if s.of.out && r.Status != trial.Unsupported {
				failed = append(failed, s)
			}
			continue
		}
		var measured bool
		if s.value, measured = f.goal.key.Of(s.of.cell, r); measured {
			scores, total = append(scores, s), total+s.value
		}
		if len(f.goal.options.Require) > 0 {
			s.value = leastExcess
			for _, q := range f.goal.options.Require {
				s.value = min(max(s.value, q.Excess(s.of.cell, r)), mostExcess)
			}
			excesses = append(excesses, s)
		}
	}
	// A figure may be 0, which has no logarithm.
	little, best := total/float64(max(len(scores), 1))/1000+math.SmallestNonzeroFloat64, math.Inf(1)
	for i, s := range scores {
		if scores[i].value = math.Log(s.value + little); f.goal.key.HigherIsBetter {
			scores[i].value *= -1
		}
		best = min(best, scores[i].value)
	}
	// What is like a failure is unpromising, unless the search is for the brink of failure.
	if !f.goal.minimises("heap") && len(scores) > 0 {
		for _, s := range failed {
			scores = append(scores, sample{s.of, s.round, best + 1})
		}
	}
	f.scores, f.excesses = fit(scores), fit(excesses)
	f.later = fit(slices.DeleteFunc(scores, func(s sample) bool { return steps[s.round].Phase != Simplify }))
	own := map[*candidate][]float64{}
	for _, s := range excesses {
		own[s.of] = append(own[s.of], s.value)
	}
	for _, c := range f.ranked {
		c.score, c.excess, c.feasible = f.score(c.config, c.terms), leastExcess, !c.out
		if len(own[c]) > 0 {
			// The model is smooth, and a collector's limit is often a cliff.
			weight := 1 / float64(len(own[c])+1)
			c.excess = weight*f.excesses.estimate(c.terms) + (1-weight)*quantile(own[c], 0.5)
			c.feasible = !c.out && f.keeps(c.excess, margin)
		}
	}
}

func (f *field) score(c config, terms []term) float64 {
	return f.scores.estimate(terms) + optionCost*float64(len(c.options))
}

// keeps reports whether an excess leaves so many deviations of room.
func (f *field) keeps(excess, deviations float64) bool {
	return len(f.goal.options.Require) == 0 || excess+min(deviations*f.excesses.noise, -leastExcess/2) <= 0
}

// compare orders candidates as the goal does. Each is taken to be worse than its
// estimate by so many standard errors.
func (f *field) compare(a, b *candidate, caution float64) int {
	const sound, untested, infeasible, out = 0, 1, 2, 3
	class := func(c *candidate) int {
		switch {
		case c.out:
			return out
		case !c.feasible:
			return infeasible
		case c.untested:
			return untested
		}
		return sound
	}
	worse := func(c *candidate, m *model) float64 {
		return caution * m.noise / math.Sqrt(float64(max(c.trials(), 1)))
	}
	if order := cmp.Compare(class(a), class(b)); order != 0 {
		return order
	}
	if class(a) == infeasible {
		return cmp.Compare(a.excess+worse(a, f.excesses), b.excess+worse(b, f.excesses))
	}
	return cmp.Or(f.compareSettings(a.config, b.config), cmp.Compare(a.score+worse(a, f.scores), b.score+worse(b, f.scores)))
}

func (f *field) compareSettings(a, b config) int {
	for _, m := range f.goal.settings {
		if order := cmp.Compare(*a.setting(m.Name), *b.setting(m.Name)); order != 0 {
			return order
		}
	}
	return 0
}

// leader returns the candidate to bet on. At the edge of what works, one good trial
// is too often luck, but it beats a proof of the baseline alone.
func (f *field) leader() *candidate {
	const caution, tried = 0.5, 2
	pool := slices.DeleteFunc(slices.Clone(f.ranked), func(c *candidate) bool { return c.untested && c != f.baseline })
	if f.goal.constrained() {
		sure := slices.DeleteFunc(slices.Clone(pool), func(c *candidate) bool { return !c.feasible || c.trials() < tried })
		if slices.ContainsFunc(sure, func(c *candidate) bool { return c != f.baseline }) {
			pool = sure
		}
	}
	return slices.MinFunc(pool, func(a, b *candidate) int { return f.compare(a, b, caution) })
}

// behind reports whether a candidate has no fair chance of catching up with another.
func (f *field) behind(c, front *candidate) bool {
	const deviations = 2
	if c.out || c.feasible != front.feasible {
		return c.out || !f.keeps(c.excess, 0)
	}
	gap, noise := c.score-front.score, f.scores.noise
	if !c.feasible {
		gap, noise = c.excess-front.excess, f.excesses.noise
	}
	return gap > deviations*noise*math.Sqrt(1/float64(c.trials())+1/float64(front.trials()))
}

// doomed reports whether trials have shown that a configuration cannot run.
func (f *field) doomed(c config) bool {
	return slices.ContainsFunc(f.ranked, func(o *candidate) bool {
		if !o.out || o.collector != c.collector {
			return false
		}
		for name, value := range o.options {
			if c.options[name] != value {
				return false
			}
		}
		// Options may save a heap that is just too small without them.
		return o.cell.Status == trial.Unsupported && (len(o.options) > 0 || c.heap == o.heap) ||
			o.cell.Status == trial.OutOfMemory && c.heap <= o.heap && (len(o.options) == len(c.options) || c.heap < o.heap*3/4)
	})
}
