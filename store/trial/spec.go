// Package trial defines what one trial is asked to run and the record that it
// leaves. Every other part of the farm speaks in these types.
package trial

import "time"

// Spec is everything that decides what one trial does. It is data only: it
// never carries a command, a path or an environment variable.
type Spec struct {
	Collector string            `json:"collector"`
	Options   map[string]string `json:"options,omitempty"`
	// Runtime names one of a worker's runtimes; empty means its default for
	// the collector's kind.
	Runtime  string            `json:"runtime,omitempty"`
	Workload string            `json:"workload"`
	Params   map[string]string `json:"params,omitempty"`
	// Heap is the size as the user chose it ("3x", "128MiB"), and HeapBytes
	// what that comes to.
	Heap         string        `json:"heap"`
	HeapBytes    int64         `json:"heap_bytes"`
	MinHeapBytes int64         `json:"min_heap_bytes,omitempty"`
	CPUs         int           `json:"cpus"`
	Warmup       int           `json:"warmup"`
	Timeout      time.Duration `json:"timeout_ns"`
	Verify       bool          `json:"verify,omitempty"`
	// Artifacts holds ArtifactEvents, ArtifactRetainers, both or neither.
	Artifacts []string `json:"artifacts,omitempty"`
}

// The kinds of artifact that a trial can leave beside its record.
const (
	ArtifactEvents    = "events"
	ArtifactRetainers = "retainers"
)
