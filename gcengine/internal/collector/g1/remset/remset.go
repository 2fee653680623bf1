// Package remset keeps a remembered set for each region of a heap: the cards
// elsewhere that point into it. In one set, each source region is at one level:
//
//   - sparse: a short list of its cards;
//   - fine: a bitmap of its cards, once the list has overflowed;
//   - coarse: one bit that stands for all its cards, once its bitmap has been
//     evicted to make room for another.
//
// Any number of Adders may add at once. Nothing else may be done to a set while
// they do; reading one set from many threads, or changing different sets, is safe.
package remset

import (
	"math/bits"
	"sync"
	"sync/atomic"

	"github.com/gcfarm/gcfarm/gcengine/internal/event"
	"github.com/gcfarm/gcfarm/gcengine/internal/mem"
)

// The size of a card.
const (
	CardShift          = 9
	CardSize  mem.Size = 1 << CardShift
)

// Card is an address divided by CardSize.
type Card uint64

// Region is an address divided by the size of a region.
type Region uint32

// CardOf returns the card that holds an address.
func CardOf(a mem.Addr) Card { return Card(a >> CardShift) }

// Start returns the card's first address.
func (c Card) Start() mem.Addr { return mem.Addr(c) << CardShift }

// Config is the shape of a heap's sets.
type Config struct {
	Regions int
	// RegionSize is a power of two, of at least 64 cards.
	RegionSize mem.Size
	// Sparse is the most cards of a sparse source; 0 turns the level off.
	Sparse int
	// Fine is the most fine tables of one set, at least 1.
	Fine int
	// Private lets adders use tables of their own in place of contended ones.
	Private bool
}

// DefaultLimits returns the usual Sparse and Fine for a size of region.
func DefaultLimits(regionSize mem.Size) (sparse, fine int) {
	sparse = 4 * max(bits.Len64(uint64(regionSize/mem.MiB)), 1)
	return sparse, 1 << (bits.Len(uint(64*sparse)) - 1)
}

// Sets is the remembered sets of all regions.
type Sets struct {
	config Config
	// shift turns a card into its region.
	shift   uint8
	sets    []set
	account *mem.Account

	spareMu sync.Mutex
	spare   *table

	fineTables, coarsenings, scrubbed, privateTables *atomic.Int64
}

// set lies outside Go's heap, as does all that it points to.
type set struct {
	// mu guards the sparse level, and changes to which sources are fine or coarse.
	mu     sync.Mutex
	sparse sparse
	// dense is nil until the first fine table is made.
	dense atomic.Pointer[dense]
	// epoch counts the times that cards were removed. It ends the entries of
	// the adders' caches.
	epoch uint64
}

// New returns empty sets.
func New(config Config, account *mem.Account, counters *event.Counters) *Sets {
	return &Sets{
		config: config, account: account,
		shift:         uint8(bits.TrailingZeros64(uint64(config.RegionSize / CardSize))),
		sets:          mem.Alloc[set](account, config.Regions),
		fineTables:    counters.Get("g1.remset.fine_tables"),
		coarsenings:   counters.Get("g1.remset.coarsenings"),
		scrubbed:      counters.Get("g1.remset.scrubbed"),
		privateTables: counters.Get("g1.remset.private_tables"),
	}
}

func (s *Sets) cardsPerRegion() int { return 1 << s.shift }

// split returns a card's region, and its index there.
func (s *Sets) split(c Card) (Region, uint32) {
	return Region(c >> (s.shift & 63)), uint32(c & (1<<(s.shift&63) - 1))
}

func (s *Sets) firstCard(source Region) Card { return Card(source) << s.shift }

// Contains reports whether the set of a region covers a slot.
func (s *Sets) Contains(to Region, slot mem.Addr) bool {
	set := &s.sets[to]
	source, index := s.split(CardOf(slot))
	if d := set.dense.Load(); d != nil {
		if d.isCoarse(source) {
			return true
		}
		if t := d.find(source); t != nil {
			return t.has(index)
		}
	}
	return set.sparse.has(source, index)
}

// Each visits one of parts shares of a set, as words of a bitmap of cards: first
// is a multiple of 64, and bit i stands for the card first+i. Together the
// shares yield each card once.
func (s *Sets) Each(to Region, part, parts int, visit func(first Card, cards uint64)) {
	set := &s.sets[to]
	for i := part; i < set.sparse.capacity; i += parts {
		source, cards := set.sparse.at(i)
		for _, index := range cards {
			visit(s.firstCard(source)+Card(index&^63), 1<<(index%64))
		}
	}
	d := set.dense.Load()
	if d == nil {
		return
	}
	for i := part; i < len(d.buckets); i += parts {
		for t := d.buckets[i].Load(); t != nil; t = t.next.Load() {
			first := s.firstCard(Region(t.source.Load()))
			for j := range t.words {
				if cards := t.words[j].Load(); cards != 0 {
					visit(first+Card(64*j), cards)
				}
			}
		}
	}
	for i := part; i < len(d.coarse); i += parts {
		for sources := d.coarse[i].Load(); sources != 0; sources &= sources - 1 {
			first := s.firstCard(Region(64*i + bits.TrailingZeros64(sources)))
			for j := 0; j < s.cardsPerRegion(); j += 64 {
				visit(first+Card(j), ^uint64(0))
			}
		}
	}
}

