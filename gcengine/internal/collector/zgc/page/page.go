// Package page divides a heap into the pages of a concurrent compactor.
//
// A page is a run of granules. Small and medium pages are filled by bumping and
// taken from the low end of the heap; a large page holds one object, never
// moves, and is taken from the high end, out of their way.
package page

import (
	"math"
	"math/bits"

	"github.com/gcfarm/gcfarm/gcengine/internal/mem"
	"github.com/gcfarm/gcfarm/gcengine/internal/vm"
)

// Class says what size of object a page holds.
type Class uint8

// The classes. Those below Large can be relocated.
const (
	Small Class = iota
	Medium
	Large
)

// Cycle numbers the collections of a heap.
type Cycle uint64

// unborn is the birth of a large page whose object is not ready.
const unborn Cycle = math.MaxUint64

// Page is a piece of the heap. Objects and fillers cover it from Start to Top.
type Page struct {
	mem.Range
	Top   mem.Addr
	Class Class
	// Born is the last cycle to start before the page got its objects. That
	// cycle takes them all to be live; later ones mark them.
	Born Cycle
	// Live is the bytes that the last marking found. It is the collector's.
	Live mem.Size
}

// Geometry is the sizes that suit a heap.
type Geometry struct {
	// Shift is the logarithm of the granule.
	Shift uint8
	// Page is the usual size of a page, and Object the largest object in one,
	// by class.
	Page, Object [Large]mem.Size
}

// NewGeometry scales pages to a heap: small ones reach 2 MiB in a heap of
// 256 MiB, and medium ones 32 MiB in one of 1 GiB. A heap of less than
// 2 MiB has no medium objects.
func NewGeometry(heap mem.Size) Geometry {
	const objectsPerPage = 8
	heap = 1 << (bits.Len64(uint64(heap)) - 1)
	small := min(max(heap/128, 16*mem.KiB), 2*mem.MiB)
	medium := min(heap/32, 32*mem.MiB)
	largestSmall := max(small/objectsPerPage, vm.ZeroStep)
	return Geometry{
		Shift:  uint8(bits.TrailingZeros64(uint64(max(small/objectsPerPage, vm.StartSpan)))),
		Page:   [Large]mem.Size{small, medium},
		Object: [Large]mem.Size{largestSmall, max(medium/objectsPerPage, largestSmall)},
	}
}

// Granule returns the unit of all page sizes.
func (g Geometry) Granule() mem.Size { return 1 << g.Shift }

// ClassOf returns the class of page for an object.
func (g Geometry) ClassOf(size mem.Size) Class {
	switch {
	case size <= g.Object[Small]:
		return Small
	case size <= g.Object[Medium]:
		return Medium
	}
	return Large
}
