package zgc

import (
	"github.com/gcfarm/gcfarm/gcengine/internal/cycler"
	"github.com/gcfarm/gcfarm/gcengine/internal/page"
)

// phase is how far a cycle has come.
type phase uint32

const (
	// relocating lasts from relocate start until the next mark start.
	relocating phase = iota
	marking
	// closing follows mark end, until all that is strongly reachable is marked.
	closing
	// clearing is while soft and weak references are cleared.
	clearing
	// finalizing is while dead finalizable objects are marked after all.
	finalizing
	selecting
)

// marked reports whether the current cycle's live maps are complete.
func (p phase) marked() bool { return p == selecting || p == relocating }

func (c *collector) inPhase() phase { return phase(c.phase.Load()) }

// enter begins a phase outside a pause, and wakes those who wait for a verdict.
func (c *collector) enter(p phase) {
	c.phase.Store(uint32(p))
	c.driver.Announce()
}

// run runs one cycle, on the daemon.
func (c *collector) run(d cycler.Demand) (finished bool) {
	c.driver.Cycle("cycle", func() {
		k, steps := c.marker, c.driver.Steps()
		steps.Pause("mark-start", c.markStart)
		k.mark(d.Has(cycler.ClearingSoft))
		steps.Done("mark")
		steps.Pause("mark-end", c.markEnd)
		k.processReferences()
		steps.Done("references")
		finished = c.set.Choose(k.old.Items, d)
		steps.Done("select")
		steps.Pause("relocate-start", c.relocateStart)
		c.set.Relocate(k.gang)
		steps.Done("relocate")
		c.cycles.Add(1)
	})
	return finished
}

func (c *collector) markStart() {
	c.heap.RetireBuffers()
	c.marker.pinned = c.pins.Gather(c.space.ObjectAt)
	c.cycle = c.space.BeginCycle(page.Survivor)
	c.flip(c.stale^(marked0|marked1), marking)
	for _, t := range c.heap.Mutators() {
		if m, ok := t.Allocator.(*mutator); ok {
			m.stack.Begin()
		}
	}
}

func (c *collector) markEnd() { c.phase.Store(uint32(closing)) }

func (c *collector) relocateStart() {
	c.set.ExemptPins()
	c.stale = c.good
	c.flip(remapped, relocating)
}

func (c *collector) flip(good uint64, p phase) {
	c.good = good
	c.phase.Store(uint32(p))
	for _, t := range c.heap.Mutators() {
		t.SetColours(good, c.bad())
	}
}
