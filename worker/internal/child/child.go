// Package child is the trial process: it reads a runner's request, measures the
// trial, and writes the record. It links nothing of the farm but the record and the
// catalog, since it is also all that a user's own build needs.
package child

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"runtime/pprof"
	"syscall"

	"github.com/gcfarm/gcfarm/gcengine/workload"
	"github.com/gcfarm/gcfarm/internal/catalog"
	"github.com/gcfarm/gcfarm/store/trial"
	"github.com/gcfarm/gcfarm/worker/internal/machine"
)

// Executable is what a program can run as a trial process.
type Executable struct {
	// Own holds its workloads beyond the built-in ones, normalized.
	Own []workload.Workload
	// OnRuntime, if set, measures a trial of a real runtime, given its request.
	OnRuntime func(request json.RawMessage) (trial.Record, error)
}

// Serve does the job that the process's arguments ask for, and exits. It returns
// if they ask for none.
func (e Executable) Serve() {
	if len(os.Args) != 2 {
		return
	}
	var err error
	switch os.Args[1] {
	case DescribeArgument:
		err = json.NewEncoder(os.Stdout).Encode(Description{Protocol: ProtocolVersion, Catalog: catalog.Builtin(e.Own...)})
	case TrialArgument:
		// During initialisation this goroutine is tied to the main thread, which
		// would make every wake-up in the trial a switch of threads.
		done := make(chan error)
		go func() { done <- e.serveTrial() }()
		err = <-done
	default:
		return
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, "gcfarm:", err)
		os.Exit(1)
	}
	os.Exit(0)
}

// serveTrial is the whole life of a trial process.
func (e Executable) serveTrial() error {
	// Without blocking, the lifeline is watched by the poller and costs no thread.
	if err := syscall.SetNonblock(requestFD, true); err != nil {
		return fmt.Errorf("%s is for workers only: %w", TrialArgument, err)
	}
	lifeline := os.NewFile(requestFD, "request")
	var message json.RawMessage
	var req Request
	err := json.NewDecoder(lifeline).Decode(&message)
	if err = cmp.Or(err, json.Unmarshal(message, &req)); err != nil {
		return fmt.Errorf("read the trial's request: %w", err)
	}
	for fd := requestFD; fd < firstLockFD+req.Locks; fd++ {
		syscall.CloseOnExec(fd)
	}
	go func() {
		_, _ = io.Copy(io.Discard, lifeline)
		req.abandon()
	}()
	machine.OfferToOOMKiller()

	record, err := e.profiled(req, message)
	if err != nil {
		return err
	}
	e.checkKnownChecksum(&record)
	if record.CPUList, err = machine.Affinity(); err != nil {
		return err
	}
	if err := json.NewEncoder(os.NewFile(recordFD, "record")).Encode(record); err != nil {
		req.abandon()
		return err
	}
	return nil
}

// abandon ends a trial whose worker has died. Pdeathsig would not do: it fires
// when the forking thread ends, and misses grandchildren.
func (req Request) abandon() {
	_ = os.RemoveAll(req.Scratch)
	_ = syscall.Kill(-syscall.Getpgrp(), syscall.SIGKILL)
}

// profiled measures the trial, under Go's CPU profiler if that was asked for.
func (e Executable) profiled(req Request, message json.RawMessage) (trial.Record, error) {
	if req.CPUProfile == "" {
		return e.measure(req, message)
	}
	file, err := os.Create(req.CPUProfile)
	if err != nil {
		return trial.Record{}, err
	}
	if err := pprof.StartCPUProfile(file); err != nil {
		return trial.Record{}, errors.Join(err, file.Close())
	}
	record, err := e.measure(req, message)
	pprof.StopCPUProfile()
	return record, errors.Join(err, file.Close())
}

func (e Executable) measure(req Request, message json.RawMessage) (trial.Record, error) {
	switch {
	case catalog.KindOf(req.Spec.Collector) == catalog.Engine:
		return e.runOnEngine(req.Spec, req.ArtifactDir), nil
	case e.OnRuntime != nil:
		return e.OnRuntime(message)
	}
	record := catalog.NewRecord(req.Spec)
	record.Status = trial.Unsupported
	record.Error = fmt.Sprintf("the build %q runs only the engine's collectors, not %s", req.Spec.Build, req.Spec.Collector)
	return record, nil
}
