// Package mem is the engine's lowest layer: the reserved address range, access
// to it, and side tables outside Go's heap. Apart from the mutator's inlined
// fast paths, all use of unsafe is here.
package mem

import (
	"sync/atomic"
	"unsafe"
)

// Addr is an offset from the base of the reserved range. 0 is nil.
type Addr uint64

// Size is a number of bytes.
type Size uint64

// Units of size. Objects are aligned to Word.
const (
	Word      = 8
	KiB  Size = 1 << 10
	MiB  Size = 1 << 20
)

// ColourMask covers the bits of a stored reference that are no part of its
// address: those that alignment leaves free, and those from HighColourShift up. A
// collector with a load barrier keeps its colours there.
const (
	HighColourShift = 48
	ColourMask      = 1<<64 - 1<<HighColourShift | (Word - 1)
)

// PoisonWord fills freed memory under verification. It is neither a valid
// header nor a valid reference.
const PoisonWord = 0xdeadbeefdeadbeef

// Plus returns the address n bytes above a.
func (a Addr) Plus(n Size) Addr { return a + Addr(n) }

// Slot returns the address of slot i of the object at a.
func (a Addr) Slot(i int) Addr { return a + Word + Addr(i)*Word }

// AlignUp rounds n up to a multiple of unit, a power of two.
func (n Size) AlignUp(unit Size) Size { return (n + unit - 1) &^ (unit - 1) }

// Range is the addresses from Start up to but not including End.
type Range struct{ Start, End Addr }

// Size returns the length of the range.
func (r Range) Size() Size { return Size(r.End - r.Start) }

// Contains reports whether a lies in the range.
func (r Range) Contains(a Addr) bool { return a-r.Start < r.End-r.Start }

// Take cuts n bytes off the start of the range, or returns 0 if it is shorter.
func (r *Range) Take(n Size) Addr {
	a := r.Start
	if a.Plus(n) > r.End {
		return 0
	}
	r.Start = a.Plus(n)
	return a
}

// Memory gives access to a reserved range. It is one word: pass it by value.
// No method checks bounds.
type Memory struct{ Base unsafe.Pointer }

func (m Memory) word(a Addr) *uint64 { return (*uint64)(unsafe.Add(m.Base, a)) }

// Load reads a slot or header that another thread may be writing.
func (m Memory) Load(a Addr) uint64 {
	if PlainSlots {
		return *(*uint64)(unsafe.Add(m.Base, a))
	}
	return atomic.LoadUint64((*uint64)(unsafe.Add(m.Base, a)))
}

// Store writes a slot or header, after all of this thread's earlier writes. It
// is no full fence: a later load may pass it.
func (m Memory) Store(a Addr, v uint64) {
	if PlainSlots {
		*(*uint64)(unsafe.Add(m.Base, a)) = v
	} else {
		atomic.StoreUint64((*uint64)(unsafe.Add(m.Base, a)), v)
	}
}

// Publish is Memory.Store for a word anywhere.
func Publish(word *uint64, v uint64) {
	if PlainSlots {
		*word = v
	} else {
		atomic.StoreUint64(word, v)
	}
}

// Get reads a word that no other thread is writing.
func (m Memory) Get(a Addr) uint64 { return *(*uint64)(unsafe.Add(m.Base, a)) }

// Set writes a word that no other thread is using.
func (m Memory) Set(a Addr, v uint64) { *(*uint64)(unsafe.Add(m.Base, a)) = v }

// CompareAndSwap replaces old by v in one step. It is a full fence.
func (m Memory) CompareAndSwap(a Addr, old, v uint64) bool {
	return atomic.CompareAndSwapUint64(m.word(a), old, v)
}

// Or sets bits of a word in one step.
func (m Memory) Or(a Addr, bits uint64) { atomic.OrUint64(m.word(a), bits) }

// Bytes returns a view of n bytes.
func (m Memory) Bytes(a Addr, n Size) []byte {
	return unsafe.Slice((*byte)(unsafe.Add(m.Base, a)), n)
}

// Words returns a view of a range as words.
func (m Memory) Words(r Range) []uint64 { return unsafe.Slice(m.word(r.Start), r.Size()/Word) }

// Zero clears n bytes.
func (m Memory) Zero(a Addr, n Size) { clear(m.Bytes(a, n)) }

// Populate takes the page faults of a range now. Other threads may be using it.
func (m Memory) Populate(r Range) { populate(m.Bytes(r.Start, r.Size())) }

// Copy moves n bytes. The ranges may overlap.
func (m Memory) Copy(to, from Addr, n Size) { copy(m.Bytes(to, n), m.Bytes(from, n)) }

// Copy16 moves 16 bytes without a call.
func (m Memory) Copy16(to, from Addr) {
	*(*[2]uint64)(unsafe.Add(m.Base, to)) = *(*[2]uint64)(unsafe.Add(m.Base, from))
}

// Poison overwrites freed memory, so that a stale reference to it is noticed.
func (m Memory) Poison(r Range) {
	words := m.Words(r)
	for i := range words {
		words[i] = PoisonWord
	}
}
