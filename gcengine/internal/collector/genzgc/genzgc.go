package genzgc

import (
	"sync"
	"sync/atomic"
	"time"

	"github.com/gcfarm/gcfarm/gcengine/internal/collector/genzgc/policy"
	"github.com/gcfarm/gcfarm/gcengine/internal/cycler"
	"github.com/gcfarm/gcfarm/gcengine/internal/mem"
	"github.com/gcfarm/gcfarm/gcengine/internal/option"
	"github.com/gcfarm/gcfarm/gcengine/internal/page"
	"github.com/gcfarm/gcfarm/gcengine/internal/pin"
	"github.com/gcfarm/gcfarm/gcengine/internal/refs"
	"github.com/gcfarm/gcfarm/gcengine/internal/relocate"
	"github.com/gcfarm/gcfarm/gcengine/internal/vm"
)

// Plan describes the collector.
func Plan() vm.Plan {
	return vm.Plan{
		Name:    "genzgc",
		Summary: "Concurrent marking and compaction in two generations; pauses of microseconds",
		Options: append(cycler.Options(), option.Option{
			Name: "joint-cycles", Kind: option.Choice, Default: "auto", Choices: []string{"auto", "always", "off"},
			Help: "Mark both generations in one trace; auto does so while young cycles free little, and off keeps to young and old cycles as HotSpot does"}),
		Concurrent: true,
		Pins:       true,
		Align:      cycler.Align,
		New:        vm.InCycles(newCollector),
		Barriers: vm.BarriersOf(func(m *mutator) vm.Barriers {
			return vm.Barriers{Before: m, Load: m, Weak: m, Stack: m}
		}),
	}
}

const (
	// tableShare bounds each generation's forwarding tables to this part of the heap.
	tableShare = 24
	// A generation is relocated only to free this part of its live bytes. Young
	// objects are loaded more, and their pages mostly free themselves soon.
	youngYieldShare, oldYieldShare = 4, 32
)

type collector struct {
	heap       *vm.Heap
	space      *page.Space
	driver     *cycler.Driver
	pins       *pin.Queue
	young, old *generation
	refs       *refs.Processor
	// spill serves both generations, which never cover the same object.
	spill *cycler.Spill
	// Mutators fill one remembered set while a young marking drains the other.
	filling, draining *slotSet

	// good and bad are the colours. They change only in pauses.
	good, bad uint64

	// phase holds a phase. Outside pauses it changes under verdicts.
	phase    atomic.Uint32
	verdicts sync.RWMutex

	// The rest is the daemon's.
	youngRoots
	// seeding says that the young marking also starts the old one.
	seeding  bool
	tenuring policy.Tenuring
	pacer    policy.Pacer
	// promoteFrom is the least age of the pages that this young cycle promotes.
	promoteFrom page.Age
	// oldSteps reports the old cycle. Until oldUntil, its marking does not break
	// off for a young cycle, and interruptions is how long it has.
	oldSteps                *cycler.Steps
	oldUntil, interruptions time.Duration

	youngCycles, oldCycles, youngDuringOld, jointCycles *atomic.Int64
	remembered, promotedInPlace, healed                 *atomic.Int64
}

func newCollector(h *vm.Heap) (vm.Cycler, error) {
	c := &collector{heap: h, space: page.NewSpace(h), pins: pin.NewQueue(h)}
	c.setColours(youngRemapped0 | oldRemapped0 | firstStored)
	h.SetFilter(vm.WordFilter(storedColours))
	c.filling, c.draining = newSlotSet(h, c.space), newSlotSet(h, c.space)
	c.youngRoots, c.spill = newYoungRoots(h), cycler.NewSpill(h, h.Meta.Account("mark-logs"))
	c.pacer = policy.Pacer{Heap: c.space.Size(), Joint: h.Options.String("joint-cycles")}

	d := cycler.NewDriver(h, c.space, c.run)
	c.driver, d.Generational = d, true
	c.youngCycles, c.oldCycles, c.youngDuringOld = d.Counter("young_cycles"), d.Counter("old_cycles"), d.Counter("young_during_old")
	c.jointCycles = d.Counter("joint_cycles")
	c.remembered, c.promotedInPlace, c.healed = d.Counter("remembered"), d.Counter("promoted_in_place"), d.Counter("healed")

	c.young = newGeneration(c, page.Young, relocate.Policy{
		TableShare: tableShare, YieldShare: youngYieldShare, Age: c.nextAge, Kept: c.ageInPlace,
	})
	c.old = newGeneration(c, page.Old, relocate.Policy{
		TableShare: tableShare, YieldShare: oldYieldShare,
		Age:   func(*page.Page) page.Age { return page.Tenured },
		Moved: func(from, to mem.Addr, size mem.Size) { c.filling.move(from, to, size) },
	})
	c.old.gang.Interrupt = func() bool { return d.Interrupted() || c.youngIsDue() }
	c.refs = refs.NewProcessor(h.TraceEnv().Env, c.old)
	return c, nil
}

func (c *collector) Attach(t *vm.Thread) vm.Allocator {
	t.SetColours(c.good, c.bad)
	t.SetPlain(mem.Range{})
	return &mutator{
		Allocator: c.driver.NewAllocator(t), c: c, t: t, stack: cycler.NewStack(t),
		youngCopier: c.young.set.NewCopier(t), oldCopier: c.old.set.NewCopier(t),
	}
}

// eachMutator visits the mutators, in a pause.
func (c *collector) eachMutator(visit func(*mutator)) {
	for _, t := range c.heap.Mutators() {
		if m, ok := t.Allocator.(*mutator); ok {
			visit(m)
		}
	}
}

func (c *collector) Used() mem.Size { return c.space.Used() }

func (c *collector) Walk(visit func(mem.Addr)) { c.space.Walk(visit) }

func (c *collector) Await(t *vm.Thread, effort vm.Effort) { c.driver.Await(t, effort) }

func (c *collector) Stall(t *vm.Thread) bool {
	m, _ := t.Allocator.(*mutator)
	return m.Stall()
}
