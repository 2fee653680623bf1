package farmtest

import (
	"errors"
	"fmt"
	"net/http"
	"os"
	"strings"
	"syscall"
	"testing"

	"github.com/gcfarm/gcfarm/internal/testing/slow"
	"github.com/gcfarm/gcfarm/store/trial"
)

// needSmallDisk skips the test where a process cannot mount a file system in a
// user namespace. In CI it fails instead.
func needSmallDisk(t *testing.T, dir string) {
	t.Helper()
	probe := Gcfarm(t, "help").Setenv(smallDiskVariable, dir)
	err := probe.start()
	if err == nil && probe.Wait() != 0 {
		err = errors.New(probe.Log())
	}
	if err != nil {
		giveUp(t)("this system lets no process mount a file system in a user namespace of its own: %v", err)
	}
}

// onSmallDisk starts a farm and a worker, and returns a path on the farm's disk.
func onSmallDisk(t *testing.T) (f *Farm, worker *Process, filler string) {
	t.Parallel()
	f = NewFarm(t, "", "--lease", shortLease)
	needSmallDisk(t, f.Data)
	f.Serve.Setenv(smallDiskVariable, f.Data)
	return f, f.Start().Worker("w"), fmt.Sprintf("/proc/%d/root%s/filler", f.Serve.cmd.Process.Pid, f.Data)
}

func fill(t *testing.T, filler string) {
	if err := os.WriteFile(filler, make([]byte, 32<<20), 0o600); !errors.Is(err, syscall.ENOSPC) {
		t.Fatalf("filling the disk: %v", err)
	}
}

func (f *Farm) refusesForRoom(t *testing.T) {
	t.Helper()
	_, backupErr := f.Client.Get(t.Context(), "/api/v1/backup")
	_, submitErr := f.Client.Submit(t.Context(), []byte(QuickSweep))
	if !refusedWith(backupErr, http.StatusInsufficientStorage) || !refusedWith(submitErr, http.StatusInsufficientStorage) {
		t.Errorf("a backup gives %v, and a submission %v", backupErr, submitErr)
	}
}

func TestDiskThatFillsWithArtifactsIsFreedByDelete(t *testing.T) {
	slow.Test(t)
	f, _, filler := onSmallDisk(t)
	old := f.importWalls("old", 100, 60, 100_000)
	fill(t, filler)
	Check(t, os.Truncate(filler, Must(os.Stat(filler))(t).Size()-3<<20))
	id := f.Submit(eventSweep(190_000) + "repeats: 4")
	f.awaitUnready(t, id, "disk that holds the store is full")
	if f.refusesForRoom(t); strings.Contains(f.text("/metrics"), "\ngcfarm_store_errors_total 0\n") {
		t.Error("no error is counted")
	}
	f.outlast("w")
	if f.Ready() {
		t.Error("it is ready again, with nothing stored")
	}
	Command(t, 0, "delete", old, "--server", f.URL)
	for _, record := range f.Finish(id) {
		f.artifactOf(record)
	}
	Eventually(t, "the farm is ready", f.Ready)
}

func TestSweepCanBeCancelledAndDeletedOnADiskThatIsFullUnderNATS(t *testing.T) {
	slow.Test(t)
	f, w, filler := onSmallDisk(t)
	old := f.importWalls("old", 100, 60, 100_000)
	unwanted := f.Submit(QuickSweep + "hardware: absent\nrepeats: 200")
	id := f.Submit(programSweep(programWait, 4))
	f.AwaitWorker("w", busy)
	fill(t, filler)
	f.Release()
	w.AwaitLog("keeping it")
	f.awaitUnready(t, id, "disk that holds the store is full")
	f.refusesForRoom(t)
	Command(t, 0, "cancel", unwanted, "--server", f.URL)
	Command(t, 0, "delete", old, "--server", f.URL)
	AllHave(t, f.Finish(id), 4, trial.OK)
	Eventually(t, "the farm is ready", f.Ready)
}

func TestFullDiskLosesNothing(t *testing.T) {
	f, w, filler := onSmallDisk(t)
	id := f.Submit(programSweep(programWait, 4))
	f.AwaitWorker("w", busy)
	fill(t, filler)
	// This needs more room than the store has free within itself.
	large := QuickSweep + "repeats: 1\n" + strings.Repeat("# padding\n", 50_000)
	_, err := f.Client.Submit(t.Context(), []byte(large))
	if refusal, ok := errors.AsType[*Refusal](err); !ok || refusal.Code != http.StatusInsufficientStorage {
		t.Fatalf("submitting to a full disk: %v", err)
	}
	contains(t, err.Error(), "disk", "full")
	f.Release()
	w.AwaitLog("keeping it")

	Check(t, os.Remove(filler))
	AllHave(t, f.Finish(id), 4, trial.OK)
	AllHave(t, f.Finish(f.Submit(large)), 4, trial.OK)
	if n := len(f.Started()); n != 4 {
		t.Errorf("four trials started %d programs", n)
	}
	if sweeps, err := f.Client.Sweeps(t.Context()); err != nil || len(sweeps) != 2 {
		t.Errorf("sweeps: %+v, %v", sweeps, err)
	}
}
