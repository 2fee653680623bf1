package g1

import (
	"sync/atomic"
	"time"

	"github.com/gcfarm/gcfarm/gcengine/internal/collector/g1/policy"
	"github.com/gcfarm/gcfarm/gcengine/internal/collector/g1/remset"
	"github.com/gcfarm/gcfarm/gcengine/internal/daemon"
	"github.com/gcfarm/gcfarm/gcengine/internal/gang"
	"github.com/gcfarm/gcfarm/gcengine/internal/mem"
	"github.com/gcfarm/gcfarm/gcengine/internal/object"
	"github.com/gcfarm/gcfarm/gcengine/internal/trace"
	"github.com/gcfarm/gcfarm/gcengine/internal/vm"
)

// phase is where a marking cycle stands. It changes only in pauses.
type phase uint8

const (
	idle phase = iota
	marking
	scrubbing
)

// cycle finds the live objects of the old regions, beside the mutators.
type cycle struct {
	*collector
	phase  phase
	began  time.Duration
	marker *trace.Marker
	driver *daemon.Driver

	// rootRegions are the survivor regions of the snapshot. All their objects
	// are roots, which must be scanned before they move.
	rootRegions []mem.Range
	nextRoot    atomic.Int64

	// scrubbed counts the steps of scrubbing.
	scrubbed   int
	deadCards  cardSet
	candidates []policy.Candidate
}

func newCycle(c *collector) *cycle {
	h := c.heap
	marker := trace.NewMarker(h.TraceEnv(), trace.NewArea(h.Meta.Account("area"), h.Objects.End, c.regions.shift), c.marks)
	for range marker.Gang.Workers {
		marker.LiveBytes = append(marker.LiveBytes, mem.Alloc[mem.Size](h.Meta.Account("regions"), len(c.regions.table)))
	}
	y := &cycle{collector: c, marker: marker, deadCards: c.newCardSet()}
	y.driver = daemon.Start(h, "g1", y.run)
	return y
}

// due reports, after an evacuation, whether a cycle should start.
func (y *cycle) due() bool {
	tenured := mem.Size(y.regions.count[old]+y.regions.count[humongous]) * y.regions.size
	return y.phase == idle && y.policy.MarkingDue(tenured)
}

// start takes the snapshot, at the end of an evacuation.
func (y *cycle) start() {
	h := y.heap
	defer h.Events.Phase("initial-mark", h.Events.Now())
	y.phase, y.began = marking, h.Clock()
	y.driver.Begin()
	h.SetFilter(vm.Filter{})
	y.evacuation.room.old = nil // nothing may enter the snapshot
	y.rootRegions = y.rootRegions[:0]
	y.nextRoot.Store(0)
	for i := range y.regions.all {
		if r := &y.regions.all[i]; r.tenured() {
			r.snapshot = true
			y.marker.Area.Set(r.Range, trace.Mark)
		} else if r.young() {
			y.rootRegions = append(y.rootRegions, r.used())
		}
	}
	for _, live := range y.marker.LiveBytes {
		clear(live)
	}
	y.marker.Refs.Begin(false)
	y.keepPinned()
	y.marker.RunUntil(h.Pool, always, y.marker.Roots(h.Roots()))
}

func always() bool { return true }

func (y *cycle) keepPinned() {
	y.heap.EachPin(func(word mem.Addr, _ vm.PinCause) {
		if y.regions.of(word).snapshot {
			y.marker.Keep(y.marker.Gang.Workers[0], y.objectAt(word))
		}
	})
}

// rootRegionsJob scans root regions until none is left or yield returns true.
// Their references count as strong: the marker cannot list objects that move.
func (y *cycle) rootRegionsJob(pool *gang.Pool, yield func() bool) gang.Job {
	m, left := y.heap.Memory, max(len(y.rootRegions)-int(y.nextRoot.Load()), 0)
	return gang.Job{Name: "root-regions", Parts: min(pool.Size(), left), Eager: true, Do: func(w *gang.Worker, _ int) {
		for !yield() {
			i := int(y.nextRoot.Add(1) - 1)
			if i >= len(y.rootRegions) {
				return
			}
			for obj := y.rootRegions[i].Start; obj < y.rootRegions[i].End; {
				h := object.Load(m, obj)
				y.marker.Scan(w, h.Slots(obj))
				obj = obj.Plus(h.Size())
			}
		}
	}}
}

func (y *cycle) hasRootRegions() bool {
	return y.phase == marking && int(y.nextRoot.Load()) < len(y.rootRegions)
}

