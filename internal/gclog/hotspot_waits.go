package gclog

import "bytes"

// safepointLine reports a safepoint if a pause was logged in it. That holds for
// every version, while the names of the collectors' operations keep changing.
func (h *HotSpot) safepointLine(message []byte) bool {
	const oldForm = "Total time for which application threads were stopped: "
	var total, reaching, leaving int64
	var okTotal, okReaching bool
	switch {
	case hasPrefix(message, "Safepoint \""):
		total, okTotal = duration(after(message, "Total: "), 1, " ns")
		reaching, okReaching = duration(after(message, "Reaching safepoint: "), 1, " ns")
		leaving, _ = duration(after(message, "Leaving safepoint: "), 1, " ns")
	case hasPrefix(message, oldForm) && len(h.decorators) > 0:
		total, okTotal = duration(message[len(oldForm):], second, " seconds")
		reaching, okReaching = duration(after(message, "threads took: "), second, " seconds")
	default:
		return false
	}
	if h.stop.Name != "" && okTotal && okReaching {
		// This line is written after the threads are released, and can be late by
		// a whole time slice. The pause's own line was written while they stood.
		h.emit(Event{
			Kind: Safepoint, Name: h.stop.Name, End: h.stopEnd + min(leaving, total),
			Duration: total, ToSafepoint: min(reaching, total),
		})
	}
	h.stop = Event{}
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
