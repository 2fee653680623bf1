package g1

import (
	"math/bits"
	"sync/atomic"

	"github.com/gcfarm/gcfarm/gcengine/internal/collector/g1/remset"
	"github.com/gcfarm/gcfarm/gcengine/internal/gang"
	"github.com/gcfarm/gcfarm/gcengine/internal/mem"
	"github.com/gcfarm/gcfarm/gcengine/internal/object"
)

// scanSize is the most of a region whose cards are scanned as one part of a job.
const scanSize = 128 * mem.KiB

// cardRoots is the cards that an evacuation must scan. Merging them first scans
// each once, in address order, however many sets and logs hold it.
type cardRoots struct {
	// A logged card may hold references that no set knows of yet.
	remembered, logged cardSet
	// regions are those that have such cards.
	regions []*region
}

// mergeCards empties the logs and the collection set's remembered sets into the
// card roots. What still matters of them afterwards is remembered again.
func (e *evacuation) mergeCards() {
	h, roots, parts := e.heap, &e.roots, e.heap.Pool.Size()
	mergeRemembered := func(first remset.Card, cards uint64) { e.mergeWord(roots.remembered, first, cards) }
	h.Parallel(
		gang.Job{Name: "merge-sets", Parts: len(e.set) * parts, Do: func(_ *gang.Worker, part int) {
			e.sets.Each(e.set[part/parts].index, part%parts, parts, mergeRemembered)
		}},
		gang.Job{Name: "merge-logs", Parts: parts, Do: func(*gang.Worker, int) {
			for b := e.cards.take(); b != nil; b = e.cards.take() {
				for _, card := range b.cards[:b.n] {
					e.mergeWord(roots.logged, card&^63, 1<<(card%64))
				}
				e.cards.recycle(b)
			}
		}},
	)
	for _, r := range e.set {
		e.count(e.sets.Occupancy(r.index))
		e.sets.Clear(r.index)
	}
	roots.regions = roots.regions[:0]
	for i := range e.regions.all {
		if r := &e.regions.all[i]; r.hasCards.Load() {
			r.hasCards.Store(false)
			r.scanTop, roots.regions = r.top, append(roots.regions, r)
		}
	}
}

// count adds a remembered set that evacuation has used to the statistics.
func (c *collector) count(o remset.Occupancy) {
	if o.Bytes > 0 {
		c.counters.sparseCards.Add(int64(o.Sparse))
		c.counters.fineCards.Add(int64(o.Fine))
		c.counters.coarseCards.Add(int64(o.Coarse))
		c.counters.largestSet.Store(max(c.counters.largestSet.Load(), int64(o.Bytes)))
	}
}

// mergeWord adds cards of one region, unless the region is traced anyway or has
// been freed since they were remembered.
func (e *evacuation) mergeWord(set cardSet, first remset.Card, cards uint64) {
	r, word := e.regions.of(first.Start()), &set[first/64]
	if atomic.LoadUint64(word)&cards == cards || !r.tenured() || e.copier.Area.Of(r.Start)&collected != 0 {
		return
	}
	atomic.OrUint64(word, cards)
	if !r.hasCards.Load() {
		r.hasCards.Store(true)
	}
}

// cardsJob scans the card roots, and leaves them empty.
func (e *evacuation) cardsJob() gang.Job {
	size := min(scanSize, e.regions.size)
	parts := int(e.regions.size / size)
	return gang.Job{Name: "cards", Parts: len(e.roots.regions) * parts, Do: func(w *gang.Worker, part int) {
		r := e.roots.regions[part/parts]
		start := r.Start.Plus(mem.Size(part%parts) * size)
		began, span := e.heap.Clock(), mem.Range{Start: start, End: start.Plus(size)}
		remembered, logged := e.roots.remembered.of(span), e.roots.logged.of(span)
		for i := range logged {
			// Within a run of cards the processor prefetches by itself.
			cards := logged[i] | remembered[i]
			for cards &^= cards << 1; cards != 0; cards &= cards - 1 {
				e.prefetchCard(remset.CardOf(start) + remset.Card(64*i+bits.TrailingZeros64(cards)))
			}
		}
		for i := range logged {
			first := remset.CardOf(start) + remset.Card(64*i)
			e.scanCards(w, r, first, logged[i], true)
			e.scanCards(w, r, first, remembered[i]&^logged[i], false)
			remembered[i], logged[i] = 0, 0
		}
		e.workers[w.ID].cardTime += e.heap.Clock() - began
	}}
}

// scanCards scans the runs of cards in one word of a card set. It queues the slots
// that point into the collection set, and with refine remembers the others.
func (e *evacuation) scanCards(w *gang.Worker, r *region, first remset.Card, cards uint64, refine bool) {
	if cards == 0 {
		return
	}
	e.workers[w.ID].cards += bits.OnesCount64(cards)
	m, area, byReferent := e.heap.Memory, e.copier.Area, e.heap.Refs.ByReferent
	visit := func(obj mem.Addr, h object.Header, slots mem.Range) {
		if byReferent && h&object.Special != 0 {
			slots.Start = max(slots.Start, obj.Slot(e.copier.Refs.Discover(w, obj, h)))
		}
		for slot := slots.Start; slot < slots.End; slot += mem.Word {
			if target := mem.Addr(m.Load(slot)); area.Of(target)&collected != 0 {
				w.Push(uint64(slot))
			} else if refine && e.regions.crosses(slot, target) {
				e.Remember(w, slot, target)
			}
		}
	}
	for cards != 0 {
		skip := bits.TrailingZeros64(cards)
		length := bits.TrailingZeros64(^(cards >> skip))
		start := first + remset.Card(skip)
		if start.Start() >= r.scanTop {
			return
		}
		first, cards = start+remset.Card(length), cards>>(skip+length)
		e.eachObject(r, mem.Range{Start: start.Start(), End: min(first.Start(), r.scanTop)}, visit)
	}
}
