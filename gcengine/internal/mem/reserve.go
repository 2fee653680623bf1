package mem

import (
	"fmt"
	"unsafe"
)

const hugePage = 2 * MiB

// Pages is the size of page to ask the kernel for.
type Pages uint8

// The sizes of page.
const (
	HugePages Pages = iota
	SmallPages
)

// Reservation is one mapped range: a guard at nil, the objects, and above them
// the root slots. Roots share the address space so that a slot is an Addr
// wherever it lies.
type Reservation struct {
	Memory
	Objects, Roots Range
	mapping        []byte
}

// Reserve maps room for size bytes of objects, starting at the address align,
// a power of two. Pages cost nothing until they are touched.
func Reserve(size, align Size, pages Pages) (*Reservation, error) {
	rootSize := 1024*MiB + size
	if Race {
		rootSize = 4 * MiB
	}
	rootStart := align + size.AlignUp(hugePage)
	mapping, err := mapBytes(hugePage + rootStart + rootSize)
	if err != nil {
		return nil, fmt.Errorf("reserving %d bytes of address space: %w", size, err)
	}
	// Skip ahead so that the objects start on a huge page.
	first := Size(uintptr(unsafe.Pointer(&mapping[0]))) + align
	view := mapping[first.AlignUp(hugePage)-first:]
	guard(view[:align])
	advise(view[align:rootStart], pages)
	return &Reservation{
		Memory:  Memory{Base: unsafe.Pointer(&view[0])},
		Objects: Range{Addr(align), Addr(align + size)},
		Roots:   Range{Addr(rootStart), Addr(rootStart + rootSize)},
		mapping: mapping,
	}, nil
}

// Release unmaps the range.
func (r *Reservation) Release() { unmapBytes(r.mapping) }
