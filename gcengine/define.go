package gcengine

import (
	"github.com/gcfarm/gcfarm/gcengine/internal/event"
	"github.com/gcfarm/gcfarm/gcengine/internal/mem"
	"github.com/gcfarm/gcfarm/gcengine/internal/object"
	"github.com/gcfarm/gcfarm/gcengine/internal/vm"
)

// Layout is the shape of a type's objects.
type Layout uint8

const (
	// Record has a fixed number of slots: the references, then data words.
	Record Layout = iota
	// RefArray has any number of reference slots.
	RefArray
	// RawArray has any number of bytes, which the collector does not look at.
	RawArray
)

// TypeSpec describes a type to define.
type TypeSpec struct {
	// Name appears in profiles, logs and errors.
	Name   string
	Layout Layout
	// Refs and Words are a record's slots. Slots 0 to Refs-1 hold references,
	// and the next Words hold data.
	Refs, Words int
	// Finalizer, if set, is called by [Mutator.RunFinalizers], once, for each
	// object found dead. It may make the object reachable again.
	Finalizer func(m *Mutator, obj Ref)
	// Retainer makes the retainer profile charge what these objects reach to
	// this type. Set it for mutable containers.
	Retainer bool
	// Bridged objects have a peer in a foreign heap; see [Mutator.SetBridge].
	Bridged bool
	// Opaque hides the objects' references from the bridge.
	Opaque bool
}

// Type is a type of object, from [Mutator.Define]. All mutators of the heap can
// use it until the heap is reset.
type Type struct {
	// header is that of a new record, which the inlined paths store as it is.
	// Any other type has slowType set, and so a size that no buffer has.
	header uint64
}

const slowType = 1 << 63

// Define registers a type.
func (m *Mutator) Define(spec TypeSpec) Type {
	h := m.t.Heap
	var flags object.Flags
	for flag, set := range map[object.Flags]bool{
		object.Finalizable: spec.Finalizer != nil, object.Retainer: spec.Retainer,
		object.Bridged: spec.Bridged, object.Opaque: spec.Opaque,
	} {
		if set {
			flags |= flag
		}
	}
	header, err := h.Types.Add(spec.Name, spec.shape(), flags)
	if err != nil {
		vm.Abort("gcengine: type %s: %w", spec.Name, err)
	}
	h.Events.Send(event.Event{Kind: event.TypeDefined, Thread: m.t.ID, Name: spec.Name, A: uint64(header.Type())})

	t := Type{uint64(header)}
	if spec.Layout != Record || flags&(object.Finalizable|object.Bridged) != 0 {
		t.header |= slowType
	}
	if flags&(object.Finalizable|object.Bridged) != 0 {
		t.header |= registeredType
	}
	if spec.Finalizer != nil {
		m.round.mu.Lock()
		defer m.round.mu.Unlock()
		m.round.finalizers[t.id()] = spec.Finalizer
	}
	return t
}

// registeredType marks a type whose objects the collector is told of.
const registeredType = 1 << 62

// plain returns the header of a new object of the type.
func (t Type) plain() object.Header { return object.Header(t.header &^ (slowType | registeredType)) }

func (t Type) id() object.TypeID { return t.plain().Type() }

func (spec TypeSpec) shape() object.Header {
	switch {
	case spec.Name == "":
		vm.Abort("gcengine: a type needs a name")
	case spec.Layout > RawArray:
		vm.Abort("gcengine: type %s: unknown layout %d", spec.Name, spec.Layout)
	case spec.Layout != Record && (spec.Refs != 0 || spec.Words != 0):
		vm.Abort("gcengine: type %s: an array has no Refs or Words; its length is given when it is allocated", spec.Name)
	case min(spec.Refs, spec.Words) < 0 || max(spec.Refs, spec.Words) > object.MaxSlots:
		vm.Abort("gcengine: type %s: Refs and Words must each be from 0 to %d", spec.Name, object.MaxSlots)
	case spec.Layout == RefArray:
		return object.RefArray
	case spec.Layout == RawArray:
		return object.RawArray
	}
	return object.RecordShape(spec.Refs, spec.Words)
}

// Is reports whether obj, which is not nil, has type t.
func (m *Mutator) Is(obj Ref, t Type) bool { return m.t.Header(mem.Addr(obj)).Type() == t.id() }
