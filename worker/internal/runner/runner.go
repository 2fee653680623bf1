// Package runner runs one trial in a fresh, pinned process.
//
// A trial goes through these steps:
//
//  1. The runner refuses what this machine cannot give, and waits for whole cores.
//  2. It starts the trial process, pinned, as the leader of a new process group:
//     this executable again, or a named build. The process inherits the locks on
//     its cores, and reads its request from a pipe that then stays open.
//  3. The trial process runs the workload on the engine, or has a real runtime
//     run it, and writes the record to a second pipe. If the first pipe closes,
//     its worker is dead, and it kills its own group.
//  4. On the record, the timeout or a cancel, the runner kills the group. It adds
//     what only it knows: where the trial ran, and what disturbed it.
//
// Any executable that imports this package can serve as the trial process.
package runner

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/gcfarm/gcfarm/gcengine"
	"github.com/gcfarm/gcfarm/internal/catalog"
	"github.com/gcfarm/gcfarm/internal/cpulist"
	"github.com/gcfarm/gcfarm/internal/report/diagnosis"
	"github.com/gcfarm/gcfarm/store/trial"
	"github.com/gcfarm/gcfarm/worker/internal/child"
	"github.com/gcfarm/gcfarm/worker/internal/machine"
	"github.com/gcfarm/gcfarm/worker/internal/runtimes"
)

// Config says what a runner may use. By default that is the whole machine.
type Config struct {
	// CPUSet narrows the CPUs, as in "0-3,8".
	CPUSet string
	// Hardware replaces the name that is derived from the machine.
	Hardware string
	// Programs holds the runtimes and programs, and must be set.
	Programs *runtimes.Host
	// Builds maps names to other gcfarm executables.
	Builds map[string]string
	// LockDir replaces machine.DefaultLockDir.
	LockDir string
}

// Runner runs trials on this machine. It is safe for concurrent use.
type Runner struct {
	host     *machine.Host
	hardware string
	lockDir  string
	programs *runtimes.Host
	// builds holds this executable under the empty name.
	builds map[string]*build
}

// Job is one trial to run.
type Job struct {
	Spec trial.Spec
	// ArtifactDir is an empty folder for the files of the record's Artifacts.
	ArtifactDir string
	// CPUProfile is a file for a Go CPU profile of the trial process.
	CPUProfile string
	// Output, if set, receives what a user's program prints.
	Output io.Writer
	// Waiting, if set, is called if the trial must wait for cores, and Started
	// once it has them.
	Waiting func()
	Started func(cpus []int)
}

// New looks at the machine and the builds. An error means that
// the configuration is wrong.
func New(config Config) (*Runner, error) {
	host, err := machine.Detect()
	if err != nil {
		return nil, err
	}
	if config.CPUSet != "" {
		if err := host.Restrict(config.CPUSet); err != nil {
			return nil, fmt.Errorf("--cpuset: %w", err)
		}
	}
	r := &Runner{
		host:     host,
		hardware: cmp.Or(strings.TrimSpace(config.Hardware), host.Class()),
		lockDir:  cmp.Or(config.LockDir, machine.DefaultLockDir()),
		programs: config.Programs,
	}
	if r.builds, err = openBuilds(config.Builds); err != nil {
		return nil, err
	}
	return r, nil
}

// Hardware returns the name of the hardware class.
func (r *Runner) Hardware() string { return r.hardware }

// Machine describes the host.
func (r *Runner) Machine() trial.Machine { return r.host.Machine }

// CPUs lists the CPUs that trials may use.
func (r *Runner) CPUs() []int { return r.host.CPUs() }

// Offer describes the runtimes and programs.
func (r *Runner) Offer() catalog.Offer { return r.programs.Offer() }

// Builds maps the name of each build to its ID. This executable's name is empty.
func (r *Runner) Builds() map[string]string {
	ids := make(map[string]string, len(r.builds))
	for name, b := range r.builds {
		ids[name], _ = b.identify() // one that has vanished has no ID, and its trials say why
	}
	return ids
}

// Catalog returns everything that a sweep for this runner can name.
func (r *Runner) Catalog() catalog.Catalog {
	c := catalog.Builtin().Merge(catalog.FromOffer(r.Offer()))
	c.Hardware = []string{r.hardware}
	for _, name := range slices.Sorted(maps.Keys(r.builds)) {
		if name != "" {
			c = c.Merge(catalog.FromBuild(name, r.builds[name].catalog))
		}
	}
	return c
}

// Run runs a trial. Whatever goes wrong is a status of the record, which lacks
// only what a sweep gives it: ID, Sweep, Repeat, Attempt and Worker.
func (r *Runner) Run(ctx context.Context, job Job) trial.Record {
	started := time.Now()
	record := r.run(ctx, job)
	if record.StartedAt.IsZero() {
		record.StartedAt, record.EndedAt = started.UTC(), time.Now().UTC()
	}
	description := r.host.Machine
	record.Hardware, record.Machine, record.Build = r.hardware, &description, job.Spec.Build
	record.Artifacts = child.FindArtifacts(job.Spec, job.ArtifactDir)
	diagnosis.Conclude(&record)
	return record
}

func (r *Runner) run(ctx context.Context, job Job) trial.Record {
	spec := job.Spec
	if err := r.checkFits(job); err != nil {
		return failed(spec, trial.Unsupported, err.Error())
	}
	program, _ := r.Offer().Program(spec.Workload)
	cores, err := r.host.Reserve(ctx, machine.Request{
		CPUs: spec.CPUs, Driver: program.Service, LockDir: r.lockDir, Waiting: job.Waiting,
	})
	if err == nil {
		defer cores.Close()
	}
	switch {
	case ctx.Err() != nil:
		return failed(spec, trial.Cancelled, "cancelled before it started")
	case err != nil:
		return failed(spec, trial.Crashed, "cannot start: "+err.Error())
	}
	if job.Started != nil {
		job.Started(cores.CPUs)
	}
	return r.execute(ctx, job, cores)
}

// executable returns the build that serves as a trial's process, if there is one. A
// program's own builds all run under this executable.
func (r *Runner) executable(spec trial.Spec) *build {
	if r.Offer().HasBuild(spec.Cell) {
		return r.builds[""]
	}
	return r.builds[spec.Build]
}

// checkFits says why this machine can never run a trial, if that is so.
func (r *Runner) checkFits(job Job) error {
	if r.executable(job.Spec) == nil {
		return fmt.Errorf("no build is named %q; start the worker with --build %[1]s=PATH", job.Spec.Build)
	}
	if cpus := r.CPUs(); job.Spec.CPUs > len(cpus) {
		return fmt.Errorf("the trial needs %d CPUs, and only %d may be used here (%s)",
			job.Spec.CPUs, len(cpus), cpulist.Format(cpus))
	}
	if limit, owner := r.host.MemoryLimit(); limit > 0 && job.Spec.HeapBytes > limit {
		return fmt.Errorf("a heap of %s is larger than the %s of memory that %s can give",
			gcengine.FormatSize(job.Spec.HeapBytes), gcengine.FormatSize(limit>>20<<20), owner)
	}
	return nil
}

func failed(spec trial.Spec, status trial.Status, reason string) trial.Record {
	record := catalog.NewRecord(spec)
	record.Status, record.Error = status, reason
	return record
}
