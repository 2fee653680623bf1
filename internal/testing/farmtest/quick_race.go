//go:build race

package farmtest

// Under the race detector the engine is a hundred times slower, so QuickSweep's trees are smaller.
const (
	quickDepth    = "8"
	QuickChecksum = "25774"
)
