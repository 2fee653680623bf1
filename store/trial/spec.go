// Package trial defines the record that a trial leaves, the cell that it measures
// and what it is asked to run. Every part of the farm speaks in these types.
package trial

import "time"

// Spec is everything that decides what one trial does. It is data only: it
// never carries a command, a path or an environment variable. It is not promised.
type Spec struct {
	Cell
	// HeapBytes is what the cell's Heap comes to.
	HeapBytes    int64         `json:"heap_bytes"`
	MinHeapBytes int64         `json:"min_heap_bytes,omitempty"`
	Warmup       int           `json:"warmup"`
	Timeout      time.Duration `json:"timeout_ns"`
	Verify       bool          `json:"verify,omitempty"`
	// Artifacts holds the kinds of artifact to keep.
	Artifacts []string `json:"artifacts,omitempty"`
}

// The kinds of artifact that a trial can leave beside its record: the first two on
// the engine, and the others on a real runtime.
const (
	ArtifactEvents    = "events"
	ArtifactRetainers = "retainers"
	ArtifactGCLog     = "gc-log"
	ArtifactOutput    = "output"
)
