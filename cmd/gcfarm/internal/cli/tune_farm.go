package cli

import (
	"context"
	"debug/buildinfo"
	"errors"
	"iter"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/gcfarm/gcfarm/cmd/gcfarm/internal/client"
	"github.com/gcfarm/gcfarm/cmd/gcfarm/internal/local"
	"github.com/gcfarm/gcfarm/coordinator"
	"github.com/gcfarm/gcfarm/internal/catalog"
	"github.com/gcfarm/gcfarm/internal/scratch"
	"github.com/gcfarm/gcfarm/internal/wire"
	"github.com/gcfarm/gcfarm/store/trial"
	"github.com/gcfarm/gcfarm/worker"
)

// tuningFarm is where a tuning's sweeps run.
type tuningFarm interface {
	Workers(context.Context) ([]wire.Worker, error)
	Submit(ctx context.Context, source []byte) (coordinator.SweepStatus, error)
	Sweep(ctx context.Context, id string) (coordinator.SweepStatus, error)
	Cancel(ctx context.Context, id string) (coordinator.SweepStatus, error)
	Trials(ctx context.Context, id string) iter.Seq2[trial.Record, error]
	Close() error
}

type remoteFarm struct{ *client.Client }

func (remoteFarm) Close() error { return nil }

type temporaryFarm struct {
	*local.Farm
	remove func()
}

func (f temporaryFarm) Workers(context.Context) ([]wire.Worker, error) {
	return f.Coordinator.Workers(), nil
}

func (f temporaryFarm) Submit(ctx context.Context, source []byte) (coordinator.SweepStatus, error) {
	return f.Coordinator.Submit(ctx, source, "")
}

func (f temporaryFarm) Sweep(_ context.Context, id string) (coordinator.SweepStatus, error) {
	return f.Coordinator.Sweep(id)
}

func (f temporaryFarm) Cancel(ctx context.Context, id string) (coordinator.SweepStatus, error) {
	return f.Coordinator.Cancel(ctx, id)
}

func (f temporaryFarm) Trials(_ context.Context, id string) iter.Seq2[trial.Record, error] {
	return f.Coordinator.Trials(id)
}

func (f temporaryFarm) Close() error {
	defer f.remove()
	return f.Farm.Close()
}

// openFarm also makes a workload of the program in args, if there is one.
func (f *tuneFlags) openFarm(cmd *cobra.Command, args []string) (tuningFarm, error) {
	if f.remote {
		c, err := f.server.client()
		return remoteFarm{c}, err
	}
	w, err := f.worker(cmd.Context(), args)
	if err != nil {
		return nil, usageError(err)
	}
	dir, remove, err := scratch.New("local")
	if err != nil {
		return nil, err
	}
	started, err := startLocalFarm(cmd.Context(), local.Config{Data: dir}, cmd.ErrOrStderr())
	if err != nil {
		remove()
		return nil, err
	}
	farm := temporaryFarm{started, remove}
	if err := farm.Join(cmd.Context(), w); err != nil {
		return nil, errors.Join(err, farm.Close())
	}
	return farm, nil
}

func (f *tuneFlags) worker(ctx context.Context, args []string) (*worker.Worker, error) {
	config := worker.Config{Hardware: strings.Join(f.hardware, ""), CPUSet: f.cpuset, Programs: f.programs}
	if len(args) == 0 {
		return worker.New(config)
	}
	kind := kindOfProgram(args[0])
	if len(f.collectors) > 0 {
		collector, err := catalog.Builtin().Collector(f.collectors[0])
		if err != nil {
			return nil, err
		}
		kind = catalog.KindOf(collector.Name)
	}
	direct, err := f.launch.direct(ctx, config, kind, args)
	if err != nil {
		return nil, err
	}
	f.workload = direct.Command
	return direct.Worker(config), nil
}

// kindOfProgram tells a program's runtime from its first argument.
func kindOfProgram(first string) catalog.Kind {
	if path, err := exec.LookPath(first); err == nil {
		if _, err := buildinfo.ReadFile(path); err == nil {
			return catalog.Go
		}
	}
	if slices.Contains([]string{".exe", ".dll"}, strings.ToLower(filepath.Ext(first))) {
		return catalog.Mono
	}
	return catalog.JVM
}
