package tune

import (
	"cmp"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/gcfarm/gcfarm/internal/report/diagnosis"
	"github.com/gcfarm/gcfarm/store/trial"
)

const (
	// mostOptions bounds a candidate, so that each of its options can be tested.
	mostOptions = 6
	// drawsPerPlace is how many cells are drawn for each that the model lets run.
	drawsPerPlace = 10
	// optimism is the benefit of the doubt that a new cell gets, in deviations.
	optimism = 2
	// settledAfter is the trials after which another would change no rank.
	settledAfter = 15
)

// race chooses the cells of one round.
type race struct {
	*field
	space  Space
	heaps  Range
	random *rand.Rand
	chosen []config
	// planned counts the chosen cells under each of their terms.
	planned map[string]float64
	knobs   map[frame][]knob
}

// A frame is what decides a cell's knobs.
type frame struct {
	collector  string
	heap, cpus int64
}

func (r *race) knobsOf(c config) []knob {
	at := frame{c.collector, c.heap, c.cpus}
	if _, known := r.knobs[at]; !known {
		r.knobs[at] = r.space.knobs(c)
	}
	return r.knobs[at]
}

// enter adds a cell to the round, unless it is in it or cannot run.
func (r *race) enter(c config) bool {
	if r.planned[c.key()] > 0 || !c.fits() || r.doomed(c) {
		return false
	}
	r.chosen = append(r.chosen, c)
	for _, t := range c.terms() {
		r.planned[t.name]++
	}
	return true
}

// open enters each collector's defaults and the remedies of the diagnosis, and then
// tries the ends of the ranges.
func (r *race) open(probe *trial.Record, size int) {
	base := r.baseline.config
	r.enter(base)
	var defaults []config
	for _, collector := range r.space.Collectors {
		c := base
		c.collector = collector.Name
		defaults = append(defaults, c)
		r.enter(c)
	}
	for _, cell := range diagnosis.Options(probe) {
		if c, ok := r.space.adopt(cell, base); ok {
			r.enter(c)
		}
	}
	if r.goal.minimises("heap") && r.baseline.feasible && probe.LiveBytes != nil {
		for _, c := range defaults {
			c.heap = r.heaps.clamp(roundHeap(*probe.LiveBytes * 3 / 2))
			r.enter(c)
		}
	}
	if r.goal.options.AboutLatency() {
		for _, c := range defaults {
			for _, k := range r.space.knobs(c) {
				if k.name == "MaxGCPauseMillis" || k.name == "pause-goal" {
					r.enter(c.with(k.name, k.values[len(k.values)/4]))
				}
			}
		}
	}
	for _, c := range defaults {
		if c.heap = r.heaps.Most; len(r.chosen) < size && (!r.goal.wantsRoom() || !r.baseline.feasible) {
			r.enter(c)
		}
	}
}

// fill enters the leaders again, the next steps of the bisections, and new cells.
func (r *race) fill(size int) {
	front, leader := r.ranked[0], r.leader()
	for _, c := range r.ranked {
		contends := !r.behind(c, front) && c.trials() < settledAfter && (!leader.feasible || r.compareSettings(c.config, leader.config) <= 0)
		if len(r.chosen) < size*9/20 && (c == front && !c.out || contends) {
			r.enter(c.config)
		}
	}
	leaders := len(r.chosen)
	for _, c := range r.champions() {
		for i := range r.goal.settings {
			r.bisect(c, i)
		}
	}
	// A bisection gains by more rounds, and not by larger ones.
	if len(r.chosen) > leaders {
		size = min(size, len(r.chosen)+size/4)
	}
	r.draw(r.parents(), size)
}

// champions returns the best of each collector, which may only lack the right options.
func (r *race) champions() (best []*candidate) {
	for _, c := range r.ranked {
		if !c.out && !slices.ContainsFunc(best, func(b *candidate) bool { return b.collector == c.collector }) {
			best = append(best, c)
		}
	}
	return best
}

// parents returns the cells that new ones are drawn near, the best first.
func (r *race) parents() []*candidate {
	const leaders = 2
	return slices.Concat(r.ranked[:min(leaders, len(r.ranked))], r.champions())
}

