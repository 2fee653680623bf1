package catalog

import (
	"fmt"
	"slices"
	"strings"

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
	// Name is its name in the programs file; that of JAVA_HOME or the PATH has none.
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
	// FlagSets and Builds name its sets of flags and its versions.
	FlagSets []string `json:"flag_sets,omitempty"`
	Builds   []string `json:"builds,omitempty"`
	// OnlyBuilds says that a trial must name one of the builds.
	OnlyBuilds bool `json:"only_builds,omitempty"`
}

// Options returns what the program adds to the options of its runtime's collectors.
func (p ProgramOffer) Options() []gcengine.Option {
	if len(p.FlagSets) == 0 {
		return nil
	}
	return []gcengine.Option{choiceOption(FlagsOption, "one of a program's named sets of flags", p.FlagSets...)}
}

// HasBuild reports whether a cell's build is one of its program's, and so no other
// executable of gcfarm's.
func (o Offer) HasBuild(cell trial.Cell) bool {
	program, _ := o.Program(cell.Workload)
	return slices.Contains(program.Builds, cell.Build)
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
func (o Offer) Check(cell trial.Cell) error {
	_, err := o.Choose(cell)
	return err
}

// Choose returns the index of the runtime that runs a trial, or -1 if the trial
// needs none: it runs on the engine, or is a Go program, which holds its own.
func (o Offer) Choose(cell trial.Cell) (int, error) {
	kind := KindOf(cell.Collector)
	program, isProgram := o.Program(cell.Workload)
	_, isPortable := Portable(cell.Workload)
	switch {
	case isProgram && program.Kind != kind:
		return -1, fmt.Errorf("%s is a %s program, which %s cannot run", program.Name, program.Kind, cell.Collector)
	case program.OnlyBuilds && !o.HasBuild(cell):
		return -1, fmt.Errorf("%s runs only as one of its builds (%s); name them under builds in the sweep, or one with --build",
			program.Name, strings.Join(program.Builds, ", "))
	case kind == Engine:
		return -1, nil
	case !isProgram && !isPortable:
		return -1, fmt.Errorf("%s runs binary-trees, gcbench, ring, splay and the programs of a --programs file, not %q",
			cell.Collector, cell.Workload)
	case isProgram && kind == Go && cell.Runtime != "":
		return -1, fmt.Errorf("%s is a Go program and holds its own runtime, so it cannot run on %q", program.Name, cell.Runtime)
	case isProgram && kind == Go:
		return -1, nil
	}
	i := slices.IndexFunc(o.Runtimes, func(r RuntimeOffer) bool {
		return r.Kind == kind && (cell.Runtime == "" || r.Name == cell.Runtime)
	})
	switch {
	case i < 0 && cell.Runtime != "":
		return -1, fmt.Errorf("no %s runtime is named %q; declare it under runtimes in the --programs file", kind, cell.Runtime)
	case i < 0:
		needed := kind.Launcher() + " on the PATH"
		if kind == JVM {
			needed = fmt.Sprintf("java of JDK %d or later in JAVA_HOME or, if that is not set, on the PATH", OldestJDK)
		}
		return -1, fmt.Errorf("%s needs %s, or a %s runtime in the --programs file", cell.Collector, needed, kind)
	case !slices.Contains(o.Runtimes[i].Collectors, cell.Collector):
		return -1, fmt.Errorf("%s %s was built without %s", kind, o.Runtimes[i].Version, cell.Collector)
	case !isProgram && !o.Runtimes[i].Compiler:
		return -1, fmt.Errorf("%s on %s needs %s to compile it, and there is none", cell.Workload, cell.Collector, kind.Compiler())
	}
	return i, nil
}
