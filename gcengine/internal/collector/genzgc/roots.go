package genzgc

import (
	"github.com/gcfarm/gcfarm/gcengine/internal/event"
	"github.com/gcfarm/gcfarm/gcengine/internal/gang"
	"github.com/gcfarm/gcfarm/gcengine/internal/mem"
	"github.com/gcfarm/gcfarm/gcengine/internal/object"
	"github.com/gcfarm/gcfarm/gcengine/internal/page"
	"github.com/gcfarm/gcfarm/gcengine/internal/pin"
	"github.com/gcfarm/gcfarm/gcengine/internal/trace"
	"github.com/gcfarm/gcfarm/gcengine/internal/vm"
)

// youngRoots is where one young marking starts.
type youngRoots struct {
	pinned       []pin.Entry
	mutators     []*mutator
	strong, weak []mem.Range
	// granules have remembered slots, and promoted objects that the last cycle
	// promoted. No barrier saw what those were given while they were young.
	granules mem.Vector[mem.Range]
	promoted mem.Vector[*page.Page]
}

func newYoungRoots(h *vm.Heap) youngRoots {
	account := h.Meta.Account("remembered")
	return youngRoots{granules: mem.NewVector[mem.Range](account), promoted: mem.NewVector[*page.Page](account)}
}

// snapshotRoots notes the pins and stacks, at mark start.
func (c *collector) snapshotRoots() {
	c.pinned = c.pins.Gather(func(a mem.Addr) mem.Addr {
		if !c.seeding && c.space.StampAt(a).Generation() == page.Old {
			return 0
		}
		return c.space.ObjectAt(a)
	})
	c.mutators = c.mutators[:0]
	c.eachMutator(func(m *mutator) {
		m.stack.Begin()
		c.mutators = append(c.mutators, m)
	})
}

// markRoots marks from the pins, stacks and root tables, and does other jobs in
// the same run.
func (g *generation) markRoots(others ...gang.Job) {
	c := g.c
	for _, pinned := range c.pinned {
		g.keep(g.gang.Workers[0], pinned.Object)
	}
	c.strong, c.weak = c.heap.RootTables(c.strong[:0]), c.heap.Refs.WeakTables(c.weak[:0])
	g.Run(append([]gang.Job{
		{Name: "stacks", Parts: len(c.mutators), Do: g.scanStack},
		trace.RangesJob("roots", c.strong, g.scan),
		trace.RangesJob("weak-roots", c.weak, c.scanWeak),
	}, others...)...)
}

// oldSlots returns the jobs that scan the old slots which may lead to young objects.
func (c *collector) oldSlots() []gang.Job {
	c.draining.takeGranules(&c.granules)
	c.promoted.Clear()
	c.space.Each(func(p *page.Page) {
		if p.Age == page.Promoted && p.Scanned < p.Top {
			c.promoted.Push(p)
		}
	})
	return []gang.Job{
		trace.RangesJob("remembered", c.granules.Items, c.scanRemembered),
		{Name: "promoted", Parts: c.promoted.Len(), Do: c.scanPromoted},
	}
}

func (g *generation) scanStack(w *gang.Worker, part int) {
	g.c.mutators[part].stack.Scan(func(word uint64) mem.Addr {
		obj := g.c.remap(word)
		g.keep(w, obj)
		return obj
	})
}

// scanWeak has a young marking keep the young objects of a weak table. It heals
// the slots of dead objects too, so a mutator may load any at any time.
func (c *collector) scanWeak(w *gang.Worker, slots mem.Range) {
	for slot := slots.Start; slot < slots.End; slot += mem.Word {
		if obj := c.visit(slot); obj != 0 && c.young.marking {
			c.young.mark(w, obj)
		}
	}
}

func (c *collector) scanRemembered(w *gang.Worker, granule mem.Range) {
	c.draining.drain(granule, func(slot mem.Addr) { c.scanOld(w, mem.Range{Start: slot, End: slot + mem.Word}) })
}

func (c *collector) scanPromoted(w *gang.Worker, part int) {
	p := c.promoted.Items[part]
	c.space.Objects(p, p.Scanned, func(obj mem.Addr) {
		if slots := object.Load(c.heap.Memory, obj).Slots(obj); slots.Size() > gang.Headroom*mem.Word {
			trace.PushSlots(w, slots)
		} else {
			c.scanOld(w, slots)
		}
	})
	p.Scanned = p.Top
}

// scanOld keeps the young objects in slots of an old page, and remembers those
// slots for the next cycle, which will have to remap them. The old objects in
// them are not kept: whether the slots themselves live is the old marking's affair.
func (c *collector) scanOld(w *gang.Worker, slots mem.Range) {
	for slot := slots.Start; slot < slots.End; slot += mem.Word {
		obj := c.visit(slot)
		if obj == 0 || c.space.StampAt(obj).Generation() == page.Old {
			continue
		}
		if c.young.marking {
			c.young.mark(w, obj)
		}
		c.filling.add(slot)
		if events := c.heap.Events; events.Objects {
			events.Send(event.Event{Kind: event.Remember, Thread: w.Thread, A: uint64(slot), B: uint64(obj)})
		}
	}
}