// bisect enters a cell halfway from a feasible one down to where its like failed, in
// one of the goal's settings. Those that matter less give it all the room that they can.
func (r *race) bisect(from *candidate, rank int) {
	if !from.feasible {
		return
	}
	front, c, name := r.ranked[0], from.config, r.goal.settings[rank].Name
	bounds := map[string]Range{"heap": r.heaps, "cpus": r.space.CPUs}
	for i, m := range r.goal.settings {
		if i < rank && *c.setting(m.Name) != *front.setting(m.Name) {
			return
		} else if i > rank {
			*c.setting(m.Name) = bounds[m.Name].Most
		}
	}
	least, high, low := bounds[name].Least, *c.setting(name), int64(0)
	for _, o := range r.ranked {
		like := o.config
		if at := *like.setting(name); !o.feasible && at < high {
			if *like.setting(name) = high; like.key() == c.key() {
				low = max(low, at)
			}
		}
	}
	// A rival need only be tried where it would lead.
	if ahead := *front.setting(name); ahead < high {
		if *c.setting(name) = ahead; low < ahead {
			r.enter(c)
		}
		return
	}
	for {
		middle, ok := between(name, max(cmp.Or(low, high/3), least), high)
		if !ok && (low >= least || high == least) {
			return
		} else if !ok {
			middle = least
		}
		if *c.setting(name) = middle; r.planned[c.key()] > 0 || r.enter(c) {
			return
		}
		low = middle
	}
}

// draw enters the most promising of many cells near the parents: those with the best
// estimate, given the benefit of the doubt.
func (r *race) draw(parents []*candidate, size int) {
	type draw struct {
		config
		terms         []term
		score, excess float64
	}
	var draws []draw
	seen := map[string]bool{}
	for range drawsPerPlace * (size - len(r.chosen)) {
		// The better a parent, the likelier, as in irace.
		c := r.mutate(parents[min(r.random.IntN(len(parents)), r.random.IntN(len(parents)))].config)
		if key := c.key(); r.byKey[key] == nil && !seen[key] && len(c.options) <= mostOptions {
			terms := c.terms()
			seen[key], draws = true, append(draws, draw{c, terms, r.score(c, terms), r.excesses.estimate(terms)})
		}
	}
	front := r.ranked[0]
	// Room under the requirements is what lets a setting shrink.
	needsRoom := len(r.goal.options.Require) > 0 && (!front.feasible || len(r.goal.settings) > 0)
	promise := func(d draw) float64 {
		excess := d.excess
		if len(r.goal.options.Require) > 0 {
			excess -= r.excesses.doubt(d.terms, r.planned)
		}
		if needsRoom && (!front.feasible || len(r.chosen)%4 != 0) {
			return excess
		}
		score := d.score - optimism*r.scores.doubt(d.terms, r.planned)
		if !r.keeps(excess, margin) {
			score += mostExcess + excess
		}
		return score
	}
	for len(r.chosen) < size && len(draws) > 0 {
		// A few draws vie for each place, which keeps a round varied.
		promises := make([]float64, min(len(draws), 3*drawsPerPlace))
		for i := range promises {
			promises[i] = promise(draws[i])
		}
		best := slices.Index(promises, slices.Min(promises))
		r.enter(draws[best].config)
		draws = slices.Delete(draws, best, best+1)
		r.random.Shuffle(len(draws), func(i, j int) { draws[i], draws[j] = draws[j], draws[i] })
	}
}

// mutate returns a cell a few changes away from another.
func (r *race) mutate(c config) config {
	const another = 0.4
	for changed := false; !changed || r.random.Float64() < another; changed = true {
		knobs := r.knobsOf(c)
		switch n := r.random.IntN(len(knobs) + 4); {
		case n < len(knobs):
			k := knobs[n]
			value := k.values[r.random.IntN(len(k.values))]
			if c.options[k.name] == value {
				value = ""
			}
			c = c.with(k.name, value)
		case n == len(knobs):
			c = r.transplant(c, r.space.Collectors[r.random.IntN(len(r.space.Collectors))].Name)
		case n == len(knobs)+1 && r.space.CPUs.Least < r.space.CPUs.Most:
			c.cpus = r.space.CPUs.Least + r.random.Int64N(r.space.CPUs.Most-r.space.CPUs.Least+1)
		default:
			c.heap = r.heaps.clamp(roundHeap(int64(float64(c.heap) * math.Exp2(r.random.NormFloat64()))))
		}
	}
	// A cell can win only with the leader's settings, or just below them.
	if front := r.ranked[0]; front.feasible {
		for _, m := range r.goal.settings {
			*c.setting(m.Name) = *front.setting(m.Name)
		}
		if r.goal.minimises("heap") && r.random.IntN(2) == 0 {
			c.heap = r.heaps.clamp(roundHeap(c.heap * 5 / 6))
		}
	}
	return c
}

// transplant moves a cell to another collector, with the options that it shares.
func (r *race) transplant(c config, collector string) config {
	moved := config{collector: collector, heap: c.heap, cpus: c.cpus}
	for _, k := range r.knobsOf(moved) {
		if value := c.options[k.name]; slices.Contains(k.values, value) {
			moved = moved.with(k.name, value)
		}
	}
	return moved
}

// exhausted reports whether the round has nothing to learn.
func (r *race) exhausted() bool {
	return !slices.ContainsFunc(r.chosen, func(c config) bool {
		return cmp.Or(r.byKey[c.key()], &candidate{}).trials() < settledAfter
	}) || len(r.chosen) == 1 && r.byKey[r.chosen[0].key()] != nil
}
