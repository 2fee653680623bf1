//go:build amd64 && !race

package mem

// PlainSlots says that slots are read and written with plain instructions.
// On amd64 these already have acquire and release order, the compiler keeps
// stores in program order, and an atomic store would add a costly fence.
const PlainSlots = true
