package sgen

import (
	"github.com/gcfarm/gcfarm/gcengine/internal/gang"
	"github.com/gcfarm/gcfarm/gcengine/internal/mem"
	"github.com/gcfarm/gcfarm/gcengine/internal/object"
	"github.com/gcfarm/gcfarm/gcengine/internal/trace"
	"github.com/gcfarm/gcfarm/gcengine/internal/vm"
)

func (c *collector) Collect(effort vm.Effort) (name string, made vm.Effort) {
	tight := c.sizing.majorDue(c.room())
	switch {
	case effort == vm.Quick && c.conc.marking() && (tight || c.conc.ready):
		c.conc.finish()
		name, made = "major-finish", vm.Quick
	case effort > vm.Quick || tight:
		c.conc.abandon()
		c.major(effort == vm.Last)
		if effort == vm.Last {
			c.makeRoom()
		}
		name, made = "major", max(effort, vm.Full)
	default:
		c.minor()
		name, made = "minor", vm.Quick
		if c.conc != nil && !c.conc.marking() && (c.conc.eager || c.sizing.markingDue(c.room())) {
			c.conc.start()
			name = "major-start"
		}
	}
	c.heap.AgeRoots(c.nursery.contains)
	c.ageBridged(c.nursery.contains)
	c.nursery.open(c.sizing.nursery(c.room()))
	return name, made
}

func (c *collector) minor() {
	h, copier := c.heap, c.copier
	start := h.Events.Now()
	c.minors.Add(1)
	copier.Area = c.nursery.area
	copier.Refs.BeginYoung()
	c.pin(c.nursery.objectAt)
	for _, obj := range c.cement.objects {
		copier.Keep(obj)
	}
	start = h.Events.Phase("minor.pin", start)
	copier.Run(c.remset.job(), copier.Roots(h.YoungRoots()), c.strongToggles(copier))
	h.Events.Phase("minor.copy", start)
	c.processYoungWeak(copier, copier.Refs)
	c.settle()
	c.cement.harden()
	c.remset.endCollection()
}

func (c *collector) major(clearSoft bool) {
	h, copier := c.heap, c.copier
	start := h.Events.Now()
	c.majors.Add(1)
	// The trace meets every live slot, and so rebuilds both.
	c.remset.clear()
	c.cement.dissolve(func(mem.Addr) {})

	c.majorArea.Set(h.Objects, trace.Mark)
	for _, r := range c.nursery.extents.Items {
		c.majorArea.Set(r, young)
	}
	c.old.chooseEvacuation(func(r mem.Range) {
		c.majorArea.Set(r, trace.Move)
		c.evacuated.Add(int64(r.Size()))
	})
	copier.Area, c.inMajor = c.majorArea, true
	copier.Refs.Begin(clearSoft)
	c.pin(c.objectAt)
	copier.Run(copier.Roots(h.Roots()), c.strongToggles(copier))
	h.Events.Phase("major.trace", start)
	c.processWeak(copier, copier.Refs)
	c.settle()
	c.inMajor = false
	c.sweep()
}

// pin makes the pinned objects that objectAt finds roots that stay.
func (c *collector) pin(objectAt func(mem.Addr) mem.Addr) {
	pinned := c.pins.Gather(objectAt)
	c.pinned.Add(int64(len(pinned)))
	c.cement.watch(pinned)
	for _, e := range pinned {
		c.copier.Keep(e.Object)
	}
}

// settle ends a trace of the copier, and rebuilds the nursery around the objects
// that stayed.
func (c *collector) settle() {
	start := c.heap.Events.Now()
	for _, w := range c.copier.Gang.Workers {
		c.old.Retire(c.copier.Buffers(w))
	}
	// The mark bits sort the objects. Those of the nursery are otherwise unused.
	stayed := int64(0)
	c.copier.Settle(func(obj mem.Addr) {
		c.marks.Set(obj)
		stayed++
	})
	c.stayed.Add(stayed)
	c.nursery.rebuild(c.marks, stayed > 0)
	c.heap.Events.Phase("fragments", start)
}

func (c *collector) sweep() {
	start := c.heap.Events.Now()
	c.old.Sweep(c.marks)
	c.large.Sweep(c.marks)
	c.remset.dropFreed()
	c.sizing.majorDone(c.room())
	c.heap.Events.Phase("major.sweep", start)
}

// Place implements trace.Destination.
func (c *collector) Place(_ *gang.Worker, buffers *trace.Buffers, _ int, size mem.Size) mem.Addr {
	return c.old.place(buffers, size)
}

// Remember implements trace.Destination: an old slot points to a young object
// that stays.
func (c *collector) Remember(w *gang.Worker, slot, target mem.Addr) {
	if !c.cement.note(w, slot, target) {
		c.remset.remember(w, slot)
	}
}

// filled is told of cells that have received copies. A major collection must
// count them as live.
func (c *collector) filled(cells mem.Range, cellSize mem.Size) {
	c.promoted.Add(int64(cells.Size()))
	switch {
	case c.inMajor:
		c.marks.SetEvery(cells, cellSize)
	case c.conc.marking():
		c.conc.shade(cells, cellSize)
	}
}

// scanRemembered visits remembered slots of an old object.
func (c *collector) scanRemembered(w *gang.Worker, obj mem.Addr, h object.Header, slots mem.Range) {
	if h&object.Special != 0 && c.heap.Refs.ByReferent {
		slots.Start = max(slots.Start, obj.Slot(c.copier.Refs.Discover(w, obj, h)))
	}
	c.copier.Scan(w, slots)
}
