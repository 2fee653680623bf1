package worker

import (
	"context"
	"io"

	"github.com/gcfarm/gcfarm/internal/catalog"
	"github.com/gcfarm/gcfarm/store/trial"
	"github.com/gcfarm/gcfarm/worker/internal/runner"
	"github.com/gcfarm/gcfarm/worker/internal/runtimes"
)

// This file is what gcfarm's commands do on this machine with no farm.

// Catalog returns what a sweep for a worker of this configuration can name. It
// looks for no runtime, so none need be installed. It is not promised.
func Catalog(config Config) (catalog.Catalog, error) {
	programs, err := runtimes.Declared(config.Programs)
	if err != nil {
		return catalog.Catalog{}, err
	}
	known := catalog.Builtin().Merge(catalog.FromOffer(programs.Offer()))
	if len(config.Builds) == 0 {
		return known, nil
	}
	r, err := runner.New(runner.Config{Builds: config.Builds, Programs: programs})
	if err != nil {
		return known, err
	}
	return r.Catalog(), nil
}

// BuildID identifies this executable, as the records of its trials do. It is not
// promised.
func BuildID() (string, error) { return runner.OwnBuildID() }

// Direct runs trials of one kind of runtime with no farm. It is not promised.
type Direct struct {
	// Command is the name, as a workload, of the command given to NewDirect.
	Command string
	// ArtifactDir is an empty folder for a trial's artifacts.
	ArtifactDir string
	// CPUProfile, if set, is a file for a Go CPU profile of the trial's process.
	CPUProfile string
	// Output, if set, receives what a user's program prints.
	Output io.Writer
	// Waiting, if set, is called if a trial must wait for cores.
	Waiting func()

	runner   *runner.Runner
	programs *runtimes.Host
}

// NewDirect looks at the machine and its runtimes of one kind. A command, if there
// is one, is the arguments of a batch job. It is not promised.
func NewDirect(ctx context.Context, config Config, kind catalog.Kind, command []string) (*Direct, error) {
	programs, err := runtimes.Discover(ctx, config.Programs, kind)
	if err != nil {
		return nil, err
	}
	d := &Direct{programs: programs}
	if len(command) > 0 {
		if d.Command, err = programs.AddCommand(kind, command); err != nil {
			return nil, err
		}
	}
	d.runner, err = config.runner(programs)
	return d, err
}

// Launch makes Command a batch job that a launcher starts, given with its arguments.
// flagsEnv, if not empty, names the variable in which it takes a JVM's flags.
func (d *Direct) Launch(kind catalog.Kind, command []string, flagsEnv string) (err error) {
	d.Command, err = d.programs.AddLauncher(kind, command, flagsEnv)
	return err
}

// Catalog returns what a trial can name.
func (d *Direct) Catalog() catalog.Catalog { return d.runner.Catalog() }

// Run runs a trial. Whatever goes wrong is a status of the record.
func (d *Direct) Run(ctx context.Context, spec trial.Spec) trial.Record {
	record := d.runner.Run(ctx, runner.Job{Spec: spec, ArtifactDir: d.ArtifactDir, CPUProfile: d.CPUProfile, Output: d.Output, Waiting: d.Waiting})
	record.Attempt = 1
	return record
}
