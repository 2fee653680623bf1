package trace

import "github.com/gcfarm/gcfarm/gcengine/internal/mem"

// shadedSize is how many objects a thread gathers before it hands them over.
const shadedSize = 256

// Shaded is one mutator's buffer of objects that a marker must keep alive.
type Shaded struct {
	marker  *Marker
	account *mem.Account
	objects []uint64
}

// NewShaded returns an empty buffer.
func (k *Marker) NewShaded(account *mem.Account) Shaded {
	return Shaded{marker: k, account: account, objects: mem.Alloc[uint64](account, shadedSize)[:0]}
}

// Add adds an object, unless it is nil or lies outside the marker's area.
func (s *Shaded) Add(obj mem.Addr) {
	if s.marker.Area.Of(obj)&Mark == 0 {
		return
	}
	if s.objects = append(s.objects, uint64(obj)); len(s.objects) == shadedSize {
		s.Flush()
	}
}

// Flush hands the objects to the marker, as is needed before its last run.
func (s *Shaded) Flush() {
	if len(s.objects) > 0 {
		s.marker.Shade(s.objects)
		s.objects = s.objects[:0]
	}
}

// Free gives the memory of an empty buffer back.
func (s *Shaded) Free() { mem.Free(s.account, s.objects) }
