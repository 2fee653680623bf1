package g1

import (
	"github.com/gcfarm/gcfarm/gcengine/internal/collector/g1/policy"
	"github.com/gcfarm/gcfarm/gcengine/internal/collector/g1/remset"
	"github.com/gcfarm/gcfarm/gcengine/internal/mem"
)

// scrubStep scrubs one region, and reports whether it was the last. The dead
// objects of all regions go first, and then the cards that held only those.
func (y *cycle) scrubStep() (done bool) {
	y.scrubbing.Lock()
	defer y.scrubbing.Unlock()
	regions := y.regions.all
	if r := &regions[y.scrubbed%len(regions)]; y.scrubbed < len(regions) {
		y.scrubObjects(r)
	} else if r.tenured() {
		y.sets.Scrub(r.index, func(source remset.Region) bool { return !y.regions.table[source].tenured() }, y.deadCards)
		if r.snapshot {
			y.candidates = append(y.candidates, policy.Candidate{Region: r.index, Live: r.live, Cards: y.sets.Occupancy(r.index).Cards()})
		}
	}
	y.scrubbed++
	return y.allScrubbed()
}

func (y *cycle) allScrubbed() bool { return y.scrubbed == 2*len(y.regions.all) }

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
