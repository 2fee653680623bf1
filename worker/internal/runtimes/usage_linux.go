package runtimes

import "golang.org/x/sys/unix"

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
