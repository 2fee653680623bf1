package gclog

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/gcfarm/gcfarm/internal/measure"
	"github.com/gcfarm/gcfarm/store/trial"
)

// Window is a stretch of a log's clock.
type Window struct{ Start, End int64 }

// Summary gathers events into the figures of a record, in bounded memory.
type Summary struct {
	// window, if set, is the only stretch that counts.
	window *Window
	// pauseKind is the kind of event that counts as a pause.
	pauseKind EventKind

	collections                              int64
	pauses, toSafepoint, atSafepoint, stalls measure.Accumulator
	pauseCPU                                 *int64
	paced                                    bool
	phases, counters                         tally

	// exact holds every pause and stall, for the MMU, until there are too many.
	exact   []trial.Span
	tooMany bool
	drawn   drawing

	allocated, promoted *int64
	causes              causeTally
	// watch follows the run for its diagnosis. It is nil where several runs are
	// counted together, and each has its own.
	watch *watch
}

// maxExactPauses bounds the memory that the MMU may take.
const maxExactPauses = 1 << 19

const minCollectionsForAllocation = 10

// NewSummary returns a summary that takes its pauses from events of one kind,
// Pause or Safepoint. With a window, it counts only what happened within.
func NewSummary(pauses EventKind, window *Window) *Summary {
	s := &Summary{window: window, pauseKind: pauses, watch: &watch{pauseKind: pauses}}
	if window != nil {
		s.watch.origin = window.Start
	}
	return s
}

// Add counts an event.
func (s *Summary) Add(e Event) { s.add(&e) }

func (s *Summary) add(e *Event) {
	if !s.clip(e) {
		return
	}
	if s.watch != nil {
		s.watch.add(e)
	}
	if e.Kind == Safepoint {
		s.toSafepoint.Add(e.ToSafepoint)
	}
	span := trial.Span{Name: e.Name, StartNS: e.End - e.Duration, DurationNS: e.Duration}
	switch e.Kind {
	case s.pauseKind:
		s.addPause(e, span)
	case Collection:
		s.collections++
	case Stall, Pacing:
		s.stalls.Add(e.Duration)
		*s.phases.at(e.Name) += e.Duration
		s.countStall(e)
		if e.Kind == Stall {
			s.drawn.stalls.add(span)
			s.keepExact(span)
		}
	case Concurrent:
		*s.phases.at(e.Name) += e.Duration
		s.drawn.concurrent.add(span)
	case Occupancy:
		s.drawn.occupancy.add(trial.Occupancy{AtNS: e.End, Bytes: e.Bytes})
	case PauseCPU:
		addTo(&s.pauseCPU, e.Duration)
	case Allocation:
		addTo(&s.allocated, e.Bytes)
	case Promotion:
		addTo(&s.promoted, e.Bytes)
	case AssistCPU:
		*s.counters.at("go.assist_cpu_ns") += e.Duration
	case Live:
		most := s.counters.at("go.max_live_bytes")
		*most = max(*most, e.Bytes)
	default: // It is for the watch alone.
	}
}

// addTo adds to a sum that is nil until it has a part.
func addTo(sum **int64, n int64) {
	if *sum == nil {
		*sum = new(int64)
	}
	**sum = min(**sum+n, maxValue)
}

func (s *Summary) addPause(e *Event, span trial.Span) {
	s.causes.add(e.Cause, e.Duration)
	s.pauses.Add(e.Duration)
	*s.phases.at(e.Name) += e.Duration
	if e.Kind == Safepoint {
		s.atSafepoint.Add(e.Duration - e.ToSafepoint)
	}
	s.drawn.pauses.add(span)
	s.keepExact(span)
}

func (s *Summary) keepExact(span trial.Span) {
	if s.tooMany = s.tooMany || len(s.exact) == maxExactPauses; s.tooMany {
		s.exact = nil
	} else {
		s.exact = append(s.exact, span)
	}
}

func (s *Summary) countStall(e *Event) {
	switch e.Name {
	case "Allocation Stall":
		*s.counters.at("jvm.allocation_stalls")++
	case jniStall:
		*s.counters.at("jvm.jni_stalls")++
	case "Relocation Stall":
		*s.counters.at("jvm.relocation_stalls")++
	default:
		s.paced = true
	}
}

