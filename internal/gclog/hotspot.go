package gclog

// HotSpot parses the unified log of JDK 11 and later. It goes by messages, not
// by tags, since any decorator may be missing.
type HotSpot struct {
	emit    func(Event)
	facts   Facts
	heap    ledger
	stops   stops
	numbers numbering
	// shift puts the clock of the current line on that of the run, where two
	// outputs of one JVM have different clocks.
	shift, lastShift int64
	names            names

	// decorators are those of the line being parsed, and time is its time once read.
	decorators []byte
	time       int64
	timeRead   bool
	// lastDecorators holds those of the last line, whose time is read only if needed.
	lastDecorators []byte

	pauses int64
	// cycles holds what is known of the concurrent collections under way: ZGC's
	// major one and its minor one. request is the cause that Shenandoah last gave.
	cycles  [2]cycle
	request string
	// regionBytes is the size of G1's regions, and oldGrowth what the current
	// collection added to the old generation, or -1.
	regionBytes, oldGrowth int64
	// reclaimed is what ZGC has freed since its last collection ended, or -1 if the log does not tell.
	reclaimed int64
	// held is the latest pause, kept back in case the next one turns out to contain it.
	held   Event
	heldID int64
	// pacing says that the lines are those of Shenandoah's table of pacing.
	pacing bool
	jni    jniWaits
}

// NewHotSpot returns a parser that passes events to emit.
func NewHotSpot(emit func(Event)) *HotSpot {
	return &HotSpot{emit: emit, names: names{}, heap: ledger{emit: emit}, stops: stops{emit: emit}, oldGrowth: -1, reclaimed: -1}
}

// Line parses one line, without its ending, and reports whether it belongs to the log.
func (h *HotSpot) Line(line []byte) bool {
	if h.parse(splitDecorators(line)) {
		return true
	}
	line = skipPrefix(line)
	return line != nil && h.parse(splitDecorators(line))
}

// Finish ends the log.
func (h *HotSpot) Finish() Facts {
	h.release()
	h.heap.endCycle()
	h.sofar()
	h.endJNIWaits(h.facts.Last)
	f := h.facts
	f.FirstID, f.LastID, f.Missing = h.numbers.first, h.numbers.last, h.numbers.missing()
	f.PausesLogged = h.pauses > 0 || (h.numbers.count == 0 && f.PausesLogged)
	switch f.Collector {
	case "jvm/serial", "jvm/parallel", "jvm/g1", "jvm/cms":
		f.StallsLogged, f.JNIWaits = f.PausesLogged && h.jniStallsKnown(), h.jni.hinted
	}
	return f
}

func (h *HotSpot) parse(decorators, message []byte) bool {
	h.decorators, h.timeRead = decorators, false
	switch {
	case hasPrefix(message, "GC("):
		id, rest, ok := integer(message[len("GC("):])
		if !ok || !hasPrefix(rest, ") ") {
			return false
		}
		h.collectionLine(id, rest[len(") "):])
	case h.safepointLine(message), h.stallLine(message), h.pacingLine(message), h.jniLine(message), h.requestLine(message), h.startLine(message):
	case !hasGCTags(h.decorators):
		return false
	}
	h.count()
	return true
}

// parseNumbered is parse for a line whose "GC(id) " has been read already.
func (h *HotSpot) parseNumbered(u *unifiedLine) {
	h.decorators, h.timeRead = u.decorators, false
	h.collectionLine(u.id, u.text)
	h.count()
}

// count notes that the current line was the log's.
func (h *HotSpot) count() {
	if h.facts.Lines++; !h.facts.Timed {
		h.now()
	}
	h.lastDecorators, h.lastShift = append(h.lastDecorators[:0], h.decorators...), h.shift
}

// now returns the time of the current line, or the last known one.
func (h *HotSpot) now() int64 {
	if !h.timeRead {
		h.time, h.timeRead = h.facts.Last, true
		if reading, ok := clockOf(h.decorators); ok {
			h.time = h.facts.at(reading + h.shift)
		}
	}
	return h.time
}

func (h *HotSpot) sofar() *Facts {
	if reading, ok := clockOf(h.lastDecorators); ok {
		h.facts.at(reading + h.lastShift)
	}
	return &h.facts
}
