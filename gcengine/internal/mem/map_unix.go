//go:build !race

package mem

import "golang.org/x/sys/unix"

// Race says whether the race detector is on, under which heaps must be small.
const Race = false

// mapBytes returns n zero bytes outside Go's heap.
func mapBytes(n Size) ([]byte, error) {
	return unix.Mmap(-1, 0, int(n), unix.PROT_READ|unix.PROT_WRITE, unix.MAP_PRIVATE|unix.MAP_ANON|unix.MAP_NORESERVE)
}

// unmapBytes can fail only for a slice that mapBytes did not return.
func unmapBytes(b []byte) { _ = unix.Munmap(b) }

// guard makes any access to b fault. Without it nil is merely not caught.
func guard(b []byte) { _ = unix.Mprotect(b, unix.PROT_NONE) }
