package wire

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"slices"
	"strings"

	"github.com/gcfarm/gcfarm/internal/catalog"
	"github.com/gcfarm/gcfarm/store/trial"
)

// Need is what a trial asks of a worker. Each need has a queue of its own, so a
// worker only ever receives trials that it can run.
type Need struct {
	Hardware string `json:"hardware"`
	CPUs     int    `json:"cpus"`
	// Collector, Runtime and Workload are empty for the engine, which every
	// worker has.
	Collector string `json:"collector,omitempty"`
	Runtime   string `json:"runtime,omitempty"`
	Workload  string `json:"workload,omitempty"`
	// Build is empty for the worker's own executable.
	Build string `json:"build,omitempty"`
}

// NeedOf returns what a trial needs.
func NeedOf(spec trial.Spec) Need {
	n := Need{Hardware: spec.Hardware, CPUs: spec.CPUs, Build: spec.Build}
	if catalog.KindOf(spec.Collector) != catalog.Engine {
		n.Collector, n.Runtime, n.Workload = spec.Collector, spec.Runtime, spec.Workload
	}
	return n
}

// Token identifies the need in subjects and consumer names, where the names
// that users choose are not allowed.
func (n Need) Token() string {
	sum := sha256.Sum256(fmt.Appendf(nil, "%q %d %q %q %q %q", n.Hardware, n.CPUs, n.Collector, n.Runtime, n.Workload, n.Build))
	return hex.EncodeToString(sum[:8])
}

// String describes a worker that would meet the need.
func (n Need) String() string {
	if n.Hardware == "" {
		return "a worker"
	}
	parts := []string{fmt.Sprintf("%d CPUs", n.CPUs)}
	if n.CPUs == 1 {
		parts[0] = "1 CPU"
	}
	if n.Runtime != "" {
		parts = append(parts, fmt.Sprintf("the runtime %q", n.Runtime))
	}
	if n.Collector != "" {
		parts = append(parts, fmt.Sprintf("%s for %s", n.Collector, n.Workload))
	}
	if n.Build != "" {
		parts = append(parts, fmt.Sprintf("the build %q", n.Build))
	}
	return fmt.Sprintf("a worker of hardware %q with %s", n.Hardware, strings.Join(parts, ", "))
}

// Offer is what a worker can run.
type Offer struct {
	Hardware string `json:"hardware"`
	// CPUs is the most that one trial can have.
	CPUs int `json:"cpus"`
	// Builds names the executables that the worker has besides its own.
	Builds []string `json:"builds,omitempty"`
	catalog.Offer
}

// Meets reports whether a worker with this offer can run trials of need n.
func (o Offer) Meets(n Need) bool {
	return o.Hardware == n.Hardware && o.CPUs >= n.CPUs && o.CheckSoftware(n) == nil
}

// CheckSoftware says which build, runtime or program of n the offer lacks.
func (o Offer) CheckSoftware(n Need) error {
	cell := trial.Cell{Collector: n.Collector, Runtime: n.Runtime, Workload: n.Workload, Build: n.Build}
	if n.Build != "" && !slices.Contains(o.Builds, n.Build) && !o.HasBuild(cell) {
		return fmt.Errorf("no build is named %q; start the worker with --build %s=PATH, or add it to the program's builds", n.Build, n.Build)
	}
	if n.Collector == "" {
		return nil
	}
	return o.Check(cell)
}
