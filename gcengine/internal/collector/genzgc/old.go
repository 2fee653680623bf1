package genzgc

import (
	"github.com/gcfarm/gcfarm/gcengine/internal/collector/genzgc/policy"
	"github.com/gcfarm/gcfarm/gcengine/internal/cycler"
)

// run meets a demand, on the daemon. Young objects keep old ones alive, and only
// old ones lose their weak references, so a whole collection first promotes all.
func (c *collector) run(d cycler.Demand) (finished bool) {
	switch next := c.pacer.Next(c.space.OldUsed()); {
	case d == cycler.Routine && next == policy.Young:
		c.collectYoung(routine)
		return true
	case d == cycler.Routine && next == policy.Joint,
		d == cycler.Whole && c.pacer.Joint == "always",
		// Mutators are stalled, so young cycles would have nothing to do meanwhile.
		d == cycler.Whole|cycler.Compacting && c.pacer.Joint != "off":
		return c.collectJointly(d)
	case d != cycler.Routine:
		c.collectYoung(emptying)
	}
	return c.collectOld(d)
}

func (c *collector) collectOld(d cycler.Demand) (finished bool) {
	h, g := c.heap, c.old
	n := h.BeginCollection()
	c.refs.Begin(d.Has(cycler.ClearingSoft))
	c.collectYoung(startingOld)

	start, steps := h.Clock(), c.driver.Steps()
	c.oldSteps, c.oldUntil, c.interruptions = steps, 0, 0
	c.markOld()
	c.processReferences()
	steps.Done("references")
	c.sealOld(new(policy.Cohorts))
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

// sealOld ends the old marking. The slots of a dead object go bad once what they
// lead to is freed, so they must not be remembered.
func (c *collector) sealOld(cohorts *policy.Cohorts) {
	c.old.seal(cohorts)
	for _, p := range c.old.pages.Items {
		c.filling.forgetDead(c.heap.Memory, c.space, p)
	}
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
	return c.old.marking && c.old.joint == 0 && c.driver.Due() && c.heap.Events.Now() >= c.oldUntil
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
