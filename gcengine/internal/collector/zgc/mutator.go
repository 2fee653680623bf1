package zgc

import (
	"github.com/gcfarm/gcfarm/gcengine/internal/collector/zgc/page"
	"github.com/gcfarm/gcfarm/gcengine/internal/mem"
	"github.com/gcfarm/gcfarm/gcengine/internal/object"
	"github.com/gcfarm/gcfarm/gcengine/internal/vm"
)

const (
	// buffersPerPage is how many allocation buffers a small page gives.
	buffersPerPage = 8
	// A buffer is given up for an object that does not fit only if less than
	// 1/wasteShare of it is left.
	wasteShare = 32
	// zeroRunning is the most memory that a thread zeroes while a pause would
	// have to wait for it.
	zeroRunning = 64 * mem.KiB
)

// mutator is the collector's state for one thread: its allocator and barriers.
type mutator struct {
	t *vm.Thread
	copier
	log markLog
	// unscanned is the newest chunk that this marking has not seen; nor has it
	// seen those below. The stack's lock guards it.
	unscanned *vm.Chunk
	// refused is the size of the last object that there was no room for.
	refused mem.Size
	healed  int64
}

// Allocate implements vm.Allocator.
func (m *mutator) Allocate(h object.Header) mem.Addr {
	size := h.Size()
	m.refused = size
	space := m.c.space
	// The first touch of a huge page takes up to milliseconds, for which a pause
	// should not have to wait.
	if fresh := space.Fresh(); fresh.Size() > 0 {
		m.t.Block(func() { m.t.Memory.Populate(fresh) })
	}
	if !m.c.driver.admits(m) {
		return 0
	}
	used := space.Used()
	var obj mem.Addr
	switch class := space.ClassOf(size); class {
	case page.Small:
		obj = m.allocateSmall(size)
	case page.Medium:
		obj = m.allocateAlone(class, size)
	default:
		obj = m.allocateLarge(size)
	}
	if space.Used() != used {
		m.c.driver.consider()
	}
	return obj
}

func (m *mutator) allocateSmall(size mem.Size) mem.Addr {
	space := m.c.space
	want := space.Page[page.Small] / buffersPerPage
	if m.t.Buffer().Size() > want/wasteShare {
		return m.allocateAlone(page.Small, size)
	}
	r := space.Carve(page.Allocation, page.Small, size, want, page.Anywhere)
	if r.Size() == 0 {
		return 0
	}
	return m.t.Refill(r, size)
}

// allocateAlone allocates on a shared page, outside the thread's buffer.
func (m *mutator) allocateAlone(class page.Class, size mem.Size) mem.Addr {
	r := m.c.space.Carve(page.Allocation, class, size, size, page.Anywhere)
	m.t.Memory.Zero(r.Start, r.Size())
	return r.Start
}

func (m *mutator) allocateLarge(size mem.Size) mem.Addr {
	p := m.c.space.TakeLarge(size)
	if p == nil {
		return 0
	}
	// Whole cycles may pass meanwhile: the page is not theirs until published.
	if zero := func() { m.t.Memory.Zero(p.Start, size) }; size > zeroRunning {
		m.t.Block(zero)
	} else {
		zero()
	}
	m.c.space.Publish(p, size)
	return p.Start
}

// Retire implements vm.Allocator.
func (m *mutator) Retire() {
	m.retire()
	m.c.healed.Add(m.healed)
	m.healed = 0
}

// Detach implements vm.Detacher. The thread's unscanned frames keep nothing
// alive any more, but what it has logged may have been stored elsewhere.
func (m *mutator) Detach() {
	m.t.StackLock.Lock()
	m.unscanned = nil
	m.t.StackLock.Unlock()

	m.log.mu.Lock()
	defer m.log.mu.Unlock()
	if m.log.ended = true; m.log.objects.Len() == 0 {
		m.log.objects.Free()
		m.c.forget(m)
	}
}
