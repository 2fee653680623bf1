package sgen

import (
	"slices"
	"sync"
	"sync/atomic"

	"github.com/gcfarm/gcfarm/gcengine/internal/gang"
	"github.com/gcfarm/gcfarm/gcengine/internal/mem"
	"github.com/gcfarm/gcfarm/gcengine/internal/object"
)

const storeBufferSize = 1021

// storeBuffer is a link in a chain of remembered slots.
type storeBuffer struct {
	next *storeBuffer
	// slots[:n] are in use, and slots[:sifted] are known to be unique.
	n, sifted int
	slots     [storeBufferSize]mem.Addr
}

// storeBuffers is the remembered set as sequential store buffers. Each mutator
// and each collector thread has a chain; those of ended mutators join a global
// one. A buffer is sifted for repeats when it fills, so the set is bounded by
// the slots written, however often.
type storeBuffers struct {
	collector *collector
	account   *mem.Account
	// seen has a bit for each sifted entry.
	seen            mem.Bitmap
	entries, unique *atomic.Int64

	mu       sync.Mutex
	mutators []*chain
	global   chain
	workers  []chain
	taken    []*storeBuffer
}

// chain is one thread's buffers.
type chain struct {
	set  *storeBuffers
	head *storeBuffer
}

func newStoreBuffers(c *collector) *storeBuffers {
	account := c.heap.Meta.Account("store-buffers")
	s := &storeBuffers{
		collector: c, account: account, seen: mem.NewBitmap(account, c.heap.Objects.End),
		entries: c.heap.Counters.Get("sgen.remset.entries"), unique: c.heap.Counters.Get("sgen.remset.unique"),
	}
	for range c.copier.Gang.Workers {
		s.workers = append(s.workers, chain{set: s})
	}
	return s
}

func (s *storeBuffers) newLog() storeLog {
	s.mu.Lock()
	defer s.mu.Unlock()
	c := &chain{set: s}
	s.mutators = append(s.mutators, c)
	return c
}

func (c *chain) add(slot mem.Addr) {
	if c.head == nil || c.head.n == storeBufferSize {
		c.makeRoom()
	}
	c.head.slots[c.head.n] = slot
	c.head.n++
}

func (c *chain) makeRoom() {
	if c.head != nil {
		if c.set.sift(c.head); c.head.n <= storeBufferSize/2 {
			return
		}
	}
	b := &mem.Alloc[storeBuffer](c.set.account, 1)[0]
	b.next, c.head = c.head, b
}

// sift drops the entries of b that some buffer has already.
func (s *storeBuffers) sift(b *storeBuffer) {
	before := b.sifted
	for _, slot := range b.slots[b.sifted:b.n] {
		if s.seen.Claim(slot) {
			b.slots[b.sifted] = slot
			b.sifted++
		}
	}
	s.entries.Add(int64(b.n - before))
	s.unique.Add(int64(b.sifted - before))
	b.n = b.sifted
}

func (c *chain) close() {
	s := c.set
	s.mu.Lock()
	defer s.mu.Unlock()
	s.mutators = slices.DeleteFunc(s.mutators, func(other *chain) bool { return other == c })
	for b := c.head; b != nil; b = c.head {
		c.head, b.next, s.global.head = b.next, s.global.head, b
	}
}

func (s *storeBuffers) eachChain(visit func(*chain)) {
	visit(&s.global)
	for _, c := range s.mutators {
		visit(c)
	}
	for i := range s.workers {
		visit(&s.workers[i])
	}
}

// takeAll moves every buffer, sifted, to taken, and leaves the set empty.
func (s *storeBuffers) takeAll() {
	s.eachChain(func(c *chain) {
		for ; c.head != nil; c.head = c.head.next {
			s.sift(c.head)
			s.taken = append(s.taken, c.head)
		}
	})
	for _, b := range s.taken {
		for _, slot := range b.slots[:b.n] {
			s.seen.Unset(slot)
		}
	}
}

func (s *storeBuffers) job() gang.Job {
	s.takeAll()
	c := s.collector
	return gang.Job{Name: "store-buffers", Parts: len(s.taken), Do: func(w *gang.Worker, part int) {
		b := s.taken[part]
		for _, slot := range b.slots[:b.n] {
			if r := (mem.Range{Start: slot, End: slot + mem.Word}); c.heap.Refs.ByReferent {
				c.oldSlots(r, func(obj mem.Addr, h object.Header, r mem.Range) { c.scanRemembered(w, obj, h, r) })
			} else {
				c.copier.Scan(w, r)
			}
		}
	}}
}

func (s *storeBuffers) remember(w *gang.Worker, slot mem.Addr) { s.workers[w.ID].add(slot) }

func (s *storeBuffers) endCollection() {
	for _, b := range s.taken {
		mem.FreeOne(s.account, b)
	}
	s.taken = s.taken[:0]
}

func (s *storeBuffers) clear() {
	s.takeAll()
	s.endCollection()
}

func (s *storeBuffers) dropFreed() {
	s.eachChain(func(c *chain) {
		for b := c.head; b != nil; b = b.next {
			s.sift(b)
			b.n = len(slices.DeleteFunc(b.slots[:b.n], func(slot mem.Addr) bool {
				freed := s.collector.oldObjectAt(slot) == 0
				if freed {
					s.seen.Unset(slot)
				}
				return freed
			}))
			b.sifted = b.n
		}
	})
}

func (s *storeBuffers) snapshot() func(mem.Addr) bool {
	all := map[mem.Addr]bool{}
	s.eachChain(func(c *chain) {
		for b := c.head; b != nil; b = b.next {
			for _, slot := range b.slots[:b.n] {
				all[slot] = true
			}
		}
	})
	return func(slot mem.Addr) bool { return all[slot] }
}
