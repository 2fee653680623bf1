package gclog

// HotSpot parses the unified log of JDK 11 and later. It goes by messages, not
// by tags, since any decorator may be missing.
type HotSpot struct {
	emit  func(Event)
	facts Facts
	clock timeline
	names names

	// decorators are those of the line being parsed, and time is its time once read.
	decorators []byte
	time       int64
	timeRead   bool
	// latest holds those of the last line, whose time is read only if needed.
	latest []byte

	// seen holds id+1 for recent collections. Their lines interleave: many minor
	// collections pass during one major.
	seen        []int64
	collections int64
	lastID      int64
	pauses      int64
	// held is the latest pause, kept back in case the next one turns out to contain it.
	held   Event
	heldID int64
	// stop is the longest pause since the last safepoint line, with no name if
	// there is none, and stopEnd the end of the latest pause.
	stop    Event
	stopEnd int64
	// pacing says that the lines are those of Shenandoah's table of pacing.
	pacing bool
	jni    jniWaits
}

// NewHotSpot returns a parser that passes events to emit.
func NewHotSpot(emit func(Event)) *HotSpot {
	return &HotSpot{emit: emit, names: names{}, seen: make([]int64, 1<<14)}
}

// Line parses one line, without its ending, and reports whether it belongs to the log.
func (h *HotSpot) Line(line []byte) bool {
	if h.parse(line) {
		return true
	}
	line = skipPrefix(line)
	return line != nil && h.parse(line)
}

// Finish ends the log.
func (h *HotSpot) Finish() Facts {
	h.release()
	h.noteLatest()
	h.endJNIWaits(h.facts.Last)
	f := h.facts
	if h.collections > 0 {
		f.Missing = max(h.lastID-f.FirstID+1-h.collections, 0)
	}
	f.PausesLogged = h.pauses > 0 || (h.collections == 0 && f.PausesLogged)
	switch f.Collector {
	case "jvm/serial", "jvm/parallel", "jvm/g1":
		f.StallsLogged, f.JNIWaits = f.PausesLogged && h.jniStallsKnown(), h.jni.hinted
	}
	return f
}

func (h *HotSpot) parse(line []byte) bool {
	var message []byte
	h.decorators, message = splitDecorators(line)
	h.timeRead = false
	switch {
	case hasPrefix(message, "GC("):
		id, rest, ok := integer(message[len("GC("):])
		if !ok || !hasPrefix(rest, ") ") {
			return false
		}
		h.collectionLine(id, rest[len(") "):])
	case h.safepointLine(message), h.stallLine(message), h.pacingLine(message), h.jniLine(message), h.startLine(message):
	case !hasGCTags(h.decorators):
		return false
	}
	if h.facts.Lines++; !h.facts.Timed || h.clock.rebase {
		h.now()
	}
	h.latest = append(h.latest[:0], h.decorators...)
	return true
}

// now returns the time of the current line, or the last known one.
func (h *HotSpot) now() int64 {
	if !h.timeRead {
		h.time, h.timeRead = h.facts.Last, true
		if reading, ok := clockOf(h.decorators); ok {
			h.time = h.clock.advance(&h.facts, reading)
		}
	}
	return h.time
}

func (h *HotSpot) noteLatest() {
	if reading, ok := clockOf(h.latest); ok {
		h.clock.advance(&h.facts, reading)
	}
}
