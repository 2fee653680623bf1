package gclog

import "bytes"

// stops matches the lines of safepoints with the pauses that they held. That holds
// for every version, while the names of the collectors' operations keep changing.
type stops struct {
	emit func(Event)
	// longest is the longest pause since the last safepoint, with no name if there
	// is none, and end is the end of the latest pause.
	longest Event
	end     int64
}

func (s *stops) pause(e Event) {
	if s.end = e.End; s.longest.Name == "" || e.Duration > s.longest.Duration {
		s.longest = e
	}
}

// safepoint reports one that was logged at a time.
func (s *stops) safepoint(at, total, reaching, leaving int64) {
	e := Event{Kind: OtherSafepoint, End: at, Duration: total, ToSafepoint: min(reaching, total)}
	if s.longest.Name != "" {
		// Its line is written after the threads are released, and can be late by a
		// whole time slice. The pause's own line was written while they stood.
		e.Kind, e.Name, e.Cause, e.End = Safepoint, s.longest.Name, s.longest.Cause, s.end+min(leaving, total)
	}
	s.emit(e)
	s.longest = Event{}
}

const stoppedLine = "Total time for which application threads were stopped: "

// stopped reads what follows stoppedLine. Before JDK 8 it has no time to safepoint.
func (s *stops) stopped(at int64, text []byte) {
	total, okTotal := duration(text, second, " seconds")
	if reaching, ok := duration(after(text, "threads took: "), second, " seconds"); ok && okTotal {
		s.safepoint(at, total, reaching, 0)
	}
	s.longest = Event{}
}

func (h *HotSpot) safepointLine(message []byte) bool {
	switch {
	case hasPrefix(message, "Safepoint \""):
		total, okTotal := duration(after(message, "Total: "), 1, " ns")
		reaching, okReaching := duration(after(message, "Reaching safepoint: "), 1, " ns")
		leaving, _ := duration(after(message, "Leaving safepoint: "), 1, " ns")
		if okTotal && okReaching {
			h.stops.safepoint(h.now(), total, reaching, leaving)
		}
		h.stops.longest = Event{}
	case hasPrefix(message, stoppedLine) && len(h.decorators) > 0:
		h.stops.stopped(h.now(), message[len(stoppedLine):])
	default:
		return false
	}
	return true
}

// requestLine parses what ZGC and Shenandoah log between collections.
func (h *HotSpot) requestLine(message []byte) bool {
	switch {
	case h.facts.Collector == "jvm/zgc" && hasPrefix(message, "Out Of Memory ("):
		h.emit(Event{Kind: OutOfMemory, Name: "ZGC logged " + quote(message), End: h.now()})
	case h.facts.Collector == "jvm/shenandoah" && (hasPrefix(message, "Trigger: ") || hasPrefix(message, "Trigger (")):
		h.request = shenandoahCause(message)
	default:
		return false
	}
	return true
}

// stallLine parses a wait of one of the program's threads. ZGC's own threads
// stall too, but their lines begin with GC(id) and never get here.
func (h *HotSpot) stallLine(message []byte) bool {
	for _, name := range [...]string{"Allocation Stall", "Relocation Stall"} {
		if hasPrefix(message, name) && hasPrefix(message[len(name):], " (") {
			_, last := lastWord(message)
			if ns, ok := duration(last, millisecond, "ms"); ok {
				h.facts.StallsLogged = true
				h.emit(Event{Kind: Stall, Name: name, End: h.now(), Duration: ns})
			}
			return true
		}
	}
	return false
}

// pacingLine parses the table that Shenandoah prints after each cycle, with rows
// such as "39 of 93 ms ( 42.1%): main".
func (h *HotSpot) pacingLine(message []byte) bool {
	if hasPrefix(message, "Allocation pacing accrued:") {
		h.pacing, h.facts.StallsLogged = true, true
		return true
	}
	if !h.pacing {
		return false
	}
	paced, rest, okPaced := decimal(bytes.TrimLeft(message, " "), millisecond)
	if !okPaced || !hasPrefix(rest, " of ") {
		return false
	}
	period, okPeriod := duration(bytes.TrimLeft(rest[len(" of "):], " "), millisecond, " ms")
	// The total stands for all rows: it includes the threads that have ended.
	if hasPrefix(after(rest, "): "), "<total>") {
		h.pacing = false
		if okPeriod && paced > 0 && paced < maxDuration {
			h.emit(Event{Kind: Pacing, Name: "Pacing", End: h.now(), Duration: paced, Period: period})
		}
	}
	return true
}
