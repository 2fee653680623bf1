package machine

import (
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"strings"

	"github.com/prometheus/procfs"
	"golang.org/x/sys/unix"

	"github.com/gcfarm/gcfarm/internal/cpulist"
)

// Detect describes this host, and the CPUs that this process is allowed now.
func Detect() (*Host, error) {
	allowed, err := Affinity()
	if err != nil {
		return nil, fmt.Errorf("read the allowed CPUs: %w", err)
	}
	return readHost("", allowed), nil
}

// Affinity returns the CPUs to which the caller is pinned, or nil on a system
// that cannot pin.
func Affinity() ([]int, error) {
	var set unix.CPUSet
	if err := unix.SchedGetaffinity(0, &set); err != nil {
		return nil, err
	}
	var cpus []int
	for cpu, count := 0, set.Count(); len(cpus) < count; cpu++ {
		if set.IsSet(cpu) {
			cpus = append(cpus, cpu)
		}
	}
	return cpus, nil
}

// StartOn starts a command pinned to some CPUs, or with none on the caller's.
// A child inherits the affinity of the thread that forks it, so every thread
// that it will ever have is pinned from its first instruction.
func StartOn(cmd *exec.Cmd, cpus []int) error {
	if len(cpus) == 0 {
		return cmd.Start()
	}
	var wanted unix.CPUSet
	for _, cpu := range cpus {
		wanted.Set(cpu)
	}
	started := make(chan error)
	go func() {
		runtime.LockOSThread()
		var before unix.CPUSet
		err := unix.SchedGetaffinity(0, &before)
		if err == nil {
			err = unix.SchedSetaffinity(0, &wanted)
		}
		if err != nil {
			runtime.UnlockOSThread()
			started <- fmt.Errorf("pin to CPUs %s: %w", cpulist.Format(cpus), err)
			return
		}
		err = cmd.Start()
		// A thread that cannot be restored stays locked, and so ends here.
		if unix.SchedSetaffinity(0, &before) == nil {
			runtime.UnlockOSThread()
		}
		started <- err
	}()
	return <-started
}

// PeakRSS returns the most memory that this process has had resident, or 0.
// It is not ru_maxrss, which starts at the parent's.
func PeakRSS() int64 { return peakRSS(procfs.Self()) }

// PeakRSSOf returns the same for any running process.
func PeakRSSOf(pid int) int64 { return peakRSS(procfs.NewProc(pid)) }

func peakRSS(process procfs.Proc, err error) int64 {
	if err != nil {
		return 0
	}
	status, _ := process.NewStatus()
	return int64(status.VmHWM)
}

// OfferToOOMKiller makes this process and its children the kernel's first
// choice when memory runs out, so that their worker lives to report it.
func OfferToOOMKiller() {
	_ = os.WriteFile("/proc/self/oom_score_adj", []byte("1000"), 0) // a sandbox may forbid it
}

// OwnExecutable returns a path that stays this program even when an upgrade
// replaces the file.
func OwnExecutable() (string, error) { return "/proc/self/exe", nil }

// HugePagesOf returns the bytes that a running process has in huge pages, of its
// own and of shared memory, or false if the system does not tell. The kernel walks
// the process's page tables for it.
func HugePagesOf(pid int) (own, shared int64, ok bool) {
	text, err := os.ReadFile(fmt.Sprintf("/proc/%d/smaps_rollup", pid)) // procfs leaves these lines out
	for line := range strings.Lines(string(text)) {
		var name string
		var kib int64
		_, _ = fmt.Sscan(line, &name, &kib) // the heading has no number
		switch name {
		case "AnonHugePages:", "Private_Hugetlb:":
			own += kib << 10
		case "ShmemPmdMapped:", "Shared_Hugetlb:":
			shared += kib << 10
		}
	}
	return own, shared, err == nil && len(text) > 0
}
