package gcengine

import (
	"github.com/gcfarm/gcfarm/gcengine/internal/mem"
	"github.com/gcfarm/gcfarm/gcengine/internal/object"
	"github.com/gcfarm/gcfarm/gcengine/internal/vm"
)

const maxFrame = vm.MaxFrame

// The slow paths stay out of line, even in a profile-guided build, to keep their
// callers' hot code small.

//go:noinline
func (m *Mutator) newSlow(t Type) Ref {
	if t.header != 0 {
		if obj := m.t.TryAllocate(object.Header(t.header), mem.Size(t.header>>object.SizeShift)); obj != 0 {
			return Ref(obj)
		}
	}
	h := t.plain()
	if h.Layout() != object.Record {
		vm.Abort("gcengine: New needs a record type from Define; arrays come from NewArray")
	}
	return m.allocate(t, h)
}

//go:noinline
func (m *Mutator) newPairSlow(t Type, a, b Ref) Ref {
	m.t.Cursor -= mem.Addr(t.header >> object.SizeShift)
	h := t.plain()
	if h.Layout() != object.Record || h.Refs() < 2 {
		vm.Abort("gcengine: NewPair needs a record type with at least two references")
	}
	if obj := m.t.TryAllocate(h, mem.Size(t.header>>object.SizeShift)); obj != 0 {
		m.t.Memory.Store(obj.Slot(0), m.t.Word(mem.Addr(a)))
		m.t.Memory.Store(obj.Slot(1), m.t.Word(mem.Addr(b)))
		return Ref(obj)
	}
	m.checkRef(a)
	m.checkRef(b)
	m.Push(a)
	m.Push(b)
	obj := m.allocate(t, h)
	m.Store(obj, 1, m.Pop())
	m.Store(obj, 0, m.Pop())
	return obj
}

//go:noinline
func (m *Mutator) newTwoSlow(t Type, keep Ref) (a, b, kept Ref) {
	m.checkRef(keep)
	h, size := object.Header(t.header), mem.Size(t.header>>object.SizeShift)
	if h != 0 {
		if a = Ref(m.t.TryAllocate(h, size)); a != Nil {
			if b = Ref(m.t.TryAllocate(h, size)); b != Nil {
				return a, b, keep
			}
		}
	}
	m.Push(keep)
	if a == Nil {
		a = m.New(t)
	}
	m.Push(a)
	b = m.New(t)
	a = m.Pop()
	return a, b, m.Pop()
}

func (m *Mutator) allocate(t Type, h object.Header) Ref {
	obj := m.t.Allocate(h)
	if t.header&registeredType != 0 {
		m.register(obj, m.t.Heap.Types.Of(h).Flags)
	}
	return Ref(obj)
}

// register tells the collector of a new finalizable or bridged object.
func (m *Mutator) register(obj mem.Addr, flags object.Flags) {
	if flags&object.Finalizable != 0 {
		m.t.Heap.Refs.Finalizable.Add(m.t.Word(obj))
	}
	if flags&object.Bridged != 0 {
		m.foreign().AddBridged(obj)
	}
}

//go:noinline
func (m *Mutator) loadSlow(obj Ref, i int) Ref {
	if m.t.Checked {
		m.checkSlots(obj, i, 1)
	}
	return Ref(m.t.Load(mem.Addr(obj).Slot(i)))
}

//go:noinline
func (m *Mutator) storeSlow(obj Ref, i int, value Ref) {
	if m.t.Checked {
		m.checkSlots(obj, i, 1)
		m.checkRef(value)
	}
	m.t.Store(mem.Addr(obj), mem.Addr(obj).Slot(i), mem.Addr(value))
}

//go:noinline
func (m *Mutator) pollSlow() { m.t.Poll() }

//go:noinline
func (m *Mutator) growStack() { m.t.GrowStack() }

//go:noinline
func (m *Mutator) shrinkStack() { m.t.ShrinkStack() }

//go:noinline
func (m *Mutator) makeRoom(slots int) {
	if slots < 1 || slots > maxFrame {
		vm.Abort("gcengine: a frame has from 1 to %d slots, not %d", maxFrame, slots)
	}
	m.t.GrowStack()
}

// checkRef ends a checked mutator if obj is neither Nil nor an object.
func (m *Mutator) checkRef(obj Ref) {
	if m.t.Checked && obj != Nil {
		m.t.Header(mem.Addr(obj))
	}
}

// checkSlots ends the mutator unless obj has n reference slots from i on.
func (m *Mutator) checkSlots(obj Ref, i, n int) {
	h := m.t.Header(mem.Addr(obj))
	if h.Type() <= object.Queue {
		vm.Abort("gcengine: the slots of a %s are the engine's own", m.t.Heap.Types.Of(h).Name)
	}
	if i < 0 || n < 0 || i > h.Refs()-n {
		vm.Abort("gcengine: slots %d to %d are not among the %d references of a %s", i, i+n-1, h.Refs(), m.t.Heap.Types.Of(h).Name)
	}
}

//go:noinline
func (m *Mutator) checkWord(obj Ref, i int) {
	if h := m.t.Header(mem.Addr(obj)); i < h.Refs() || i >= int(h.Size()/mem.Word)-1 || h.Type() <= object.Queue {
		vm.Abort("gcengine: slot %d is no data word of a %s", i, m.t.Heap.Types.Of(h).Name)
	}
}
