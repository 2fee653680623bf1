// Package policy decides when objects are promoted and when the old generation is
// collected. It is a pure model: it is told sizes and times, and touches no heap.
package policy

import (
	"time"

	"github.com/gcfarm/gcfarm/gcengine/internal/mem"
	"github.com/gcfarm/gcfarm/gcengine/internal/page"
)

// Cohort is the bytes of one age before a marking, and those that it found
// live.
type Cohort struct{ Before, After mem.Size }

// Cohorts has a Cohort for each age.
type Cohorts [page.Ages]Cohort

func (c Cohort) keeps(share float64) bool {
	return c.Before > 0 && float64(c.After) >= share*float64(c.Before)
}

const (
	// An age is promoted once lasting of it has survived one more cycle. If
	// nearlyAll of the first survivors do, the next ones are not given that cycle.
	lasting   = 0.5
	nearlyAll = 0.9
	// longestTrust is the most cycles that go by without measuring that again.
	longestTrust = 15
)

// Tenuring chooses the tenuring age.
type Tenuring struct {
	// Eden is promoted for left more cycles, of a run of trust.
	left, trust int
}

// Decide returns the least age that this cycle should promote.
func (t *Tenuring) Decide(c Cohorts) page.Age {
	if first := c[page.Survivor]; first.keeps(nearlyAll) {
		t.trust = min(2*t.trust+1, longestTrust)
		t.left = t.trust
	} else if first.Before > 0 {
		t.left, t.trust = 0, 0
	}
	if t.left > 0 {
		t.left--
		return page.Eden
	}
	age := page.Survivor
	for age < page.Eldest && !c[age].keeps(lasting) {
		age++
	}
	return age
}

const (
	// Until an old cycle has been timed, one is taken to cover so many bytes in a
	// nanosecond.
	guessedSpeed = 2
	// Old objects can die with none being promoted, so an old cycle also runs
	// once young ones have taken idleFactor times as long as it does.
	idleFactor = 20
	// A young cycle is futile if so much of eden survives it. Joint cycles go on
	// until stable of all older objects survives one.
	futile, stable = 0.5, 0.75
)

// Kind is a kind of cycle.
type Kind uint8

// The kinds.
const (
	Young Kind = iota
	Old
	Joint
)

// Pacer decides when an old cycle starts. The young generation has all the memory
// that the old does not, so old garbage makes young cycles more frequent. An old
// cycle is due once that has cost as much as it would.
type Pacer struct {
	Heap mem.Size
	// Joint says when to use joint cycles: "auto", "always" or "off".
	Joint string
	// futile is said of the last young cycle, and unstable of the joint one that
	// came last of all.
	futile, unstable bool
	// live is the old generation after its last cycle, which took cost.
	live mem.Size
	cost time.Duration
	// spent is the time of the young cycles since, and wasted the part of it that
	// is owed to the old generation's growth.
	spent, wasted time.Duration
}

// grown returns the share of the room that the old generation has grown into.
func (p *Pacer) grown(old mem.Size) float64 {
	return float64(max(old, p.live)-p.live) / float64(max(p.Heap-p.live, 1))
}

// Young notes a young cycle, and the size of the old generation after it.
func (p *Pacer) Young(took time.Duration, old mem.Size, c Cohorts) {
	p.futile = c[page.Eden].keeps(futile)
	p.spent += took
	p.wasted += time.Duration(float64(took) * p.grown(old))
}

// Old notes an old cycle, and the size of the old generation after it.
func (p *Pacer) Old(took time.Duration, old mem.Size) {
	p.live, p.cost, p.spent, p.wasted, p.unstable = old, took, 0, 0, false
}

// Both is Old for a joint cycle.
func (p *Pacer) Both(took time.Duration, old mem.Size, c Cohorts) {
	p.Old(took, old)
	var older Cohort
	for _, cohort := range c[page.Survivor:] {
		older = Cohort{older.Before + cohort.Before, older.After + cohort.After}
	}
	p.unstable = older.Before > 0 && !older.keeps(stable)
}

// Next returns the kind of the next cycle, given the size of the old generation.
func (p *Pacer) Next(old mem.Size) Kind {
	due := p.due(old)
	switch {
	case p.Joint == "always", p.Joint == "auto" && (p.unstable || due && p.futile):
		return Joint
	case due:
		return Old
	}
	return Young
}

func (p *Pacer) due(old mem.Size) bool {
	cost := p.cost
	if cost == 0 {
		cost = time.Duration(old / guessedSpeed)
	}
	return old > 0 && (p.grown(old) >= 0.5 || p.wasted > cost || p.spent > idleFactor*cost)
}
