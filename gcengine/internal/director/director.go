// Package director decides when a concurrent cycle starts. It is a pure model:
// it is told the time and what has been allocated, and touches no heap.
package director

import (
	"time"

	"github.com/gcfarm/gcfarm/gcengine/internal/mem"
)

// Cause is why a cycle starts.
type Cause string

// The director's causes, and None for no cycle.
const (
	None           Cause = ""
	WarmUp         Cause = "warm_up"
	AllocationRate Cause = "allocation_rate"
	LowMemory      Cause = "low_memory"
	Timer          Cause = "timer"
)

const (
	// The first cycles start at one, two and three tenths of the heap, to
	// measure how long a cycle takes while there is still room to be wrong.
	warmUpCycles = 3
	// lowShare is the part of the heap that is too little to have free.
	lowShare = 20
	// The allocation rate is sampled each time 1/samplesPerHeap of the heap
	// has been allocated.
	samplesPerHeap = 64
	// weight is that of the newest sample in an estimate.
	weight = 0.3
)

// Reading is the state of the heap at one moment.
type Reading struct {
	Now time.Duration
	// Allocated is the total so far, and Free what is left of the heap.
	Allocated, Free mem.Size
}

// Director holds the settings and what has been learnt from past cycles.
type Director struct {
	Heap mem.Size
	// SpikeTolerance is the factor by which allocation may exceed the
	// prediction during a cycle without a stall.
	SpikeTolerance float64
	// Interval, if not 0, is the longest time from one cycle's end to the next.
	Interval time.Duration

	cycles int
	// rate is in bytes a second, between cycles.
	rate float64
	// lead is how many seconds of allocation at that rate a cycle needs. It is
	// less than the cycle's length where the cycle takes CPU from the mutators.
	lead                  float64
	sampled, began, ended Reading
}

// Start gives the director the first reading of an empty heap.
func (d *Director) Start(r Reading) { d.sampled, d.ended = r, r }

// Decide returns the cause for which a cycle should start now, if any. It is
// asked between cycles, as memory is allocated.
func (d *Director) Decide(r Reading) Cause {
	if bytes := r.Allocated - d.sampled.Allocated; bytes >= d.Heap/samplesPerHeap && r.Now > d.sampled.Now {
		d.rate = estimate(d.rate, float64(bytes)/(r.Now-d.sampled.Now).Seconds())
		d.sampled = r
	}
	low := d.Heap / lowShare
	switch {
	case d.Interval > 0 && d.UntilTimer(r.Now) <= 0:
		return Timer
	case r.Allocated == d.ended.Allocated:
		return None
	case r.Free <= low:
		return LowMemory
	case d.cycles < warmUpCycles && d.Heap-r.Free >= d.Heap/10*mem.Size(d.cycles+1):
		return WarmUp
	case float64(r.Free-low) <= d.SpikeTolerance*d.rate*d.lead:
		return AllocationRate
	}
	return None
}

// UntilTimer returns the time left of the interval.
func (d *Director) UntilTimer(now time.Duration) time.Duration { return d.ended.Now + d.Interval - now }

// Begin notes the start of a cycle.
func (d *Director) Begin(r Reading) { d.began = r }

// End notes its end, and whether a mutator had to wait for it.
func (d *Director) End(r Reading, waited bool) {
	lead := (r.Now - d.began.Now).Seconds()
	if !waited && d.rate > 0 {
		lead = min(lead, max(lead/4, float64(r.Allocated-d.began.Allocated)/d.rate))
	}
	d.lead = estimate(d.lead, lead)
	d.cycles++
	d.sampled, d.ended = r, r
}

// estimate follows a rise at once and a fall slowly, since a cycle that starts
// late costs a stall, and one that starts early only some CPU.
func estimate(old, sample float64) float64 { return max(sample, old+weight*(sample-old)) }
