package runtimes

import (
	"bufio"
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/gcfarm/gcfarm/internal/catalog"
	"github.com/gcfarm/gcfarm/store/trial"
)

// Run runs one trial, as a child that inherits this process's CPUs and process
// group. A service's driver runs on driverCPUs, or beside the service if there
// are none. Every outcome is a record: its status says how the trial ended.
func (h *Host) Run(ctx context.Context, spec trial.Spec, driverCPUs []int) trial.Record {
	record := catalog.NewRecord(spec)
	record.Status = trial.OK
	if spec.Timeout > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, spec.Timeout)
		defer cancel()
	}
	if err := h.run(ctx, spec, driverCPUs, &record); err != nil {
		record.Status, record.Error = statusOf(err), err.Error()
	}
	return record
}

func (h *Host) run(ctx context.Context, spec trial.Spec, driverCPUs []int, record *trial.Record) error {
	p, err := h.plan(spec)
	if err != nil {
		return failf(trial.Unsupported, "%v", err)
	}
	record.Runtime.Version, record.Runtime.FlagSet = p.runtime.Version, p.flagSet
	if !p.portable {
		if record.Service = new(p.program.isService()); !*record.Service {
			record.Warmup = 0 // until it marks rounds
		}
	}
	p.driverCPUs, p.artifactDir = driverCPUs, h.ArtifactDir
	if p.scratch, err = os.MkdirTemp("", "gcfarm-runtime-"); err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(p.scratch) }()

	e := &execution{plan: p, adapter: newAdapter(p.runtime.Kind), stage: trial.Starting}
	closeOutput, err := e.openOutput(h.Output)
	if err != nil {
		return err
	}
	defer closeOutput()
	if err = e.run(ctx, record); err != nil {
		e.recordFailure(record, err)
	}
	e.keepArtifacts(record)
	return err
}

// run takes the program from its setup to its teardown.
func (e *execution) run(ctx context.Context, record *trial.Record) error {
	p := e.plan
	if err := p.prepare(ctx); err != nil {
		return err
	}
	settings, err := e.adapter.configure(ctx, p)
	for _, flag := range slices.Concat(settings.Env, settings.Flags) {
		// The folder's name is new each time, and would make equal trials look different.
		record.Runtime.Flags = append(record.Runtime.Flags, strings.ReplaceAll(flag, p.scratch+string(filepath.Separator), ""))
	}
	if err != nil {
		return err
	}
	if settings, err = e.adapter.deliver(settings); err != nil {
		return err
	}
	defer e.tearDown(ctx, record)
	if err := e.runSteps(ctx, "setup", p.program.Setup); err != nil {
		return err
	}
	return e.measure(ctx, settings, record)
}

// measure runs the program itself.
func (e *execution) measure(ctx context.Context, settings catalog.Settings, record *trial.Record) error {
	p := e.plan
	cmd := p.command(settings)
	if p.program.Stdin != "" {
		input, err := os.Open(p.program.resolve(p.program.Stdin))
		if err != nil {
			return err
		}
		defer func() { _ = input.Close() }()
		cmd.Stdin = input
	}
	log, err := os.Create(p.printedLog())
	if err != nil {
		return err
	}
	defer func() { _ = log.Close() }()
	e.log, p.launcherPath = bufio.NewWriter(log), cmd.Path
	began := time.Now()
	if err := e.start(cmd); err != nil {
		return err
	}

	finish := e.finishBatch
	if p.program.isService() {
		finish = e.serve
	}
	measured, err := finish(ctx, record)
	if err != nil {
		measured = &round{start: moment{at: e.started}, end: e.sample()}
	}
	e.kill()
	logErr := e.log.Flush()
	worker, unfit := e.adapter.attribute(work{e.tree, measured}, record)
	if !p.portable {
		record.ProgramID = p.programID(worker, began)
	}
	if err = graver(err, unfit); err != nil {
		return err
	}
	if worker.abandoned {
		return failf(trial.Unsupported, "%s ended and left its work running in the background; run it in the foreground", p.program.Name)
	}
	return errors.Join(logErr, e.fill(record, measured, worker))
}

// graver chooses between the way in which a program ended, and a reason why it was
// not the trial that was asked for. The second explains the first, as another heap
// explains running out of memory, unless the program never got to work.
func graver(ended, unfit error) error {
	_, refused := errors.AsType[refusal](ended)
	switch {
	case ended == nil && errors.Is(unfit, errNoJVM):
		return failf(trial.Unsupported, "%v", unfit)
	case ended == nil:
		return unfit
	case unfit != nil && !refused && !errors.Is(unfit, errNoJVM) && statusOf(ended) == trial.OutOfMemory:
		return unfit
	}
	return ended
}

// prepare makes the plan's program ready to start.
func (p *plan) prepare(ctx context.Context) error {
	if p.portable {
		return p.preparePeer(ctx)
	}
	if p.program.Literal {
		return nil
	}
	port, err := freePort()
	if err != nil {
		return err
	}
	own := filepath.Join(p.scratch, scratchParam)
	if err := os.Mkdir(own, 0o700); err != nil {
		return err
	}
	p.program = p.program.expanded(p.program.placeholders(p.params, port, own))
	// A choice among the parameters may have become a flag.
	if len(p.program.Args) > 0 {
		if err := checkArgs(p.program.Kind, p.program.Args); err != nil {
			return failf(trial.Unsupported, "%v", err)
		}
	}
	return nil
}
