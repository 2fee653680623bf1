package g1

import (
	"github.com/gcfarm/gcfarm/gcengine/internal/g1/policy"
	"github.com/gcfarm/gcfarm/gcengine/internal/g1/remset"
	"github.com/gcfarm/gcfarm/gcengine/internal/mem"
)

// scrubber returns a function that does one step of scrubbing, and reports
// whether it was the last. The dead objects of all regions go first, and then the
// cards that held only those.
func (y *cycle) scrubber() func() (done bool) {
	regions, step := y.regions.all, 0
	y.candidates = y.candidates[:0]
	gone := func(source remset.Region) bool { return !y.regions.table[source].tenured() }
	return func() bool {
		y.scrubbing.Lock()
		defer y.scrubbing.Unlock()
		if r := &regions[step%len(regions)]; step < len(regions) {
			y.scrubObjects(r)
		} else if r.tenured() {
			if y.sets.Scrub(r.index, gone, y.deadCards); r.snapshot {
				y.candidates = append(y.candidates, policy.Candidate{Region: r.index, Live: r.live, Cards: y.sets.Occupancy(r.index).Cards()})
			}
		}
		step++
		return step == 2*len(regions)
	}
}

// scrubObjects replaces the dead objects of a region by fillers, since their slots
// may point into freed regions, and notes the cards that hold nothing else.
func (y *cycle) scrubObjects(r *region) {
	clear(y.deadCards.of(r.Range))
	if !r.unscrubbed {
		return
	}
	y.fillUnmarked(r, func(gap mem.Range) {
		for card := remset.CardOf(gap.Start.Plus(remset.CardSize - 1)); card < remset.CardOf(gap.End); card++ {
			y.deadCards.add(card)
		}
	})
	r.unscrubbed = false
}
