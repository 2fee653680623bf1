package object

import (
	"fmt"
	"sync"
	"sync/atomic"

	"github.com/gcfarm/gcfarm/gcengine/internal/mem"
)

// TypeID indexes a heap's table of types.
type TypeID uint16

// The built-in types.
const (
	Filler TypeID = iota
	Soft
	Weak
	Phantom
	Ephemeron
	Queue
)

// The slots of the built-in types.
const (
	// A soft, weak or phantom reference.
	ReferentSlot   = 0
	QueueSlot      = 1
	NextSlot       = 2
	AttachmentSlot = 3
	StampSlot      = 4

	// An ephemeron.
	KeySlot   = 0
	ValueSlot = 1

	// A reference queue.
	HeadSlot = 0
	TailSlot = 1
)

// ClaimWord returns the last word of a Special object, in which a reference
// processor notes that it has discovered the object.
func (h Header) ClaimWord(a mem.Addr) mem.Addr { return a.Plus(h.Size()) - mem.Word }

// Flags are the properties of a type that its header does not hold.
type Flags uint8

// The flags.
const (
	Finalizable Flags = 1 << iota
	Bridged
	Opaque
	Retainer
)

// Type describes a kind of object.
type Type struct {
	Name string
	// Header is that of a new object; for an array, one of length 0.
	Header Header
	Flags  Flags
}

// RecordShape returns the header bits of a record with so many reference slots
// and data words.
func RecordShape(refs, words int) Header {
	return Record | Header(refs)<<LengthShift | Header((1+refs+words)*mem.Word)<<SizeShift
}

// Table holds a heap's types. Readers take no lock: the list only grows, and is
// published anew after each addition.
type Table struct {
	mu    sync.Mutex
	types atomic.Pointer[[]Type]
}

// NewTable returns a table of the built-in types.
func NewTable() *Table {
	types := []Type{
		Filler:    {Name: "filler", Header: RawArray},
		Soft:      {Name: "SoftReference", Header: RecordShape(4, 2) | Special},
		Weak:      {Name: "WeakReference", Header: RecordShape(4, 1) | Special},
		Phantom:   {Name: "PhantomReference", Header: RecordShape(4, 1) | Special},
		Ephemeron: {Name: "Ephemeron", Header: RecordShape(2, 1) | Special},
		Queue:     {Name: "ReferenceQueue", Header: RecordShape(2, 0), Flags: Retainer},
	}
	for id := range types {
		types[id].Header |= Header(id) << typeShift
	}
	t := &Table{}
	t.types.Store(&types)
	return t
}

// Add registers a type and returns its header.
func (t *Table) Add(name string, shape Header, flags Flags) (Header, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	types := t.All()
	if len(types) == MaxTypes {
		return 0, fmt.Errorf("a heap holds at most %d types", MaxTypes)
	}
	header := shape | Header(len(types))<<typeShift
	types = append(types, Type{Name: name, Header: header, Flags: flags})
	t.types.Store(&types)
	return header, nil
}

// All returns the types, indexed by TypeID.
func (t *Table) All() []Type { return *t.types.Load() }

// Of returns the type that a valid header names.
func (t *Table) Of(h Header) *Type { return &t.All()[h.Type()] }

// Valid reports whether h could be the header of an object outside evacuation.
func (t *Table) Valid(h Header) bool {
	types := t.All()
	if int(h.Type()) >= len(types) {
		return false
	}
	if h &^= AgeMask | Awaited; h.Layout() != Record {
		h &= 1<<LengthShift - 1
	}
	return h == types[h.Type()].Header
}
