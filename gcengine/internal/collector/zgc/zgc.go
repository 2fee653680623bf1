package zgc

import (
	"slices"
	"sync"
	"sync/atomic"

	"github.com/gcfarm/gcfarm/gcengine/internal/cycler"
	"github.com/gcfarm/gcfarm/gcengine/internal/mem"
	"github.com/gcfarm/gcfarm/gcengine/internal/page"
	"github.com/gcfarm/gcfarm/gcengine/internal/pin"
	"github.com/gcfarm/gcfarm/gcengine/internal/relocate"
	"github.com/gcfarm/gcfarm/gcengine/internal/vm"
)

// Plan describes the collector.
func Plan() vm.Plan {
	return vm.Plan{
		Name:       "zgc",
		Summary:    "Concurrent marking and compaction behind a load barrier; pauses of microseconds",
		Options:    cycler.Options(),
		Concurrent: true,
		Pins:       true,
		Align:      cycler.Align,
		New:        vm.InCycles(newCollector),
		Barriers: vm.BarriersOf(func(m *mutator) vm.Barriers {
			return vm.Barriers{Load: m, Weak: m, Peek: m, Stack: m, Detach: m}
		}),
	}
}

// The colours of a word.
const (
	marked0 uint64 = 1 << iota
	marked1
	remapped
	colours = marked0 | marked1 | remapped
)

// tableShare bounds the forwarding tables to this part of the heap.
const tableShare = 10

type collector struct {
	heap   *vm.Heap
	space  *page.Space
	marker *marker
	set    *relocate.Set
	pins   *pin.Queue
	driver *cycler.Driver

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

	cycles, healed, probes *atomic.Int64
}

func newCollector(h *vm.Heap) (vm.Cycler, error) {
	c := &collector{heap: h, space: page.NewSpace(h), pins: pin.NewQueue(h), good: remapped, stale: marked0}
	c.driver = cycler.NewDriver(h, c.space, c.run)
	c.cycles, c.healed, c.probes = c.driver.Counter("cycles"), c.driver.Counter("healed"), c.driver.Counter("forwarding.probes")
	c.set = relocate.NewSet(h, c.space, c.driver, relocate.Policy{
		TableShare: tableShare, Age: func(*page.Page) page.Age { return page.Survivor },
	})
	c.marker = newMarker(c)
	return c, nil
}

func (c *collector) bad() uint64 { return colours &^ c.good }

func (c *collector) Attach(t *vm.Thread) vm.Allocator {
	m := &mutator{Allocator: c.driver.NewAllocator(t), c: c, t: t, copier: c.set.NewCopier(t), stack: cycler.NewStack(t)}
	m.log.objects = mem.NewVector[mem.Addr](c.marker.logs)
	t.SetColours(c.good, c.bad())
	c.mu.Lock()
	c.mutators = append(c.mutators, m)
	c.mu.Unlock()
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

func (c *collector) Walk(visit func(mem.Addr)) { c.space.Walk(visit) }

func (c *collector) Await(t *vm.Thread, effort vm.Effort) { c.driver.Await(t, effort) }

func (c *collector) Stall(t *vm.Thread) bool {
	m, _ := t.Allocator.(*mutator)
	return m.Stall()
}

// remap returns where the object that a word refers to is now. That is its old
// address if it is still to be relocated.
func (c *collector) remap(word uint64, probes *int64) mem.Addr {
	obj := mem.Addr(word &^ mem.ColourMask)
	if word&c.stale != 0 {
		if f := c.set.At(obj); f != nil {
			*probes++
			if to := f.Find(obj); to != 0 {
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
