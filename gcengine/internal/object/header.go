// Package object defines how objects lie in memory: one header word, then the
// reference slots, then raw data.
package object

import "github.com/gcfarm/gcfarm/gcengine/internal/mem"

// Header is an object's first word. Its size and its slots follow from it
// alone, so tracing consults no type table.
//
//	bits  0-1   state; when Forwarded, the other bits are the new address
//	bits  2-3   layout
//	bit   4     Special
//	bit   5     Awaited
//	bits  6-9   age
//	bits 10-23  type
//	bits 24-63  an array's length; or a record's references (16) and bytes (24)
type Header uint64

// The states of an object during evacuation. Outside it the state is 0.
const (
	StateMask Header = 3
	Forwarded Header = 1
	// Stays marks an object that is pinned or could not be evacuated. It keeps
	// its type and length.
	Stays Header = 2
	// Busy marks an object for which a thread is finding room.
	Busy Header = 3
)

// The layouts. None is 0, so zeroed memory holds no header.
const (
	LayoutMask Header = 3 << 2
	Record     Header = 1 << 2
	RefArray   Header = 2 << 2
	RawArray   Header = 3 << 2
)

const (
	// Special marks references and ephemerons, whose first slots are weak.
	Special Header = 1 << 4
	// Awaited marks an object that is not yet known to live and is the key of
	// an ephemeron, so that the tracer reports it if it gets there.
	Awaited Header = 1 << 5

	// AgeUnit is what surviving one collection adds to a header below MaxAge.
	AgeUnit Header = 1 << ageShift
	// AgeMask covers the age.
	AgeMask = MaxAge * AgeUnit
	// Unlogged marks an old object whose next store its collector must see. It
	// is a bit of the age, for a collector that keeps no ages.
	Unlogged = AgeUnit
)

// Positions and limits of the fields.
const (
	ageShift    = 6
	typeShift   = 10
	LengthShift = 24
	SizeShift   = 40

	MaxAge    = 15
	MaxTypes  = 1 << (LengthShift - typeShift)
	MaxSlots  = 1<<(SizeShift-LengthShift) - 1
	MaxLength = 1<<(64-LengthShift) - 1
)

// Load reads the header of the object at a.
func Load(m mem.Memory, a mem.Addr) Header { return Header(m.Load(a)) }

// Layout returns Record, RefArray or RawArray.
func (h Header) Layout() Header { return h & LayoutMask }

// Type returns the object's type.
func (h Header) Type() TypeID { return TypeID(h >> typeShift % MaxTypes) }

// Age returns the number of collections survived, for collectors that count.
func (h Header) Age() int { return int(h & AgeMask >> ageShift) }

// Length returns an array's slots or bytes.
func (h Header) Length() int { return int(h >> LengthShift) }

// WithLength returns the header of an array of n slots or bytes.
func (h Header) WithLength(n int) Header { return h | Header(n)<<LengthShift }

// Size returns the object's bytes, header included.
func (h Header) Size() mem.Size {
	switch h & LayoutMask {
	case Record:
		return mem.Size(h >> SizeShift)
	case RefArray:
		return mem.Size(h>>LengthShift)*mem.Word + mem.Word
	}
	return mem.Size(h>>LengthShift+2*mem.Word-1) &^ (mem.Word - 1)
}

// Refs returns the number of reference slots, weak ones included.
func (h Header) Refs() int {
	switch h & LayoutMask {
	case Record:
		return int(uint16(h >> LengthShift))
	case RefArray:
		return int(h >> LengthShift)
	}
	return 0
}

// Slots returns the reference slots of the object at a, weak ones included.
func (h Header) Slots(a mem.Addr) mem.Range {
	return mem.Range{Start: a + mem.Word, End: a.Slot(h.Refs())}
}

// WeakSlots returns how many of the first slots do not keep their target alive.
func (h Header) WeakSlots() int {
	switch {
	case h&Special == 0:
		return 0
	case h.Type() == Ephemeron:
		return 2
	}
	return 1
}

// Forwardee returns the new address of a Forwarded object.
func (h Header) Forwardee() mem.Addr { return mem.Addr(h &^ StateMask) }

// Fill turns unused memory into one dead object, so that it can be walked.
func Fill(m mem.Memory, r mem.Range) {
	if r.End > r.Start {
		m.Store(r.Start, uint64(RawArray.WithLength(int(r.Size()-mem.Word))))
	}
}

// Walk calls visit for each object in r except fillers. r must hold whole
// objects only, none of them forwarded.
func Walk(m mem.Memory, r mem.Range, visit func(mem.Addr)) {
	for a := r.Start; a < r.End; {
		h := Load(m, a)
		if h.Type() != Filler {
			visit(a)
		}
		a = a.Plus(h.Size())
	}
}
