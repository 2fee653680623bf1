package gcengine

import (
	"time"
)

// Stats is what a heap has done in its current round. Offsets count from the
// round's start, which is [New] or [Heap.Reset].
type Stats struct {
	// Elapsed is the offset at which these figures were taken.
	Elapsed time.Duration
	// AllocatedBytes may lag by a buffer for each running mutator.
	AllocatedBytes int64
	UsedBytes      int64
	Collections    int64
	// PauseCount and PauseTime cover the whole round.
	PauseCount int64
	PauseTime  time.Duration

	// Since is 0 until a list has outgrown [Config.History] and lost its oldest
	// entries. All lists are complete for what began after it.
	Since  time.Duration
	Pauses []Pause
	// Inspections are the stops of retainer censuses, which are no part of the
	// collector's cost.
	Inspections []Pause
	// ResumeDelays holds, for each mutator that waited out a pause, the time
	// from the release until it ran.
	ResumeDelays []time.Duration
	// Stalls are the waits of mutators for the collector outside pauses.
	Stalls []Span
	// Concurrent are the collector's phases beside the mutators.
	Concurrent []Span
	// Phases is the total time in each phase, concurrent or not.
	Phases map[string]time.Duration
	// Occupancy is sampled before and after each collection.
	Occupancy []Occupancy
	// Counters holds the collector's counts, and the peak size of each kind of
	// side table as metadata.KIND.peak_bytes.
	Counters map[string]int64
}

// Span is a named stretch of a round.
type Span struct {
	Name            string
	Start, Duration time.Duration
}

// Pause is a stop of all mutators, from the request until they may run again.
type Pause struct {
	Span
	// ToSafepoint is its first part, until all had stopped.
	ToSafepoint time.Duration
	// CPU is the CPU time of the whole process in it.
	CPU time.Duration
}

// Occupancy is the heap in use at one offset.
type Occupancy struct {
	At    time.Duration
	Bytes int64
}

// Stats returns the figures of the current round, or none once the heap is
// closed.
func (h *Heap) Stats() Stats {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.unusable != nil {
		return Stats{}
	}
	t, start := h.recorder.Timings()
	s := Stats{
		Elapsed:        h.setup.Events.Now() - start,
		AllocatedBytes: h.core.Allocated(),
		UsedBytes:      int64(h.core.Collector.Used()),
		Collections:    h.core.Collections(),
		PauseCount:     t.PauseCount,
		PauseTime:      t.PauseTime,
		Since:          t.Since,
		ResumeDelays:   t.ResumeDelays,
		Phases:         t.Phases,
		Counters:       h.core.Report(),
	}
	for _, p := range t.Pauses {
		s.Pauses = append(s.Pauses, Pause{Span(p.Span), p.ToSafepoint, p.CPU})
	}
	for _, p := range t.Inspections {
		s.Inspections = append(s.Inspections, Pause{Span(p.Span), p.ToSafepoint, p.CPU})
	}
	for _, span := range t.Stalls {
		s.Stalls = append(s.Stalls, Span(span))
	}
	for _, span := range t.Concurrent {
		s.Concurrent = append(s.Concurrent, Span(span))
	}
	for _, o := range t.Occupancy {
		s.Occupancy = append(s.Occupancy, Occupancy(o))
	}
	return s
}
