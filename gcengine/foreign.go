package gcengine

import (
	"github.com/gcfarm/gcfarm/gcengine/internal/mem"
	"github.com/gcfarm/gcfarm/gcengine/internal/object"
	"github.com/gcfarm/gcfarm/gcengine/internal/vm"
)

// Peer is an object as a callback sees it inside a pause, where there is no
// mutator. It is valid until the callback returns.
type Peer struct {
	memory mem.Memory
	obj    mem.Addr
}

// Word is [Mutator.Word]. It returns 0 if slot i holds no data.
func (p Peer) Word(i int) uint64 {
	if h := object.Load(p.memory, p.obj); i < h.Refs() || i >= int(h.Size()/mem.Word)-1 {
		return 0
	}
	return p.memory.Get(p.obj.Slot(i))
}

// Toggle says how a foreign heap holds an object during one collection.
type Toggle uint8

// The verdicts of the function given to [Mutator.SetToggler].
const (
	// ToggleDrop forgets the toggle reference.
	ToggleDrop Toggle = iota
	// ToggleStrong keeps the object alive.
	ToggleStrong
	// ToggleWeak lets the object die, which also ends its toggle reference.
	ToggleWeak
)

func (m *Mutator) foreign() vm.Foreign {
	f, ok := m.t.Heap.Collector.(vm.Foreign)
	if !ok {
		vm.Abort("%w: %s has no bridge or toggle references; sgen has", ErrUnsupported, m.t.Heap.Plan.Name)
	}
	return f
}

// SetToggler sets the function that is asked, at the start of each collection
// and inside its pause, about each object given to [Mutator.AddToggle]. Without
// one they are all strong. Only sgen has toggle references and the bridge; other
// collectors end the mutator with [ErrUnsupported].
func (m *Mutator) SetToggler(decide func(Peer) Toggle) {
	memory := m.t.Memory
	m.foreign().SetToggler(func(obj mem.Addr) vm.Toggle { return vm.Toggle(decide(Peer{memory, obj})) })
}

// AddToggle makes a toggle reference to obj.
func (m *Mutator) AddToggle(obj Ref) {
	m.t.Header(mem.Addr(obj))
	m.foreign().AddToggle(mem.Addr(obj))
}

// DeadGraph is the dead bridged objects of one collection, grouped into the
// strongly connected components of the graph of dead objects. It is valid until
// the bridge's callback returns.
type DeadGraph struct {
	memory     mem.Memory
	components []vm.Component
	xrefs      []vm.CrossReference
}

// Components returns the number of components. One may have no objects: it then
// stands for plain objects that join many others.
func (g DeadGraph) Components() int { return len(g.components) }

// Objects returns the number of bridged objects in a component.
func (g DeadGraph) Objects(component int) int { return len(g.components[component].Objects) }

// Object returns the ith bridged object of a component.
func (g DeadGraph) Object(component, i int) Peer {
	return Peer{g.memory, g.components[component].Objects[i]}
}

// CrossReferences returns the number of cross-references.
func (g DeadGraph) CrossReferences() int { return len(g.xrefs) }

// CrossReference returns the ith pair of components of which the first reaches
// the second through no other.
func (g DeadGraph) CrossReference(i int) (from, to int) { return g.xrefs[i].From, g.xrefs[i].To }

// Keep makes a component survive, with all that it reaches and with the weak
// references to them.
func (g DeadGraph) Keep(component int) { g.components[component].Keep = true }

// SetBridge sets the function that decides which dead objects of Bridged types a
// foreign heap still needs. It runs inside the pause of each collection that
// finds some, and must not use a mutator. Those that it does not keep die.
func (m *Mutator) SetBridge(decide func(DeadGraph)) {
	memory := m.t.Memory
	m.foreign().SetBridge(func(components []vm.Component, xrefs []vm.CrossReference) {
		decide(DeadGraph{memory, components, xrefs})
	})
}
