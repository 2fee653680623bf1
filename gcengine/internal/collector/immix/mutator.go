package immix

import (
	"github.com/gcfarm/gcfarm/gcengine/internal/mem"
	"github.com/gcfarm/gcfarm/gcengine/internal/object"
	"github.com/gcfarm/gcfarm/gcengine/internal/trace"
	"github.com/gcfarm/gcfarm/gcengine/internal/vm"
)

// mutator is the collector's state for one thread.
type mutator struct {
	*collector
	thread *vm.Thread
	// The thread's buffer is a hole of block. overflow is the rest of a hole of
	// overflowBlock, and always holds a filler.
	block, overflowBlock *block
	overflow             mem.Range
	// overflowedAt is the thread's cursor when an object last overflowed.
	overflowedAt mem.Addr
	overflowed   int64
	// young is a stretch of fresh lines that ends with the thread's buffer.
	young mem.Range
}

// Attach implements vm.Collector.
func (c *collector) Attach(t *vm.Thread) vm.Allocator {
	m := &mutator{collector: c, thread: t}
	m.setYoung(mem.Range{})
	return m
}

// Allocate implements vm.Allocator.
func (m *mutator) Allocate(h object.Header) mem.Addr {
	t, size := m.thread, h.Size()
	if size > trace.MaxLined {
		return m.allocateLarge(size)
	}
	// The buffer is kept for shorter objects only while some come. Otherwise a
	// program that has none would never allocate inline again.
	if size > lineSize && t.Buffer().Size() >= lineSize && t.Cursor != m.overflowedAt {
		m.overflowedAt = t.Cursor
		return m.allocateOverflow(size)
	}
	hole := m.blocks.nextHole(&m.block, size, m.reserve)
	if hole.Size() == 0 {
		return m.takeOverflow(size)
	}
	if hole.Start != m.young.End {
		m.young.Start = hole.Start
	}
	m.setYoung(mem.Range{Start: m.young.Start, End: hole.End})
	return t.Refill(hole, size)
}

func (m *mutator) allocateOverflow(size mem.Size) mem.Addr {
	if m.overflow.Size() < size {
		hole := m.blocks.nextHole(&m.overflowBlock, size, m.reserve)
		if hole.Size() == 0 {
			return 0
		}
		m.overflow = hole
		m.report()
	}
	return m.takeOverflow(size)
}

// takeOverflow allocates from what is left of the overflow buffer, or returns 0.
func (m *mutator) takeOverflow(size mem.Size) mem.Addr {
	obj := m.overflow.Take(size)
	if obj != 0 {
		m.thread.Memory.Zero(obj, size)
		object.Fill(m.thread.Memory, m.overflow)
		m.overflowed += int64(size)
	}
	return obj
}

func (m *mutator) report() {
	m.counters.overflow.Add(m.overflowed)
	m.overflowed = 0
}

// allocateLarge returns 0 if the object would eat into the reserve.
func (c *collector) allocateLarge(size mem.Size) mem.Addr {
	if c.pages.Free() < size+c.reserve {
		return 0
	}
	obj := c.large.Allocate(size)
	if obj != 0 && c.log != nil {
		c.mu.Lock()
		defer c.mu.Unlock()
		c.youngLarge.Push(obj)
	}
	return obj
}

// setYoung lets the stores into r skip the filter, where there is one.
func (m *mutator) setYoung(r mem.Range) {
	if m.young = r; m.log != nil {
		m.thread.SetPlain(r)
	}
}

// Retire implements vm.Allocator.
func (m *mutator) Retire() {
	m.blocks.giveBack(&m.block)
	m.blocks.giveBack(&m.overflowBlock)
	m.overflow, m.overflowedAt = mem.Range{}, 0
	m.setYoung(mem.Range{})
	m.report()
}
