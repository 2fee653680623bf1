package policy

import (
	"cmp"
	"slices"
	"time"

	"github.com/gcfarm/gcfarm/gcengine/internal/collector/g1/remset"
	"github.com/gcfarm/gcfarm/gcengine/internal/mem"
)

const (
	// mostLive is the share of a region from which it is not worth evacuating.
	mostLive = 0.85
	// waste is the share of the heap that is not worth mixed pauses.
	waste = 0.05
	// mixedPauses is how many pauses share one cycle's candidates, unless the goal
	// allows fewer or needs more.
	mixedPauses = 8
	// leastIHOP keeps a large young generation from starting cycles that have
	// next to nothing to find.
	leastIHOP = 0.2
)

// RecordCycle learns how long it took from the start of marking to its cleanup.
func (p *Policy) RecordCycle(d time.Duration) {
	p.cycleTime.add(float64(d))
	p.grownSinceCycle, p.pausesSinceCycle = 0, 0
}

// MarkingDue reports whether a cycle should start, given the size of the old
// regions. If they stay above the threshold without growing, they are live, and
// are marked only now and then.
func (p *Policy) MarkingDue(old mem.Size) bool {
	const growth, pauses = 0.01, 16
	settled := p.config.AdaptiveIHOP && p.cycleTime.sampled && float64(p.grownSinceCycle) < growth*p.heap() && p.pausesSinceCycle < pauses
	return !p.Mixed() && !settled && old > p.markingThreshold()
}

// Starved reports whether so few regions are free that a cycle can no longer be
// waited for.
func (p *Policy) Starved(free int) bool {
	return float64(free) <= max(reserve/2*float64(p.config.Regions), 3)
}

// markingThreshold returns the size of the old regions at which marking must
// start, if it is to end before they crowd the young generation.
func (p *Policy) markingThreshold() mem.Size {
	if !p.config.AdaptiveIHOP || !p.cycleTime.sampled {
		return mem.Size(p.config.IHOP * p.heap())
	}
	needed := p.oldRate.predict()*p.cycleTime.predict() + float64(p.youngSize) + p.survivors(float64(p.youngSize))
	return mem.Size(max((1-reserve-waste)*p.heap()-needed, min(leastIHOP, p.config.IHOP)*p.heap()))
}

// Candidate is an old region that marking has measured.
type Candidate struct {
	Region remset.Region
	Live   mem.Size
	// Cards is the occupancy of its remembered set.
	Cards int
}

func (p *Policy) oldTime(c Candidate) float64 {
	return float64(c.Cards)*p.perCard.predict() + float64(c.Live)*p.perByte.predict()
}

func (p *Policy) gain(c Candidate) float64 { return float64(p.config.RegionSize - c.Live) }

// SetCandidates replaces the regions that mixed pauses choose from. It keeps and
// reorders the slice.
func (p *Policy) SetCandidates(regions []Candidate) {
	regions = slices.DeleteFunc(regions, func(c Candidate) bool { return float64(c.Live) >= mostLive*float64(p.config.RegionSize) })
	slices.SortFunc(regions, func(a, b Candidate) int {
		return cmp.Or(cmp.Compare(p.oldTime(a)/p.gain(a), p.oldTime(b)/p.gain(b)), cmp.Compare(a.Region, b.Region))
	})
	// The worst are left for good, as far as they add up to less than the waste.
	for left := 0.0; len(regions) > 0; regions = regions[:len(regions)-1] {
		if left += p.gain(regions[len(regions)-1]); left >= waste*p.heap() {
			break
		}
	}
	p.candidates, p.perPause = regions, (len(regions)+mixedPauses-1)/mixedPauses
}

// Mixed reports whether candidates are waiting.
func (p *Policy) Mixed() bool { return len(p.candidates) > 0 }

// dueOld returns how many candidates the next pause must take, and predicts their
// time and their copies. That is its share of them, or fewer if half the pause is
// used up and they gain twice what the old regions grow by.
func (p *Policy) dueOld() (n int, duration, live float64) {
	gained := 0.0
	for _, c := range p.candidates[:min(p.perPause, len(p.candidates))] {
		if duration+p.oldTime(c) > p.budget()/2 && gained > 2*p.oldGrowth.predict() {
			break
		}
		n++
		duration += p.oldTime(c)
		live += float64(c.Live)
		gained += p.gain(c)
	}
	return n, duration, live
}

// TakeOld removes and returns the candidates for a pause that has spent some time
// and also collects so many young bytes: those that are due, and more while the goal
// allows. Their copies must fit the free regions, but there is always one, so that
// mixed pauses come to an end.
func (p *Policy) TakeOld(spent time.Duration, young mem.Size, free int) []Candidate {
	timeLeft := p.budget() - float64(spent) - p.youngTime(float64(young))
	room := float64(free-1)*float64(p.config.RegionSize) - p.survivors(float64(young))
	due, _, _ := p.dueOld()
	n := 0
	for i, c := range p.candidates {
		timeLeft -= p.oldTime(c)
		room -= float64(c.Live)
		if i > 0 && room < 0 || i >= due && (timeLeft < 0 || room < reserve/2*p.heap()) {
			break
		}
		n++
	}
	taken := p.candidates[:n]
	p.candidates = p.candidates[n:]
	return taken
}
