package sgen

import (
	"github.com/gcfarm/gcfarm/gcengine/internal/mem"
	"github.com/gcfarm/gcfarm/gcengine/internal/vm"
)

// HeldObjects implements retainer.Holder: it visits the objects whose toggle
// references are strong now.
func (f *foreign) HeldObjects(visit func(mem.Addr)) {
	for _, slot := range f.toggles.Items {
		if obj := mem.Addr(f.heap.Memory.Load(slot)); f.toggler == nil || f.toggler(obj) == vm.ToggleStrong {
			visit(obj)
		}
	}
}
