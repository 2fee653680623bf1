package runtimes

import (
	"bytes"
	"fmt"
	"os"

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

// peakRSS returns the peak resident size of a running process, or 0.
func peakRSS(pid int) int64 {
	status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
	_, rest, _ := bytes.Cut(status, []byte("VmHWM:"))
	var size int64
	_, _ = fmt.Sscan(string(rest), &size)
	return size * kib
}
