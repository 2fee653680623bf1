package zgc

import (
	"time"

	"github.com/gcfarm/gcfarm/gcengine/internal/collector/zgc/page"
	"github.com/gcfarm/gcfarm/gcengine/internal/event"
	"github.com/gcfarm/gcfarm/gcengine/internal/mem"
	"github.com/gcfarm/gcfarm/gcengine/internal/vm"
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
	c.driver.announce()
}

// demand is what a cycle is asked to do beyond a routine one.
type demand uint8

const routine demand = 0

const (
	// compacting relocates all pages with garbage, whatever the options say.
	compacting demand = 1 << iota
	// sliding moves all small and medium pages down, for a long free run.
	sliding
	// clearingSoft overrides the soft policy.
	clearingSoft
)

func (d demand) has(part demand) bool { return d&part != 0 }

// runCycle runs one cycle on the daemon t. Each breakpoint is named after the
// step that has just ended.
func (c *collector) runCycle(t *vm.Thread, d demand) {
	h, k := c.heap, c.marker
	var start time.Duration
	pause := func(name string, work func()) {
		t.InPause(name, func() {
			h.CheckBefore()
			work()
			h.CheckAfter()
		})
		t.Break("zgc." + name)
		start = h.Events.Now()
	}
	report := func(name string) {
		h.Events.Span(event.Concurrent, t.ID, name, start)
		t.Break("zgc." + name)
		start = h.Events.Now()
	}

	n := h.BeginCollection()
	pause("mark-start", c.markStart)
	k.mark(d.has(clearingSoft))
	report("mark")
	pause("mark-end", c.markEnd)
	k.processReferences()
	report("references")
	c.set.choose(k.old.Items, d)
	report("select")
	pause("relocate-start", c.relocateStart)
	c.set.relocate(d)
	report("relocate")
	h.EndCollection(n, "cycle")
}

func (c *collector) markStart() {
	c.heap.RetireBuffers()
	c.marker.pinned = c.pins.Gather(c.objectAt)
	c.cycle++
	c.marks, c.earlier = c.earlier, c.marks
	c.space.BeginCycle(c.cycle)
	c.flip(c.stale^(marked0|marked1), marking)
	for _, t := range c.heap.Mutators() {
		if m, ok := t.Allocator.(*mutator); ok {
			m.unscanned = t.TopChunk()
		}
	}
}

func (c *collector) markEnd() { c.phase.Store(uint32(closing)) }

func (c *collector) relocateStart() {
	c.heap.EachPin(func(word mem.Addr, _ vm.PinCause) { c.set.exempt(word) })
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

// clearMarks empties the live map of a page.
func clearMarks(marks mem.Bitmap, p *page.Page) {
	r := p.Range
	if p.Class == page.Large {
		r.End = r.Start + mem.BitmapSpan
	}
	marks.Clear(r)
}
