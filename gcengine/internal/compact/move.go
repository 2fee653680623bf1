package compact

import (
	"math/bits"
	"sync/atomic"

	"github.com/gcfarm/gcfarm/gcengine/internal/event"
	"github.com/gcfarm/gcfarm/gcengine/internal/gang"
	"github.com/gcfarm/gcfarm/gcengine/internal/mem"
	"github.com/gcfarm/gcfarm/gcengine/internal/object"
	"github.com/gcfarm/gcfarm/gcengine/internal/trace"
)

// move updates every slot and moves every chunk. It leaves the blocks empty, as
// forward needs them outside the next compaction's spaces.
func (c *Compactor) move() {
	h := c.heap
	c.tables = h.Refs.WeakTables(append(c.tables[:0], h.Roots()...))
	update := func(_ *gang.Worker, slots mem.Range) { c.update(slots) }
	c.frontier = 0
	h.Parallel(
		trace.RangesJob("roots", c.tables, update),
		trace.RangesJob("fixed", c.slots.Items, update),
		gang.Job{Name: "slide", Parts: c.chunks.Len(), Do: c.slideChunk},
	)
	h.Parallel(gang.Job{Name: "slide", Parts: 1, Do: func(w *gang.Worker, _ int) { c.advance(w) }})
	c.slots.Clear()
	h.Parallel(gang.Job{Name: "clear", Parts: c.chunks.Len(), Do: func(_ *gang.Worker, part int) {
		span := c.chunks.Items[part].span
		c.marker.Marks.Clear(span)
		clear(c.blocks[span.Start/blockSize : span.End/blockSize])
	}})
}

func (c *Compactor) update(slots mem.Range) {
	m := c.heap.Memory
	for slot := slots.Start; slot < slots.End; slot += mem.Word {
		m.Set(slot, uint64(c.forward(mem.Addr(m.Get(slot)))))
	}
}

// slideChunk updates a chunk's slots, and moves it if nothing lies in the way. It
// never waits: with little garbage each chunk is blocked by the one before, and
// threads that took turns would run at the pace of the scheduler.
func (c *Compactor) slideChunk(w *gang.Worker, part int) {
	m, chunks := c.heap.Memory, c.chunks.Items
	ch := &chunks[part]
	for i, starts := range c.marker.Marks.Words(ch.span) {
		for base := ch.span.Start + mem.Addr(i)*blockSize; starts != 0; starts &= starts - 1 {
			obj := base + mem.Addr(bits.TrailingZeros64(starts))*mem.Word
			c.update(object.Load(m, obj).Slots(obj))
		}
	}

	blocked := false
	for i := ch.blocker; i < part && chunks[i].from.Start < ch.to.End && !blocked; i++ {
		blocked = atomic.LoadUint32(&chunks[i].state) != moved
	}
	if blocked {
		atomic.StoreUint32(&ch.state, deferred)
	} else {
		c.moveChunk(w, ch)
	}
	if c.frontierMu.TryLock() {
		c.advance(w)
		c.frontierMu.Unlock()
	}
}

// advance moves the deferred chunks in order, up to the first that a thread is
// still working on.
func (c *Compactor) advance(w *gang.Worker) {
	for ; c.frontier < c.chunks.Len(); c.frontier++ {
		switch ch := &c.chunks.Items[c.frontier]; atomic.LoadUint32(&ch.state) {
		case deferred:
			c.moveChunk(w, ch)
		case waiting:
			return
		}
	}
}

func (c *Compactor) moveChunk(w *gang.Worker, ch *chunk) {
	m := c.heap.Memory
	// Neighbours that move by the same distance are copied in one run.
	var run mem.Range
	var distance mem.Addr
	for i, starts := range c.marker.Marks.Words(ch.span) {
		for base := ch.span.Start + mem.Addr(i)*blockSize; starts != 0; starts &= starts - 1 {
			obj := base + mem.Addr(bits.TrailingZeros64(starts))*mem.Word
			to, size := c.forward(obj), object.Load(m, obj).Size()
			if obj != run.End || obj-to != distance {
				c.slideRun(run, distance)
				run.Start, distance = obj, obj-to
			}
			run.End = obj.Plus(size)
			if events := c.heap.Events; events.Objects && to != obj {
				events.Send(event.Event{Kind: event.Copy, Thread: w.Thread, A: uint64(obj), B: uint64(size), C: uint64(to)})
			}
		}
	}
	c.slideRun(run, distance)
	atomic.StoreUint32(&ch.state, moved)
}

func (c *Compactor) slideRun(run mem.Range, distance mem.Addr) {
	if distance > 0 {
		c.heap.Memory.Copy(run.Start-distance, run.Start, run.Size())
	}
}
