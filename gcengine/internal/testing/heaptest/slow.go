//go:build slow

package heaptest

// Slow says that the tests were asked to take their time, by the build tag "slow".
const Slow = true
