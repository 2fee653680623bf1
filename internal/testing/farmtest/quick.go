//go:build !race

package farmtest

// The depth of QuickSweep's trees, and the checksum of its trials.
const (
	quickDepth    = "12"
	QuickChecksum = "674478"
)
