package runtimes

import (
	"context"
	"debug/buildinfo"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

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
	record.Runtime.Version = p.runtime.Version
	if p.scratch, err = os.MkdirTemp("", "gcfarm-runtime-"); err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(p.scratch) }()
	if err := p.prepare(ctx); err != nil {
		return err
	}

	e := &execution{plan: p, adapter: newAdapter(p.runtime.Kind), output: h.Output}
	flags, env, err := e.adapter.configure(p)
	if err != nil {
		return err
	}
	for _, flag := range slices.Concat(env, flags) {
		// The folder's name is new each time, and would make equal trials look different.
		record.Runtime.Flags = append(record.Runtime.Flags, strings.ReplaceAll(flag, p.scratch+string(filepath.Separator), ""))
	}
	cmd := p.command(flags, env)
	if p.runtime.Path == "" {
		record.Runtime.Version = goVersionOf(cmd)
	}
	if err := e.start(cmd); err != nil {
		return err
	}
	defer e.process.kill()

	var measured *round
	if len(p.program.Driver) > 0 {
		measured, err = e.serve(ctx, driverCPUs, record)
	} else {
		measured, err = e.finishBatch(ctx, record)
	}
	if err != nil {
		return err
	}
	if len(spec.Artifacts) > 0 {
		warn(record, "no-artifacts", "event logs and retainer profiles come from the engine's collectors only")
	}
	return e.fill(record, measured)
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
	p.instantiate(port)
	// A choice among the parameters may have become a flag.
	if err := checkArgs(p.program.Kind, p.program.Args); err != nil {
		return failf(trial.Unsupported, "%v", err)
	}
	return nil
}

func (p *plan) command(flags, env []string) *exec.Cmd {
	argv := p.program.Args
	if p.runtime.Kind != catalog.Go {
		argv = slices.Concat([]string{p.runtime.Path}, flags, argv)
	}
	cmd := p.commandIn(argv)
	cmd.Env = append(cmd.Env, env...)
	return cmd
}

// commandIn returns a command with the program's folder and environment. No
// shell is involved.
func (p *plan) commandIn(argv []string) *exec.Cmd {
	path := argv[0]
	if !filepath.IsAbs(path) && strings.ContainsRune(path, filepath.Separator) {
		path = filepath.Join(p.program.Dir, path)
	}
	cmd := exec.Command(path, argv[1:]...)
	cmd.Dir, cmd.Env = p.program.Dir, p.environ()
	return cmd
}

// goVersionOf returns the Go release that built a program, or "" for a script.
func goVersionOf(cmd *exec.Cmd) string {
	info, err := buildinfo.ReadFile(cmd.Path)
	if err != nil {
		return ""
	}
	return strings.TrimPrefix(info.GoVersion, "go")
}
