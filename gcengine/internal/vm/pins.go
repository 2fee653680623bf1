package vm

import (
	"sync"

	"github.com/gcfarm/gcfarm/gcengine/internal/mem"
)

// PinCause says why an object must not move. One object can have several.
type PinCause uint8

// The causes.
const (
	// PinStack is an ambiguous word on a thread's stack.
	PinStack PinCause = 1 << iota
	// PinStatic is an ambiguous word outside the stacks.
	PinStatic
	// PinOther is an explicit pin.
	PinOther
)

// PinID names one pin, and never a later one or one of another heap. The zero value
// names none.
type PinID struct {
	table  *pinTable
	ticket int
	serial uint64
}

type pin struct {
	id    PinID
	word  mem.Addr
	cause PinCause
}

// pinTable holds the pins that belong to no thread. entries has no holes, so a
// pause pays nothing for pins that have ended.
type pinTable struct {
	mu      sync.Mutex
	entries []pin
	// places holds, by ticket, where its pin is in entries. free has the unused tickets.
	places, free []int
	serial       uint64
}

// RequirePins ends the thread if the collector cannot pin.
func (t *Thread) RequirePins() {
	if !t.Heap.Plan.Pins {
		Abort("%w: %s cannot pin objects", ErrUnsupported, t.Heap.Plan.Name)
	}
}

// AddPin keeps whatever word points into alive and in place.
func (h *Heap) AddPin(word mem.Addr, cause PinCause) PinID {
	p := &h.pins
	p.mu.Lock()
	defer p.mu.Unlock()
	p.serial++
	id := PinID{p, len(p.places), p.serial}
	if n := len(p.free); n > 0 {
		id.ticket, p.free = p.free[n-1], p.free[:n-1]
	} else {
		p.places = append(p.places, 0)
	}
	p.places[id.ticket] = len(p.entries)
	p.entries = append(p.entries, pin{id, word, cause})
	return id
}

// RemovePin undoes AddPin. It returns false if there is no such pin.
func (h *Heap) RemovePin(id PinID) bool {
	p := &h.pins
	p.mu.Lock()
	defer p.mu.Unlock()
	if id.table != p {
		return false
	}
	place, last := p.places[id.ticket], len(p.entries)-1
	if place > last || p.entries[place].id != id {
		return false
	}
	p.entries[place], p.places[p.entries[last].id.ticket] = p.entries[last], place
	p.entries, p.free = p.entries[:last], append(p.free, id.ticket)
	return true
}

// EachPin visits, in a pause, every pinning word that lies within the heap. An
// ambiguous one may point into the middle of an object, or at none.
func (h *Heap) EachPin(visit func(word mem.Addr, cause PinCause)) {
	for _, p := range h.pins.entries {
		if h.Objects.Contains(p.word) {
			visit(p.word, p.cause)
		}
	}
	for _, t := range h.Mutators() {
		for _, word := range t.Ambiguous {
			if h.Objects.Contains(word) {
				visit(word, PinStack)
			}
		}
	}
}
