package runtimes

import "golang.org/x/sys/unix"

const (
	monotonicClock = unix.CLOCK_UPTIME_RAW
	hasHugePages   = false
	// maxRSSUnit is the unit of getrusage's ru_maxrss.
	maxRSSUnit = 1
)

// macOS tells these of another process only once it has ended.

func processCPU(int) (int64, bool) { return 0, false }
func peakRSS(int) int64            { return 0 }
