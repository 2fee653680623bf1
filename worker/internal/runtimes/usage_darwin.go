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

// Nor does it list a process's children or say how it was started, so a program is
// its first process alone.

func reapedCPU(int) int64                       { return 0 }
func isRunning(int) bool                        { return false }
func childrenOf(int) []int                      { return nil }
func awaitExit(int) bool                        { return false }
func (*member) readIdentity()                   {}
func (*member) resident(bool) (peak, own int64) { return 0, 0 }
