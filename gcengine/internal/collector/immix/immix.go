package immix

import (
	"cmp"
	"sync"
	"sync/atomic"

	"github.com/gcfarm/gcfarm/gcengine/internal/mem"
	"github.com/gcfarm/gcfarm/gcengine/internal/object"
	"github.com/gcfarm/gcfarm/gcengine/internal/option"
	"github.com/gcfarm/gcfarm/gcengine/internal/pin"
	"github.com/gcfarm/gcfarm/gcengine/internal/space"
	"github.com/gcfarm/gcfarm/gcengine/internal/trace"
	"github.com/gcfarm/gcfarm/gcengine/internal/vm"
)

// Plan describes immix.
func Plan() vm.Plan {
	return vm.Plan{
		Name:    "immix",
		Summary: "Mark-region: bump allocation into free lines, and copying only to defragment",
		Options: []option.Option{
			{Name: "defrag", Kind: option.Choice, Default: "auto", Choices: []string{"auto", "always", "off"},
				Help: "When a full collection evacuates sparse blocks; auto is when they waste much of the free memory"},
			{Name: "defrag-headroom", Kind: option.Percent, Default: "2%", Max: 50,
				Help: "Share of the heap that is kept free for evacuation, rounded up to a block; at most 50%"},
		},
		Pins: true,
		New:  vm.InPauses(func(h *vm.Heap) (vm.Stopper, error) { return newCollector(h, false), nil }),
	}
}

// StickyPlan describes sticky-immix.
func StickyPlan() vm.Plan {
	p := Plan()
	p.Name, p.Summary = "sticky-immix", "Immix with generations and no nursery: marks persist, and a barrier logs old objects"
	p.New = vm.InPauses(func(h *vm.Heap) (vm.Stopper, error) { return newCollector(h, true), nil })
	p.Barriers = vm.BarriersOf(func(m *mutator) vm.Barriers { return vm.Barriers{After: m} })
	return p
}

type collector struct {
	heap   *vm.Heap
	pages  *space.Pages
	blocks *blocks
	large  *space.Large
	marks  mem.Bitmap
	pins   *pin.Queue
	// A trace with candidates is the copier's, and any other the marker's.
	marker     *trace.Marker
	evacuation *evacuation
	policy     policy
	headroom   *headroom
	// reserve is the free pages that mutators leave for the copies of young objects.
	reserve mem.Size

	// log is nil without generations.
	log *log
	// mu guards youngLarge, the large objects since the last collection.
	mu         sync.Mutex
	youngLarge mem.Vector[mem.Addr]

	counters counters
}

type counters struct {
	overflow, defrags, evacuated *atomic.Int64
	young, full, logged          *atomic.Int64
}

func newCollector(h *vm.Heap, sticky bool) *collector {
	count := func(name string) *atomic.Int64 { return h.Counters.Get("immix." + name) }
	pages := space.NewPages(h)
	c := &collector{
		heap: h, pages: pages, large: space.NewLarge(h, pages), pins: pin.NewQueue(h),
		marks:  mem.NewBitmap(h.Meta.Account("mark-bits"), h.Objects.End),
		policy: newPolicy(pages.Free(), h.Options), headroom: newHeadroom(h, pages),
		counters: counters{overflow: count("overflow_bytes"), defrags: count("defrag_collections"), evacuated: count("evacuated_bytes")},
	}
	var tag object.Header
	if sticky {
		tag, c.log, c.youngLarge = object.Unlogged, newLog(h), mem.NewVector[mem.Addr](h.Meta.Account("large-objects"))
		c.counters.young, c.counters.full, c.counters.logged = count("young"), count("full"), count("logged_objects")
		h.SetFilter(vm.HeaderFilter())
	}
	lines := trace.NewLines(h.TraceEnv(), tag)
	c.blocks = newBlocks(h, pages, c.marks, lines)
	c.marker = trace.NewMarker(h.TraceEnv(), trace.NewArea(h.Meta.Account("area"), h.Objects.End, trace.BlockShift), c.marks)
	c.marker.Lines = lines
	c.marker.Area.Set(h.Objects, trace.Mark)
	c.evacuation = newEvacuation(c, lines)
	h.MaxInline, h.CopyReserve = trace.MaxLined, c.headroom.held
	return c
}

func (c *collector) objectAt(a mem.Addr) mem.Addr {
	return cmp.Or(c.blocks.objectAt(a), c.large.ObjectAt(a))
}

// Used implements vm.Collector.
func (c *collector) Used() mem.Size {
	return c.pages.UsedLess(c.blocks.holeBytes() + c.headroom.held())
}

// Walk implements vm.Collector.
func (c *collector) Walk(visit func(mem.Addr)) {
	c.blocks.walk(visit)
	c.large.Walk(visit)
}
