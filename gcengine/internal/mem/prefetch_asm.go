//go:build amd64 || arm64

package mem

// prefetch is in assembly because Go has no other way to ask for it.
func prefetch(address uintptr, n Size)
