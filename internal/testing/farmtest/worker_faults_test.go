package farmtest

import (
	"fmt"
	"syscall"
	"testing"

	"github.com/gcfarm/gcfarm/internal/wire"
	"github.com/gcfarm/gcfarm/store/trial"
)

func ranAs(t *testing.T, records []trial.Record, worker string, attempt int) {
	t.Helper()
	AllHave(t, records, 1, trial.OK)
	if r := records[0]; r.Worker != worker || r.Attempt != attempt {
		t.Errorf("the result is of %s in attempt %d, want %s in attempt %d", r.Worker, r.Attempt, worker, attempt)
	}
}

func TestKilledWorkerTakesItsTrialAlongAndAnotherRunsIt(t *testing.T) {
	f := startFarm(t, "--lease", shortLease)
	first := f.Worker("first")
	id := f.Submit(programSweep(programWait, 1))
	pids := f.awaitStarts(1)
	first.Kill()
	awaitDeath(t, pids...)
	f.Release()
	f.Worker("second")
	ranAs(t, f.Finish(id), "second", 2)
}

func TestTerminatedWorkerHandsItsTrialBackAtOnce(t *testing.T) {
	f := startFarm(t, "--lease", "1h")
	first := f.Worker("first")
	id := f.Submit(programSweep(programWait, 1))
	pids := f.awaitStarts(1)
	first.Stop()
	awaitDeath(t, pids...)
	f.Release()
	f.Worker("second")
	ranAs(t, f.Finish(id), "second", 1)
}

func TestFrozenWorkerReturnsTooLate(t *testing.T) {
	f := startFarm(t, "--lease", shortLease)
	frozen := f.Worker("frozen")
	id := f.Submit(programSweep(programWait, 1))
	f.awaitStarts(1)
	frozen.Signal(syscall.SIGSTOP)
	f.Release() // its trial ends, with a result that it cannot deliver
	second := f.Worker("second")
	ranAs(t, f.Finish(id), "second", 2)

	second.Stop()
	frozen.Signal(syscall.SIGCONT)
	// Results are stored in order, so once its next has arrived, so has the late one.
	ranAs(t, f.Finish(f.Submit(programSweep(programWait, 1))), "frozen", 1)
	ranAs(t, f.Finish(id), "second", 2)
}

func TestHangingTrialIsKilledWithItsChildren(t *testing.T) {
	f := startFarm(t)
	f.Worker("w")
	id := f.Submit(programSweep(programHang, 1))
	pids := f.awaitStarts(2)
	Command(t, 0, "cancel", id, "--server", f.URL)
	awaitDeath(t, pids...)
	AllHave(t, f.Finish(id), 1, trial.Cancelled)

	AllHave(t, f.Finish(f.Submit(programSweep(programHang, 1)+"timeout: 2s")), 1, trial.Timeout)
	awaitDeath(t, f.Started()...)
}

func TestCrashIsAResultAndTheQueueMovesOn(t *testing.T) {
	f := startFarm(t)
	f.Worker("w")
	records := f.Finish(f.Submit(programSweep(programCrash, 3)))
	AllHave(t, records, 3, trial.Crashed)
	contains(t, records[0].Error, fmt.Sprint("status ", programFailure), lastWords)
	if n := len(f.Started()); n != 3 {
		t.Errorf("three trials started %d programs", n)
	}
}

func TestTrialThatTakesItsWorkerDownIsGivenUp(t *testing.T) {
	f := startFarm(t, "--lease", shortLease)
	w := f.Worker("w")
	id := f.Submit(programSweep(programWait, 1))
	for attempt := 1; attempt <= 3; attempt++ {
		f.awaitStarts(attempt)
		w.Kill()
		w.Start()
	}
	records := f.Finish(id)
	AllHave(t, records, 1, trial.Crashed)
	contains(t, records[0].Error, "3 attempts")
	if n := len(f.Started()); n != 3 {
		t.Errorf("the trial started %d times", n)
	}
}

func TestWorkerWaitsForItsCoordinator(t *testing.T) {
	t.Parallel()
	f := NewFarm(t, "")
	early, impatient := f.NewWorker("early").Start(), f.NewWorker("impatient").Start()
	early.AwaitLog("waiting for the coordinator")
	impatient.AwaitLog("waiting for the coordinator")
	impatient.Stop()
	f.Start().AwaitWorker("early", func(wire.Worker) bool { return true })
}
