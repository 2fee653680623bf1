package wire

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"slices"
	"strings"
)

// Need is what a trial asks of a worker. Each need has a queue of its own, so a
// worker only ever receives trials that it can run.
type Need struct {
	Hardware string `json:"hardware"`
	CPUs     int    `json:"cpus"`
	// Kind is "jvm", "mono" or "go", and empty for the engine.
	Kind string `json:"kind,omitempty"`
	// Runtime names one runtime of that kind; empty means any.
	Runtime string `json:"runtime,omitempty"`
	// Program is empty for a built-in workload.
	Program string `json:"program,omitempty"`
	// Build is empty for the worker's own executable.
	Build string `json:"build,omitempty"`
}

// Token identifies the need in subjects and consumer names, where the names
// that users choose are not allowed.
func (n Need) Token() string {
	sum := sha256.Sum256(fmt.Appendf(nil, "%q %d %q %q %q %q", n.Hardware, n.CPUs, n.Kind, n.Runtime, n.Program, n.Build))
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
	switch {
	case n.Runtime != "":
		parts = append(parts, fmt.Sprintf("the %s runtime %q", n.Kind, n.Runtime))
	case n.Kind != "":
		parts = append(parts, fmt.Sprintf("a %s runtime", n.Kind))
	}
	if n.Program != "" {
		parts = append(parts, fmt.Sprintf("the program %q", n.Program))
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
	CPUs     int       `json:"cpus"`
	Runtimes []Runtime `json:"runtimes,omitempty"`
	Programs []Program `json:"programs,omitempty"`
	// Builds names the executables that the worker has besides its own.
	Builds []string `json:"builds,omitempty"`
}

// Runtime is a JVM, Mono or Go installation on a worker.
type Runtime struct {
	Name    string `json:"name"`
	Kind    string `json:"kind"`
	Version string `json:"version,omitempty"`
}

// Program is a user's program that a worker's programs file declares.
type Program struct {
	Name string `json:"name"`
	Kind string `json:"kind"`
}

// Meets reports whether a worker with this offer can run trials of need n.
func (o Offer) Meets(n Need) bool {
	return o.Hardware == n.Hardware && o.CPUs >= n.CPUs && o.HasSoftware(n)
}

// HasSoftware reports whether the offer has the runtime, program and build of n.
func (o Offer) HasSoftware(n Need) bool {
	if n.Build != "" && !slices.Contains(o.Builds, n.Build) {
		return false
	}
	if n.Program != "" && !slices.ContainsFunc(o.Programs, func(p Program) bool { return p.Name == n.Program }) {
		return false
	}
	return n.Kind == "" || slices.ContainsFunc(o.Runtimes, func(r Runtime) bool {
		return r.Kind == n.Kind && (n.Runtime == "" || r.Name == n.Runtime)
	})
}
