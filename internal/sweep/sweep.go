// Package sweep reads sweep files and expands them to cells. A sweep is data:
// it never carries a command, a path or an environment variable.
package sweep

import (
	"math"
	"time"

	"github.com/gcfarm/gcfarm/internal/catalog"
	"github.com/gcfarm/gcfarm/store/trial"
)

// MaxTrials is the limit of one sweep.
const MaxTrials = 200_000

// Unnamed stands in an error for the name of a file that has none.
const Unnamed = "sweep"

// The settings of a sweep, or of a single trial, that leaves them out.
const (
	DefaultRepeats = 10
	DefaultWarmup  = 1
	DefaultTimeout = 10 * time.Minute
)

// Sweep is a checked sweep file, with names and values in their canonical
// spelling and defaults filled in. Its JSON form is stored, and expands to the
// same cells in the same order without a catalog.
type Sweep struct {
	Name       string            `json:"name,omitempty"`
	Labels     map[string]string `json:"labels,omitempty"`
	Collectors []Collector       `json:"collectors"`
	Workloads  []Workload        `json:"workloads"`
	// Heaps is empty for each workload's own default.
	Heaps []Heap `json:"heaps,omitempty"`
	CPUs  []int  `json:"cpus"`
	// Hardware is empty for every class with a live worker.
	Hardware []string `json:"hardware,omitempty"`
	// Builds is empty for each worker's own.
	Builds  []string    `json:"builds,omitempty"`
	Exclude []Exclusion `json:"exclude,omitempty"`
	// Baseline is AXIS=VALUE, as records spell them, or empty.
	Baseline  string        `json:"baseline,omitempty"`
	Repeats   Repeats       `json:"repeats"`
	Warmup    int           `json:"warmup"`
	Timeout   time.Duration `json:"timeout_ns"`
	Verify    bool          `json:"verify,omitempty"`
	Artifacts []string      `json:"artifacts,omitempty"`
}

// Axes gives the values to try for each of some options or parameters.
type Axes map[string][]string

// Collector is one entry under "collectors".
type Collector struct {
	Name    string `json:"name"`
	Options Axes   `json:"options,omitempty"`
	// Runtimes is empty for each worker's default runtime.
	Runtimes []string `json:"runtimes,omitempty"`
	// Heaps and CPUs, if given, stand in for the sweep's.
	Heaps []Heap `json:"heaps,omitempty"`
	CPUs  []int  `json:"cpus,omitempty"`
}

// Workload is one entry under "workloads", with what the catalog said of it.
type Workload struct {
	Name        string `json:"name"`
	Params      Axes   `json:"params,omitempty"`
	DefaultHeap int64  `json:"default_heap_bytes"`
	// MinHeap, if given, is what multiples refer to, in place of a search.
	MinHeap int64          `json:"min_heap_bytes,omitempty"`
	Kinds   []catalog.Kind `json:"kinds"`
	// Builds names the builds that may have it, if gcfarm itself does not. A sweep
	// that names no builds runs it on the first.
	Builds []string `json:"builds,omitempty"`
}

// Repeats says how many trials measure a cell: Min, and then more up to Max
// until the interval of its wall time is within Precision of the median, or until
// a gate with the threshold Decide can judge it against its baseline.
type Repeats struct {
	Min int `json:"min"`
	Max int `json:"max"`
	// Precision and Decide are fractions, of which at most one is set. Precision is 0
	// if Min equals Max.
	Precision float64 `json:"precision,omitempty"`
	Decide    float64 `json:"decide,omitempty"`
}

// Spec returns the trial that measures a cell. If its heap is a multiple of a minimum
// that is yet to be found, that has no HeapBytes until it is scaled.
func (s *Sweep) Spec(cell Cell) trial.Spec {
	spec := trial.Spec{
		Cell: cell.Cell, HeapBytes: cell.Size.Bytes, Warmup: s.Warmup, Timeout: s.Timeout, Verify: s.Verify, Artifacts: s.Artifacts,
	}
	if cell.Size.Multiple != 0 && cell.minHeap != 0 {
		Scale(&spec, cell.Size.Multiple, cell.minHeap)
	}
	return spec
}

// Scale gives a trial a multiple of its workload's minimum heap.
func Scale(spec *trial.Spec, multiple float64, minHeap int64) {
	// A JVM takes its heap size in whole KiB.
	spec.HeapBytes, spec.MinHeapBytes = int64(math.Round(multiple*float64(minHeap)/1024))*1024, minHeap
}