// clip reports whether an event counts. A pause or stall counts whole if its
// middle is in the window; what runs for long counts for the part that is.
func (s *Summary) clip(e *Event) bool {
	w := s.window
	if w == nil {
		return true
	}
	overlap := func(length int64) int64 { return min(e.End, w.End) - max(e.End-length, w.Start) }
	at := e.End
	switch e.Kind {
	case Concurrent:
		e.Duration, e.End = overlap(e.Duration), min(e.End, w.End)
		return e.Duration > 0
	case Pacing:
		if e.Period > 0 {
			e.Duration = int64(float64(e.Duration) * float64(overlap(e.Period)) / float64(e.Period))
			return e.Duration > 0
		}
	case Pause, Safepoint, Stall:
		at -= e.Duration / 2
	default:
	}
	return w.Start <= at && at <= w.End
}

// Fill writes the figures into a record. What the log could not have shown is
// left absent.
func (s *Summary) Fill(r *trial.Record, facts Facts) {
	window := Window{facts.First, facts.Last}
	if s.window != nil {
		window = *s.window
	}
	r.PromotedBytes = s.promoted
	// What was allocated after the last collection is unknown, and in a window also
	// where it opens. That matters less the more collections there are.
	if facts.Missing == 0 && !facts.AllocationUnknown && (s.window == nil || s.collections >= minCollectionsForAllocation) {
		r.AllocatedBytes = s.allocated
	}
	r.Collections = &s.collections
	r.PauseCPUNS = s.pauseCPU
	if facts.PausesLogged {
		r.Pauses, r.PausesByCause = s.pauses.Distribution(), s.causes.sorted()
		if wall := window.End - window.Start; wall > 0 {
			r.PauseShare = new(min(max(float64(*r.Pauses.TotalNS)/float64(wall), 0), 1))
		}
		if s.pauseKind == Safepoint {
			r.TimeToSafepoint, r.PausesAtSafepoint = s.toSafepoint.Distribution(), s.atSafepoint.Distribution()
		}
	}
	if s.toSafepoint.Count() > 0 {
		r.TimeToSafepoint = s.toSafepoint.Distribution()
	}
	if facts.StallsLogged {
		r.Stalls = s.stalls.Distribution()
	}
	if s.paced {
		warn(r, "pacing-by-cycle", "Shenandoah logs its pacing as one sum for each cycle, so the total of stalls holds, "+
			"but their count and percentiles are those of cycles, the timeline does not show them, and there is no MMU")
	}
	if facts.Missing > 0 {
		warn(r, "missing-collections", fmt.Sprintf("%d collections between the first and the last are not in the log, so totals may be "+
			"too low; a rotated file is missing, or the program's output broke their lines", facts.Missing))
	}
	r.PhaseNS, r.Counters = s.phases.byName(), s.counters.byName()
	if facts.Timed {
		s.fillTimeline(r, facts, window)
	}
	if s.watch != nil {
		// A live trial's log may not give the limit that it was run with.
		facts.HeapBytes = cmp.Or(facts.HeapBytes, r.HeapBytes)
		s.watch.conclude(facts, window.End-window.Start).fill(r)
	}
}

func (s *Summary) fillTimeline(r *trial.Record, facts Facts, window Window) {
	r.Timeline = s.drawn.timeline(window.Start)
	switch {
	case s.paced: // Pacing can take most of the time, and the log does not say when.
	case s.tooMany:
		warn(r, "no-mmu", fmt.Sprintf("the MMU is left out, since there are more than %d pauses and stalls", maxExactPauses))
	case facts.PausesLogged:
		r.MMU = measure.MMU(rebase(s.exact, window.Start), window.End-window.Start)
	}
}

// rebase sorts spans, and makes them count from origin.
func rebase(spans []trial.Span, origin int64) []trial.Span {
	for i := range spans {
		spans[i].StartNS = max(spans[i].StartNS-origin, 0)
	}
	slices.SortStableFunc(spans, func(a, b trial.Span) int { return cmp.Compare(a.StartNS, b.StartNS) })
	return spans
}

func warn(r *trial.Record, code, message string) {
	r.Warnings = append(r.Warnings, trial.Warning{Code: code, Message: message})
}
