package gcengine

import (
	"sync/atomic"

	"github.com/gcfarm/gcfarm/gcengine/internal/mem"
	"github.com/gcfarm/gcfarm/gcengine/internal/object"
	"github.com/gcfarm/gcfarm/gcengine/internal/vm"
)

// NewArray allocates an array of n nil references or n zero bytes, as its type
// says. It is a safepoint.
func (m *Mutator) NewArray(t Type, n int) Ref {
	// An array's type is slowType and nothing more in its high bits.
	if t.header>>object.LengthShift == slowType>>object.LengthShift && uint(n) <= uint(vm.ZeroStep) {
		size := mem.Addr(n+2*mem.Word-1) &^ (mem.Word - 1)
		if object.Header(t.header).Layout() == object.RefArray {
			size = mem.Addr(n+1) * mem.Word
		}
		if obj := m.t.Cursor; uint64(obj+size) <= atomic.LoadUint64(&m.t.Limit) {
			m.t.Cursor = obj + size
			m.t.Memory.Set(obj, uint64(uint32(t.header))|uint64(n)<<object.LengthShift)
			return Ref(obj)
		}
	}
	return m.newArraySlow(t, n)
}

//go:noinline
func (m *Mutator) newArraySlow(t Type, n int) Ref {
	h := t.plain()
	switch {
	case h.Layout() != object.RefArray && h.Layout() != object.RawArray:
		vm.Abort("gcengine: NewArray needs an array type from Define")
	case n < 0:
		vm.Abort("gcengine: an array cannot have the length %d", n)
	case n > object.MaxLength:
		vm.Abort("%w: an array of %d elements is too long", ErrOutOfMemory, n)
	}
	return m.allocate(t, h.WithLength(n))
}

// Len returns the slots of a reference array, or the bytes of a raw one.
func (m *Mutator) Len(array Ref) int {
	h := object.Load(m.t.Memory, mem.Addr(array))
	if m.t.Checked || h.Layout() == object.Record {
		m.checkArray(array, h.Layout() != object.Record)
	}
	return h.Length()
}

// Bytes returns a view of a raw array, which is valid as long as a Ref is, or
// for as long as the array is pinned.
func (m *Mutator) Bytes(array Ref) []byte {
	h := object.Load(m.t.Memory, mem.Addr(array))
	if m.t.Checked || h.Layout() != object.RawArray {
		m.checkArray(array, h.Layout() == object.RawArray)
	}
	return m.t.Memory.Bytes(mem.Addr(array)+mem.Word, mem.Size(h.Length()))
}

//go:noinline
func (m *Mutator) checkArray(array Ref, rightLayout bool) {
	if h := m.t.Header(mem.Addr(array)); !rightLayout {
		vm.Abort("gcengine: a %s is not the kind of array that this method needs", m.t.Heap.Types.Of(h).Name)
	}
}

// Copy copies n references from the slots of src that start at j to those of dst
// that start at i. They may overlap. It is no safepoint; see [Mutator.Fill].
func (m *Mutator) Copy(dst Ref, i int, src Ref, j, n int) {
	m.checkSlots(dst, i, n)
	m.checkSlots(src, j, n)
	if n > longSlots {
		m.t.BeginLong()
	}
	for k := range n {
		if dst == src && i > j {
			k = n - 1 - k
		}
		m.Store(dst, i+k, m.Load(src, j+k))
	}
}

// longSlots is the most slots that a pause may have to wait for.
const longSlots = 2048

// Fill puts value in the n slots of obj that start at i. It is no safepoint. If n
// is large, pauses are put off until this mutator's next one, and the others go on
// meanwhile.
func (m *Mutator) Fill(obj Ref, i, n int, value Ref) {
	m.checkSlots(obj, i, n)
	if n > longSlots {
		m.t.BeginLong()
	}
	for k := range n {
		m.Store(obj, i+k, value)
	}
}

// CompareAndSwap puts value in slot i of obj if that holds old, in one step, and
// reports whether it did.
func (m *Mutator) CompareAndSwap(obj Ref, i int, old, value Ref) bool {
	m.checkSlots(obj, i, 1)
	m.checkRef(value)
	return m.t.CompareAndSwap(mem.Addr(obj), mem.Addr(obj).Slot(i), mem.Addr(old), mem.Addr(value))
}
