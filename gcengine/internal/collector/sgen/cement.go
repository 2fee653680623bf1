package sgen

import (
	"cmp"
	"slices"
	"sync/atomic"

	"github.com/gcfarm/gcfarm/gcengine/internal/gang"
	"github.com/gcfarm/gcfarm/gcengine/internal/mem"
	"github.com/gcfarm/gcfarm/gcengine/internal/pin"
	"github.com/gcfarm/gcfarm/gcengine/internal/vm"
)

// cementThreshold is the number of old slots at which a pinned object is
// cemented.
const cementThreshold = 1000

// cement keeps pinned young objects that many old slots point to in place until
// the next major collection, so that minor ones need not visit those slots.
type cement struct {
	// objects are the cemented ones, in address order.
	objects []mem.Addr
	// pinned are those of the current collection, and counts the old slots seen
	// to point to each.
	pinned []pin.Entry
	counts []atomic.Int32
	// slots holds, for each worker, the slots kept out of the remembered set.
	// A concurrent major collection does not trace them again, so it needs them
	// back.
	slots    []mem.Vector[mem.Addr]
	cemented *atomic.Int64
}

func newCement(h *vm.Heap) *cement {
	c := &cement{cemented: h.Counters.Get("sgen.cemented_objects")}
	for range h.TraceEnv().Threads {
		c.slots = append(c.slots, mem.NewVector[mem.Addr](h.Meta.Account("pin-queue")))
	}
	return c
}

// watch starts counting the slots that point to a collection's pinned objects.
func (c *cement) watch(pinned []pin.Entry) {
	c.pinned, c.counts = pinned, slices.Grow(c.counts[:0], len(pinned))[:len(pinned)]
	clear(c.counts)
}

// note is told of an old slot that points to a young object that stays. It
// reports whether the object is cemented.
func (c *cement) note(w *gang.Worker, slot, target mem.Addr) bool {
	if _, cemented := slices.BinarySearch(c.objects, target); cemented {
		slots := &c.slots[w.ID]
		if n := slots.Len(); n == cap(slots.Items) && n > 0 {
			// Drop the repeats before growing, unless that gains too little.
			slices.Sort(slots.Items)
			if slots.Items = slices.Compact(slots.Items); slots.Len() > n/2 {
				slots.Grow()
			}
		}
		slots.Push(slot)
		return true
	}
	if i, ok := slices.BinarySearchFunc(c.pinned, target, func(e pin.Entry, a mem.Addr) int { return cmp.Compare(e.Object, a) }); ok {
		c.counts[i].Add(1)
	}
	return false
}

// harden cements the objects that have reached the threshold.
func (c *cement) harden() {
	for i, e := range c.pinned {
		if c.counts[i].Load() >= cementThreshold {
			c.objects = append(c.objects, e.Object)
			c.cemented.Add(1)
		}
	}
	slices.Sort(c.objects)
}

// dissolve ends all cementing, and reports the slots that were left out.
func (c *cement) dissolve(remember func(slot mem.Addr)) {
	c.objects = c.objects[:0]
	for i := range c.slots {
		for _, slot := range c.slots[i].Items {
			remember(slot)
		}
		c.slots[i].Clear()
	}
}
