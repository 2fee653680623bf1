package store

import (
	"os"

	"golang.org/x/sys/unix"
)

// punchHole does nothing on a file system without holes, where compaction has to do.
func punchHole(f *os.File, offset, size int64) {
	_ = unix.Fallocate(int(f.Fd()), unix.FALLOC_FL_PUNCH_HOLE|unix.FALLOC_FL_KEEP_SIZE, offset, size)
}
