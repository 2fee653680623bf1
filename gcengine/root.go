package gcengine

import (
	"github.com/gcfarm/gcfarm/gcengine/internal/mem"
	"github.com/gcfarm/gcfarm/gcengine/internal/roots"
	"github.com/gcfarm/gcfarm/gcengine/internal/vm"
)

// Root is a slot outside the heap that keeps an object alive and follows it when
// it moves. All mutators of the heap can use it, until it is released or the
// heap is reset.
type Root struct{ handle roots.Handle }

// NewHandle returns a root that holds obj.
func (m *Mutator) NewHandle(obj Ref) Root {
	r := newRoot(m.t.Heap.Handles, "handles")
	m.Set(r, obj)
	return r
}

// NewGlobal is [Mutator.NewHandle] for a root with a name, under which retainer
// profiles show what it keeps alive.
func (m *Mutator) NewGlobal(name string, obj Ref) Root {
	r := newRoot(m.t.Heap.Globals, "globals")
	m.round.mu.Lock()
	m.round.globals[r.handle.Slot()] = name
	m.round.mu.Unlock()
	m.Set(r, obj)
	return r
}

func newRoot(table *roots.Table, kind string) Root {
	handle, ok := table.NewHandle()
	if !ok {
		vm.Abort("%w: there is no room for more %s; release those that are no longer needed", ErrOutOfMemory, kind)
	}
	return Root{handle}
}

// Get returns the object that r holds.
func (m *Mutator) Get(r Root) Ref {
	if !r.handle.Held(m.t.Heap.RootArea) {
		r.refuse()
	}
	return Ref(m.t.Load(r.handle.Slot()))
}

// Set makes r hold obj.
func (m *Mutator) Set(r Root, obj Ref) {
	if !r.handle.Held(m.t.Heap.RootArea) {
		r.refuse()
	}
	m.checkRef(obj)
	m.t.Store(0, r.handle.Slot(), mem.Addr(obj))
	r.handle.Written()
}

// Release gives r up. Any later use of r, a second Release included, ends the
// mutator with an error and leaves the heap as it is.
func (m *Mutator) Release(r Root) {
	// The last store tells a concurrent marker of the object that is let go.
	if !r.handle.Held(m.t.Heap.RootArea) || !r.handle.Release(func(slot mem.Addr) { m.t.Store(0, slot, 0) }) {
		r.refuse()
	}
}

func (r Root) refuse() {
	if r == (Root{}) {
		vm.Abort("gcengine: use of a Root that NewHandle or NewGlobal did not return")
	}
	vm.Abort("gcengine: use of a Root that has been released, or that belongs to another heap or round")
}

// Pin keeps an object alive and in place, until [Mutator.Unpin].
type Pin struct{ id vm.PinID }

// Pin pins obj, so that its Ref and its [Mutator.Bytes] stay valid across
// safepoints. A collector that cannot pin ends the mutator with
// [ErrUnsupported], here and in the methods for ambiguous words.
func (m *Mutator) Pin(obj Ref) Pin {
	m.t.RequirePins()
	m.t.Header(mem.Addr(obj))
	return Pin{m.t.Heap.AddPin(mem.Addr(obj), vm.PinOther)}
}

// PinAmbiguous takes any word, as a conservative collector finds them in static
// data. If it points anywhere into an object, that object is pinned.
func (m *Mutator) PinAmbiguous(word uint64) Pin {
	m.t.RequirePins()
	return Pin{m.t.Heap.AddPin(mem.Addr(word), vm.PinStatic)}
}

// Unpin ends a pin. Any mutator may call it. A second call ends the mutator with
// an error.
func (m *Mutator) Unpin(p Pin) {
	if !m.t.Heap.RemovePin(p.id) {
		vm.Abort("gcengine: Unpin of a pin that is not held")
	}
}

// PushAmbiguous is [Mutator.PinAmbiguous] for a word on this mutator's stack. It
// lasts until the matching [Mutator.PopAmbiguous] or the mutator's end.
func (m *Mutator) PushAmbiguous(word uint64) {
	m.t.RequirePins()
	m.t.Ambiguous = append(m.t.Ambiguous, mem.Addr(word))
}

// PopAmbiguous undoes the last [Mutator.PushAmbiguous], and returns its word.
func (m *Mutator) PopAmbiguous() uint64 {
	last := len(m.t.Ambiguous) - 1
	if last < 0 {
		vm.Abort("gcengine: PopAmbiguous without PushAmbiguous")
	}
	word := m.t.Ambiguous[last]
	m.t.Ambiguous = m.t.Ambiguous[:last]
	return uint64(word)
}
