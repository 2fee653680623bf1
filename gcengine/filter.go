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

// storeHeldUp does a store that the filter holds up, and reports whether it did.
func (m *Mutator) storeHeldUp(obj Ref, i int, value Ref) bool {
	return m.storeIf(obj, i, value, (*Mutator).filters, (*Mutator).storeSlow)
}

func (m *Mutator) storeIf(obj Ref, i int, value Ref, filters func(*Mutator, Ref, int, Ref) bool, slow func(*Mutator, Ref, int, Ref)) bool {
	if filters(m, obj, i, value) {
		slow(m, obj, i, value)
		return true
	}
	return false
}

func (m *Mutator) filters(obj Ref, i int, value Ref) bool {
	return m.filtersBy(obj, i, value, (*Mutator).filtersZone, (*Mutator).filtersWord)
}

func (m *Mutator) filtersBy(obj Ref, i int, value Ref, zone func(*Mutator, Ref, Ref) bool, word func(*Mutator, Ref, int) bool) bool {
	if m.t.Filter.Kind == vm.ByZone {
		return zone(m, obj, value)
	}
	return word(m, obj, i)
}

// filtersZone indexes the zones unchecked: they cover nil and all objects.
func (m *Mutator) filtersZone(obj, value Ref) bool {
	zones, shift := m.t.Filter.Zones, m.t.Filter.Shift&63
	return *(*uint64)(unsafe.Add(zones, value>>shift*mem.Word))&^*(*uint64)(unsafe.Add(zones, obj>>shift*mem.Word)) != 0
}

// filtersWord is the two filters that read the object. Other threads may be
// writing what they read.
func (m *Mutator) filtersWord(obj Ref, i int) bool {
	if m.t.Filter.Kind == vm.ByHeader {
		return atomic.LoadUint64((*uint64)(unsafe.Add(m.t.Memory.Base, obj)))&uint64(object.Unlogged) != 0
	}
	return m.t.Filter.Kind != vm.ByWord ||
		(atomic.LoadUint64((*uint64)(unsafe.Add(m.t.Memory.Base, int(obj)+i*mem.Word+mem.Word)))^m.t.Good)&m.t.Filter.Mask != 0
}
