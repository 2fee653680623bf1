package gcengine

import (
	"slices"

	"github.com/gcfarm/gcfarm/gcengine/internal/mem"
	"github.com/gcfarm/gcfarm/gcengine/internal/object"
	"github.com/gcfarm/gcfarm/gcengine/internal/vm"
)

// Strength says when the collector clears a reference object.
type Strength uint8

const (
	// Soft is cleared if its referent is not strongly reachable and the soft
	// policy says so, and always before an allocation fails.
	Soft Strength = iota
	// Weak is cleared once its referent is neither strongly nor softly
	// reachable, before any finalizer is queued.
	Weak
	// Phantom is cleared once its referent is finalized and unreachable. Its
	// referent cannot be read.
	Phantom
)

func (m *Mutator) newBuiltin(id object.TypeID, slots ...Ref) Ref {
	for _, obj := range slots {
		m.checkRef(obj)
		m.Push(obj)
	}
	obj := m.t.Allocate(m.t.Heap.Types.All()[id].Header)
	for i := range slices.Backward(slots) {
		m.t.Store(obj, obj.Slot(i), mem.Addr(m.Pop()))
	}
	return Ref(obj)
}

// builtin returns the type of obj, which must be from first to last.
func (m *Mutator) builtin(obj Ref, first, last object.TypeID) object.TypeID {
	h, types := m.t.Header(mem.Addr(obj)), m.t.Heap.Types
	if h.Type() < first || h.Type() > last {
		vm.Abort("gcengine: a %s was given in place of a %s", types.Of(h).Name, types.All()[first].Name)
	}
	return h.Type()
}

// NewReference allocates a reference object. If it is still reachable when the
// collector clears it, it joins queue, which is Nil or from [Mutator.NewQueue].
// It holds attachment, which may be Nil, strongly. It is a safepoint.
func (m *Mutator) NewReference(strength Strength, referent, queue, attachment Ref) Ref {
	if strength > Phantom {
		vm.Abort("gcengine: unknown strength %d", strength)
	}
	if queue != Nil {
		m.builtin(queue, object.Queue, object.Queue)
	}
	ref := m.newBuiltin(object.Soft+object.TypeID(strength), referent, queue, Nil, attachment)
	if strength == Soft {
		m.stamp(ref)
	}
	return ref
}

func (m *Mutator) stamp(soft Ref) {
	m.t.Memory.Store(mem.Addr(soft).Slot(object.StampSlot), m.t.Heap.Refs.Stamp())
}

// Referent returns the object of a soft or weak reference, or Nil if the
// reference is cleared or phantom. It is a safepoint.
func (m *Mutator) Referent(ref Ref) Ref {
	switch m.builtin(ref, object.Soft, object.Phantom) {
	case object.Phantom:
		return Nil
	case object.Soft:
		m.stamp(ref)
	default:
	}
	return Ref(m.t.LoadWeak(mem.Addr(ref), object.ReferentSlot))
}

// Attachment returns the attachment of a reference object.
func (m *Mutator) Attachment(ref Ref) Ref {
	m.builtin(ref, object.Soft, object.Phantom)
	return Ref(m.t.Load(mem.Addr(ref).Slot(object.AttachmentSlot)))
}

// Clear clears a reference object without queueing it.
func (m *Mutator) Clear(ref Ref) {
	m.builtin(ref, object.Soft, object.Phantom)
	// No barrier: dropping a weak edge can hide nothing from a marker.
	m.t.Memory.Store(mem.Addr(ref).Slot(object.ReferentSlot), 0)
}

// NewQueue allocates a reference queue. It is a safepoint.
func (m *Mutator) NewQueue() Ref { return m.newBuiltin(object.Queue) }

// Dequeue removes the oldest cleared reference from a queue and returns it, or
// Nil if there is none. It is a safepoint.
func (m *Mutator) Dequeue(queue Ref) Ref {
	m.builtin(queue, object.Queue, object.Queue)
	m.Push(queue)
	m.Lock(&m.round.queues)
	defer m.round.queues.Unlock()
	m.deliverPending()

	t, q := &m.t, mem.Addr(m.Pop())
	ref := t.Load(q.Slot(object.HeadSlot))
	if ref != 0 {
		next := t.Load(ref.Slot(object.NextSlot))
		t.Store(q, q.Slot(object.HeadSlot), next)
		t.Store(ref, ref.Slot(object.NextSlot), 0)
		if next == 0 {
			t.Store(q, q.Slot(object.TailSlot), 0)
		}
	}
	return Ref(ref)
}

// deliverPending links the references that the collector has cleared into their
// queues. It needs the queues' lock.
func (m *Mutator) deliverPending() {
	t, pending := &m.t, m.t.Heap.Refs.Pending
	for slot := pending.Take(); slot != 0; slot = pending.Take() {
		ref := t.Load(slot)
		t.Store(0, slot, 0)
		pending.Remove(slot)
		q := t.Load(ref.Slot(object.QueueSlot))
		if tail := t.Load(q.Slot(object.TailSlot)); tail != 0 {
			t.Store(tail, tail.Slot(object.NextSlot), ref)
		} else {
			t.Store(q, q.Slot(object.HeadSlot), ref)
		}
		t.Store(q, q.Slot(object.TailSlot), ref)
		t.Poll()
	}
}

// NewEphemeron allocates an object that keeps value alive only while something
// else keeps key alive, and is cleared afterwards. key is not Nil. It is a
// safepoint.
func (m *Mutator) NewEphemeron(key, value Ref) Ref {
	m.t.Header(mem.Addr(key))
	return m.newBuiltin(object.Ephemeron, key, value)
}

// Ephemeron returns an ephemeron's key and value, both Nil once it is cleared.
// It is a safepoint.
func (m *Mutator) Ephemeron(ephemeron Ref) (key, value Ref) {
	m.builtin(ephemeron, object.Ephemeron, object.Ephemeron)
	m.Push(ephemeron)
	key = Ref(m.t.LoadWeak(mem.Addr(ephemeron), object.KeySlot))
	if ephemeron = m.Pop(); key == Nil {
		return Nil, Nil
	}
	m.Push(key)
	value = Ref(m.t.LoadWeak(mem.Addr(ephemeron), object.ValueSlot))
	return m.Pop(), value
}

// RunFinalizers calls, on this mutator, the finalizers of the objects that
// collections have found dead, and returns their number. Until then those
// objects stay in the heap. It is a safepoint.
func (m *Mutator) RunFinalizers() int {
	ready, n := m.t.Heap.Refs.Ready, 0
	for slot := ready.Take(); slot != 0; slot = ready.Take() {
		obj := m.t.Load(slot)
		m.t.Store(0, slot, 0)
		ready.Remove(slot)
		m.round.mu.Lock()
		finalize := m.round.finalizers[m.t.Header(obj).Type()]
		m.round.mu.Unlock()
		finalize(m, Ref(obj))
		m.Poll()
		n++
	}
	return n
}
