package runtimes

import "golang.org/x/sys/unix"

const (
	monotonicClock = unix.CLOCK_UPTIME_RAW
	hasHugePages   = false
	// maxRSSUnit is the unit of getrusage's ru_maxrss.
	maxRSSUnit = 1
)

// processCPU returns nothing: macOS tells it of another process only once that has ended.
func processCPU(int) (int64, bool) { return 0, false }
