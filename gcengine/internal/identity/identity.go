// Package identity gives objects hashes that survive moves. It needs no bit of a
// header and nothing of a collector's copying code, so an object that is never
// asked for one pays nothing.
//
// A hashed object has a slot in a weak root table, which traces keep up to date. An
// index finds that slot by the address that the object had when it was last looked
// at, and a hit counts only if the slot still refers to the object. After a miss the
// mutator indexes anew the slots whose objects may have moved: those that a pause
// has traced or, if the collector moves objects outside pauses, all, once there has
// been a pause to begin that in.
package identity

import (
	"math/bits"
	"time"

	"github.com/gcfarm/gcfarm/gcengine/internal/mem"
	"github.com/gcfarm/gcfarm/gcengine/internal/vm"
)

// entry belongs to one slot of the table.
type entry struct {
	// at is the address under which it is indexed, or 0.
	slot, at mem.Addr
	next     uint32 // 1 + the index of the next in the bucket
	hash     uint32
}

// Index is the hashes of one heap. It is for one thread at a time, and collectors
// never touch it.
type Index struct {
	heap    *vm.Heap
	account *mem.Account
	entries mem.Vector[entry]
	buckets []uint32
	serial  uint32

	// stale is the slots that are yet to be indexed anew, and takenAt the heap's
	// last pause when they were listed.
	stale   []mem.Range
	takenAt time.Duration
}

// NewIndex returns an empty index.
func NewIndex(h *vm.Heap) *Index {
	account := h.Meta.Account("identity-hashes")
	return &Index{heap: h, account: account, entries: mem.NewVector[entry](account)}
}

// Hash returns the hash of obj. It is a safepoint.
func (x *Index) Hash(t *vm.Thread, obj mem.Addr) uint32 {
	// The object's slot, if it has one, is now rightly indexed, or among the stale
	// ones, or among the next to be listed. So two passes suffice, whatever moves
	// meanwhile.
	e := x.find(t, obj)
	if e == nil {
		obj, e = x.refreshUntilFound(t, obj)
	}
	if e == nil {
		x.listStale()
		obj, e = x.refreshUntilFound(t, obj)
	}
	if e == nil {
		e = x.add(t, obj)
	}
	return e.hash
}

func (x *Index) listStale() {
	h, hashed := x.heap, x.heap.Refs.Hashed
	if h.Cycler == nil {
		x.stale = hashed.TakeTraced(x.stale)
	} else if last := h.LastPause(); last != x.takenAt {
		x.stale, x.takenAt = hashed.Ranges(x.stale), last
	}
}

// refreshUntilFound polls after each range, and returns where obj is by then.
func (x *Index) refreshUntilFound(t *vm.Thread, obj mem.Addr) (mem.Addr, *entry) {
	for len(x.stale) > 0 {
		slots := x.stale[len(x.stale)-1]
		x.stale = x.stale[:len(x.stale)-1]
		for i := x.heap.Refs.Hashed.Index(slots.Start); slots.Size() > 0; i++ {
			x.move(i, t.Peek(slots.Take(mem.Word)))
		}
		if e := x.find(t, obj); e != nil {
			return obj, e
		}
		t.Push(obj)
		t.Poll()
		obj = t.Pop()
	}
	return obj, nil
}

func (x *Index) bucket(obj mem.Addr) *uint32 {
	return &x.buckets[uint64(obj)*0x9e3779b97f4a7c15>>(64-bits.TrailingZeros(uint(len(x.buckets))))]
}

func (x *Index) find(t *vm.Thread, obj mem.Addr) *entry {
	if x.buckets == nil {
		return nil
	}
	for i := *x.bucket(obj); i != 0; {
		e := &x.entries.Items[i-1]
		if e.at == obj && t.Peek(e.slot) == obj {
			return e
		}
		i = e.next
	}
	return nil
}

// move indexes entry i under another address, or none.
func (x *Index) move(i int, to mem.Addr) {
	e := &x.entries.Items[i]
	if e.at == to {
		return
	}
	if e.at != 0 {
		link := x.bucket(e.at)
		for *link != uint32(i+1) {
			link = &x.entries.Items[*link-1].next
		}
		*link = e.next
	}
	e.at = to
	x.link(i)
}

func (x *Index) link(i int) {
	if e := &x.entries.Items[i]; e.at != 0 {
		head := x.bucket(e.at)
		e.next, *head = *head, uint32(i+1)
	}
}

func (x *Index) add(t *vm.Thread, obj mem.Addr) *entry {
	hashed := x.heap.Refs.Hashed
	slot := hashed.Add(t.Word(obj))
	i := hashed.Index(slot)
	if i == x.entries.Len() {
		x.grow(t)
		x.entries.Push(entry{slot: slot})
	}
	x.move(i, obj)
	x.serial++
	x.entries.Items[i].hash = scramble(x.serial)
	return &x.entries.Items[i]
}

// grow keeps a bucket for each entry, and for one more.
func (x *Index) grow(t *vm.Thread) {
	const leastBuckets, longEntries = 64, 4096
	n := x.entries.Len()
	if n < len(x.buckets) {
		return
	}
	if n >= longEntries {
		t.BeginLong()
	}
	mem.Free(x.account, x.buckets)
	x.buckets = mem.Alloc[uint32](x.account, max(2*n, leastBuckets))
	for i := range n {
		x.link(i)
	}
}

// scramble is one to one, since each step is, and spreads every bit over all.
func scramble(n uint32) uint32 {
	const odd = 0x9e3779b1
	for range 3 {
		n *= odd
		n ^= n >> 15
	}
	return n
}
