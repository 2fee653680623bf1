package genzgc

import (
	"github.com/gcfarm/gcfarm/gcengine/internal/cycler"
	"github.com/gcfarm/gcfarm/gcengine/internal/page"
)

// run meets a demand, on the daemon. Young objects keep old ones alive, and only
// old ones lose their weak references, so a whole collection first promotes all.
func (c *collector) run(d cycler.Demand) (finished bool) {
	if d.Has(cycler.Whole) {
		c.collectYoung(emptying)
	} else if !c.pacer.Due(c.space.OldUsed()) {
		c.collectYoung(routine)
		return true
	}
	h, g := c.heap, c.old
	n := h.BeginCollection()
	c.refs.Begin(d.Has(cycler.ClearingSoft))
	c.collectYoung(startingOld)

	start, steps := h.Clock(), c.driver.Steps()
	c.oldSteps, c.oldUntil, c.interruptions = steps, 0, 0
	c.markOld()
	c.processReferences()
	steps.Done("references")
	c.space.Gather(&g.pages, page.Old, g.since)
	c.space.Seal(g.pages.Items)
	for _, p := range g.pages.Items {
		c.filling.forgetDead(h.Memory, c.space, p)
	}
	finished = g.set.Choose(g.pages.Items, d)
	steps.Done("old-select")
	steps.Pause("old-relocate-start", func() { g.relocateStart(oldColours) })
	g.set.Relocate(g.gang)
	steps.Done("old-relocate")

	c.pacer.Old(h.Clock()-start-c.interruptions, c.space.OldUsed())
	c.oldCycles.Add(1)
	h.EndCollection(n, "old")
	return finished
}

// markOld marks all that is strongly reachable.
func (c *collector) markOld() {
	for g := c.old; g.marking; {
		g.Run()
		g.catchUp()
		c.refs.Ephemerons()
		c.oldSteps.Done("old-mark")
		c.yield()
		c.oldSteps.Pause("old-mark-end", func() {
			c.phase.Store(uint32(closing))
			g.tryEnd()
		})
	}
}

// youngIsDue reports whether the old marking should break off for a young cycle.
func (c *collector) youngIsDue() bool {
	return c.old.marking && c.driver.Due() && c.heap.Events.Now() >= c.oldUntil
}

// yield runs a young cycle within the old marking, if one is due. The marking
// then gets as long as that took, so that it ends even if young cycles never do.
func (c *collector) yield() {
	if !c.youngIsDue() {
		return
	}
	h := c.heap
	c.oldSteps.Report("old-mark")
	start, clock := h.Events.Now(), h.Clock()
	c.collectYoung(routine)
	c.youngDuringOld.Add(1)
	c.oldUntil = 2*h.Events.Now() - start
	c.interruptions += h.Clock() - clock
	c.oldSteps.Restart()
}
