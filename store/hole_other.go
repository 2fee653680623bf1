//go:build !linux

package store

import "os"

// punchHole does nothing here, where compaction has to do.
func punchHole(*os.File, int64, int64) {}
