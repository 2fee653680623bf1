package mem

import (
	"sync/atomic"
	"unsafe"
)

// Flag sets a byte of a table from Alloc to 1, as other threads may be doing too. A
// plain store is right for that on every processor. The race detector cannot know it,
// and Go has no atomic bytes, so there the word around the byte is updated instead.
func Flag(b *uint8) {
	if !Race {
		*b = 1
		return
	}
	offset := uintptr(unsafe.Pointer(b)) % 4
	var bits uint32
	(*[4]uint8)(unsafe.Pointer(&bits))[offset] = 1
	atomic.OrUint32((*uint32)(unsafe.Add(unsafe.Pointer(b), -int(offset))), bits)
}
