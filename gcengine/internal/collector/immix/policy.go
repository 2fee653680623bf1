package immix

import (
	"github.com/gcfarm/gcfarm/gcengine/internal/mem"
	"github.com/gcfarm/gcfarm/gcengine/internal/option"
)

// defragBelow is the live bytes below which a block is worth evacuating.
const defragBelow = blockSize / 4 * 3

// maxBackoff is the most full collections between two tries of a young one.
const maxBackoff = 16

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
	// fullLive is the size of the small objects after the last full collection.
	fullLive mem.Size
	// skip is how many more collections are to be full ones because a young one did
	// not pay, and backoff how many that were.
	skip, backoff int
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

func (p *policy) fullDone(room, live, waste mem.Size) {
	p.room, p.fullRoom, p.fullLive, p.waste, p.skip = room, room, live, waste, max(p.skip-1, 0)
}

// youngDone judges a young collection. One that traces nearly as much as a full one
// has not paid. It may well trace more: dead old objects keep young ones alive.
func (p *policy) youngDone(fresh, survived, room mem.Size) {
	if survived > p.room/8 && survived > p.fullLive/2 {
		p.backoff = min(max(2*p.backoff, 1), maxBackoff)
	} else {
		p.backoff = 0
	}
	if p.room, p.skip = room, p.backoff; fresh > 0 {
		p.survival = float64(survived) / float64(fresh)
	}
}

// fullDue reports whether young collections have stopped freeing enough.
func (p *policy) fullDue() bool { return p.skip > 0 || p.room < p.fullRoom/2 }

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
