package sgen

import (
	"cmp"
	"sync/atomic"

	"github.com/gcfarm/gcfarm/gcengine/internal/bridge"
	"github.com/gcfarm/gcfarm/gcengine/internal/mem"
	"github.com/gcfarm/gcfarm/gcengine/internal/object"
	"github.com/gcfarm/gcfarm/gcengine/internal/option"
	"github.com/gcfarm/gcfarm/gcengine/internal/pin"
	"github.com/gcfarm/gcfarm/gcengine/internal/retainer"
	"github.com/gcfarm/gcfarm/gcengine/internal/space"
	"github.com/gcfarm/gcfarm/gcengine/internal/trace"
	"github.com/gcfarm/gcfarm/gcengine/internal/vm"
)

// Plan describes the collector.
func Plan() vm.Plan {
	return vm.Plan{
		Name:    "sgen",
		Summary: "Generational: a copying nursery with pinning, a choice of major collector, and a bridge to a foreign heap",
		Options: append([]option.Option{
			{Name: "nursery", Kind: option.Size, Default: "auto", Choices: []string{"auto"}, Min: float64(space.BlockSize),
				Help: "Size of the nursery, while the heap has room for it; auto is half of what is free"},
			{Name: "major", Kind: option.Choice, Default: "marksweep", Choices: []string{"marksweep", "marksweep-conc", "copying"},
				Help: "Collector of the old generation"},
			{Name: "remset", Kind: option.Choice, Default: "cards", Choices: []string{"cards", "ssb"},
				Help: "Remembered set: a card table, or sequential store buffers"},
		}, bridge.Options()...),
		Concurrent: true,
		Pins:       true,
		New:        vm.InPauses(newCollector),
		Barriers:   vm.BarriersOf(func(m *mutator) vm.Barriers { return vm.Barriers{After: m, Weak: m, Detach: m} }),
	}
}

type collector struct {
	heap    *vm.Heap
	pages   *space.Pages
	nursery *nursery
	old     oldSpace
	large   *space.Large
	remset  remset
	sizing  sizing

	copier *trace.Copier
	// majorArea is the copier's area in a major collection. In a minor one it
	// is the nursery's.
	majorArea trace.Area
	marks     mem.Bitmap
	// inMajor says that the copier is tracing the whole heap.
	inMajor bool
	// conc is nil unless the major collector is concurrent.
	conc *concurrent

	pins   *pin.Queue
	cement *cement
	*foreign

	minors, majors, pinned, promoted, stayed, evacuated *atomic.Int64
}

// The engine asks for these by type.
var (
	_ vm.Foreign      = (*collector)(nil)
	_ retainer.Holder = (*collector)(nil)
)

func newCollector(h *vm.Heap) (vm.Stopper, error) {
	h.MaxInline, h.Starts = space.MaxSmall, vm.NewStarts(h)
	pages := space.NewPages(h)
	c := &collector{
		heap: h, pages: pages, nursery: newNursery(h, pages), large: space.NewLarge(h, pages),
		sizing:    newSizing(mem.Size(h.Options.Size("nursery")), pages.Free()),
		majorArea: newArea(h),
		marks:     mem.NewBitmap(h.Meta.Account("mark-bits"), h.Objects.End),
		pins:      pin.NewQueue(h), cement: newCement(h), foreign: newForeign(h),
		minors: h.Counters.Get("sgen.minor"), majors: h.Counters.Get("sgen.major"),
		pinned: h.Counters.Get("sgen.pinned_objects"), promoted: h.Counters.Get("sgen.promoted_bytes"),
		stayed: h.Counters.Get("sgen.stayed_objects"), evacuated: h.Counters.Get("sgen.evacuated_bytes"),
	}
	c.copier = trace.NewCopier(h.TraceEnv(), c.nursery.area, c)
	c.copier.Marks = c.marks
	h.SetFilter(c.nursery.filter())

	major := h.Options.String("major")
	if major == "copying" {
		c.old = newSections(h, pages, c.promoted)
	} else {
		blocks := space.NewBlocks(h, pages)
		blocks.Filled = c.filled
		c.old, c.copier.Cells = blockSpace{blocks}, true
	}
	h.CopyReserve = func() mem.Size { return c.old.reserve() + c.old.unusable() }
	if h.Options.String("remset") == "ssb" {
		c.remset = newStoreBuffers(c)
	} else {
		c.remset = newCardSet(c)
	}
	if major == "marksweep-conc" {
		c.conc = newConcurrent(c)
	}
	c.nursery.open(c.sizing.nursery(c.room()))
	return c, nil
}

