//go:build !noloadbarrier

package mem

// LoadBarrier says that reference loads test for bad colours.
const LoadBarrier = true
