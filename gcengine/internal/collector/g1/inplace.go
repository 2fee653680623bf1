package g1

import (
	"github.com/gcfarm/gcfarm/gcengine/internal/collector/g1/remset"
	"github.com/gcfarm/gcfarm/gcengine/internal/gang"
	"github.com/gcfarm/gcfarm/gcengine/internal/mem"
	"github.com/gcfarm/gcfarm/gcengine/internal/object"
)

// adoptAhead is how far adopt prefetches.
const adoptAhead = 2 * mem.KiB

// wantsInPlace reports whether this pause should promote in place. One that was
// asked for early should not: it would make old regions of nearly empty ones.
func (e *evacuation) wantsInPlace() bool {
	if e.inPlace != "auto" {
		return e.inPlace == "always"
	}
	count := &e.regions.count
	return e.plan.InPlace && count[eden] >= e.plan.Eden && !e.policy.Starved(count[free])
}

// promoteInPlace makes old regions of all young ones, without tracing them, and
// returns their size. Their dead objects have valid slots: each was live at the
// latest pause or is newer, so nothing that it refers to has been freed since.
func (e *evacuation) promoteInPlace() (promoted mem.Size) {
	h := e.heap
	defer h.Events.Phase("promote-in-place", h.Events.Now())
	e.set, e.survivorBytes = e.set[:0], 0
	for i := range e.regions.all {
		if r := &e.regions.all[i]; r.young() {
			e.set = append(e.set, r)
			e.regions.setKind(r, old)
			h.Starts.Forget(r.Range)
			promoted += r.used().Size()
		}
	}
	h.Parallel(gang.Job{Name: "promote-in-place", Parts: len(e.set), Do: func(w *gang.Worker, part int) { e.adopt(w, e.set[part]) }})
	for _, adder := range e.adders {
		adder.Flush()
	}
	e.counters.promoted.Add(int64(promoted))
	e.counters.promotedInPlace.Add(int64(promoted))
	return promoted
}

// adopt gives a region what an old one has: block offsets, and its references in
// the remembered sets. One walk does both, so that each object is read once.
func (e *evacuation) adopt(w *gang.Worker, r *region) {
	m, card, top := e.heap.Memory, remset.CardOf(r.Start), r.top
	start, size := r.Start, mem.Addr(e.regions.size)
	for obj := start; obj < top; {
		h := object.Load(m, obj)
		end, lastSlot := obj.Plus(h.Size()), obj
		if h.Layout() != object.RawArray {
			lastSlot = obj.Slot(h.Refs() - 1)
		}
		if card.Start() < end {
			// Each header is found from the last, so misses would not overlap by themselves.
			m.Prefetch(end.Plus(adoptAhead), remset.CardSize)
			for ; card.Start() < end; card++ {
				e.offsets[card] = uint32(card.Start() - obj)
			}
		}
		for slot := obj + mem.Word; slot <= lastSlot; slot += mem.Word {
			if target := mem.Addr(m.Get(slot)); target-start >= size && target != 0 {
				e.Remember(w, slot, target)
			}
		}
		obj = end
	}
}
