package sgen

import (
	"sync/atomic"

	"github.com/gcfarm/gcfarm/gcengine/internal/daemon"
	"github.com/gcfarm/gcfarm/gcengine/internal/gang"
	"github.com/gcfarm/gcfarm/gcengine/internal/mem"
	"github.com/gcfarm/gcfarm/gcengine/internal/object"
	"github.com/gcfarm/gcfarm/gcengine/internal/trace"
	"github.com/gcfarm/gcfarm/gcengine/internal/vm"
)

// precleanWords is how many words of the mod-union table the daemon scans between
// two looks for a pause.
const precleanWords = 2

// concurrent marks the old generation beside the mutators. A nil *concurrent
// never marks.
type concurrent struct {
	*collector
	marker *trace.Marker
	// modUnion has the cards on which an old object was stored while marking.
	modUnion cardTable
	// dirty holds the cards taken from it and not yet scanned.
	dirty  mem.Vector[dirtyWord]
	driver *daemon.Driver

	// eager makes any minor collection start a cycle, as under stress, and ready
	// makes the next collection finish it.
	eager, ready bool

	abandoned *atomic.Int64
}

func newConcurrent(c *collector) *concurrent {
	h := c.heap
	account := h.Meta.Account("mod-union")
	k := &concurrent{
		collector: c, marker: trace.NewMarker(h.TraceEnv(), newArea(h), c.marks),
		modUnion: newCardTable(account, h.Objects.End), dirty: mem.NewVector[dirtyWord](account),
		abandoned: h.Counters.Get("sgen.abandoned_cycles"),
	}
	k.marker.Area.Set(h.Objects, trace.Mark)
	c.nursery.markArea = &k.marker.Area
	if h.Options.Size("stress") > 0 {
		k.eager = true
	}
	k.driver = daemon.Start(h, "sgen", k.run)
	return k
}

func (k *concurrent) marking() bool { return k != nil && k.driver.On() }

// start begins a cycle, at the end of a minor pause. The finishing pause scans
// all roots again, so this only has to find the daemon its work.
func (k *concurrent) start() {
	k.driver.Begin()
	k.heap.SetFilter(vm.Filter{})
	k.marker.Refs.Begin(false)
	for _, slots := range k.heap.Roots() {
		k.marker.Scan(k.marker.Gang.Workers[0], slots)
	}
	k.scanNursery(k.marker.Gang.Workers[0], 0)
}

// shade hands promoted objects to the marker.
func (k *concurrent) shade(cells mem.Range, cellSize mem.Size) {
	var batch [256]uint64
	for cells.Size() > 0 {
		n := 0
		for ; n < len(batch) && cells.Size() > 0; n++ {
			batch[n] = uint64(cells.Take(cellSize))
		}
		k.marker.Shade(batch[:n])
	}
}

func (k *concurrent) scanNursery(w *gang.Worker, _ int) {
	k.nursery.walk(func(obj mem.Addr) { k.marker.Scan(w, object.Load(k.heap.Memory, obj).Slots(obj)) })
}

// rescan visits the changed slots of an object that may have been scanned.
func (k *concurrent) rescan(w *gang.Worker, obj mem.Addr, h object.Header, slots mem.Range) {
	if k.marks.Has(obj) {
		// Weak slots never change but to nil, and were seen to with the object.
		slots.Start = max(slots.Start, obj.Slot(h.WeakSlots()))
		k.marker.Scan(w, slots)
	}
}

// run does a cycle's concurrent work, and asks for its finishing pause.
func (k *concurrent) run(c daemon.Cycle) {
	marker, yield := k.marker, c.Thread.StopRequested
	drain := func() bool { return marker.RunUntil(k.heap.ConcurrentPool, yield) }
	if !c.Break("mark-start") || !c.Concurrently("major.mark", drain) || !c.Break("preclean") {
		return
	}
	k.modUnion.take(&k.dirty)
	preclean := func() bool {
		for k.dirty.Len() > 0 && !yield() {
			rest := max(k.dirty.Len()-precleanWords, 0)
			k.cardsJob("mod-union", k.dirty.Items[rest:], k.rescan).Do(marker.Gang.Workers[0], 0)
			k.dirty.Items = k.dirty.Items[:rest]
		}
		return k.dirty.Len() == 0 && drain() && marker.Refs.Preclean(marker.Gang.Workers[0], yield) && drain()
	}
	if c.Concurrently("major.preclean", preclean) && c.Break("finish") {
		k.ready = true
		c.Pause(func() string {
			name, _ := k.heap.Collect(vm.Quick)
			return name
		})
	}
}

// finish is the finishing pause.
func (k *concurrent) finish() {
	h, marker := k.heap, k.marker
	k.cement.dissolve(func(slot mem.Addr) { k.remset.remember(k.copier.Gang.Workers[0], slot) })
	k.minor()
	// Nothing may be cemented across the sweep, which can free its slots.
	k.cement.dissolve(func(mem.Addr) {})

	start := h.Events.Now()
	k.majors.Add(1)
	for _, e := range k.pins.Gather(k.oldObjectAt) {
		k.pinned.Add(1)
		marker.Keep(marker.Gang.Workers[0], e.Object)
	}
	k.modUnion.take(&k.dirty)
	marker.Run(marker.Roots(h.Roots()), k.strongToggles(marker),
		gang.Job{Name: "nursery", Parts: 1, Do: k.scanNursery}, k.cardsJob("mod-union", k.dirty.Items, k.rescan))
	h.Events.Phase("major.remark", start)
	k.processWeak(marker, marker.Refs)
	k.end()
	k.sweep()
}

// abandon gives up the cycle, if there is one, for a major collection in a pause.
func (k *concurrent) abandon() {
	if !k.marking() {
		return
	}
	k.abandoned.Add(1)
	k.marker.Refs.Abandon()
	k.marker.Gang.Discard()
	k.marks.Clear(mem.Range{Start: k.heap.Objects.Start, End: k.heap.Objects.End})
	clear(k.modUnion)
	k.end()
}

func (k *concurrent) end() {
	k.driver.End()
	k.ready = false
	k.heap.SetFilter(k.nursery.filter())
	k.dirty.Clear()
}
