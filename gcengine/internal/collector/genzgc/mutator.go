package genzgc

import (
	"github.com/gcfarm/gcfarm/gcengine/internal/cycler"
	"github.com/gcfarm/gcfarm/gcengine/internal/mem"
	"github.com/gcfarm/gcfarm/gcengine/internal/object"
	"github.com/gcfarm/gcfarm/gcengine/internal/relocate"
	"github.com/gcfarm/gcfarm/gcengine/internal/vm"
)

// mutator is the collector's state for one thread: its allocator and barriers.
type mutator struct {
	cycler.Allocator
	c     *collector
	t     *vm.Thread
	stack cycler.Stack
	// fresh is a run of the thread's allocation buffers since the last mark
	// start. No marking covers those young objects, so it is the plain window.
	fresh  mem.Range
	buffer storeBuffer
	// healed is added to the heap's counter by Retire.
	healed                 int64
	youngCopier, oldCopier relocate.Copier
}

// Allocate implements vm.Allocator.
func (m *mutator) Allocate(h object.Header) mem.Addr {
	obj := m.Allocator.Allocate(h)
	if buffer := m.t.Buffer(); obj != 0 && obj.Plus(h.Size()) == buffer.Start {
		if obj != m.fresh.End {
			m.fresh.Start = obj
		}
		m.fresh.End = buffer.End
		m.t.SetPlain(m.fresh)
	}
	return obj
}

// Retire implements vm.Allocator.
func (m *mutator) Retire() {
	m.flush()
	m.fresh = mem.Range{}
	m.t.SetPlain(m.fresh)
	m.youngCopier.Retire()
	m.oldCopier.Retire()
	m.c.healed.Add(m.healed)
	m.healed = 0
}
