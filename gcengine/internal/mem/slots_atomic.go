//go:build !amd64 || race

package mem

// PlainSlots is false where the CPU orders memory weakly or the race detector
// watches: there, slots are read with acquire and written with release order.
const PlainSlots = false
