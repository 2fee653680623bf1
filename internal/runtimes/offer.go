package runtimes

import (
	"fmt"
	"slices"

	"github.com/gcfarm/gcfarm/gcengine"
	"github.com/gcfarm/gcfarm/store/trial"
)

// Offer is what a worker tells the farm that it can run. It holds names, never
// a path or a command.
type Offer struct {
	// Runtimes holds each kind's default runtime before the others of that kind.
	Runtimes []RuntimeOffer `json:"runtimes,omitempty"`
	Programs []ProgramOffer `json:"programs,omitempty"`
}

// RuntimeOffer describes one installed runtime.
type RuntimeOffer struct {
	// Name is its name in the programs file; the runtime on the PATH has none.
	Name       string   `json:"name,omitempty"`
	Kind       Kind     `json:"kind"`
	Version    string   `json:"version,omitempty"`
	Collectors []string `json:"collectors"`
	// Compiler says that it can build the portable workloads.
	Compiler bool `json:"compiler,omitempty"`
}

// ProgramOffer describes a user's program as a workload.
type ProgramOffer struct {
	Name        string            `json:"name"`
	Kind        Kind              `json:"kind"`
	Service     bool              `json:"service,omitempty"`
	Params      []gcengine.Option `json:"params,omitempty"`
	DefaultHeap int64             `json:"default_heap"`
}

// Program finds a program by name.
func (o Offer) Program(name string) (ProgramOffer, bool) {
	for _, p := range o.Programs {
		if p.Name == name {
			return p, true
		}
	}
	return ProgramOffer{}, false
}

// Check returns nil if the offer covers a trial's collector, runtime and
// workload, and otherwise says what is missing.
func (o Offer) Check(spec trial.Spec) error {
	_, err := o.choose(spec)
	return err
}

// choose returns the index of the runtime that runs a trial, or -1 if the trial
// needs none: it runs on the engine, or is a Go program, which holds its own.
func (o Offer) choose(spec trial.Spec) (int, error) {
	kind := KindOf(spec.Collector)
	program, isProgram := o.Program(spec.Workload)
	_, isPortable := lookupWorkload(spec.Workload)
	switch {
	case isProgram && program.Kind != kind:
		return -1, fmt.Errorf("%s is a %s program, which %s cannot run", program.Name, program.Kind, spec.Collector)
	case kind == "":
		return -1, nil
	case !isProgram && !isPortable:
		return -1, fmt.Errorf("%s runs binary-trees, gcbench, ring, splay and the programs of a --programs file, not %q",
			spec.Collector, spec.Workload)
	case isProgram && kind == Go && spec.Runtime != "":
		return -1, fmt.Errorf("%s is a Go program and holds its own runtime, so it cannot run on %q", program.Name, spec.Runtime)
	case isProgram && kind == Go:
		return -1, nil
	}
	i := slices.IndexFunc(o.Runtimes, func(r RuntimeOffer) bool {
		return r.Kind == kind && (spec.Runtime == "" || r.Name == spec.Runtime)
	})
	switch {
	case i < 0 && spec.Runtime != "":
		return -1, fmt.Errorf("no %s runtime is named %q; declare it under runtimes in the --programs file", kind, spec.Runtime)
	case i < 0:
		needed := kind.launcher()
		if kind == JVM {
			needed += fmt.Sprintf(" of JDK %d or later", oldestJDK)
		}
		return -1, fmt.Errorf("%s needs %s on the PATH, or a %s runtime in the --programs file", spec.Collector, needed, kind)
	case !slices.Contains(o.Runtimes[i].Collectors, spec.Collector):
		return -1, fmt.Errorf("%s %s was built without %s", kind, o.Runtimes[i].Version, spec.Collector)
	case !isProgram && !o.Runtimes[i].Compiler:
		return -1, fmt.Errorf("%s on %s needs %s to compile it, and there is none", spec.Workload, spec.Collector, kind.compiler())
	}
	return i, nil
}
