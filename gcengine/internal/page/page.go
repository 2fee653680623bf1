// Package page divides a heap into the pages of a concurrent compactor.
//
// A page is a run of granules. Small and medium pages are filled by bumping and
// taken from the low end of the heap; a large page holds one object, moves
// only as a last resort, and is taken from the high end, out of their way.
package page

import (
	"math"
	"math/bits"

	"github.com/gcfarm/gcfarm/gcengine/internal/mem"
	"github.com/gcfarm/gcfarm/gcengine/internal/vm"
)

// Class says what size of object a page holds.
type Class uint8

// The classes.
const (
	Small Class = iota
	Medium
	Large
)

// Age says what a page's objects have been through. Objects of different ages
// never share a page, unless memory has run out.
type Age uint8

// The ages. A collector without generations uses only the first two.
const (
	// Eden pages are filled by mutators.
	Eden Age = iota
	// Survivor is the first age that relocation fills, and Eldest the last in
	// the young generation.
	Survivor
	_
	Eldest
	// Promoted pages are old, and got their objects from young ones.
	Promoted
	// Tenured pages are old, and got their objects from old ones.
	Tenured
	Ages
)

// Cycle numbers the markings of a heap.
type Cycle uint64

// unborn is the birth of a large page whose object is not ready.
const unborn Cycle = math.MaxInt64

// Stamp is a page's generation and birth in one word, so that a marker's inner
// loop needs one load and one comparison to know whether to mark an object.
type Stamp uint64

// The generations.
const (
	Young Stamp = 0
	Old   Stamp = 1 << 63
)

// Generation returns Young or Old.
func (s Stamp) Generation() Stamp { return s & Old }

// Before reports whether the page is of a generation and was born before a
// cycle, so that this cycle's marking of the generation covers it.
func (s Stamp) Before(generation Stamp, cycle Cycle) bool { return Cycle(s^generation) < cycle }

// Generation returns Young or Old.
func (a Age) Generation() Stamp {
	if a > Eldest {
		return Old
	}
	return Young
}

// Page is a piece of the heap. Objects and fillers cover it from Start to Top.
type Page struct {
	mem.Range
	Top   mem.Addr
	Class Class
	Age   Age
	// Marked says that a marking has covered the page, and found Live bytes.
	// Its other objects are dead, and their slots mean nothing any more.
	Marked bool
	Live   mem.Size
	// Scanned is where, on a Promoted page, the objects begin that have come
	// since the last young marking.
	Scanned mem.Addr
}

// Garbage returns the share of a marked page that is not live.
func (p *Page) Garbage() float64 { return 1 - float64(p.Live)/float64(p.Size()) }

// Mapped returns the part of the page that its live map covers.
func (p *Page) Mapped() mem.Range {
	if p.Class == Large {
		return mem.Range{Start: p.Start, End: p.Start + mem.BitmapSpan}
	}
	return p.Range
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