// finishRootRegions scans, in a pause, those that the cycle's thread has not.
func (y *cycle) finishRootRegions() {
	if h := y.heap; y.hasRootRegions() {
		defer h.Events.Phase("root-regions", h.Events.Now())
		y.marker.RunUntil(h.Pool, always, y.rootRegionsJob(h.Pool, func() bool { return false }))
	}
}

// run takes a cycle from its snapshot to its end.
func (y *cycle) run(c daemon.Cycle) {
	h := y.heap
	concurrently := func(name string, step func() (done bool)) bool {
		return c.Break(name) && c.Concurrently("concurrent-"+name, step)
	}
	stopped := func(name string, work func()) bool {
		return c.Break(name) && c.Pause(func() string {
			h.CheckBefore()
			work()
			h.CheckAfter()
			return name
		})
	}
	pool, yield := h.ConcurrentPool, c.Thread.StopRequested
	mark := func() bool {
		return y.marker.RunUntil(pool, yield, y.rootRegionsJob(pool, yield)) && !y.hasRootRegions()
	}
	preclean := func() bool { return mark() && y.marker.Refs.Preclean(y.marker.Gang.Workers[0], yield) && mark() }
	remark := func() {
		n := h.BeginCollection()
		y.remark()
		h.EndCollection(n, "mark")
	}

	if concurrently("mark", mark) && concurrently("preclean", preclean) && stopped("remark", remark) && concurrently("scrub", y.scrubStep) {
		stopped("cleanup", y.cleanup)
	}
}

// remark ends marking, and frees the regions in which it found nothing.
func (y *cycle) remark() {
	h := y.heap
	start := h.Events.Now()
	for _, t := range h.Mutators() {
		if m, ok := t.Allocator.(*mutator); ok {
			m.flush()
		}
	}
	// Pauses and ambiguous words can have made roots of objects that the snapshot
	// did not reach.
	y.keepPinned()
	y.marker.Run(y.marker.Roots(h.Roots()))
	h.Events.Phase("remark", start)
	y.marker.Refs.Process()

	y.phase, y.scrubbed, y.candidates = scrubbing, 0, y.candidates[:0]
	y.marker.Area.Set(h.Objects, 0)
	h.SetFilter(y.crossings)
	for i := range y.regions.all {
		if r := &y.regions.all[i]; r.snapshot {
			y.assess(r)
		}
	}
	// Refinement must not look at regions that mutators may take.
	y.cards.filter(func(card remset.Card) bool { return y.regions.of(card.Start()).tenured() })
	y.cards.wakeRefiner()
	y.replan()
}

// assess frees a region of the snapshot if nothing in it is marked.
func (y *cycle) assess(r *region) {
	r.live = 0
	for _, live := range y.marker.LiveBytes {
		r.live += live[r.index]
	}
	switch {
	case r.object == 0 && r.live == 0:
		y.release(r)
	case r.object == 0:
		r.unscrubbed = true
	case r.object == r.Start && r.live == 0:
		y.releaseHumongous(r.object)
	default:
		y.marks.Unset(r.Start)
		r.snapshot = false
	}
}

// cleanup ends the cycle, and hands its regions to the mixed pauses.
func (y *cycle) cleanup() {
	for _, candidate := range y.candidates {
		y.regions.table[candidate.Region].snapshot = false
	}
	y.phase = idle
	y.driver.End()
	y.policy.RecordCycle(y.heap.Clock() - y.began)
	y.policy.SetCandidates(y.candidates)
	y.counters.cycles.Add(1)
	y.replan()
}

// finish does the rest of the cycle in the caller's pause. When the mutators have
// outrun it, that costs less than the failed evacuation and the compaction that
// would come next.
func (y *cycle) finish() {
	defer y.heap.Events.Phase("finish-cycle", y.heap.Events.Now())
	if y.phase == marking {
		y.remark()
	}
	for !y.allScrubbed() {
		y.scrubStep()
	}
	y.cleanup()
	y.counters.hurried.Add(1)
}

// abandon gives up the cycle and its candidates, in a pause, and leaves the marks
// clear. Dead objects may remain unscrubbed, so a compaction must follow.
func (y *cycle) abandon() {
	y.policy.SetCandidates(nil)
	if y.phase == idle {
		return
	}
	y.phase = idle
	y.driver.End()
	y.marker.Gang.Discard()
	y.marker.Refs.Abandon()
	y.marker.Area.Set(y.heap.Objects, 0)
	y.heap.SetFilter(y.crossings)
	for i := range y.regions.all {
		if r := &y.regions.all[i]; r.snapshot {
			y.marks.Clear(r.Range)
			r.snapshot, r.unscrubbed = false, false
		}
	}
	y.counters.abandoned.Add(1)
}
