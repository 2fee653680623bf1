package compact

import (
	"slices"
	"sort"

	"github.com/gcfarm/gcfarm/gcengine/internal/event"
	"github.com/gcfarm/gcfarm/gcengine/internal/mem"
	"github.com/gcfarm/gcfarm/gcengine/internal/object"
	"github.com/gcfarm/gcfarm/gcengine/internal/vm"
)

// Move takes a stretch of memory, with all the objects in it, to a lower address.
type Move struct {
	From mem.Range
	To   mem.Addr
}

// Moves are in address order, of both their sources and their destinations.
type Moves []Move

// Forward returns where the moves take an address.
func (moves Moves) Forward(a mem.Addr) mem.Addr {
	i := sort.Search(len(moves), func(i int) bool { return moves[i].From.End > a })
	if i < len(moves) && moves[i].From.Contains(a) {
		return moves[i].To + (a - moves[i].From.Start)
	}
	return a
}

// Pins is the words that pin, in address order.
type Pins []mem.Addr

// PinsOf returns the heap's, in a pause.
func PinsOf(h *vm.Heap) (pins Pins) {
	h.EachPin(func(word mem.Addr, _ vm.PinCause) { pins = append(pins, word) })
	slices.Sort(pins)
	return pins
}

// Hold reports whether a pin points into r.
func (pins Pins) Hold(r mem.Range) bool {
	i, _ := slices.BinarySearch(pins, r.Start)
	return i < len(pins) && pins[i] < r.End
}

// Shift makes the moves, and updates all slots: those of the objects that the
// collector's Walk visits, the roots, the weak tables and own. It is for what a
// collector otherwise leaves in place, such as large objects, when nothing else
// will make room. It runs on one thread, after a full collection in the same pause.
// The collector updates its tables afterwards.
func Shift(h *vm.Heap, moves Moves, own ...mem.Range) {
	defer h.Events.Phase("shift", h.Events.Now())
	m := h.Memory
	update := func(slots mem.Range) {
		words := m.Words(slots)
		for i, word := range words {
			words[i] = uint64(moves.Forward(mem.Addr(word)))
		}
	}
	for _, slots := range h.Refs.WeakTables(slices.Concat(own, h.Roots())) {
		update(slots)
	}
	h.Collector.Walk(func(obj mem.Addr) {
		header := object.Load(m, obj)
		if header.Refs() > 0 {
			update(header.Slots(obj))
		}
		if h.Events.Objects && moves.Forward(obj) != obj {
			h.Events.Send(event.Event{Kind: event.Copy, A: uint64(obj), B: uint64(header.Size()), C: uint64(moves.Forward(obj))})
		}
	})
	for _, move := range moves {
		m.Copy(move.To, move.From.Start, move.From.Size())
		h.Poison(mem.Range{Start: max(move.From.Start, move.To.Plus(move.From.Size())), End: move.From.End})
	}
}
