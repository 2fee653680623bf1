package runtimes

import (
	"bufio"
	"cmp"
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
	tree   *tree
	rounds rounds
	stage  trial.Stage
	// log gets the lines of the runtime's log that come with the output.
	log *bufio.Writer
	// verdict is the first failure that the output showed.
	verdict error
}

// A batch job is sampled at a tenth of its age, within these bounds. The samples are
// taken on its own CPUs, so they must be few.
const shortestInterval, longestInterval = 20 * time.Millisecond, time.Second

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
	if e.process, err = startProcess(cmd, nil, e.output, e.programLine, func() { e.sample() }); err != nil {
		return fmt.Errorf("%s cannot start: %w", e.plan.program.Name, err)
	}
	e.tree = newTree(cmd.Process.Pid, e.plan.spec.Collector == "jvm/zgc" && hasHugePages)
	if !e.plan.portable && !e.plan.program.isService() {
		e.stage = trial.Measured
	}
	return nil
}

func (e *execution) programLine(line []byte, at, writtenBy int64) bool {
	if e.markerLine(line, at) {
		return true
	}
	e.mu.Lock()
	defer e.mu.Unlock()
	// A collection whose line is read late must not fall after the program's end.
	logged, err := e.adapter.observe(line, writtenBy)
	if logged {
		_, _ = fmt.Fprintf(e.log, "%s\n", line) // Flush reports the error.
	}
	if err != nil && e.verdict == nil {
		e.verdict = err
		// It may limp on without a thread, or thrash until the timeout.
		e.killAll()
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
	e.rounds.mark(line, e.tree.sample(at))
	if e.proceed != nil {
		e.stage = e.plan.stageOf(e.rounds.ended)
		if e.rounds.ended > e.plan.spec.Warmup {
			e.tree.countHugePages()
		}
		_, _ = e.proceed.Write([]byte{'\n'}) // A peer that has died is noticed by its exit.
	}
	return true
}

func (e *execution) sample() moment {
	e.mu.Lock()
	defer e.mu.Unlock()
	return e.tree.sample(monotonic())
}

// killAll kills every process of the program, parents first: a script that saw its
// child die would go on to its next line. The caller holds mu.
func (e *execution) killAll() {
	e.tree.sample(0)
	_ = e.process.cmd.Process.Kill() // It may have ended already.
	e.tree.signalDescendants(syscall.SIGKILL)
}

// kill ends what is left of the program, and waits for its output.
func (e *execution) kill() {
	e.mu.Lock()
	e.killAll()
	e.mu.Unlock()
	<-e.process.done
}

// finishBatch waits for a program that ends by itself, and returns what to measure.
func (e *execution) finishBatch(ctx context.Context, record *trial.Record) (*round, error) {
	if !e.plan.portable {
		e.watch(ctx)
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
	exit, state := e.sample(), e.process.cmd.ProcessState
	exit.at, exit.cpu, exit.hasCPU = e.process.ended, int64(state.UserTime()+state.SystemTime()), true
	for _, m := range e.tree.living() {
		m.abandoned = isRunning(m.pid)
	}
	last, earlier := e.rounds.last, e.rounds.ended
	switch {
	case last != nil && !last.end.hasCPU:
		// It ended before its last line was read.
		last.end.cpu, last.end.hasCPU = exit.cpu, last.end.at >= exit.at-int64(time.Millisecond)
		last.end.at = max(min(last.end.at, exit.at), last.start.at)
	case last != nil:
	case e.plan.portable:
		return nil, errors.New("the workload ended without finishing a round")
	case e.rounds.open:
		warn(record, "unended-round", "the program started a round and never ended it, so it is measured until the process exits")
		exit.at = max(exit.at, e.rounds.start.at)
		last = &round{start: e.rounds.start, end: exit}
	default:
		warn(record, "whole-process", "the program marks no round, so the whole process is measured, with start-up and no warm-up")
		last = &round{start: e.rounds.start, end: exit}
	}
	record.Warmup = max(earlier-1, 0)
	return last, nil
}

// watch samples a batch job until it ends.
func (e *execution) watch(ctx context.Context) {
	for counted := shortestInterval; ; {
		age := time.Duration(e.sample().at - e.started)
		if age >= counted*3/2 {
			e.countHugePages()
			counted = age
		}
		select {
		case <-time.After(min(max(age/10, shortestInterval), longestInterval)):
		case <-e.process.done:
			return
		case <-ctx.Done():
			return
		}
	}
}

func (e *execution) countHugePages() {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.tree.countHugePages()
}

// fill writes a round's figures into the record, once the program has ended.
func (e *execution) fill(record *trial.Record, r *round, worker *member) error {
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
	if e.plan.program.Load != nil {
		record.Warnings = append(record.Warnings, r.report.Warnings...)
	}
	if err := e.adapter.measure(window, record); err != nil {
		return err
	}
	record.WallNS, record.Checksum = &wall, r.report.Checksum.String()
	record.Operations, record.Errors = r.report.Operations, r.report.Errors
	record.AllocatedBytes = cmp.Or(r.report.AllocatedBytes, record.AllocatedBytes)
	if r.start.hasCPU && r.end.hasCPU {
		record.CPUNS = new(max(r.end.cpu-r.start.cpu, 0))
	}
	// The JVM counts the CPU time of pauses in ticks, which can add up to more than there was.
	if record.PauseCPUNS != nil && (record.CPUNS == nil || *record.PauseCPUNS >= *record.CPUNS) {
		record.PauseCPUNS = nil
	}
	if rss := e.maxRSS(worker); rss > 0 {
		// A memory limit must hold the program's other processes too.
		record.MaxRSSBytes = new(max(rss+worker.beside, e.tree.peakOwn))
	}
	record.HugePageBytes = worker.hugePages
	return nil
}

// maxRSS returns a process's peak resident size, or 0 if it is unknown.
func (e *execution) maxRSS(worker *member) int64 {
	if e.tree.heapInFile {
		if worker.heapFile == "" {
			return 0
		}
		return worker.peakRSS
	}
	// The peak that the exit reports is exact, but it is the highest of all the
	// program's processes, and starts from that of this one.
	floor := machine.PeakRSSOf(os.Getpid())
	for _, m := range e.tree.members {
		if m != worker && m.peakRSS >= worker.peakRSS {
			return worker.peakRSS
		}
	}
	if usage, ok := e.process.cmd.ProcessState.SysUsage().(*syscall.Rusage); ok && usage.Maxrss*maxRSSUnit > floor {
		return max(worker.peakRSS, usage.Maxrss*maxRSSUnit)
	}
	// Samples of a program that was gone in a moment show only its start.
	if !e.plan.portable && e.process.ended-e.started < int64(10*shortestInterval) {
		return 0
	}
	return worker.peakRSS
}
