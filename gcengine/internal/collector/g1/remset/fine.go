package remset

import (
	"math/bits"
	"sync/atomic"

	"github.com/gcfarm/gcfarm/gcengine/internal/mem"
)

// table is a bitmap of the cards of one source region.
//
// Adders find and change tables without a lock, so one may still hold a table
// that has been evicted and given to another source. It loses no card, because
// its own source turned coarse first; the bit that it sets is a harmless extra.
// The new source's cards are safe too, because the table takes that source's name
// only after it has been cleared.
type table struct {
	source atomic.Uint32
	// contended says that two adders have collided on it.
	contended atomic.Bool
	next      atomic.Pointer[table]
	words     []atomic.Uint64
}

func (t *table) has(index uint32) bool { return t.words[index/64].Load()>>(index%64)&1 != 0 }

func (t *table) add(index uint32) {
	word, bit := &t.words[index/64], uint64(1)<<(index%64)
	for old := word.Load(); old&bit == 0 && !word.CompareAndSwap(old, old|bit); old = word.Load() {
		t.contended.Store(true)
	}
}

// dense is the fine and coarse levels of a set.
type dense struct {
	// buckets chains the fine tables, hashed by source.
	buckets []atomic.Pointer[table]
	coarse  []atomic.Uint64
	tables  int
	// hand is the bucket where the next eviction starts to look.
	hand int
}

func (s *Sets) newDense() *dense {
	d := &mem.Alloc[dense](s.account, 1)[0]
	d.buckets = mem.Alloc[atomic.Pointer[table]](s.account, 1<<bits.Len(uint(min(s.config.Fine, s.config.Regions)-1)))
	d.coarse = mem.Alloc[atomic.Uint64](s.account, (s.config.Regions+63)/64)
	return d
}

func (s *Sets) freeDense(d *dense) {
	for i := range d.buckets {
		for t := d.buckets[i].Load(); t != nil; {
			next := t.next.Load()
			s.recycle(t)
			t = next
		}
	}
	mem.Free(s.account, d.buckets)
	mem.Free(s.account, d.coarse)
	mem.FreeOne(s.account, d)
}

func (d *dense) isCoarse(source Region) bool { return d.coarse[source/64].Load()>>(source%64)&1 != 0 }

func (d *dense) bucket(source Region) *atomic.Pointer[table] {
	return &d.buckets[int(source)&(len(d.buckets)-1)]
}

// find returns the table of a source, or nil. Without the set's lock it can miss,
// if an eviction leads it into another chain.
func (d *dense) find(source Region) *table {
	t := d.bucket(source).Load()
	for t != nil && Region(t.source.Load()) != source {
		t = t.next.Load()
	}
	return t
}

func (d *dense) unlink(t *table) {
	link := d.bucket(Region(t.source.Load()))
	for link.Load() != t {
		link = &link.Load().next
	}
	link.Store(t.next.Load())
	d.tables--
}

// addTable gives a source an empty table, under the set's lock.
func (s *Sets) addTable(d *dense, source Region) *table {
	var t *table
	if d.tables < s.config.Fine {
		t = s.newTable()
	} else {
		t = d.evict()
		s.coarsenings.Add(1)
	}
	for i := range t.words {
		if t.words[i].Load() != 0 {
			t.words[i].Store(0)
		}
	}
	t.contended.Store(false)
	t.source.Store(uint32(source))
	t.next.Store(d.bucket(source).Load())
	d.bucket(source).Store(t)
	d.tables++
	s.fineTables.Add(1)
	return t
}

// evict turns the source of the fullest table in a sample coarse, and returns the
// table. The sample grows until it holds one.
func (d *dense) evict() *table {
	var fullest *table
	most, sample := -1, max(4, bits.Len(uint(d.tables))-1)
	for ; sample > 0 || fullest == nil; sample-- {
		for t := d.buckets[d.hand].Load(); t != nil; t = t.next.Load() {
			if n := countBits(t.words); n > most {
				fullest, most = t, n
			}
		}
		d.hand = (d.hand + 1) % len(d.buckets)
	}
	source := fullest.source.Load()
	d.coarse[source/64].Or(1 << (source % 64))
	d.unlink(fullest)
	return fullest
}

// newTable returns a table of unspecified content.
func (s *Sets) newTable() *table {
	s.spareMu.Lock()
	defer s.spareMu.Unlock()
	t := s.spare
	if t != nil {
		s.spare = t.next.Load()
		return t
	}
	t = &mem.Alloc[table](s.account, 1)[0]
	t.words = mem.Alloc[atomic.Uint64](s.account, s.cardsPerRegion()/64)
	return t
}

// recycle takes back a table that no adder holds.
func (s *Sets) recycle(t *table) {
	s.spareMu.Lock()
	defer s.spareMu.Unlock()
	t.next.Store(s.spare)
	s.spare = t
}
