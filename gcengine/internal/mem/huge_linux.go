package mem

import "golang.org/x/sys/unix"

// adviseHuge asks for transparent huge pages. A kernel without them refuses,
// which costs only speed.
func adviseHuge(b []byte) {
	if !Race {
		_ = unix.Madvise(b, unix.MADV_HUGEPAGE)
	}
}

// populate has the kernel map pages now, and keeps their content. One before 5.14
// refuses, and they are then mapped when first touched.
func populate(b []byte) {
	if !Race {
		_ = unix.Madvise(b, unix.MADV_POPULATE_WRITE)
	}
}
