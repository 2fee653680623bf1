// Package worker runs a farm's trials on this machine: one at a time, each in a
// fresh process on cores of its own.
//
// That process is the running executable, started again. A program that imports
// this package needs no hook for it: when the only argument is "internal-trial",
// "internal-describe" or "internal-load", the process does that job and exits while
// its packages are initialised, before main. Other packages may have been initialised
// by then, so their init functions should start no work and print nothing.
package worker

import (
	"cmp"
	"context"
	"log/slog"
	"maps"
	"os"
	"slices"

	"github.com/nats-io/nats.go"

	"github.com/gcfarm/gcfarm/internal/wire"
	"github.com/gcfarm/gcfarm/store/trial"
	"github.com/gcfarm/gcfarm/worker/agent"
	"github.com/gcfarm/gcfarm/worker/internal/runner"
	"github.com/gcfarm/gcfarm/worker/internal/runtimes"
)

// Config says what a worker offers. Its zero value is the whole machine, with
// the runtimes on the PATH.
type Config struct {
	// Name appears in each of its records, and is the host's name by default.
	Name string
	// Hardware replaces the class name that is derived from the machine.
	Hardware string
	// CPUSet narrows the CPUs, as in "0-3,8".
	CPUSet string
	// Programs is the path of a programs file.
	Programs string
	// Builds maps names to other gcfarm executables.
	Builds map[string]string
	// Logger gets what happens to the worker and its trials. Nil discards it.
	Logger *slog.Logger
}

// Worker is a machine's offer to a farm.
type Worker struct {
	name   string
	runner *runner.Runner
	log    *slog.Logger
}

// New looks at the machine, its runtimes and the builds. An error means that the
// configuration is wrong.
func New(config Config) (*Worker, error) {
	programs, err := runtimes.Discover(context.Background(), config.Programs)
	if err != nil {
		return nil, err
	}
	r, err := config.runner(programs)
	if err != nil {
		return nil, err
	}
	return newWorker(r, config), nil
}

func (c Config) runner(programs *runtimes.Host) (*runner.Runner, error) {
	return runner.New(runner.Config{CPUSet: c.CPUSet, Hardware: c.Hardware, Builds: c.Builds, Programs: programs})
}

// Worker returns a worker that offers what d can run, under the name and logger of
// config. It is not promised.
func (d *Direct) Worker(config Config) *Worker { return newWorker(d.runner, config) }

func newWorker(r *runner.Runner, config Config) *Worker {
	host, _ := os.Hostname() // there is a fallback
	name := cmp.Or(config.Name, host, "worker")
	log := cmp.Or(config.Logger, slog.New(slog.DiscardHandler))
	return &Worker{name: name, runner: r, log: log.With("worker", name)}
}

// Name returns the worker's name.
func (w *Worker) Name() string { return w.name }

// Run takes trials from the coordinator on nc, for which it waits if need be.
// Connect with nats.MaxReconnects(-1) and nats.ReconnectBufSize(-1), so that the
// worker outlasts an outage and no message arrives late.
//
// When ctx ends, Run stops its trial, hands that back and returns nil. It returns
// an error if the coordinator refuses the worker.
func (w *Worker) Run(ctx context.Context, nc *nats.Conn) error {
	builds := w.runner.Builds()
	own := builds[""]
	delete(builds, "")
	return agent.Run(ctx, nc, agent.Config{
		Worker: wire.Worker{
			Name: w.name, CPUList: w.runner.CPUs(), Machine: new(w.runner.Machine()), BuildID: own,
			Offer: wire.Offer{
				Hardware: w.runner.Hardware(), CPUs: len(w.runner.CPUs()), Builds: slices.Sorted(maps.Keys(builds)), Offer: w.runner.Offer(),
			},
		},
		Catalog: w.runner.Catalog(), Execute: w.execute, Logger: w.log,
	})
}

func (w *Worker) execute(ctx context.Context, a agent.Assignment) trial.Record {
	return w.runner.Run(ctx, runner.Job{
		Spec: a.Spec, ArtifactDir: a.ArtifactDir, Started: a.Started,
		Waiting: func() { w.log.Info("waiting for cores that another trial on this host uses", "cpus", a.Spec.CPUs) },
	})
}
