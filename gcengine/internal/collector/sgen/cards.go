package sgen

import (
	"math/bits"
	"sync/atomic"

	"github.com/gcfarm/gcfarm/gcengine/internal/gang"
	"github.com/gcfarm/gcfarm/gcengine/internal/mem"
	"github.com/gcfarm/gcfarm/gcengine/internal/object"
	"github.com/gcfarm/gcfarm/gcengine/internal/space"
)

const (
	cardSize = 512
	// wordSpan is the memory that one word of a card table covers.
	wordSpan     = 64 * cardSize
	cardsPerPage = int(space.PageSize / cardSize)
	// wordsPerPart is how many dirty words make one part of a job.
	wordsPerPart = 8
)

// cardTable has a bit for each card. At that density, finding the few dirty
// cards of a large old generation takes microseconds.
type cardTable []atomic.Uint64

func newCardTable(account *mem.Account, end mem.Addr) cardTable {
	return mem.Alloc[atomic.Uint64](account, int(end/wordSpan)+1)
}

func (t cardTable) has(slot mem.Addr) bool { return t[slot/wordSpan].Load()>>(slot/cardSize%64)&1 != 0 }

// force dirties a card with a full fence, so that a thread that cleans it at the
// same time either sees the store that came before or leaves it dirty.
func (t cardTable) force(slot mem.Addr) { t[slot/wordSpan].Or(1 << (slot / cardSize % 64)) }

// dirtyWord is the dirty cards of one word of a table.
type dirtyWord struct {
	start mem.Addr
	cards uint64
}

// take cleans the table, and appends what was dirty to list.
func (t cardTable) take(list *mem.Vector[dirtyWord]) (cards int) {
	for i := range t {
		if t[i].Load() != 0 {
			word := dirtyWord{start: mem.Addr(i) * wordSpan, cards: t[i].Swap(0)}
			list.Push(word)
			cards += bits.OnesCount64(word.cards)
		}
	}
	return cards
}

// runs visits each run of dirty cards, cut at the ends of pages.
func (d dirtyWord) runs(visit func(mem.Range)) {
	for d.cards != 0 {
		first := bits.TrailingZeros64(d.cards)
		n := min(bits.TrailingZeros64(^(d.cards >> first)), cardsPerPage-first%cardsPerPage)
		d.cards &^= (1<<n - 1) << first
		start := d.start + mem.Addr(first*cardSize)
		visit(mem.Range{Start: start, End: start + mem.Addr(n*cardSize)})
	}
}

// cardsJob returns a job that visits the old slots on dirty cards.
func (c *collector) cardsJob(name string, dirty []dirtyWord, scan func(*gang.Worker, mem.Addr, object.Header, mem.Range)) gang.Job {
	return gang.Job{Name: name, Parts: (len(dirty) + wordsPerPart - 1) / wordsPerPart, Do: func(w *gang.Worker, part int) {
		for _, word := range dirty[part*wordsPerPart : min((part+1)*wordsPerPart, len(dirty))] {
			word.runs(func(r mem.Range) {
				c.oldSlots(r, func(obj mem.Addr, h object.Header, slots mem.Range) { scan(w, obj, h, slots) })
			})
		}
	}}
}

// cardSet is the remembered set as a card table. Its entries are cards.
type cardSet struct {
	collector       *collector
	table           cardTable
	dirty           mem.Vector[dirtyWord]
	entries, unique *atomic.Int64
}

func newCardSet(c *collector) *cardSet {
	account := c.heap.Meta.Account("cards")
	return &cardSet{
		collector: c, table: newCardTable(account, c.heap.Objects.End), dirty: mem.NewVector[dirtyWord](account),
		entries: c.heap.Counters.Get("sgen.remset.entries"), unique: c.heap.Counters.Get("sgen.remset.unique"),
	}
}

func (s *cardSet) newLog() storeLog { return s }

// add may skip a dirty card, since this table is cleaned only in pauses.
func (s *cardSet) add(slot mem.Addr) {
	if !s.table.has(slot) {
		s.table.force(slot)
	}
}

func (*cardSet) close() {}

func (s *cardSet) job() gang.Job {
	cards := int64(s.table.take(&s.dirty))
	s.entries.Add(cards)
	s.unique.Add(cards)
	return s.collector.cardsJob("cards", s.dirty.Items, s.collector.scanRemembered)
}

func (s *cardSet) remember(_ *gang.Worker, slot mem.Addr) { s.add(slot) }

func (s *cardSet) endCollection() { s.dirty.Clear() }

func (s *cardSet) clear() { clear(s.table) }

// dropFreed has nothing to do: a card is scanned by the objects that are on it.
func (*cardSet) dropFreed() {}

func (s *cardSet) snapshot() func(mem.Addr) bool { return s.table.has }
