package event

import (
	"maps"
	"slices"
	"sync"
	"time"
)

// Span is a named stretch of time. Start counts from the start of the round.
type Span struct {
	Name            string
	Start, Duration time.Duration
}

// PauseSpan is a pause, from the request to stop until mutators may run.
type PauseSpan struct {
	Span
	// ToSafepoint is the first part of it, until all threads had stopped.
	ToSafepoint time.Duration
	// CPU is the CPU time of the whole process in it.
	CPU time.Duration
}

// Occupancy is the heap in use at one moment of a round.
type Occupancy struct {
	At    time.Duration
	Bytes int64
}

// Timings is what a Recorder has heard in one round.
type Timings struct {
	Pauses, Inspections []PauseSpan
	ResumeDelays        []time.Duration
	Stalls, Concurrent  []Span
	Phases              map[string]time.Duration
	Occupancy           []Occupancy
}

// Recorder is the listener that keeps a round's statistics.
type Recorder struct {
	mu      sync.Mutex
	start   time.Duration
	timings Timings
}

// Listen implements Listener.
func (r *Recorder) Listen(e Event) {
	if e.Kind > CollectionEnd {
		return
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	t, span := &r.timings, Span{Name: e.Name, Start: e.At - r.start, Duration: e.Duration}
	switch e.Kind {
	case Round:
		// The slices are reused, so a warm round barely allocates.
		r.start = e.At
		*t = Timings{
			Pauses: t.Pauses[:0], ResumeDelays: t.ResumeDelays[:0], Stalls: t.Stalls[:0],
			Concurrent: t.Concurrent[:0], Occupancy: t.Occupancy[:0], Phases: map[string]time.Duration{},
		}
	case Pause:
		t.Pauses = append(t.Pauses, PauseSpan{span, time.Duration(e.A), time.Duration(e.B)})
	case Inspection:
		t.Inspections = append(t.Inspections, PauseSpan{span, time.Duration(e.A), time.Duration(e.B)})
	case Resumed:
		t.ResumeDelays = append(t.ResumeDelays, e.Duration)
	case Stall:
		t.Stalls = append(t.Stalls, span)
	case Concurrent:
		t.Concurrent = append(t.Concurrent, span)
		t.Phases[e.Name] += e.Duration
	case Phase:
		t.Phases[e.Name] += e.Duration
	case CollectionStart, CollectionEnd:
		t.Occupancy = append(t.Occupancy, Occupancy{span.Start, int64(e.B)})
	default:
	}
}

// Timings returns a copy of the round's record, and when the round started.
func (r *Recorder) Timings() (Timings, time.Duration) {
	r.mu.Lock()
	defer r.mu.Unlock()
	t := r.timings
	return Timings{
		Pauses: slices.Clone(t.Pauses), Inspections: slices.Clone(t.Inspections), ResumeDelays: slices.Clone(t.ResumeDelays),
		Stalls: slices.Clone(t.Stalls), Concurrent: slices.Clone(t.Concurrent),
		Phases: maps.Clone(t.Phases), Occupancy: slices.Clone(t.Occupancy),
	}, r.start
}
