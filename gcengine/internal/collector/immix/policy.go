package immix

import (
	"github.com/gcfarm/gcfarm/gcengine/internal/mem"
	"github.com/gcfarm/gcfarm/gcengine/internal/option"
)

// defragBelow is the live bytes below which a block is worth evacuating.
const defragBelow = blockSize / 4 * 3

// policy decides when to defragment, when to collect the old objects, and what to
// keep free. It is a pure model: it sees only sizes. Room is what mutators could have.
type policy struct {
	defrag string
	// room is that after the last collection.
	room mem.Size
	// fullRoom is the room after the last full collection, and waste the memory on
	// marked lines that it found no live object in.
	fullRoom, waste mem.Size
	// survival is the share of the fresh lines that the last young collection kept.
	survival float64
}

func newPolicy(heap mem.Size, options option.Values) policy {
	return policy{defrag: options.String("defrag"), room: heap, fullRoom: heap, survival: 1}
}

// sparseBelow returns the live bytes below which a full collection should evacuate
// a block, or 0, given the size of the holes that mutators have left unused.
func (p *policy) sparseBelow(unused mem.Size) mem.Size {
	switch {
	case p.defrag == "always":
		return blockSize + 1
	case p.defrag == "auto" && unused+p.waste > p.fullRoom/4:
		return defragBelow
	}
	return 0
}

func (p *policy) fullDone(room, waste mem.Size) { p.fullRoom, p.waste, p.room = room, waste, room }

func (p *policy) youngDone(fresh, survived, room mem.Size) {
	if p.room = room; fresh > 0 {
		p.survival = float64(survived) / float64(fresh)
	}
}

// fullDue reports whether young collections have stopped freeing enough.
func (p *policy) fullDue() bool { return p.room < p.fullRoom/2 }

// survivorsFit reports whether the survivors of so many fresh bytes are expected to
// fit the free blocks.
func (p *policy) survivorsFit(fresh, free mem.Size) bool {
	return free > 0 && p.survival*float64(fresh) <= float64(free)
}

// copyReserve returns the memory to keep free for the next young collection. Where
// much survives, it fills its lines well enough to stay.
func (p *policy) copyReserve() mem.Size {
	if p.survival > 0.125 || p.fullDue() {
		return 0
	}
	return mem.Size(max(1.5*p.survival, 0.02) * float64(p.room))
}
