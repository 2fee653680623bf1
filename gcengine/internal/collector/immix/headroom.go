package immix

import (
	"sync/atomic"

	"github.com/gcfarm/gcfarm/gcengine/internal/mem"
	"github.com/gcfarm/gcfarm/gcengine/internal/space"
	"github.com/gcfarm/gcfarm/gcengine/internal/vm"
)

// headroom holds free blocks back for defragmentation. They are taken from the pages,
// not just counted, so that large objects cannot leave only scraps of them.
type headroom struct {
	pages  *space.Pages
	want   mem.Size
	blocks mem.Vector[mem.Range]
	// size is atomic for Used.
	size atomic.Uint64
}

func newHeadroom(h *vm.Heap, pages *space.Pages) *headroom {
	r := &headroom{pages: pages, blocks: mem.NewVector[mem.Range](h.Meta.Account("blocks"))}
	if h.Options.String("defrag") != "off" {
		r.want = mem.Size(float64(pages.Free()) * h.Options.Fraction("defrag-headroom")).AlignUp(blockSize)
	}
	r.refill()
	return r
}

func (r *headroom) held() mem.Size { return mem.Size(r.size.Load()) }

func (r *headroom) missing() mem.Size { return r.want - r.held() }

// refill takes as many of the missing blocks as are free.
func (r *headroom) refill() {
	for r.missing() > 0 {
		free := r.pages.Take(blockSize, blockSize)
		if free.Size() == 0 {
			return
		}
		r.blocks.Push(free)
		r.size.Add(uint64(blockSize))
	}
}

func (r *headroom) release() {
	r.size.Store(0)
	for r.blocks.Len() > 0 {
		r.pages.Give(r.blocks.Pop())
	}
}
