package gclog

import (
	"cmp"

	"github.com/gcfarm/gcfarm/internal/report/diagnosis"
)

// ledger turns what a JVM's collections did to the heap into events. Both forms
// of its log and its recordings share it, so that they agree.
type ledger struct {
	emit func(Event)
	// left is the heap after the last collection, if that is known.
	left  int64
	known bool
	// youngCause is that of the last collection, if it was a young one.
	youngCause string
	// untilWhole counts the plain young collections until one shows the heap with
	// the old garbage of the last concurrent cycle gone. It is 0 if none is awaited.
	untilWhole int
	// least is the smallest heap since that cycle's marking ended, or 0.
	least int64
	// cycle is the latest figure of Shenandoah's current cycle, which may give another.
	cycle Event
}

// pauseKind is what the brackets after the name of a pause say.
type pauseKind struct {
	cause string
	// mixed collects old regions too, and preparing is the young collection before those.
	mixed, preparing, failed bool
}

// readKind reads "(Mixed) (G1 Evacuation Pause)", or JDK 8's "(G1 Evacuation Pause) (mixed)".
func readKind(text []byte, known names) (kind pauseKind) {
	for {
		var label []byte
		if label, text = group(text); label == nil {
			return kind
		}
		switch string(label) {
		case "Normal", "Concurrent Start", "Concurrent End", "young", "initial-mark", "Evacuation Failure: Pinned":
		case "Mixed", "mixed", "partial":
			kind.mixed = true
		case "Prepare Mixed":
			kind.preparing = true
		case "System":
			kind.cause = "System.gc()"
		default:
			if hasPrefix(label, "Evacuation Failure") || hasPrefix(label, "to-space ") {
				kind.failed = true
			} else if kind.cause == "" {
				kind.cause = known.intern(label)
			}
		}
	}
}

// cycleCause is the cause of the pauses within a concurrent cycle of G1 or CMS.
const cycleCause = "Concurrent cycle"

func (k pauseKind) causeOf(name string) string {
	if name == "Pause Remark" || name == "Pause Cleanup" || (name == "Pause Initial Mark" && k.cause != "G1 Humongous Allocation") {
		return cycleCause
	}
	return k.cause
}

func (l *ledger) occupancy(phase Event, heap change) {
	if heap.ok {
		l.emit(Event{Kind: Occupancy, End: phase.End - phase.Duration, Bytes: heap.before})
		l.emit(Event{Kind: Occupancy, End: phase.End, Bytes: heap.after})
	}
}

// flow takes all that the heap grew since the last collection as allocated.
func (l *ledger) flow(at, before, after int64) {
	if l.known {
		l.emit(Event{Kind: Allocation, End: at, Bytes: max(before-l.left, 0)})
	}
	l.left, l.known = after, true
}

// swept says that old garbage is gone by the nth young collection from now.
func (l *ledger) swept(n int) {
	if l.untilWhole == 0 {
		l.untilWhole = n
	}
}

// pause accounts for one of Serial, Parallel, CMS or G1. promoted is negative if it is unknown.
func (l *ledger) pause(p Event, kind pauseKind, heap change, promoted int64) {
	if kind.failed {
		l.emit(Event{Kind: EvacuationFailure, End: p.End})
	}
	scope, mixed := diagnosis.Part, kind.mixed || p.Name == "Pause Mixed"
	if p.Name == "Pause Remark" && l.untilWhole == 0 {
		l.least = 0
	}
	if heap.ok && (l.untilWhole > 0 || p.Name == "Pause Remark" || p.Name == "Pause Cleanup") {
		l.least = min(cmp.Or(l.least, heap.after), heap.after)
	}
	switch p.Name {
	case "Pause Cleanup":
		l.swept(1)
		return
	case "Pause Full":
		scope, l.untilWhole, l.least = diagnosis.Full, 0, 0
	case "Pause Young", "Pause Mixed":
		if l.untilWhole > 0 && !mixed && !kind.preparing {
			if l.untilWhole--; l.untilWhole == 0 {
				scope = diagnosis.Cycle
			}
		}
		if promoted >= 0 && !mixed {
			l.emit(Event{Kind: Promotion, End: p.End, Bytes: promoted})
		}
	default:
		return
	}
	// Parallel answers one request with a young collection and a full one.
	if scope != diagnosis.Full || p.Cause != l.youngCause || p.Cause == "Allocation Failure" {
		l.emit(Event{Kind: Trigger, Cause: p.Cause, End: p.End})
	}
	if l.youngCause = p.Cause; scope == diagnosis.Full {
		l.youngCause = ""
	}
	if scope == diagnosis.Cycle && heap.after > 4*l.least {
		// So much has survived since that the cycle says nothing of the heap now.
		scope, l.least = diagnosis.Part, 0
	} else if scope == diagnosis.Cycle {
		// Since then it has been promoting again.
		heap.after, l.least = l.least, 0
	}
	if heap.ok {
		l.emit(collected(scope, p, heap))
	}
}

func collected(scope diagnosis.Scope, phase Event, heap change) Event {
	return Event{Kind: Collected, Scope: scope, Cause: phase.Cause, End: phase.End, Before: heap.before, Bytes: heap.after, Capacity: heap.capacity}
}

// shenandoahCause reads a line that begins with "Trigger".
func shenandoahCause(line []byte) string {
	for _, cause := range [...]string{"System.gc()", "Metadata GC Threshold", "Allocation Failure", "Diagnostic Command"} {
		if contains(line, cause) {
			return cause
		}
	}
	return "Heuristics"
}

func shenandoahPauseCause(name, request string) string {
	if name == "Pause Degenerated GC" || (name == "Pause Full" && request == "Heuristics") {
		return "Allocation Failure"
	}
	return cmp.Or(request, "Heuristics")
}

func (l *ledger) shenandoahPause(p Event, text []byte) {
	whole := p.Name == "Pause Full" || p.Name == "Pause Degenerated GC"
	if whole || p.Name == "Pause Init Mark" {
		l.endCycle()
		l.emit(Event{Kind: Trigger, Cause: p.Cause, End: p.End})
	}
	if heap := heapChange(text); heap.ok {
		l.occupancy(p, heap)
		l.flow(p.End, heap.before, heap.after)
		switch {
		case whole && contains(text, "(Young)"):
			l.emit(Event{Kind: EvacuationFailure, End: p.End})
			l.emit(collected(diagnosis.Part, p, heap))
		case whole:
			l.emit(collected(diagnosis.Full, p, heap))
		}
	}
}

func (l *ledger) shenandoahPhase(phase Event, text []byte) {
	heap := heapChange(text)
	l.occupancy(phase, heap)
	if !heap.ok || phase.Name != "Concurrent cleanup" {
		return
	}
	l.flow(phase.End, heap.before, heap.after)
	if l.cycle = collected(diagnosis.Cycle, phase, heap); contains(text, "(Young)") {
		l.cycle.Scope = diagnosis.Part
	}
}

func (l *ledger) endCycle() {
	if l.cycle.Kind == Collected {
		l.emit(l.cycle)
		l.cycle = Event{}
	}
}
