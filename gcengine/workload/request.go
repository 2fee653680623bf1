package workload

import "time"

// Request is one timed request.
type Request struct {
	// Start counts from the start of the round. In an open loop it is the
	// scheduled arrival.
	Start   time.Duration
	Latency time.Duration
}

// clock reads the monotonic time since a round began.
type clock struct{ origin time.Time }

func newClock() clock { return clock{time.Now()} }

func (c clock) now() time.Duration { return time.Since(c.origin) }

// finish records a request that began at start and ends now, and returns now:
// in a closed loop, the start of the next.
func (t *thread) finish(start time.Duration) time.Duration {
	now := t.clock.now()
	t.requests = append(t.requests, Request{Start: start, Latency: now - start})
	t.operations++
	return now
}
