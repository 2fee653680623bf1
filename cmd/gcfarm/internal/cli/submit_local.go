package cli

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"
	"path/filepath"
	"slices"

	"github.com/spf13/cobra"

	"github.com/gcfarm/gcfarm/cmd/gcfarm/internal/local"
	"github.com/gcfarm/gcfarm/coordinator"
	"github.com/gcfarm/gcfarm/internal/catalog"
	"github.com/gcfarm/gcfarm/internal/report/analysis"
	"github.com/gcfarm/gcfarm/internal/scratch"
	"github.com/gcfarm/gcfarm/internal/sweep"
	"github.com/gcfarm/gcfarm/internal/wire"
	"github.com/gcfarm/gcfarm/store/trial"
)

// runLocally is submit --local. Every trial is printed, even if the sweep is
// interrupted: those that did not finish are cancelled, so that a part of a
// sweep never looks like the whole.
func (f *submitFlags) runLocally(cmd *cobra.Command, file sweepFile) (err error) {
	ctx, log := cmd.Context(), cmd.ErrOrStderr()
	worker, err := f.worker.config()
	if err != nil {
		return err
	}
	if f.artifacts != "" {
		if err := os.MkdirAll(f.artifacts, 0o777); err != nil {
			return usageErrorf("--artifacts: %w", err)
		}
	}
	dir, remove, err := scratch.New("local")
	if err != nil {
		return err
	}
	defer remove()
	farm, err := startLocalFarm(ctx, local.Config{Data: dir, Worker: &worker, FixedFleet: true}, log)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, farm.Close()) }()

	status, err := farm.Coordinator.Submit(ctx, file.source, "")
	if errors.Is(err, coordinator.ErrInvalid) {
		return file.locate(err)
	} else if err != nil {
		return err
	}
	parsed, _ := sweep.Parse(file.name, file.source, catalog.Builtin()) // nil if it names a program
	fmt.Fprintln(log, describeSize(status.Cells, status.Total, parsed))
	warnOfFewRepeats(log, status.Cells, status.Total, parsed)

	status, err = followLocally(ctx, log, farm.Coordinator, status)
	if err != nil {
		if _, cancelErr := farm.Coordinator.Cancel(context.WithoutCancel(ctx), status.ID); cancelErr != nil {
			return errors.Join(err, cancelErr)
		}
	}
	if printErr := f.printTrials(cmd, farm.Coordinator, status.ID); err != nil || printErr != nil {
		return errors.Join(err, printErr)
	}
	return sweepOutcome(log, status)
}

// startLocalFarm starts a farm that logs only what goes wrong.
func startLocalFarm(ctx context.Context, config local.Config, log io.Writer) (*local.Farm, error) {
	config.Logger = slog.New(slog.NewTextHandler(log, &slog.HandlerOptions{Level: slog.LevelError}))
	farm, err := local.Start(ctx, config)
	if errors.Is(err, local.ErrWorkerConfig) {
		return nil, usageError(err)
	}
	return farm, err
}

// followLocally follows a sweep on a farm that no other worker can join, so
// that a trial which the one worker cannot run would wait for ever.
func followLocally(ctx context.Context, log io.Writer, c *coordinator.Coordinator, status coordinator.SweepStatus) (coordinator.SweepStatus, error) {
	return followSweep(ctx, log, status, func() (coordinator.SweepStatus, error) {
		now, err := c.Sweep(status.ID)
		for _, wait := range now.Waiting {
			if slices.ContainsFunc(c.Workers(), func(w wire.Worker) bool { return !w.Meets(wait.Need) }) {
				return now, usageErrorf("the sweep would wait for ever for %s; see --hardware, --build and --programs", wait.Reason)
			}
		}
		return now, err
	})
}

func (f *submitFlags) printTrials(cmd *cobra.Command, c *coordinator.Coordinator, id string) error {
	out, dropped := bufio.NewWriter(cmd.OutOrStdout()), false
	runtimes := map[string]bool{}
	for record, err := range c.Trials(id) {
		if err != nil {
			return errors.Join(err, out.Flush())
		}
		if name := analysis.RuntimeName(&record); name != "" && !runtimes[name] {
			runtimes[name] = true
			fmt.Fprintln(cmd.ErrOrStderr(), "ran on", plain(name))
		}
		if f.artifacts == "" {
			dropped = dropped || len(record.Artifacts) > 0
		} else {
			err = saveArtifacts(c, record, filepath.Join(f.artifacts, record.ID))
		}
		if err = errors.Join(err, printJSON(out, record)); err != nil {
			return errors.Join(err, out.Flush())
		}
	}
	if dropped {
		fmt.Fprintln(cmd.ErrOrStderr(), "warning: the trials' artifacts were not kept; name a folder for them with --artifacts")
	}
	return out.Flush()
}

func saveArtifacts(c *coordinator.Coordinator, record trial.Record, dir string) error {
	for _, artifact := range record.Artifacts {
		content, err := c.Artifact(record.ID, artifact.Name)
		if err == nil {
			err = os.MkdirAll(dir, 0o777)
		}
		if err == nil {
			err = writeFileFrom(filepath.Join(dir, artifact.Name), content)
		}
		if err != nil {
			return err
		}
	}
	return nil
}
