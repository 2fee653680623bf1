package genzgc

import (
	"github.com/gcfarm/gcfarm/gcengine/internal/collector/genzgc/policy"
	"github.com/gcfarm/gcfarm/gcengine/internal/cycler"
	"github.com/gcfarm/gcfarm/gcengine/internal/page"
)

// purpose is what a young cycle is to do beyond collecting its generation.
type purpose uint8

const (
	routine purpose = iota
	// emptying promotes all that survives.
	emptying
	// startingOld starts an old marking.
	startingOld
)

// collectYoung runs a young cycle, on the daemon.
func (c *collector) collectYoung(why purpose) {
	c.driver.Cycle("young", func() {
		g, steps, start := c.young, c.driver.Steps(), c.heap.Clock()
		first := "young-mark-start"
		if why == startingOld {
			first = "old-mark-start"
		}
		steps.Pause(first, func() { c.markStart(why == startingOld) })
		for g.markRoots(c.oldSlots()...); g.marking; {
			g.Run()
			g.catchUp()
			steps.Done("young-mark")
			steps.Pause("young-mark-end", g.tryEnd)
		}
		c.seeding = false
		var cohorts policy.Cohorts
		g.seal(&cohorts)
		demand := cycler.Routine
		if c.promoteFrom = c.tenuring.Decide(cohorts); why == emptying {
			c.promoteFrom, demand = page.Eden, cycler.Whole
		}
		g.set.Choose(g.pages.Items, demand)
		steps.Done("young-select")
		steps.Pause("young-relocate-start", func() { g.relocateStart(youngColours) })
		g.set.Relocate(g.gang)
		steps.Done("young-relocate")
		c.pacer.Young(c.heap.Clock()-start, c.space.OldUsed(), cohorts)
		c.youngCycles.Add(1)
	})
}

func (c *collector) markStart(withOld bool) {
	c.heap.RetireBuffers()
	c.recolour(c.nextStored())
	c.filling, c.draining = c.draining, c.filling
	c.seeding = withOld
	c.snapshotRoots()
	if withOld {
		c.young.since = c.space.BeginCycle(page.Tenured)
		c.old.marking, c.old.since = true, c.young.since
	} else {
		c.young.since = c.space.BeginCycle(page.Eldest)
	}
	c.young.marking = true
}

func (c *collector) nextAge(p *page.Page) page.Age {
	if p.Age >= c.promoteFrom {
		return page.Promoted
	}
	return p.Age + 1
}

// ageInPlace makes a page that is not relocated a cycle older. Mutators may be
// storing into it: if it is promoted, the next marking scans all of it anyway.
func (c *collector) ageInPlace(p *page.Page) {
	age := c.nextAge(p)
	if c.space.Relabel(p, age); age == page.Promoted {
		c.promotedInPlace.Add(1)
	}
}

// relocateStart flips the generation's remapped colours, unless nothing is to
// move: all words can then stay good.
func (g *generation) relocateStart(colours uint64) {
	if g.set.ExemptPins(); !g.set.Empty() {
		g.c.recolour(g.c.good ^ colours)
	}
}
