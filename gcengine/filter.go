package gcengine

// This is the rest of the inlined path of Store: the collector's vm.Filter. It is
// larger than one function's budget. But a parameter whose value is known is
// inlined in its turn, at no cost to the function that calls it, so all of these
// end up in the caller of Store.

import (
	"sync/atomic"
	"unsafe"

	"github.com/gcfarm/gcfarm/gcengine/internal/mem"
	"github.com/gcfarm/gcfarm/gcengine/internal/object"
	"github.com/gcfarm/gcfarm/gcengine/internal/vm"
)

func (m *Mutator) storeFiltered(obj Ref, i int, value Ref) {
	m.storeUnless(obj, i, value, (*Mutator).filter, (*Mutator).storeSlow)
}

func (m *Mutator) storeUnless(obj Ref, i int, value Ref, filter func(*Mutator, Ref, int, Ref) uint64, slow func(*Mutator, Ref, int, Ref)) {
	if filter(m, obj, i, value) != 0 {
		slow(m, obj, i, value)
		return
	}
	if mem.PlainSlots {
		*(*uint64)(unsafe.Add(m.t.Memory.Base, int(obj)+i*mem.Word+mem.Word)) = uint64(value) | m.t.Good
	} else {
		atomic.StoreUint64((*uint64)(unsafe.Add(m.t.Memory.Base, int(obj)+i*mem.Word+mem.Word)), uint64(value)|m.t.Good)
	}
}

// filter returns 0 if a store needs no barrier. A bool would take more instructions.
func (m *Mutator) filter(obj Ref, i int, value Ref) uint64 {
	return m.filterBy(obj, i, value, (*Mutator).filterZone, (*Mutator).filterWord)
}

func (m *Mutator) filterBy(obj Ref, i int, value Ref, zone func(*Mutator, Ref, Ref) uint64, word func(*Mutator, Ref, int) uint64) uint64 {
	if m.t.Filter.Kind == vm.ByZone {
		return zone(m, obj, value)
	}
	return word(m, obj, i)
}

// filterZone indexes the zones unchecked: they cover nil and all objects.
func (m *Mutator) filterZone(obj, value Ref) uint64 {
	zones := m.t.Filter.Zones
	return *(*uint64)(unsafe.Add(zones, value>>vm.ZoneShift*mem.Word)) &^ *(*uint64)(unsafe.Add(zones, obj>>vm.ZoneShift*mem.Word))
}

// filterWord is the two filters that read the object, which other threads may be
// writing. Without a filter nothing is read, as obj may be yet to be checked.
func (m *Mutator) filterWord(obj Ref, i int) uint64 {
	if m.t.Filter.Kind == vm.ByHeader {
		return atomic.LoadUint64((*uint64)(unsafe.Add(m.t.Memory.Base, obj))) & uint64(object.Unlogged)
	}
	if m.t.Filter.Kind == vm.ByWord {
		return (atomic.LoadUint64((*uint64)(unsafe.Add(m.t.Memory.Base, int(obj)+i*mem.Word+mem.Word))) ^ m.t.Good) & m.t.Filter.Mask
	}
	return 1
}
