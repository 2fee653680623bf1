package zgc

import (
	"slices"
	"sync"
	"sync/atomic"

	"github.com/gcfarm/gcfarm/gcengine/internal/collector/zgc/page"
	"github.com/gcfarm/gcfarm/gcengine/internal/mem"
	"github.com/gcfarm/gcfarm/gcengine/internal/option"
	"github.com/gcfarm/gcfarm/gcengine/internal/pin"
	"github.com/gcfarm/gcfarm/gcengine/internal/vm"
)

// Plan describes the collector.
func Plan() vm.Plan {
	return vm.Plan{
		Name:    "zgc",
		Summary: "Concurrent marking and compaction behind a load barrier; pauses of microseconds",
		Options: []option.Option{
			{Name: "fragmentation-limit", Kind: option.Percent, Default: "25%", Max: 100,
				Help: "A page is relocated once more than this share of it is garbage"},
			{Name: "spike-tolerance", Kind: option.Float, Default: "2", Max: 100,
				Help: "How many times the predicted allocation a cycle leaves room for; more starts cycles earlier"},
			{Name: "cycle-interval", Kind: option.Duration, Default: "off", Choices: []string{"off"}, Min: 1e3,
				Help: "Start a cycle when none has run for this long"},
		},
		Concurrent: true,
		Pins:       true,
		Align: func(limit mem.Size, _ option.Values) mem.Size {
			return page.NewGeometry(limit).Granule()
		},
		New: vm.InCycles(newCollector),
		Barriers: vm.BarriersOf(func(m *mutator) vm.Barriers {
			return vm.Barriers{Load: m, Weak: m, Stack: m, Detach: m}
		}),
	}
}

// The colours of a word.
const (
	marked0 uint64 = 1 << iota
	marked1
	remapped
)

type collector struct {
	heap  *vm.Heap
	space *page.Space
	// marks holds the live maps of all pages. Only pages born before the
	// current cycle have bits set.
	marks mem.Bitmap
	// earlier holds the last cycle's maps until this one's are complete, and is
	// clear otherwise. Without them no walk could tell the dead from the living.
	earlier mem.Bitmap
	marker  *marker
	set     *relocationSet
	pins    *pin.Queue
	driver  *driver

	// These change only in pauses.
	cycle page.Cycle
	good  uint64
	// stale is the colour of words that may hold an address from before the
	// last relocation. It is the marked colour of the cycle that began it.
	stale uint64

	phase atomic.Uint32 // a phase

	mu sync.Mutex
	// mutators also holds those that have ended with entries in their logs.
	mutators []*mutator

	healed, probes, byCollector, byMutator, inPlace *atomic.Int64
}

func newCollector(h *vm.Heap) (vm.Cycler, error) {
	c := &collector{
		heap: h, space: page.NewSpace(h), pins: pin.NewQueue(h),
		marks:   mem.NewBitmap(h.Meta.Account("mark-bits"), h.Objects.End),
		earlier: mem.NewBitmap(h.Meta.Account("mark-bits"), h.Objects.End),
		good:    remapped, stale: marked0,
		healed:      h.Counters.Get("zgc.healed"),
		probes:      h.Counters.Get("zgc.forwarding.probes"),
		byCollector: h.Counters.Get("zgc.relocated_by_gc"),
		byMutator:   h.Counters.Get("zgc.relocated_by_mutator"),
		inPlace:     h.Counters.Get("zgc.in_place"),
	}
	h.MaxInline = c.space.Object[page.Small]
	c.set = newRelocationSet(c)
	c.marker = newMarker(c)
	c.driver = newDriver(c)
	return c, nil
}

func (c *collector) bad() uint64 { return mem.ColourMask &^ c.good }

func (c *collector) Attach(t *vm.Thread) vm.Allocator {
	m := &mutator{t: t, copier: newCopier(c, t, c.byMutator)}
	m.log.objects = mem.NewVector[mem.Addr](c.marker.logs)
	t.SetColours(c.good, c.bad())
	c.mu.Lock()
	c.mutators = append(c.mutators, m)
	c.mu.Unlock()
	c.driver.start()
	return m
}

// snapshot returns the mutators, in the memory of list.
func (c *collector) snapshot(list []*mutator) []*mutator {
	c.mu.Lock()
	defer c.mu.Unlock()
	return append(list[:0], c.mutators...)
}

// forget drops a mutator that has ended and whose log is empty.
func (c *collector) forget(m *mutator) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.mutators = slices.DeleteFunc(c.mutators, func(other *mutator) bool { return other == m })
}

func (c *collector) Used() mem.Size { return c.space.Used() }

// remap returns where the object that a word refers to is now. That is its old
// address if it is still to be relocated.
func (c *collector) remap(word uint64, probes *int64) mem.Addr {
	obj := mem.Addr(word &^ mem.ColourMask)
	if word&c.stale != 0 {
		if f := c.set.at(obj); f != nil {
			if to, ok := f.table.Find(f.index(obj), probes); ok {
				return to
			}
		}
	}
	return obj
}

// Resolve implements vm.Cycler.
func (c *collector) Resolve(word uint64) mem.Addr {
	if obj := mem.Addr(word &^ mem.ColourMask); !c.heap.Objects.Contains(obj) {
		return obj // nil, or damage for the verifier to report
	}
	var probes int64
	return c.remap(word, &probes)
}

// ResolveLocal implements vm.Cycler.
func (c *collector) ResolveLocal(chunk *vm.Chunk, word uint64) mem.Addr {
	return c.Resolve(word | chunk.Epoch.Load())
}

// objectAt returns the last object that starts at or before a on its page, or 0,
// before a cycle starts. It passes over what the last cycle found dead, whose
// slots mean nothing any more.
func (c *collector) objectAt(a mem.Addr) mem.Addr {
	switch p := c.space.At(a); {
	case p == nil || a >= p.Top:
		return 0
	case p.Class == page.Large:
		return p.Start
	case p.Born < c.cycle:
		return c.marks.Previous(a, p.Start)
	default:
		return c.heap.Starts.Find(p.Start, a)
	}
}
