package gcengine

import (
	"github.com/gcfarm/gcfarm/gcengine/internal/mem"
	"github.com/gcfarm/gcfarm/gcengine/internal/roots"
	"github.com/gcfarm/gcfarm/gcengine/internal/vm"
)

// Root is a slot outside the heap that keeps an object alive and follows it when
// it moves. All mutators of the heap can use it, until it is released or the
// heap is reset.
type Root struct {
	slot   mem.Addr
	global bool
}

// NewHandle returns a root that holds obj.
func (m *Mutator) NewHandle(obj Ref) Root {
	r := Root{slot: addRoot(m.t.Heap.Handles, "handles")}
	m.Set(r, obj)
	return r
}

// NewGlobal is [Mutator.NewHandle] for a root with a name, under which retainer
// profiles show what it keeps alive.
func (m *Mutator) NewGlobal(name string, obj Ref) Root {
	r := Root{slot: addRoot(m.t.Heap.Globals, "globals"), global: true}
	m.round.mu.Lock()
	m.round.globals[r.slot] = name
	m.round.mu.Unlock()
	m.Set(r, obj)
	return r
}

func addRoot(table *roots.Table, kind string) mem.Addr {
	slot := table.TryAdd(0)
	if slot == 0 {
		vm.Abort("%w: there is no room for more %s; release those that are no longer needed", ErrOutOfMemory, kind)
	}
	return slot
}

// Get returns the object that r holds.
func (m *Mutator) Get(r Root) Ref { return Ref(m.t.Load(r.checked())) }

// Set makes r hold obj.
func (m *Mutator) Set(r Root, obj Ref) {
	m.checkRef(obj)
	m.t.Store(0, r.checked(), mem.Addr(obj))
}

// Release gives r up. Call it at most once for each root.
func (m *Mutator) Release(r Root) {
	m.Set(r, Nil)
	if r.global {
		m.t.Heap.Globals.Remove(r.slot)
	} else {
		m.t.Heap.Handles.Remove(r.slot)
	}
}

func (r Root) checked() mem.Addr {
	if r.slot == 0 {
		vm.Abort("gcengine: use of a Root that NewHandle or NewGlobal did not return")
	}
	return r.slot
}

// Pin keeps an object alive and in place, until [Mutator.Unpin].
type Pin struct{ id int }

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

// Unpin ends a pin. Any mutator may call it, at most once for each pin.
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
