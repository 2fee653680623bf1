package mem

import "unsafe"

// FreeOne takes back the only element of a slice from Alloc.
func FreeOne[T any](a *Account, p *T) { Free(a, unsafe.Slice(p, 1)) }
