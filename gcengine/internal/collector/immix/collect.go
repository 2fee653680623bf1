package immix

import (
	"github.com/gcfarm/gcfarm/gcengine/internal/gang"
	"github.com/gcfarm/gcfarm/gcengine/internal/mem"
	"github.com/gcfarm/gcfarm/gcengine/internal/pin"
	"github.com/gcfarm/gcfarm/gcengine/internal/trace"
	"github.com/gcfarm/gcfarm/gcengine/internal/vm"
)

// Collect implements vm.Stopper.
func (c *collector) Collect(effort vm.Effort) (name string, made vm.Effort) {
	if c.log != nil && effort == vm.Quick && !c.policy.fullDue() {
		name, made = "young", vm.Quick
		c.young()
	} else {
		name, made = "full", max(effort, vm.Full)
		c.headroom.release()
		c.evacuation.chooseSparse(c.policy.sparseBelow(c.blocks.holeBytes()), byHoles)
		if c.full(effort == vm.Last) {
			name = "defrag"
		}
		if effort == vm.Last && c.policy.defrag != "off" {
			c.makeRoom()
		}
	}
	c.headroom.refill()
	if c.reserve = 0; c.log != nil {
		c.heap.AgeRoots(func(mem.Addr) bool { return false })
		if effort == vm.Quick { // or else an allocation may be about to fail
			c.reserve = c.policy.copyReserve()
		}
	}
	if c.reserve > 0 {
		made = vm.Quick // so that the reserve is given up before any soft reference
	}
	return name, made
}

// room returns the memory that mutators could have.
func (c *collector) room() mem.Size {
	free := c.pages.Free() + c.blocks.holeBytes()
	return free - min(c.headroom.missing(), free)
}

// full collects the whole heap, and reports whether there were candidates.
func (c *collector) full(clearSoft bool) (defragmented bool) {
	h, e := c.heap, c.evacuation
	pinned := c.pins.Gather(c.objectAt)
	defragmented = e.candidates.Len() > 0
	c.blocks.clearMarks()
	c.large.Walk(c.marks.Unset)
	if c.log != nil {
		c.counters.full.Add(1)
		c.log.clear(h.Objects.End)
	}
	if defragmented {
		c.counters.defrags.Add(1)
		e.copier.Area.Set(h.Objects, trace.Mark)
		e.copier.Refs.Begin(clearSoft)
		e.run(pinned, e.copier.Roots(h.Roots()))
		e.copier.Area.Set(h.Objects, 0)
	} else {
		c.marker.Refs.Begin(clearSoft)
		c.mark(pinned, c.marker.Roots(h.Roots()))
	}

	start := h.Events.Now()
	live := c.blocks.sweep()
	c.sweepLarge()
	c.policy.fullDone(c.room(), live, c.blocks.markedBytes()-live)
	h.Events.Phase("sweep", start)
	return defragmented
}

// young collects the fresh lines and the new large objects.
func (c *collector) young() {
	h, e, fresh := c.heap, c.evacuation, c.blocks.freshBytes()
	c.counters.young.Add(1)
	pinned := c.pins.Gather(c.youngObjectAt)
	if c.policy.survivorsFit(fresh, c.pages.Free()) {
		e.chooseYoung()
		e.copier.Refs.BeginYoung()
		e.run(pinned, e.copier.Roots(h.YoungRoots()), c.logJob(e.copier.Scan))
		for _, obj := range c.youngLarge.Items {
			e.copier.Area.Set(headerOf(obj), 0)
		}
	} else {
		c.marker.Refs.BeginYoung()
		c.mark(pinned, c.marker.Roots(h.YoungRoots()), c.logJob(c.marker.Scan))
	}

	start := h.Events.Now()
	survived := c.blocks.sweep()
	if c.youngLarge.Len() > 0 {
		c.sweepLarge()
	}
	c.policy.youngDone(fresh, survived, c.room())
	h.Events.Phase("sweep", start)
}

func (c *collector) youngObjectAt(a mem.Addr) mem.Addr {
	if obj := c.objectAt(a); !c.marks.Has(obj) {
		return obj
	}
	return 0
}

// mark is a trace in which nothing moves.
func (c *collector) mark(pinned []pin.Entry, roots ...gang.Job) {
	start := c.heap.Events.Now()
	for _, p := range pinned {
		c.marker.Keep(c.marker.Gang.Workers[0], p.Object)
	}
	c.marker.Run(roots...)
	c.heap.Events.Phase("mark", start)
	c.marker.Refs.Process()
}

// sweepLarge leaves the survivors marked, like the small ones.
func (c *collector) sweepLarge() {
	c.large.Sweep(c.marks)
	c.large.Walk(c.marks.Set)
	c.youngLarge.Clear()
}
