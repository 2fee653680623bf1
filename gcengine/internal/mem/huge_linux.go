package mem

import "golang.org/x/sys/unix"

// advise asks for transparent huge pages, or for none. A kernel without them
// refuses, which costs only speed.
func advise(b []byte, pages Pages) {
	advice := unix.MADV_HUGEPAGE
	if pages == SmallPages {
		advice = unix.MADV_NOHUGEPAGE
	}
	if !Race {
		_ = unix.Madvise(b, advice)
	}
}

// populate has the kernel map pages now, and keeps their content. One before 5.14
// refuses, and they are then mapped when first touched.
func populate(b []byte) {
	if !Race {
		_ = unix.Madvise(b, unix.MADV_POPULATE_WRITE)
	}
}
