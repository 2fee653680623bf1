package mem

import "golang.org/x/sys/unix"

// adviseHuge asks for transparent huge pages. A kernel without them refuses,
// which costs only speed.
func adviseHuge(b []byte) {
	if !Race {
		_ = unix.Madvise(b, unix.MADV_HUGEPAGE)
	}
}
