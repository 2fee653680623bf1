package gclog

import (
	"github.com/gcfarm/gcfarm/internal/measure"
	"github.com/gcfarm/gcfarm/internal/report/diagnosis"
	"github.com/gcfarm/gcfarm/store/trial"
)

// watch turns the events of one run into the history that its diagnosis needs.
type watch struct {
	pauseKind EventKind
	// origin is the time at which the run's timeline starts.
	origin  int64
	history diagnosis.History
}

func (w *watch) add(e *Event) {
	h, at := &w.history, max(e.End-w.origin, 0)
	switch e.Kind {
	case Trigger:
		h.Trigger(at, e.Cause)
	case Collected:
		h.Collected(diagnosis.Collection{AtNS: at, Scope: e.Scope, Cause: e.Cause, Before: e.Before, After: e.Bytes, Capacity: e.Capacity})
	case EvacuationFailure:
		h.EvacuationFailure(at)
	case Stall:
		if e.Name == "Allocation Stall" {
			h.AllocationStall(at, e.Duration)
		}
	case Pacing:
		h.Pacing(at, e.Duration)
	case Safepoint, OtherSafepoint:
		h.Safepoint(at, e.ToSafepoint)
	case PauseCPU:
		h.PauseCPU(at, e.Period, e.Duration)
	case OutOfMemory:
		h.OutOfMemory(at, e.Name)
	default:
	}
	if e.Kind == w.pauseKind {
		// Waiting for a late thread is no fault of the heap.
		h.Pause(at, e.Duration-e.ToSafepoint, e.Cause)
	}
}

// conclusion is what the diagnosis of a run adds to its record.
type conclusion struct {
	diagnosis.Result
	survivors []trial.Survivors
}

func (w *watch) conclude(facts Facts, wall int64) conclusion {
	w.history.Timed = facts.Timed
	if !facts.Timed {
		wall = 0
	}
	c := conclusion{Result: diagnosis.Diagnose(diagnosis.Run{Collector: facts.Collector, HeapBytes: facts.HeapBytes, WallNS: wall}, &w.history)}
	if facts.Collector == "jvm/zgc" && !facts.LiveCounted {
		c.LiveIsUpperBound = c.LiveBytes != nil
	}
	if facts.Timed {
		c.survivors = w.history.Survivors(measure.TimelineLimit)
	}
	return c
}

func (c conclusion) fill(r *trial.Record) {
	r.Findings, r.LiveBytes, r.LiveIsUpperBound = c.Findings, c.LiveBytes, c.LiveIsUpperBound
	if r.Timeline != nil {
		r.Timeline.AfterCollection = c.survivors
	}
}
