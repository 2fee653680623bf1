package runtimes

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/prometheus/procfs"
	"golang.org/x/sys/unix"
)

const (
	monotonicClock = unix.CLOCK_MONOTONIC
	hasHugePages   = true
	// maxRSSUnit is the unit of getrusage's ru_maxrss.
	maxRSSUnit = kib
)

// processCPU returns the CPU time of all threads of a process that still exists.
func processCPU(pid int) (int64, bool) {
	// The clock that clock_getcpuclockid(3) would return.
	const cpuClockSched = 2
	var used unix.Timespec
	err := unix.ClockGettime(^int32(pid)<<3|cpuClockSched, &used)
	return used.Nano(), err == nil
}

// userHZ is the unit of the times in /proc, on every architecture that Go supports.
const userHZ = 100

func statOf(pid int) (procfs.ProcStat, error) {
	process, err := procfs.NewProc(pid)
	if err != nil {
		return procfs.ProcStat{}, err
	}
	return process.Stat()
}

// reapedCPU returns the CPU time of the children that a process has waited for.
func reapedCPU(pid int) int64 {
	stat, _ := statOf(pid) // One that is gone has none.
	return int64(stat.CUTime+stat.CSTime) * (1e9 / userHZ)
}

// isRunning is false for a process that has ended, even if nobody has waited for it.
func isRunning(pid int) bool {
	stat, err := statOf(pid)
	return err == nil && stat.State != "Z"
}

// childrenOf asks each thread, since a child belongs to the one that started it.
func childrenOf(pid int) []int {
	var children []int
	tasks := fmt.Sprintf("/proc/%d/task/", pid)
	threads, _ := os.ReadDir(tasks) // Any of them may end meanwhile.
	for _, thread := range threads {
		list, _ := os.ReadFile(tasks + thread.Name() + "/children")
		for word := range strings.FieldsSeq(string(list)) {
			if child, err := strconv.Atoi(word); err == nil {
				children = append(children, child)
			}
		}
	}
	return children
}

// awaitExit returns when a child has ended, and leaves it there to be read.
func awaitExit(pid int) bool {
	for {
		if err := unix.Waitid(unix.P_PID, pid, new(unix.Siginfo), unix.WEXITED|unix.WNOWAIT, nil); !errors.Is(err, unix.EINTR) {
			return err == nil
		}
	}
}

// readIdentity keeps what it knew of a process that is ending, and tells nothing.
func (m *member) readIdentity() {
	process, err := procfs.NewProc(m.pid)
	if err != nil {
		return
	}
	var id identity
	if id.argv, _ = process.CmdLine(); slices.Equal(id.argv, m.argv) {
		return
	}
	id.environ, _ = process.Environ()
	id.executable, _ = process.Executable()
	id.dir, _ = process.Cwd()
	// In the middle of an exec, the parts would be those of two programs.
	if again, _ := process.CmdLine(); len(id.argv) > 0 && len(id.environ) > 0 && id.dir != "" && slices.Equal(again, id.argv) {
		m.identity = id
	}
}

// resident returns the peak resident size, and what the process has now without the
// files that others may map too. For a heap in a file the kernel's peak is of no use:
// it counts a page once for each of up to three mappings, and not at all until it is
// touched, though it is taken from the start. The file's own size counts instead,
// with the rest of the process as it is now.
func (m *member) resident(heapInFile bool) (peak, own int64) {
	process, err := procfs.NewProc(m.pid)
	if err != nil {
		return 0, 0
	}
	status, _ := process.NewStatus() // One that has ended has no memory.
	if !heapInFile {
		return int64(status.VmHWM), int64(status.RssAnon)
	}
	if m.heapFile == "" {
		descriptors, _ := filepath.Glob(fmt.Sprintf("/proc/%d/fd/*", m.pid))
		for _, path := range descriptors {
			if target, _ := os.Readlink(path); strings.Contains(target, "java_heap") {
				m.heapFile = path
			}
		}
	}
	own = int64(status.RssAnon) + allocatedBytes(m.heapFile)
	return own + int64(status.RssFile), own
}