func newArea(h *vm.Heap) trace.Area {
	return trace.NewArea(h.Meta.Account("area"), h.Objects.End, space.BlockShift)
}

// mutator is the collector's state for one thread.
type mutator struct {
	*collector
	thread *vm.Thread
	// area and stores are copies, to keep the barrier's loads few.
	area   trace.Area
	stores storeLog
	// shaded is unused unless the major collector is concurrent.
	shaded trace.Shaded
}

func (c *collector) Attach(t *vm.Thread) vm.Allocator {
	t.SetPlain(mem.Range{})
	m := &mutator{collector: c, thread: t, area: c.nursery.area, stores: c.remset.newLog()}
	if c.conc != nil {
		m.shaded = c.conc.marker.NewShaded(c.heap.Meta.Account("gray"))
	}
	return m
}

func (m *mutator) Allocate(h object.Header) mem.Addr {
	size := h.Size()
	if size > space.MaxSmall {
		if size+m.old.reserve() > m.pages.Free() {
			return 0
		}
		return m.large.Allocate(size)
	}
	buffer, extent := m.nursery.take(size)
	if buffer.Size() == 0 {
		return 0
	}
	m.thread.SetPlain(extent)
	return m.thread.Refill(buffer, size)
}

func (m *mutator) Retire() {
	m.thread.SetPlain(mem.Range{})
	m.shaded.Flush()
}

func (m *mutator) Detach() {
	m.stores.close()
	m.shaded.Free()
}

// LoadWeak implements vm.WeakBarrier. Marking by incremental update would be safe
// without it, but would clear a soft reference that was used after its discovery.
func (m *mutator) LoadWeak(ref mem.Addr, i int) mem.Addr {
	obj := m.thread.Load(ref.Slot(i))
	if m.conc.marking() && !m.conc.marker.Live(obj) {
		m.shaded.Add(obj)
	}
	return obj
}

// Wrote implements vm.PostWriteBarrier.
func (m *mutator) Wrote(obj, slot, target mem.Addr) {
	switch {
	case obj == 0 || m.area.Of(obj) != 0:
		// The nursery is traced whole in every pause, and a root table notes its own writes.
	case m.area.Of(target) != 0:
		m.stores.add(slot)
	case target != 0 && m.conc.marking():
		m.conc.modUnion.force(slot)
	}
}

// oldObjectAt returns the old or large object that contains a, or 0.
func (c *collector) oldObjectAt(a mem.Addr) mem.Addr {
	return cmp.Or(c.large.ObjectAt(a), c.old.ObjectAt(a))
}

func (c *collector) objectAt(a mem.Addr) mem.Addr {
	return cmp.Or(c.nursery.objectAt(a), c.oldObjectAt(a))
}

// oldSlots visits the objects that overlap r, which lies within one page,
// with those of their slots that lie in r.
func (c *collector) oldSlots(r mem.Range, visit func(obj mem.Addr, h object.Header, slots mem.Range)) {
	clip := func(obj mem.Addr) {
		h := object.Load(c.heap.Memory, obj)
		slots := h.Slots(obj)
		if slots.Start, slots.End = max(slots.Start, r.Start), min(slots.End, r.End); slots.Start < slots.End {
			visit(obj, h, slots)
		}
	}
	if obj := c.large.ObjectAt(r.Start); obj != 0 {
		clip(obj)
	} else if blocks, ok := c.old.(blockSpace); ok {
		// The concrete calls keep clip on the stack.
		blocks.Overlapping(r, clip)
	} else if s, ok := c.old.(*sections); ok {
		s.overlapping(r, clip)
	}
}

// room returns the memory that the nursery and its survivors can share.
func (c *collector) room() mem.Size {
	return room(c.pages.Free()+c.nursery.taken, c.old.Slack(), c.old.reserve()+c.old.unusable())
}

func (c *collector) Used() mem.Size { return c.pages.UsedLess(c.old.Slack()) }

func (c *collector) Walk(visit func(mem.Addr)) {
	c.nursery.walk(visit)
	c.old.Walk(visit)
	c.large.Walk(visit)
}
