package tune

import (
	"math"
	"slices"
)

// leastEffect is the smallest effect of an option, as a logarithm, that is worth a flag.
const leastEffect = 0.015

// A departure is one way in which a cell differs from the baseline.
type departure struct {
	// name is that of an option, or heap or cpus.
	name string
	// without is the cell with this taken back.
	without config
}

// departures lists a cell's options, and its settings that the goal does not ask to shrink.
func (f *field) departures(c config) (all []departure) {
	for _, name := range c.names() {
		all = append(all, departure{name, c.with(name, "")})
	}
	for _, name := range []string{"heap", "cpus"} {
		without := c
		if *without.setting(name) = *f.baseline.setting(name); without.key() != c.key() && !f.goal.minimises(name) && without.fits() {
			all = append(all, departure{name, without})
		}
	}
	return all
}

// ablations returns a cell, and that cell with each departure taken back.
func (f *field) ablations(c config) []config {
	cells := []config{c}
	for _, d := range f.departures(c) {
		cells = append(cells, d.without)
	}
	if len(c.options) > 1 {
		cells = append(cells, c.bare())
	}
	return slices.DeleteFunc(cells, f.doomed)
}

// finalist returns the leader without what makes no measurable difference, dropping
// what matters least first.
func (f *field) finalist() config {
	leader := f.leader()
	c := leader.config
	if bare := c.bare(); f.goal.constrained() && f.serves(bare, leader) && f.loss(c, bare) < leastEffect {
		c = bare
	}
	for {
		next, least := c, 1.0
		for _, d := range f.departures(c) {
			if share := f.worth(c, d); share < least && f.serves(d.without, leader) {
				next, least = d.without, share
			}
		}
		if least == 1 {
			return c
		}
		c = next
	}
}

// worth returns what a departure gains, as a share of the least that counts. The race
// chose it for looking good, so unless its gain is plain, later trials must bear it out.
func (f *field) worth(c config, d departure) float64 {
	const plain = 2.5
	worth := f.loss(c, d.without) / f.measurable(c, d.name)
	if worth < plain && f.later.knows(d.without) {
		return min(worth, f.later.loss(c, d.without)/leastEffect)
	}
	return worth
}

func (m *model) knows(c config) bool {
	_, known := m.index[c.key()]
	return known
}

func (f *field) loss(from, to config) float64 { return f.scores.loss(from, to) }

// loss estimates how much worse one cell is than another, as a logarithm. It leaves out
// what is each cell's alone, since that holds the luck that made a leader.
func (m *model) loss(from, to config) float64 {
	return m.estimate(to.terms()[1:]) - m.estimate(from.terms()[1:])
}

// measurable returns the least effect that the trials with and without a departure can show.
func (f *field) measurable(c config, name string) float64 {
	const standardErrors = 1.5
	with, without := f.trialsWith(c, name)
	return max(standardErrors*f.scores.noise*math.Sqrt(1/float64(max(with, 1))+1/float64(max(without, 1))), leastEffect)
}

// trialsWith counts the trials of a cell's collector that share one of its options or
// settings, and those that do not.
func (f *field) trialsWith(c config, name string) (with, without int) {
	for _, o := range f.ranked {
		shares := o.options[name] == c.options[name]
		if name == "heap" || name == "cpus" {
			shares = *o.setting(name) == *c.setting(name)
		}
		if o.collector == c.collector && shares {
			with += o.trials()
		} else if o.collector == c.collector {
			without += o.trials()
		}
	}
	return with, without
}

// serves reports whether a cell works as well as the leader does. At the edge of what
// works, only its own trials can show that.
func (f *field) serves(c config, leader *candidate) bool {
	known := f.byKey[c.key()]
	switch {
	case known == nil:
		return !f.goal.constrained() && !f.doomed(c)
	case known.untested, f.goal.constrained() && known.trials() < 2:
		return false
	}
	return known.feasible || !known.out && !leader.feasible && known.excess <= leader.excess
}

// fallback returns a cell with more room than the finalist, in case that fails the proof.
func (f *field) fallback(finalist config, heaps Range) config {
	if f.goal.minimises("heap") && finalist.heap < heaps.Most {
		roomier := finalist
		roomier.heap = heaps.clamp(max(roundHeap(finalist.heap*5/4), finalist.heap+2*mib))
		if roomier.fits() {
			return roomier
		}
	}
	for _, c := range f.ranked {
		if c.feasible && !c.untested && c.trials() > 1 && f.keeps(c.excess, 2*margin) {
			if own := f.byKey[finalist.key()]; own == nil || !f.keeps(own.excess, 2*margin) {
				return c.config
			}
			break
		}
	}
	return finalist
}
