package runner

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/gcfarm/gcfarm/internal/catalog"
	"github.com/gcfarm/gcfarm/internal/cpulist"
	"github.com/gcfarm/gcfarm/internal/scratch"
	"github.com/gcfarm/gcfarm/store/trial"
	"github.com/gcfarm/gcfarm/worker/internal/child"
	"github.com/gcfarm/gcfarm/worker/internal/machine"
	"github.com/gcfarm/gcfarm/worker/internal/runtimes"
)

// runtimeGrace lets a real runtime's adapter report the timeout itself, since it
// knows what the trial was waiting for, and read its log.
const runtimeGrace = 10 * time.Second

var errTimeout = errors.New("timeout")

// execute runs the trial process on reserved cores, and explains how it ended.
func (r *Runner) execute(ctx context.Context, job Job, cores *machine.Reservation) trial.Record {
	spec, executable := job.Spec, r.executable(job.Spec)
	id, err := executable.identify()
	req := request{Request: child.Request{Spec: spec, Locks: len(cores.Locks), ArtifactDir: job.ArtifactDir, CPUProfile: job.CPUProfile}}
	var grace, teardown time.Duration
	if err == nil && catalog.KindOf(spec.Collector) != catalog.Engine {
		req.Programs, req.DriverCPUs, req.ShowOutput = r.programs, cores.DriverCPUs, job.Output != nil
		if grace = runtimeGrace; r.programs.HasTeardown(spec.Cell) {
			teardown = runtimes.TeardownTime
		}
		var remove func()
		if req.Scratch, remove, err = scratch.New("trial"); err == nil {
			defer remove()
		}
	}
	if err != nil {
		return failed(spec, trial.Crashed, "cannot start: "+err.Error())
	}

	watch, started := r.host.Watch(cores.Placement), time.Now()
	p, err := start(executable.path, req, cores, job.Output)
	if err != nil {
		return failed(spec, trial.Crashed, "cannot start: "+err.Error())
	}
	if spec.Timeout > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeoutCause(ctx, spec.Timeout+grace, errTimeout)
		defer cancel()
	}
	record, delivered := p.wait(ctx, teardown)
	ended := time.Now()

	switch {
	case delivered:
	case errors.Is(context.Cause(ctx), errTimeout):
		record = failed(spec, trial.Timeout, fmt.Sprintf("killed at the timeout of %s", spec.Timeout))
	case ctx.Err() != nil:
		record = failed(spec, trial.Cancelled, "cancelled while it ran")
	default:
		record = failed(spec, trial.Crashed, p.obituary())
	}
	if record.Status == trial.Crashed && strings.Contains(strings.ToLower(record.Error), "kill") && watch.KilledForMemory() {
		record.Status, record.Error = trial.OutOfMemory, "the kernel killed the trial for lack of memory: "+record.Error
	}
	if record.Status == trial.OK {
		record.Warnings = append(record.Warnings, pinningWarnings(cores.CPUs, record.CPUList)...)
		record.Warnings = append(record.Warnings, watch.Warnings(p.cpuTime())...)
	}
	record.BuildID, record.StartedAt, record.EndedAt = id, started.UTC(), ended.UTC()
	return record
}

// pinningWarnings compares the CPUs that a trial was given with those on which
// it found itself at the end.
func pinningWarnings(given, found []int) []trial.Warning {
	switch {
	case slices.Equal(given, found):
		return nil
	case len(found) == 0:
		return []trial.Warning{{Code: "unpinned", Message: "this system cannot pin a process, so the trial could use every CPU"}}
	}
	return []trial.Warning{{Code: "unpinned", Message: fmt.Sprintf("the trial was pinned to CPUs %s, but ended on %s",
		cpulist.Format(given), cpulist.Format(found))}}
}

// process is a running trial process.
type process struct {
	cmd *exec.Cmd
	// lifeline carries the request, and by closing tells of this process's death.
	lifeline *os.File
	records  *os.File
	stderr   tail
}

func start(path string, req request, cores *machine.Reservation, output io.Writer) (*process, error) {
	message, err := json.Marshal(req)
	if err != nil {
		return nil, err
	}
	theirRequest, lifeline, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	defer theirRequest.Close()
	records, theirRecord, err := os.Pipe()
	if err != nil {
		lifeline.Close()
		return nil, err
	}
	defer theirRecord.Close()

	p := &process{lifeline: lifeline, records: records}
	p.cmd = &exec.Cmd{
		Path:        path,
		Args:        []string{"gcfarm", child.TrialArgument},
		Env:         trialEnvironment(),
		Stdout:      output,
		Stderr:      &p.stderr,
		ExtraFiles:  append([]*os.File{theirRequest, theirRecord}, cores.Locks...),
		SysProcAttr: &syscall.SysProcAttr{Setpgid: true},
		WaitDelay:   time.Second, // for a child that left the group with standard error open
	}
	if req.Scratch != "" {
		p.cmd.Env = append(p.cmd.Env, "TMPDIR="+req.Scratch)
	}
	if err := machine.StartOn(p.cmd, cores.CPUs); err != nil {
		lifeline.Close()
		records.Close()
		return nil, err
	}
	// The cores now belong to the trial alone, so a frozen worker holds none.
	cores.Close()
	// A process that dies before it has read this is explained by its exit.
	go func() { _, _ = lifeline.Write(message) }()
	return p, nil
}

// wait returns the record, if the process delivers one before it dies or ctx
// ends. Either way, nothing of its group is left running. If it has a teardown, it
// is told when ctx ends, and has that much longer.
func (p *process) wait(ctx context.Context, teardown time.Duration) (record trial.Record, delivered bool) {
	defer p.lifeline.Close()
	defer p.records.Close()
	stop := context.AfterFunc(ctx, func() {
		if teardown > 0 {
			_ = p.cmd.Process.Signal(syscall.SIGTERM)
		}
		time.AfterFunc(teardown, func() { p.records.Close() })
	})
	defer stop()
	err := json.NewDecoder(p.records).Decode(&record)

	// The leader is reaped only after the kill, so its number cannot have gone
	// to another group. A leader that has died keeps its own exit status.
	_ = syscall.Kill(-p.cmd.Process.Pid, syscall.SIGKILL)
	_ = p.cmd.Wait()
	return record, err == nil && record.Status != ""
}

func (p *process) cpuTime() time.Duration {
	return p.cmd.ProcessState.UserTime() + p.cmd.ProcessState.SystemTime()
}

// obituary describes a process that ended without a record.
func (p *process) obituary() string {
	text := fmt.Sprintf("the trial's process ended without a result (%s)", p.cmd.ProcessState)
	if output := p.stderr.String(); output != "" {
		text += ":\n" + output
	}
	return text
}

// trialEnvironment is this process's, without the farm's settings, which hold
// its tokens, and without those of Go's runtime, which would skew the figures.
func trialEnvironment() []string {
	return slices.DeleteFunc(os.Environ(), func(entry string) bool {
		return slices.ContainsFunc([]string{"GCFARM_", "NATS_", "GOGC=", "GOMEMLIMIT=", "GOMAXPROCS="},
			func(prefix string) bool { return strings.HasPrefix(entry, prefix) })
	})
}
