package gclog

import (
	"bytes"

	"github.com/gcfarm/gcfarm/internal/report/diagnosis"
)

// GoTrace parses what GODEBUG=gctrace=1 prints, one line for each cycle:
//
//	gc 1 @0.058s 0%: 0.1+1.9+0.2 ms clock, 0.4+0.94/1.9/2.9+0.8 ms cpu, 4->4->1 MB, 5 MB goal, 4 P
type GoTrace struct {
	emit  func(Event)
	facts Facts
	heap  ledger
}

// NewGoTrace returns a parser that passes events to emit.
func NewGoTrace(emit func(Event)) *GoTrace {
	return &GoTrace{emit: emit, heap: ledger{emit: emit}, facts: Facts{Collector: "go/gc", PausesLogged: true}}
}

// Finish ends the log.
func (g *GoTrace) Finish() Facts { return g.facts }

// Line parses one line, without its ending, and reports whether it belongs to the log.
func (g *GoTrace) Line(line []byte) bool {
	id, text := findCycle(line)
	return text != nil && g.cycle(id, text)
}

func (g *GoTrace) sofar() *Facts { return &g.facts }

// findCycle returns the number of a line's cycle and what follows its "@", or nil.
func findCycle(line []byte) (id int64, text []byte) {
	// The program writes to the same stream, and may not have ended its line.
	for rest := after(line, "gc "); rest != nil; rest = after(rest, "gc ") {
		if id, text, ok := integer(rest); ok && hasPrefix(text, " @") {
			return id, text[len(" @"):]
		}
	}
	return 0, nil
}

// three reads a+b+c or a->b->c, and returns what follows.
func three(b []byte, separator string, unit int64) (values [3]int64, rest []byte, ok bool) {
	for i := range values {
		if i > 0 {
			if !hasPrefix(b, separator) {
				return values, nil, false
			}
			b = b[len(separator):]
		}
		if values[i], b, ok = decimal(b, unit); !ok || values[i] >= maxDuration {
			return values, nil, false
		}
	}
	return values, b, true
}

func (g *GoTrace) cycle(id int64, text []byte) bool {
	reading, text, okStart := decimal(text, second)
	times, text, okTimes := three(after(text, ": "), "+", millisecond)
	if !okStart || !okTimes || !hasPrefix(text, " ms clock") {
		return false
	}
	if g.facts.Lines++; g.facts.Lines == 1 {
		g.facts.FirstID, g.facts.FromStart = max(id-1, 0), id == 1
		g.heap.known = id == 1
	} else {
		g.facts.Missing += max(id-g.facts.LastID-2, 0)
	}
	g.facts.LastID = max(id-1, 0)
	start := g.facts.at(reading)
	end := g.facts.at(reading + times[0] + times[1] + times[2])

	cause := "Heap goal or timer"
	if bytes.HasSuffix(text, []byte("(forced)")) {
		cause = "runtime.GC()"
	}
	g.emit(Event{Kind: Collection, End: start})
	g.emit(Event{Kind: Trigger, Cause: cause, End: start})
	g.emit(Event{Kind: Pause, Name: "Sweep Termination", Cause: cause, End: start + times[0], Duration: times[0]})
	g.emit(Event{Kind: Concurrent, Name: "Concurrent Mark", End: end - times[2], Duration: times[1]})
	g.emit(Event{Kind: Pause, Name: "Mark Termination", Cause: cause, End: end, Duration: times[2]})
	if assist, ok := duration(after(text, "+"), millisecond, "/"); ok {
		g.emit(Event{Kind: AssistCPU, End: end, Duration: assist})
	}
	if heap, rest, ok := three(after(text, "cpu, "), "->", mib); ok && hasPrefix(rest, " MB") {
		g.emit(Event{Kind: Occupancy, End: start, Bytes: heap[0]})
		g.emit(Event{Kind: Occupancy, End: end - times[2], Bytes: heap[1]})
		g.emit(Event{Kind: Occupancy, End: end, Bytes: heap[2]})
		// What was allocated during marking counts as marked, live or not.
		live := max(heap[2]-max(heap[1]-heap[0], 0), 0)
		g.emit(Event{Kind: Live, End: end, Bytes: live})
		g.heap.flow(end, heap[1], heap[2])
		g.emit(Event{Kind: Collected, Scope: diagnosis.Cycle, Cause: cause, End: end, Before: heap[1], Bytes: live})
	}
	if end := bytes.LastIndexByte(text, 'P'); end > 0 {
		_, word := lastWord(text[:end-1])
		if n, _, ok := integer(word); ok {
			g.facts.CPUs = int(n)
		}
	}
	return true
}
