package runtimes

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"sync"
	"syscall"
	"time"

	"github.com/gcfarm/gcfarm/internal/gclog"
	"github.com/gcfarm/gcfarm/store/trial"
	"github.com/gcfarm/gcfarm/worker/internal/machine"
)

// execution is one run of a plan's program.
type execution struct {
	plan    *plan
	adapter adapter
	output  io.Writer
	process *process
	started int64
	// proceed tells a peer, which waits after each marker, to go on.
	proceed io.Writer

	// mu guards what follows, and the adapter, while the program or driver runs.
	mu     sync.Mutex
	rounds rounds
	// verdict is the first failure that the output showed.
	verdict error
	peakRSS int64
}

// rssInterval is how often the resident size of a small program is read.
const rssInterval = 20 * time.Millisecond

func (e *execution) start(cmd *exec.Cmd) error {
	var err error
	if e.plan.portable {
		if e.proceed, err = cmd.StdinPipe(); err != nil {
			return err
		}
	}
	e.mu.Lock()
	defer e.mu.Unlock()
	e.started = monotonic()
	e.rounds.start = moment{at: e.started, hasCPU: true}
	if e.process, err = startProcess(cmd, nil, e.output, e.programLine); err != nil {
		return fmt.Errorf("%s cannot start: %w", e.plan.program.Name, err)
	}
	return nil
}

func (e *execution) programLine(line []byte, at int64) bool {
	if e.markerLine(line, at) {
		return true
	}
	e.mu.Lock()
	defer e.mu.Unlock()
	logged, err := e.adapter.observe(line, at)
	if err != nil && e.verdict == nil {
		e.verdict = err
		// It may limp on without a thread, or thrash until the timeout.
		_ = e.process.cmd.Process.Kill()
	}
	return logged
}

// markerLine takes a line of the program or of its driver, if it is a marker.
func (e *execution) markerLine(line []byte, at int64) bool {
	if !isMarker(line) {
		return false
	}
	e.mu.Lock()
	defer e.mu.Unlock()
	e.rounds.mark(line, e.sample(at))
	if e.proceed != nil {
		_, _ = e.proceed.Write([]byte{'\n'}) // A peer that has died is noticed by its exit.
	}
	return true
}

// sample reads the program's usage. The caller holds mu.
func (e *execution) sample(at int64) moment {
	pid := e.process.cmd.Process.Pid
	now := moment{at: at}
	now.cpu, now.hasCPU = processCPU(pid)
	e.peakRSS = max(e.peakRSS, machine.PeakRSSOf(pid))
	return now
}

// finishBatch waits for a program that ends by itself, and returns what to measure.
func (e *execution) finishBatch(ctx context.Context, record *trial.Record) (*round, error) {
	if !e.plan.portable {
		e.watchRSS(ctx)
	}
	select {
	case <-e.process.done:
	case <-ctx.Done():
		return nil, interrupted(ctx, "while "+e.plan.program.Name+" ran")
	}
	switch {
	case e.verdict != nil:
		return nil, e.verdict
	case e.process.exitErr != nil:
		return nil, e.process.crash(e.plan.program.Name + " failed")
	}
	state := e.process.cmd.ProcessState
	exit := moment{at: e.process.ended, cpu: int64(state.UserTime() + state.SystemTime()), hasCPU: true}
	last := e.rounds.last
	switch {
	case last != nil && !last.end.hasCPU:
		// It ended before its last line was read.
		last.end = moment{at: min(last.end.at, exit.at), cpu: exit.cpu, hasCPU: last.end.at >= exit.at-int64(time.Millisecond)}
		last.end.at = max(last.end.at, last.start.at)
	case last != nil:
	case e.plan.portable:
		return nil, errors.New("the workload ended without finishing a round")
	case e.rounds.open:
		warn(record, "unended-round", "the program started a round and never ended it, so it is measured until the process exits")
		last = &round{start: e.rounds.start, end: moment{at: max(exit.at, e.rounds.start.at), cpu: exit.cpu, hasCPU: true}}
	default:
		warn(record, "whole-process", "the program marks no round, so the whole process is measured, with start-up and no warm-up")
		last = &round{start: e.rounds.start, end: exit}
	}
	return last, nil
}

// watchRSS follows a program for as long as it is smaller than this process.
// The peak that its exit reports starts from ours, and tells nothing until then.
func (e *execution) watchRSS(ctx context.Context) {
	ticker := time.NewTicker(rssInterval)
	defer ticker.Stop()
	for {
		e.mu.Lock()
		e.sample(0)
		outgrown := e.peakRSS >= machine.PeakRSSOf(os.Getpid())
		e.mu.Unlock()
		if outgrown {
			return
		}
		select {
		case <-ticker.C:
		case <-e.process.done:
			return
		case <-ctx.Done():
			return
		}
	}
}

// fill writes a round's figures into the record, once the program has ended.
func (e *execution) fill(record *trial.Record, r *round) error {
	if e.rounds.invalid != nil {
		return e.rounds.invalid
	}
	window := gclog.Window{Start: r.start.at, End: r.end.at}
	wall := window.End - window.Start
	if e.plan.portable {
		if wall = r.report.WallNS; r.report.StartNS != 0 {
			window = gclog.Window{Start: r.report.StartNS, End: r.report.StartNS + wall}
		}
		r.report.Errors = new(int64)
		if err := e.plan.readLatency(record); err != nil {
			return err
		}
	} else {
		record.Latency = r.report.Latency
	}
	if err := e.adapter.measure(window, record); err != nil {
		return err
	}
	record.WallNS, record.Checksum = &wall, r.report.Checksum.String()
	record.Operations, record.Errors, record.AllocatedBytes = r.report.Operations, r.report.Errors, r.report.AllocatedBytes
	if r.start.hasCPU && r.end.hasCPU {
		record.CPUNS = new(max(r.end.cpu-r.start.cpu, 0))
	}
	// The JVM counts the CPU time of pauses in ticks, which can add up to more than there was.
	if record.PauseCPUNS != nil && (record.CPUNS == nil || *record.PauseCPUNS >= *record.CPUNS) {
		record.PauseCPUNS = nil
	}
	if rss := e.maxRSS(); rss > 0 {
		record.MaxRSSBytes = &rss
	}
	return nil
}

// maxRSS returns the program's peak resident size, or 0 if it is unknown.
func (e *execution) maxRSS() int64 {
	usage, ok := e.process.cmd.ProcessState.SysUsage().(*syscall.Rusage)
	if ok && usage.Maxrss*maxRSSUnit > machine.PeakRSSOf(os.Getpid()) {
		return max(e.peakRSS, usage.Maxrss*maxRSSUnit)
	}
	// Samples of a program that was gone in a moment show only its start.
	if !e.plan.portable && e.process.ended-e.started < int64(10*rssInterval) {
		return 0
	}
	return e.peakRSS
}
