package farmtest

import (
	"errors"
	"fmt"
	"net/http"
	"os"
	"strings"
	"syscall"
	"testing"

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
	if err == nil {
		return
	}
	giveUp := t.Skipf
	if os.Getenv("CI") != "" {
		giveUp = t.Fatalf
	}
	giveUp("this system lets no process mount a file system in a user namespace of its own: %v", err)
}

func TestFullDiskLosesNothing(t *testing.T) {
	t.Parallel()
	f := NewFarm(t, "", "--lease", shortLease)
	needSmallDisk(t, f.Data)
	f.Serve.Setenv(smallDiskVariable, f.Data)
	w := f.Start().Worker("w")
	id := f.Submit(programSweep(programWait, 4))
	f.AwaitWorker("w", busy)

	filler := fmt.Sprintf("/proc/%d/root%s/filler", f.Serve.cmd.Process.Pid, f.Data)
	if err := os.WriteFile(filler, make([]byte, 32<<20), 0o600); !errors.Is(err, syscall.ENOSPC) {
		t.Fatalf("filling the disk: %v", err)
	}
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
