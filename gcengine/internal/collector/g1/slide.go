package g1

import (
	"github.com/gcfarm/gcfarm/gcengine/internal/compact"
	"github.com/gcfarm/gcfarm/gcengine/internal/mem"
)

// slideHumongous moves the humongous objects down, so that the free regions lie
// together. It follows the compaction, which has left no old region above a free
// one unless it has a pin.
func (c *collector) slideHumongous() {
	t, pins := c.regions, compact.PinsOf(c.heap)
	var moves compact.Moves
	// The regions from next up to the one in hand are free, or will be.
	next := t.all[0].Start
	for i := 0; i < len(t.all); i++ {
		r := &t.all[i]
		if r.kind() == free {
			continue
		}
		from := r.Range
		for ; r.object != 0 && t.of(from.End).object == r.object; i++ {
			from.End = from.End.Plus(t.size)
		}
		if r.object == 0 || pins.Hold(from) || next == from.Start {
			next = from.End
			continue
		}
		moves = append(moves, compact.Move{From: from, To: next})
		next = next.Plus(from.Size())
	}
	if len(moves) == 0 {
		return
	}
	compact.Shift(c.heap, moves)
	for _, move := range moves {
		for a := move.From.Start; a < move.From.End; a = a.Plus(t.size) {
			t.forget(t.of(a))
		}
		t.makeHumongous(mem.Range{Start: move.To, End: move.To.Plus(move.From.Size())})
	}
}
