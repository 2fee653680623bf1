package farmtest

import (
	"bytes"
	"fmt"
	"os"
	"strings"
	"syscall"
	"testing"

	"github.com/gcfarm/gcfarm/internal/wire"
)

func TestMain(m *testing.M) { os.Exit(Main(m)) }

// shortLease leaves room for a loaded machine, where a heartbeat can be late.
const shortLease = "2s"

func startFarm(t *testing.T, args ...string) *Farm {
	t.Helper()
	t.Parallel()
	return NewFarm(t, "", args...).Start()
}

func programSweep(program string, repeats int) string {
	return fmt.Sprintf("collectors: go/gc\nworkloads: %s\nwarmup: 0\nrepeats: %d\n", program, repeats)
}

func busy(w wire.Worker) bool { return w.Trial != nil }

func (f *Farm) awaitStarts(n int) []int {
	f.t.Helper()
	Eventually(f.t, fmt.Sprint(n, " programs have started"), func() bool { return len(f.Started()) >= n })
	return f.Started()
}

// awaitDeath waits for processes to end. One that nobody has reaped has ended.
func awaitDeath(t *testing.T, pids ...int) {
	t.Helper()
	for _, pid := range pids {
		Eventually(t, fmt.Sprint("process ", pid, " has died"), func() bool {
			stat, _ := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid))
			return syscall.Kill(pid, 0) != nil || bytes.Contains(stat, []byte(") Z "))
		})
	}
}

func contains(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("%q is not in:\n%.4000s", part, text)
		}
	}
}

// fails runs a process that must exit with a status and say some things.
func fails(t *testing.T, p *Process, status int, parts ...string) {
	t.Helper()
	if got := p.Start().Wait(); got != status {
		t.Errorf("%s exited with status %d, want %d", p.name, got, status)
	}
	contains(t, p.Log(), parts...)
}
