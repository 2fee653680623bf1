package genzgc

import (
	"github.com/gcfarm/gcfarm/gcengine/internal/collector/genzgc/policy"
	"github.com/gcfarm/gcfarm/gcengine/internal/cycler"
	"github.com/gcfarm/gcfarm/gcengine/internal/page"
)

// collectJointly runs a joint cycle, on the daemon.
func (c *collector) collectJointly(d cycler.Demand) (finished bool) {
	c.driver.Cycle("joint", func() {
		h, young, old := c.heap, c.young, c.old
		start, steps := h.Clock(), c.driver.Steps()
		c.oldSteps = steps
		c.refs.Begin(false)
		steps.Pause("old-mark-start", func() {
			c.markStart(true)
			young.marking, c.seeding, old.joint = false, false, page.Old
		})
		old.markRoots()
		c.markOld()
		c.processReferences()
		steps.Done("references")

		var cohorts policy.Cohorts
		young.seal(&cohorts)
		c.sealOld(&cohorts)
		for _, p := range old.pages.Items {
			c.draining.forgetDead(h.Memory, c.space, p)
		}
		young.Run(c.oldSlots()...)
		old.joint = 0
		c.promoteFrom = c.tenuring.Decide(cohorts)
		finished = young.set.Choose(young.pages.Items, d)
		finished = old.set.Choose(old.pages.Items, d) && finished
		steps.Done("old-select")
		steps.Pause("old-relocate-start", func() {
			young.relocateStart(youngColours)
			old.relocateStart(oldColours)
		})
		young.set.Relocate(young.gang)
		old.set.Relocate(old.gang)
		steps.Done("old-relocate")

		c.pacer.Both(h.Clock()-start, c.space.OldUsed(), cohorts)
		c.youngCycles.Add(1)
		c.jointCycles.Add(1)
		c.oldCycles.Add(1)
	})
	return finished
}
