// Package nogc allocates by bumping a pointer and never collects. It is the
// floor for what a collector can cost. Nothing moves or dies, so pins hold by
// themselves and no reference is ever cleared.
package nogc

import (
	"github.com/gcfarm/gcfarm/gcengine/internal/mem"
	"github.com/gcfarm/gcfarm/gcengine/internal/object"
	"github.com/gcfarm/gcfarm/gcengine/internal/space"
	"github.com/gcfarm/gcfarm/gcengine/internal/vm"
)

// Plan describes the collector.
func Plan() vm.Plan {
	return vm.Plan{
		Name:    "nogc",
		Summary: "Bump allocation and no collection: the floor for cost",
		Pins:    true,
		New: vm.Never(func(h *vm.Heap) vm.Collector {
			c := &collector{memory: h.Memory}
			c.space.Reset(h.Objects, h.Objects.Start)
			return c
		}),
	}
}

type collector struct {
	memory mem.Memory
	space  space.Bump
}

func (c *collector) Attach(t *vm.Thread) vm.Allocator {
	return &space.BumpAllocator{Space: &c.space, Thread: t}
}

func (c *collector) Used() mem.Size { return c.space.Used().Size() }

func (c *collector) Walk(visit func(mem.Addr)) { object.Walk(c.memory, c.space.Used(), visit) }

// Verify has no tables to check.
func (*collector) Verify(mem.Bitmap) error { return nil }
