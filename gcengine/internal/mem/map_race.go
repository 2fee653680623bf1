//go:build race

package mem

import "unsafe"

// Race says whether the race detector is on, under which heaps must be small.
const Race = true

// mapBytes takes memory from Go's heap, the only kind that the race detector
// can see. It allocates words, for their alignment.
func mapBytes(n Size) ([]byte, error) {
	words := make([]uint64, n/Word+1)
	return unsafe.Slice((*byte)(unsafe.Pointer(&words[0])), n), nil
}

func unmapBytes([]byte) {}

func guard([]byte) {}