// Occupancy is the cards of a set by level, and the memory that it takes.
type Occupancy struct {
	Sparse, Fine, Coarse int
	Bytes                mem.Size
}

// Cards returns the cards of all levels.
func (o Occupancy) Cards() int { return o.Sparse + o.Fine + o.Coarse }

// Occupancy measures the set of a region.
func (s *Sets) Occupancy(to Region) Occupancy {
	set := &s.sets[to]
	o := Occupancy{Sparse: set.sparse.cards, Bytes: mem.Size(4 * len(set.sparse.words))}
	if d := set.dense.Load(); d != nil {
		o.Bytes += mem.Size(mem.Word * (len(d.buckets) + len(d.coarse) + d.tables*s.cardsPerRegion()/64))
		o.Coarse = countBits(d.coarse) * s.cardsPerRegion()
		for i := range d.buckets {
			for t := d.buckets[i].Load(); t != nil; t = t.next.Load() {
				o.Fine += countBits(t.words)
			}
		}
	}
	return o
}

// Clear empties the set of a region, and frees its memory.
func (s *Sets) Clear(to Region) {
	set := &s.sets[to]
	set.epoch++
	set.sparse.free(s.account)
	if d := set.dense.Load(); d != nil {
		set.dense.Store(nil)
		s.freeDense(d)
	}
}

// Drop removes one source region from a set, and returns the cards removed.
func (s *Sets) Drop(to, source Region) int {
	set := &s.sets[to]
	set.epoch++
	removed := set.sparse.filter(source, func(uint32) bool { return false })
	if d := set.dense.Load(); d != nil {
		if d.isCoarse(source) {
			d.coarse[source/64].And(^(1 << (source % 64)))
			removed += s.cardsPerRegion()
		} else if t := d.find(source); t != nil {
			removed += countBits(t.words)
			d.unlink(t)
			s.recycle(t)
		}
	}
	return removed
}

// Scrub removes from a set the source regions that gone names, and the cards
// that have a bit in dead, a bitmap of the heap's cards. It frees the tables that
// this empties.
func (s *Sets) Scrub(to Region, gone func(Region) bool, dead []uint64) {
	set, removed := &s.sets[to], 0
	set.epoch++
	for i := range set.sparse.capacity {
		if source, cards := set.sparse.at(i); len(cards) > 0 {
			first, all := s.firstCard(source), gone(source)
			removed += set.sparse.filter(source, func(index uint32) bool {
				c := first + Card(index)
				return !all && dead[c/64]>>(c%64)&1 == 0
			})
		}
	}
	if set.sparse.cards == 0 {
		set.sparse.free(s.account)
	}
	if d := set.dense.Load(); d != nil {
		removed += s.scrubDense(to, d, gone, dead)
	}
	s.scrubbed.Add(int64(removed))
}

func (s *Sets) scrubDense(to Region, d *dense, gone func(Region) bool, dead []uint64) (removed int) {
	for i := range d.buckets {
		for t := d.buckets[i].Load(); t != nil; {
			source, next := Region(t.source.Load()), t.next.Load()
			left := uint64(0)
			for j, mask := range dead[s.firstCard(source)/64:][:len(t.words)] {
				cards := t.words[j].Load()
				if cards&mask != 0 {
					removed += bits.OnesCount64(cards & mask)
					t.words[j].Store(cards &^ mask)
				}
				left |= cards &^ mask
			}
			if left == 0 || gone(source) {
				removed += s.Drop(to, source)
			}
			t = next
		}
	}
	for i := range d.coarse {
		for sources := d.coarse[i].Load(); sources != 0; sources &= sources - 1 {
			if source := Region(64*i + bits.TrailingZeros64(sources)); gone(source) {
				removed += s.Drop(to, source)
			}
		}
	}
	if d.tables == 0 && countBits(d.coarse) == 0 {
		s.sets[to].dense.Store(nil)
		s.freeDense(d)
	}
	return removed
}

func countBits(words []atomic.Uint64) int {
	n := 0
	for i := range words {
		n += bits.OnesCount64(words[i].Load())
	}
	return n
}
