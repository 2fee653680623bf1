package mem

import "unsafe"

// CacheLine is the unit in which memory reaches the processor.
const CacheLine = 64

// Prefetch starts to bring n bytes into the cache, at least one line, and does
// not wait for them. They need not be mapped.
func (m Memory) Prefetch(a Addr, n Size) { prefetch(uintptr(m.Base)+uintptr(a), n) }

// PrefetchEntry is Memory.Prefetch for an entry of a side table.
func PrefetchEntry[T any](entry *T) { prefetch(uintptr(unsafe.Pointer(entry)), 1) }
