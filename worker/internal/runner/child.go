package runner

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"runtime/pprof"
	"syscall"

	"github.com/gcfarm/gcfarm/internal/catalog"
	"github.com/gcfarm/gcfarm/store/trial"
	"github.com/gcfarm/gcfarm/worker/internal/machine"
)

// A runner starts its own executable, which may be gcfarm, a test, or a user's
// program that embeds a worker. Taking over here, before any main function,
// makes each of them a trial process with no hook that could be forgotten.
func init() {
	if len(os.Args) != 2 {
		return
	}
	var err error
	switch os.Args[1] {
	case describeArgument:
		err = json.NewEncoder(os.Stdout).Encode(description{Protocol: protocolVersion, Catalog: catalog.Builtin()})
	case trialArgument:
		// This goroutine is tied to the main thread until initialisation ends,
		// which would make every wake-up in the trial a switch of threads.
		done := make(chan error)
		go func() { done <- serveTrial() }()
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
func serveTrial() error {
	// Without blocking, the lifeline is watched by the poller and costs no thread.
	if err := syscall.SetNonblock(requestFD, true); err != nil {
		return fmt.Errorf("%s is for workers only: %w", trialArgument, err)
	}
	lifeline := os.NewFile(requestFD, "request")
	var req request
	if err := json.NewDecoder(lifeline).Decode(&req); err != nil {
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

	record, err := req.profiled()
	if err != nil {
		return err
	}
	checkKnownChecksum(&record)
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
func (req request) abandon() {
	_ = os.RemoveAll(req.Scratch)
	_ = syscall.Kill(-syscall.Getpgrp(), syscall.SIGKILL)
}

// profiled measures the trial, under Go's CPU profiler if that was asked for.
func (req request) profiled() (trial.Record, error) {
	if req.CPUProfile == "" {
		return req.measure(), nil
	}
	file, err := os.Create(req.CPUProfile)
	if err != nil {
		return trial.Record{}, err
	}
	if err := pprof.StartCPUProfile(file); err != nil {
		return trial.Record{}, errors.Join(err, file.Close())
	}
	record := req.measure()
	pprof.StopCPUProfile()
	return record, file.Close()
}

func (req request) measure() trial.Record {
	if catalog.KindOf(req.Spec.Collector) == catalog.Engine {
		return runOnEngine(req.Spec, req.ArtifactDir)
	}
	if req.ShowOutput {
		req.Programs.Output = os.Stdout
	}
	return req.Programs.Run(context.Background(), req.Spec, req.DriverCPUs)
}
