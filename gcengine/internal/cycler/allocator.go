package cycler

import (
	"github.com/gcfarm/gcfarm/gcengine/internal/mem"
	"github.com/gcfarm/gcfarm/gcengine/internal/object"
	"github.com/gcfarm/gcfarm/gcengine/internal/page"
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

// Allocator gives one mutator its memory, and starts cycles as it does.
type Allocator struct {
	t      *vm.Thread
	driver *Driver
	// refused is the size of the last object that there was no room for.
	refused mem.Size
}

// NewAllocator returns the allocator of a new mutator.
func (d *Driver) NewAllocator(t *vm.Thread) Allocator {
	d.start()
	return Allocator{t: t, driver: d}
}

// Allocate is that of vm.Allocator.
func (a *Allocator) Allocate(h object.Header) mem.Addr {
	size := h.Size()
	a.refused = size
	space := a.driver.space
	// The first touch of a huge page takes up to milliseconds, for which a pause
	// should not have to wait.
	if fresh := space.Fresh(); fresh.Size() > 0 {
		a.t.Block(func() { a.t.Memory.Populate(fresh) })
	}
	if favoured := a.driver.favoured.Load(); favoured != nil && favoured != a {
		return 0
	}
	used := space.Used()
	var obj mem.Addr
	switch class := space.ClassOf(size); class {
	case page.Small:
		obj = a.allocateSmall(size)
	case page.Medium:
		obj = a.allocateAlone(class, size)
	default:
		obj = a.allocateLarge(size)
	}
	if space.Used() != used {
		a.driver.consider()
	}
	return obj
}

func (a *Allocator) allocateSmall(size mem.Size) mem.Addr {
	space := a.driver.space
	want := space.Page[page.Small] / buffersPerPage
	if a.t.Buffer().Size() > want/wasteShare {
		return a.allocateAlone(page.Small, size)
	}
	r := space.Carve(page.Eden, page.Small, size, want, page.Anywhere)
	if r.Size() == 0 {
		return 0
	}
	return a.t.Refill(r, size)
}

// allocateAlone allocates on a shared page, outside the thread's buffer.
func (a *Allocator) allocateAlone(class page.Class, size mem.Size) mem.Addr {
	r := a.driver.space.Carve(page.Eden, class, size, size, page.Anywhere)
	a.t.Memory.Zero(r.Start, r.Size())
	return r.Start
}

func (a *Allocator) allocateLarge(size mem.Size) mem.Addr {
	p := a.driver.space.TakeLarge(size)
	if p == nil {
		return 0
	}
	// Whole cycles may pass meanwhile: the page is not theirs until published.
	if zero := func() { a.t.Memory.Zero(p.Start, size) }; size > zeroRunning {
		a.t.Block(zero)
	} else {
		zero()
	}
	a.driver.space.Publish(p, size)
	return p.Start
}
