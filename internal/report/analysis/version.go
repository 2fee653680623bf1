package analysis

import (
	"slices"

	"github.com/gcfarm/gcfarm/store/trial"
)

// slot is a name on a hardware class that should stand for one executable.
type slot struct{ hardware, kind, name string }

func buildSlot(r *trial.Record) slot   { return slot{hardware: r.Hardware, name: r.Build} }
func runtimeSlot(r *trial.Record) slot { return slot{r.Hardware, r.Runtime.Name, r.Runtime.Label} }

// programSlot includes the parameters, since one may choose the jar.
func programSlot(r *trial.Record) slot {
	return slot{r.Hardware, trial.Cell{Workload: r.Workload, Params: r.Params}.Label(trial.WorkloadAxis), r.Build}
}

// programsOf lists the users' programs of the ok trials.
func programsOf(records []trial.Record) versions {
	programs := versions{}
	for i := range records {
		if r := &records[i]; r.Status == trial.OK && r.ProgramID != "" {
			programs.add(programSlot(r), r.ProgramID)
		}
	}
	return programs
}

// programSuffix is what sets a trial apart if its name stands for several programs.
func (v versions) programSuffix(r *trial.Record) string {
	if len(v) == 0 {
		return ""
	}
	if id, mixed := v.resolve(programSlot(r), r.ProgramID, r.Status); mixed {
		return "@" + id[:min(len(id), 8)]
	}
	return ""
}

// runtimeVersion leaves out the engine, whose version is that of the build.
func runtimeVersion(r *trial.Record) string {
	if r.Runtime.Name == engineRuntime {
		return ""
	}
	return r.Runtime.Version
}

// versions lists the executables that were seen under each name.
type versions map[slot][]string

// engineRuntime is the name of the engine as a runtime.
const engineRuntime = "gcengine"

// unknownVersion stands for the version that a trial's record does not name.
const unknownVersion = "unknown"

// versionsOf lists the builds and runtime versions of the ok trials. An imported
// log may name no version. That counts as a version of its own where its figures
// would otherwise be pooled with those of a known one.
func versionsOf(records []trial.Record) (builds, runtimes versions) {
	builds, runtimes = versions{}, versions{}
	unversioned := map[string]bool{}
	for i := range records {
		if r := &records[i]; r.Status == trial.OK {
			builds.add(buildSlot(r), r.BuildID)
			runtimes.add(runtimeSlot(r), runtimeVersion(r))
			if r.Runtime.Version == "" && r.Runtime.Name != engineRuntime {
				unversioned[r.Cell().Key()] = true
			}
		}
	}
	for i := 0; i < len(records) && len(unversioned) > 0; i++ {
		if r := &records[i]; r.Status == trial.OK && runtimeVersion(r) != "" && unversioned[r.Cell().Key()] {
			runtimes.add(runtimeSlot(r), unknownVersion)
		}
	}
	return builds, runtimes
}

func (v versions) add(s slot, version string) {
	if version != "" && !slices.Contains(v[s], version) {
		v[s] = append(v[s], version)
	}
}

// resolve returns the version that a trial counts under. One that failed to start
// has none, and joins the first; figures are never credited to a guess.
func (v versions) resolve(s slot, version string, status trial.Status) (resolved string, mixed bool) {
	seen := v[s]
	switch {
	case version != "":
	case status != trial.OK && len(seen) > 0:
		version = seen[0]
	case len(seen) > 1:
		version = unknownVersion
	}
	return version, len(seen) > 1
}

// RuntimeName names the real runtime that ran a trial, as "jvm 17.0.2 (jdk17)". It is
// empty for the engine, and if the version is unknown.
func RuntimeName(r *trial.Record) string {
	switch {
	case runtimeVersion(r) == "":
		return ""
	case r.Runtime.Label != "":
		return r.Runtime.Name + " " + r.Runtime.Version + " (" + r.Runtime.Label + ")"
	}
	return r.Runtime.Name + " " + r.Runtime.Version
}

// Runtimes names the real runtime of the cell's trials, if any.
func (c *Cell) Runtimes() []string { return RuntimesOf([]*Cell{c}) }

// RuntimesOf lists the real runtimes that ran the cells.
func RuntimesOf(cells []*Cell) []string {
	var names []string
	for _, c := range cells {
		// A cell never pools versions, but a failed trial may name none.
		for _, r := range c.Trials {
			if name := RuntimeName(r); name != "" {
				names = append(names, name)
				break
			}
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}
