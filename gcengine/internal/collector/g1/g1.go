package g1

import (
	"fmt"
	"sync"
	"sync/atomic"

	"github.com/gcfarm/gcfarm/gcengine/internal/collector/g1/policy"
	"github.com/gcfarm/gcfarm/gcengine/internal/collector/g1/remset"
	"github.com/gcfarm/gcfarm/gcengine/internal/compact"
	"github.com/gcfarm/gcfarm/gcengine/internal/mem"
	"github.com/gcfarm/gcfarm/gcengine/internal/option"
	"github.com/gcfarm/gcfarm/gcengine/internal/pin"
	"github.com/gcfarm/gcfarm/gcengine/internal/vm"
)

type collector struct {
	heap    *vm.Heap
	regions *regions
	offsets offsets
	marks   mem.Bitmap
	sets    *remset.Sets
	cards   *cardTable
	pins    *pin.Queue
	policy  *policy.Policy
	// crossings is the heap's filter, except while a cycle marks.
	crossings vm.Filter

	// plan and survivorBytes change only in pauses.
	plan          policy.Plan
	survivorBytes mem.Size
	// allocation is guarded by regions.mu.
	allocation allocation
	// scrubbing is held for writing while a region or a remembered set is
	// scrubbed, and for reading while cards are refined.
	scrubbing sync.RWMutex

	evacuation *evacuation
	cycle      *cycle
	compactor  *compact.Compactor
	spaces     []compact.Space
	// adders has one for each thread of a pause.
	adders []*remset.Adder

	counters counters
}

type counters struct {
	young, mixed, full, cycles, abandoned, hurried, failures, pinnedRegions *atomic.Int64
	promoted, promotedInPlace, humongous, reclaimedEarly                    *atomic.Int64
	scanned, refined, refinedByMutators                                     *atomic.Int64
	sparseCards, fineCards, coarseCards, largestSet                         *atomic.Int64
}

func newCollector(h *vm.Heap) (vm.Stopper, error) {
	size := regionSize(h.Objects.Size(), h.Options)
	if h.Objects.Size() < minRegions*size {
		return nil, fmt.Errorf("%w: the heap holds fewer than %d regions of %s; lower region-size", vm.ErrOutOfMemory, minRegions, option.FormatSize(int64(size)))
	}
	h.Starts, h.MaxInline = vm.NewStarts(h), size/2-mem.Word
	count := func(name string) *atomic.Int64 { return h.Counters.Get("g1." + name) }
	regions := newRegions(h, size)
	c := &collector{
		heap: h, regions: regions,
		offsets: mem.Alloc[uint32](h.Meta.Account("block-offsets"), int(remset.CardOf(h.Objects.End))+1),
		marks:   mem.NewBitmap(h.Meta.Account("mark-bits"), h.Objects.End),
		sets:    remset.New(remsetConfig(regions, h.Options), h.Meta.Account("remset"), &h.Counters),
		cards:   newCardTable(h),
		pins:    pin.NewQueue(h),
		policy:  policy.New(policyConfig(regions, h.Options)),
		counters: counters{
			young: count("young"), mixed: count("mixed"), full: count("full"),
			cycles: count("mark_cycles"), abandoned: count("abandoned_cycles"), hurried: count("hurried_cycles"),
			failures: count("evacuation_failures"), pinnedRegions: count("pinned_regions"),
			promoted: count("promoted_bytes"), promotedInPlace: count("promoted_in_place_bytes"),
			humongous: count("humongous.allocated"), reclaimedEarly: count("humongous.reclaimed_early"),
			scanned: count("cards.scanned"), refined: count("cards.refined"), refinedByMutators: count("cards.refined_by_mutators"),
			sparseCards: count("remset.sparse_cards"), fineCards: count("remset.fine_cards"), coarseCards: count("remset.coarse_cards"),
			largestSet: count("remset.largest_bytes"),
		},
	}
	for range h.TraceEnv().Threads {
		c.adders = append(c.adders, c.sets.NewAdder())
	}
	c.evacuation, c.cycle, c.compactor = newEvacuation(c), newCycle(c), compact.New(h, c.marks)
	c.crossings = newCrossings(h, regions)
	h.SetFilter(c.crossings)
	c.replan()
	for range h.ConcurrentPool.Size() {
		h.Daemon("g1-refiner", c.runRefiner)
	}
	return c, nil
}

// Collect implements vm.Stopper.
func (c *collector) Collect(effort vm.Effort) (string, vm.Effort) {
	defer c.heap.AgeRoots(c.mayCollectYoung)
	humongous := c.allocation.humongous
	c.allocation = allocation{}
	c.cards.renew()
	if effort == vm.Quick {
		if name, enough := c.evacuation.run(humongous); enough {
			return name, vm.Quick
		}
	}
	c.compact(effort == vm.Last)
	return "full", max(effort, vm.Full)
}

// replan sizes the young generation anew, in a pause.
func (c *collector) replan() {
	count := &c.regions.count
	c.plan = c.policy.Plan(count[free]+count[eden], c.survivorBytes)
	c.cards.setLimit(c.plan.LoggedCards, len(c.heap.Mutators()))
}

// release frees a region and its remembered set, in a pause.
func (c *collector) release(r *region) {
	c.sets.Clear(r.index)
	c.regions.release(r)
}

// releaseHumongous frees the regions of a humongous object, in a pause.
func (c *collector) releaseHumongous(obj mem.Addr) {
	for r := c.regions.of(obj); r.object == obj; r = c.regions.of(r.End) {
		c.release(r)
	}
}

// Used implements vm.Collector.
func (c *collector) Used() mem.Size { return mem.Size(c.regions.usedBytes.Load()) }
