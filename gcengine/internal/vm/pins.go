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

type pin struct {
	word  mem.Addr
	cause PinCause // 0 in a free entry
}

// pinTable holds the pins that belong to no thread.
type pinTable struct {
	mu      sync.Mutex
	entries []pin
	free    []int
}

// RequirePins ends the thread if the collector cannot pin.
func (t *Thread) RequirePins() {
	if !t.Heap.Plan.Pins {
		Abort("%w: %s cannot pin objects", ErrUnsupported, t.Heap.Plan.Name)
	}
}

// AddPin keeps whatever word points into alive and in place, and returns an ID
// above 0.
func (h *Heap) AddPin(word mem.Addr, cause PinCause) int {
	p := &h.pins
	p.mu.Lock()
	defer p.mu.Unlock()
	if n := len(p.free); n > 0 {
		id := p.free[n-1]
		p.free, p.entries[id-1] = p.free[:n-1], pin{word, cause}
		return id
	}
	p.entries = append(p.entries, pin{word, cause})
	return len(p.entries)
}

// RemovePin undoes AddPin. It returns false if there is no such pin.
func (h *Heap) RemovePin(id int) bool {
	p := &h.pins
	p.mu.Lock()
	defer p.mu.Unlock()
	if id < 1 || id > len(p.entries) || p.entries[id-1].cause == 0 {
		return false
	}
	p.entries[id-1], p.free = pin{}, append(p.free, id)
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
