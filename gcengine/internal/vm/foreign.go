package vm

import "github.com/gcfarm/gcfarm/gcengine/internal/mem"

// Toggle is a foreign heap's verdict on an object that it has a peer for.
type Toggle uint8

// The verdicts.
const (
	ToggleDrop Toggle = iota
	ToggleStrong
	ToggleWeak
)

// Component is a strongly connected component of the dead graph.
type Component struct {
	// Objects are its bridged objects. A hub has none.
	Objects []mem.Addr
	Keep    bool
}

// CrossReference says that one component reaches another, by their indexes.
type CrossReference struct{ From, To int }

// Foreign is a Collector that cooperates with a foreign heap. Both callbacks run
// inside pauses.
type Foreign interface {
	SetToggler(decide func(obj mem.Addr) Toggle)
	AddToggle(obj mem.Addr)
	SetBridge(decide func(components []Component, xrefs []CrossReference))
	AddBridged(obj mem.Addr)
}
