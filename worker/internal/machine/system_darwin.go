package machine

import (
	"errors"
	"os"
	"os/exec"
	"runtime"

	"golang.org/x/sys/unix"

	"github.com/gcfarm/gcfarm/store/trial"
)

// Detect describes this host. macOS cannot pin, so its CPUs are only slots
// that keep more trials from running at once than there are CPUs.
func Detect() (*Host, error) {
	model, modelErr := unix.Sysctl("machdep.cpu.brand_string")
	kernel, kernelErr := unix.Sysctl("kern.osrelease")
	cores, coresErr := unix.SysctlUint32("hw.physicalcpu")
	memory, memoryErr := unix.SysctlUint64("hw.memsize")
	if err := errors.Join(modelErr, kernelErr, coresErr, memoryErr); err != nil {
		return nil, err
	}
	h := &Host{Machine: trial.Machine{
		OS: runtime.GOOS, Arch: runtime.GOARCH, Kernel: kernel, CPUModel: model,
		Cores: int(cores), Threads: runtime.NumCPU(), MemoryBytes: int64(memory),
	}}
	for cpu := range runtime.NumCPU() {
		h.cores = append(h.cores, core{threads: []int{cpu}, allowed: []int{cpu}})
	}
	return h, nil
}

// Affinity returns nil: no process is pinned.
func Affinity() ([]int, error) { return nil, nil }

// StartOn starts a command, unpinned.
func StartOn(cmd *exec.Cmd, _ []int) error { return cmd.Start() }

// PeakRSS returns the most memory that this process has had resident, or 0.
func PeakRSS() int64 {
	var usage unix.Rusage
	if unix.Getrusage(unix.RUSAGE_SELF, &usage) != nil {
		return 0
	}
	return usage.Maxrss // in bytes, unlike Linux
}

// PeakRSSOf returns 0: macOS tells it of another process only once that has ended.
func PeakRSSOf(int) int64 { return 0 }

// OfferToOOMKiller does nothing: macOS has no such setting.
func OfferToOOMKiller() {}

// OwnExecutable returns the path of this program.
func OwnExecutable() (string, error) { return os.Executable() }

// HugePagesOf returns false: macOS has no transparent huge pages.
func HugePagesOf(int) (own, shared int64, ok bool) { return 0, 0, false }
