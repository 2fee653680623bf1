//go:build noloadbarrier

package mem

// LoadBarrier is false only in the build that measures what the barrier costs
// the collectors that have no use for it.
const LoadBarrier = false
