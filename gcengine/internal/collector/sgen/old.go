package sgen

import (
	"github.com/gcfarm/gcfarm/gcengine/internal/mem"
	"github.com/gcfarm/gcfarm/gcengine/internal/space"
	"github.com/gcfarm/gcfarm/gcengine/internal/trace"
)

// oldSpace holds the small objects that have been promoted. Only the copier
// allocates in it.
type oldSpace interface {
	space.Slider
	// place finds room for a copy, and Retire gives a worker's buffers back.
	place(buffers *trace.Buffers, size mem.Size) mem.Addr
	Retire(buffers *trace.Buffers)
	// Slack returns the free bytes within the space's pages.
	Slack() mem.Size
	// reserve returns the free memory that a major collection needs.
	reserve() mem.Size
	// unusable returns the free memory that a major collection cannot copy into.
	unusable() mem.Size
	// chooseEvacuation reports the parts that a major collection should empty.
	chooseEvacuation(evacuate func(mem.Range))
	// Sweep frees what is dead, and clears the space's marks. In the parts that
	// were evacuated, the objects that stayed are marked.
	Sweep(marks mem.Bitmap)

	ObjectAt(a mem.Addr) mem.Addr
	Walk(visit func(mem.Addr))
	Verify() error
}

// blockSpace is the old space of both mark-sweep major collectors.
type blockSpace struct{ *space.Blocks }

func (b blockSpace) place(buffers *trace.Buffers, size mem.Size) mem.Addr {
	return b.Allocate(buffers, size, false)
}

func (blockSpace) reserve() mem.Size { return 0 }

func (blockSpace) unusable() mem.Size { return 0 }

func (b blockSpace) chooseEvacuation(evacuate func(mem.Range)) { b.TakeSparse(evacuate) }
