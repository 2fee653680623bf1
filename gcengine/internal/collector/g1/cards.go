package g1

import (
	"math"
	"sync"
	"sync/atomic"

	"github.com/gcfarm/gcfarm/gcengine/internal/collector/g1/remset"
	"github.com/gcfarm/gcfarm/gcengine/internal/mem"
	"github.com/gcfarm/gcfarm/gcengine/internal/vm"
)

// batchCards is how many cards are refined between safepoints.
const batchCards = 126

// batch is a piece of a log, outside Go's heap.
type batch struct {
	next  *batch
	n     int
	cards [batchCards]remset.Card
}

// cardLog is the cards that one thread has dirtied and not yet published.
type cardLog struct {
	newest, oldest *batch
	cards          int
	// stamp is unique to the log, and changes when it is published.
	stamp uint32
}

// cardTable filters repeated stores into a card, and queues the published logs.
//
// A card is dirty for one log only: its entry is that log's stamp. So a thread
// skips a card only while the card is in its own, unpublished log, and whoever
// scans it later has taken mu after the thread's stores. Nothing ever cleans a
// card, and so the barrier needs no fence between its store to the slot and its
// load of the card, on any processor.
type cardTable struct {
	stamps []atomic.Uint32
	// logLimit is the length at which a log is published, and backlogLimit the
	// queued cards from which mutators refine. They change in pauses.
	logLimit, backlogLimit int
	fixedLimit             int
	account                *mem.Account
	heap                   *vm.Heap
	work                   chan struct{}

	_         [64]byte // keeps what changes off the barrier's cache line
	lastStamp atomic.Uint32
	backlog   atomic.Int64

	mu            sync.Mutex
	queued, spare *batch
}

func newCardTable(h *vm.Heap) *cardTable {
	account := h.Meta.Account("cards")
	return &cardTable{
		stamps:  mem.Alloc[atomic.Uint32](account, int(remset.CardOf(h.Objects.End))+1),
		account: h.Meta.Account("card-logs"), heap: h, fixedLimit: h.Options.Int("refine-cards"), work: make(chan struct{}, 1),
	}
}

// setLimit shares out the cards that may be left to a pause.
func (t *cardTable) setLimit(cards, threads int) {
	if cards = max(min(cards, len(t.stamps)/16), 2*batchCards); t.fixedLimit > 0 {
		cards = t.fixedLimit
	}
	t.logLimit, t.backlogLimit = max(cards/max(threads, 1), 1), cards+batchCards
}

func (t *cardTable) newLog() cardLog { return cardLog{stamp: t.lastStamp.Add(1)} }

// renew starts the stamps again well before they could repeat. It runs in a
// pause, with all logs published.
func (t *cardTable) renew() {
	if t.lastStamp.Load() < math.MaxUint32/2 {
		return
	}
	clear(t.stamps)
	t.lastStamp.Store(0)
	for _, thread := range t.heap.Mutators() {
		if m, ok := thread.Allocator.(*mutator); ok {
			m.log = t.newLog()
		}
	}
}

func (t *cardTable) holds(log *cardLog, card remset.Card) bool {
	return t.stamps[card].Load() == log.stamp
}

// add logs a card, and reports whether that filled and published the log.
func (t *cardTable) add(log *cardLog, card remset.Card) bool {
	t.stamps[card].Store(log.stamp)
	b := log.newest
	if b == nil || b.n == batchCards {
		b = t.newBatch()
		if b.next = log.newest; b.next == nil {
			log.oldest = b
		}
		log.newest = b
	}
	b.cards[b.n] = card
	b.n++
	if log.cards++; log.cards < t.logLimit {
		return false
	}
	t.publish(log)
	return true
}

// publish queues a log's cards and empties it.
func (t *cardTable) publish(log *cardLog) {
	if log.cards == 0 {
		return
	}
	t.mu.Lock()
	log.oldest.next, t.queued = t.queued, log.newest
	t.backlog.Add(int64(log.cards))
	t.mu.Unlock()
	*log = t.newLog()
}

func (t *cardTable) overdue() bool { return t.backlog.Load() > int64(t.backlogLimit) }

// wakeRefiner has one more refiner look at the queue, if it holds anything.
func (t *cardTable) wakeRefiner() {
	if t.backlog.Load() > 0 {
		select {
		case t.work <- struct{}{}:
		default:
		}
	}
}

// take removes a batch from the queue, or returns nil. Recycle it afterwards.
func (t *cardTable) take() *batch {
	t.mu.Lock()
	defer t.mu.Unlock()
	b := t.queued
	if b != nil {
		t.queued = b.next
		t.backlog.Add(-int64(b.n))
	}
	return b
}

// filter drops the queued cards that keep rejects, in a pause.
func (t *cardTable) filter(keep func(remset.Card) bool) {
	for b := t.queued; b != nil; b = b.next {
		kept := 0
		for _, card := range b.cards[:b.n] {
			if keep(card) {
				b.cards[kept] = card
				kept++
			}
		}
		t.backlog.Add(int64(kept - b.n))
		b.n = kept
	}
}

func (t *cardTable) newBatch() *batch {
	t.mu.Lock()
	defer t.mu.Unlock()
	b := t.spare
	if b == nil {
		return &mem.Alloc[batch](t.account, 1)[0]
	}
	t.spare, b.n = b.next, 0
	return b
}

func (t *cardTable) recycle(b *batch) {
	t.mu.Lock()
	defer t.mu.Unlock()
	b.next, t.spare = t.spare, b
}

// cardSet is a bitmap of the heap's cards.
type cardSet []uint64

func (c *collector) newCardSet() cardSet {
	return mem.Alloc[uint64](c.heap.Meta.Account("cards"), len(c.cards.stamps)/64+1)
}

func (s cardSet) has(card remset.Card) bool { return s[card/64]>>(card%64)&1 != 0 }

func (s cardSet) add(card remset.Card) { s[card/64] |= 1 << (card % 64) }

// of returns the words that cover r, which is aligned to 64 cards.
func (s cardSet) of(r mem.Range) []uint64 {
	return s[remset.CardOf(r.Start)/64 : remset.CardOf(r.End)/64]
}
