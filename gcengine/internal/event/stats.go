package event

import (
	"maps"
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
	// Since is the latest end of anything that the lists have dropped, or 0.
	Since time.Duration
	// PauseCount and PauseTime include the pauses that were dropped.
	PauseCount int64
	PauseTime  time.Duration
}

// Recorder is the listener that keeps a round's statistics.
type Recorder struct {
	// Limit, at least 1, is the most entries that each list keeps.
	Limit int

	mu                  sync.Mutex
	start               time.Duration
	pauses, inspections history[PauseSpan]
	resumeDelays        history[time.Duration]
	stalls, concurrent  history[Span]
	occupancy           history[Occupancy]
	totals              Timings
}

// Listen implements Listener.
func (r *Recorder) Listen(e Event) {
	if e.Kind > CollectionEnd {
		return
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	span := Span{Name: e.Name, Start: e.At - r.start, Duration: e.Duration}
	end := span.Start + span.Duration
	switch e.Kind {
	case Round:
		r.startRound(e.At)
	case Pause:
		r.pauses.add(r.Limit, PauseSpan{span, time.Duration(e.A), time.Duration(e.B)}, end)
		r.totals.PauseCount++
		r.totals.PauseTime += e.Duration
	case Inspection:
		r.inspections.add(r.Limit, PauseSpan{span, time.Duration(e.A), time.Duration(e.B)}, end)
	case Resumed:
		r.resumeDelays.add(r.Limit, e.Duration, end)
	case Stall:
		r.stalls.add(r.Limit, span, end)
	case Concurrent:
		r.concurrent.add(r.Limit, span, end)
		r.totals.Phases[e.Name] += e.Duration
	case Phase:
		r.totals.Phases[e.Name] += e.Duration
	case CollectionStart, CollectionEnd:
		r.occupancy.add(r.Limit, Occupancy{span.Start, int64(e.B)}, end)
	default:
	}
}

func (r *Recorder) startRound(at time.Duration) {
	r.start, r.totals = at, Timings{Phases: map[string]time.Duration{}}
	r.pauses.reset()
	r.inspections.reset()
	r.resumeDelays.reset()
	r.stalls.reset()
	r.concurrent.reset()
	r.occupancy.reset()
}

// Timings returns a copy of the round's record, and when the round started.
func (r *Recorder) Timings() (Timings, time.Duration) {
	r.mu.Lock()
	defer r.mu.Unlock()
	t := r.totals
	t.Phases = maps.Clone(t.Phases)
	t.Pauses, t.Inspections, t.ResumeDelays = r.pauses.list(), r.inspections.list(), r.resumeDelays.list()
	t.Stalls, t.Concurrent, t.Occupancy = r.stalls.list(), r.concurrent.list(), r.occupancy.list()
	t.Since = max(r.pauses.lost, r.inspections.lost, r.resumeDelays.lost, r.stalls.lost, r.concurrent.lost, r.occupancy.lost)
	return t, r.start
}
