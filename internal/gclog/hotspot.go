package gclog

import "bytes"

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
	f := h.facts
	if h.collections > 0 {
		f.Missing = max(h.lastID-f.FirstID+1-h.collections, 0)
	}
	f.PausesLogged = h.pauses > 0 || (h.collections == 0 && f.PausesLogged)
	switch f.Collector {
	case "jvm/serial", "jvm/parallel", "jvm/g1":
		// These make a thread wait only by pausing all of them.
		f.StallsLogged = f.PausesLogged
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
	case h.safepointLine(message), h.stallLine(message), h.pacingLine(message), h.startLine(message):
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

// collectionLine parses what follows "GC(id) ".
func (h *HotSpot) collectionLine(id int64, text []byte) {
	if slot := &h.seen[id%int64(len(h.seen))]; *slot != id+1 {
		*slot = id + 1
		if h.collections++; h.collections == 1 {
			h.facts.FirstID = id
		}
		h.facts.FirstID, h.lastID = min(h.facts.FirstID, id), max(h.lastID, id)
		h.emit(Event{Kind: Collection, End: h.now()})
	}
	// Generational ZGC marks its lines "y: ", "Y: " or "O: ".
	if len(text) > 3 && text[1] == ':' && text[2] == ' ' {
		text = text[3:]
	}
	if h.facts.Collector == "" {
		h.facts.Collector = guessCollector(text)
	}
	switch {
	case hasPrefix(text, "Pause "):
		h.pauseLine(id, text)
	case hasPrefix(text, "Concurrent "):
		h.concurrentLine(text)
	case hasPrefix(text, "Garbage Collection ("), hasPrefix(text, "Major Collection ("), hasPrefix(text, "Minor Collection ("):
		if _, used, ok := heapChange(text); ok {
			// ZGC logs this line and its stalls under the same tag.
			h.facts.StallsLogged = true
			h.emit(Event{Kind: Occupancy, End: h.now(), Bytes: used})
		}
	case hasPrefix(text, "User="):
		user, okUser := duration(text[len("User="):], second, "s")
		system, okSystem := duration(after(text, "Sys="), second, "s")
		if okUser && okSystem {
			h.emit(Event{Kind: PauseCPU, End: h.stopEnd, Duration: user + system})
		}
	case hasPrefix(text, "Max Capacity: "):
		h.heapLimit(text[len("Max Capacity: "):])
	}
}

// phase splits "Pause Young (Normal) 14M->12M(128M) 7.033ms" into its name and
// its duration. The line that opens a phase has none.
func phase(text []byte) (name []byte, ns int64, ok bool) {
	text, last := lastWord(text)
	if ns, ok = duration(last, millisecond, "ms"); !ok {
		return nil, 0, false
	}
	for i := 1; i < len(text); i++ {
		if c := text[i]; (c == '(' || isDigit(c)) && text[i-1] == ' ' {
			return text[:i-1], ns, true
		}
	}
	return text, ns, true
}

// isPause tells a pause from the parts of one, which ZGC also calls "Pause …"
// at the debug level.
func isPause(name []byte) bool {
	switch string(name[min(len(name), len("Pause ")):]) {
	case "Young", "Full", "Remark", "Cleanup", "Initial Mark", "Mixed",
		"Mark Start", "Mark End", "Relocate Start",
		"Init Mark", "Final Mark", "Init Update Refs", "Final Update Refs", "Final Roots", "Final Evac",
		"Degenerated GC", "Init Traversal", "Final Traversal":
		return true
	}
	return false
}

func (h *HotSpot) pauseLine(id int64, text []byte) {
	name, ns, ok := phase(text)
	if !ok || !isPause(name) {
		return
	}
	pause := Event{Kind: Pause, Name: h.names.intern(name), End: h.now(), Duration: ns}
	h.pauses++
	if h.stopEnd = pause.End; h.stop.Name == "" || ns > h.stop.Duration {
		h.stop = pause
	}
	// On JDK 11, Serial runs a full collection within the young one that failed,
	// and the young one's line, which comes last, counts the time of both.
	if h.held.Name == "Pause Full" && pause.Name == "Pause Young" && id < h.heldID {
		h.held.End, h.held.Duration = pause.End, pause.Duration
		return
	}
	h.release()
	h.held, h.heldID = pause, id
	h.occupancy(text, pause)
}

func (h *HotSpot) release() {
	if h.held.Name != "" {
		h.emit(h.held)
		h.held = Event{}
	}
}

func (h *HotSpot) concurrentLine(text []byte) {
	name, ns, ok := phase(text)
	if !ok || after(h.decorators, "[debug") != nil || after(h.decorators, "[trace") != nil {
		return
	}
	// G1 logs phases within phases. Its whole cycle stands for them all.
	if h.facts.Collector == "jvm/g1" && !bytes.HasSuffix(name, []byte(" Cycle")) {
		return
	}
	event := Event{Kind: Concurrent, Name: h.names.intern(name), End: h.now(), Duration: ns}
	h.emit(event)
	h.occupancy(text, event)
}

func (h *HotSpot) occupancy(text []byte, phase Event) {
	if before, used, ok := heapChange(text); ok {
		h.emit(Event{Kind: Occupancy, End: phase.End - phase.Duration, Bytes: before})
		h.emit(Event{Kind: Occupancy, End: phase.End, Bytes: used})
	}
}

// heapChange finds "14M->12M(128M)" or "3334M(84%)->2230M(56%)".
func heapChange(text []byte) (before, used int64, ok bool) {
	right := after(text, "->")
	if right == nil {
		return 0, 0, false
	}
	_, left := lastWord(text[:len(text)-len(right)])
	before, _, okBefore := size(left)
	used, _, ok = size(right)
	return before, used, ok && okBefore
}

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

// startLine parses the lines with which a JVM describes itself.
func (h *HotSpot) startLine(message []byte) bool {
	if collector := announcedCollector(message); collector != "" {
		h.start(collector)
		return true
	}
	if hasPrefix(message, "Cancelling concurrent GC: ") && h.facts.Collector == "" {
		h.facts.Collector = "jvm/shenandoah"
		return true
	}
	// Any program might print the others, so without tags they count only in the
	// log's opening, and decorated as the log is.
	inOpening := h.facts.Lines > 0 && h.collections == 0
	alike := bytes.Count(h.decorators, []byte("[")) == bytes.Count(h.latest, []byte("["))
	if known := hasGCTags(h.decorators) || (inOpening && alike); !known {
		return false
	}
	switch {
	case hasPrefix(message, "Version: ") && bytes.HasSuffix(message, []byte(")")):
		version, _, _ := bytes.Cut(message[len("Version: "):], []byte(" "))
		h.facts.Version = string(version)
	case hasPrefix(message, "CPUs: "):
		if n, rest, ok := integer(after(message, "total, ")); ok && hasPrefix(rest, " available") {
			h.facts.CPUs = int(n)
		}
	case hasPrefix(message, "Heap Max Capacity: "), hasPrefix(message, "Max Capacity: "):
		h.heapLimit(after(message, ": "))
	case hasPrefix(message, "Heap address: ") && h.facts.HeapBytes == 0:
		h.heapLimit(after(message, "size: "))
	default:
		return false
	}
	return true
}

func (h *HotSpot) heapLimit(text []byte) {
	if n, _, ok := size(text); ok {
		h.facts.HeapBytes = n
	}
}

// start begins a run. A log that was appended to holds several.
func (h *HotSpot) start(collector string) {
	if h.collections > 0 {
		h.release()
		// The old run ends with its last event: the lines since may be the new one's.
		h.clock.restart(&h.facts)
		clear(h.seen)
		if h.facts.Collector != "" && h.facts.Collector != collector {
			h.facts.Mixed = h.facts.Collector
		}
	}
	h.facts.Collector, h.facts.PausesLogged, h.facts.FromStart = collector, true, true
	h.facts.StallsLogged = h.facts.StallsLogged || collector == "jvm/zgc"
}

func announcedCollector(message []byte) string {
	switch string(message) {
	case "Using Serial":
		return "jvm/serial"
	case "Using Parallel":
		return "jvm/parallel"
	case "Using G1":
		return "jvm/g1"
	case "Using The Z Garbage Collector":
		return "jvm/zgc"
	case "Using Shenandoah":
		return "jvm/shenandoah"
	case "Using Concurrent Mark Sweep":
		return "jvm/cms"
	case "Using Epsilon", "Using Epsilon GC":
		return "jvm/epsilon"
	}
	return ""
}

// guessCollector knows a collector by words that it alone uses, for a log whose
// opening has been rotated away.
func guessCollector(text []byte) string {
	for _, sign := range [...]struct{ prefix, collector string }{
		{"DefNew", "jvm/serial"}, {"Tenured", "jvm/serial"},
		{"PSYoungGen", "jvm/parallel"}, {"Pause Full (Ergonomics)", "jvm/parallel"},
		{"Pause Young (Normal)", "jvm/g1"}, {"Pause Young (Concurrent", "jvm/g1"}, {"Pause Young (Mixed)", "jvm/g1"},
		{"Pause Young (Prepare", "jvm/g1"}, {"Pause Young (G1", "jvm/g1"}, {"Pause Full (G1", "jvm/g1"},
		{"Eden regions", "jvm/g1"}, {"Pause Cleanup", "jvm/g1"}, {"Concurrent Mark Cycle", "jvm/g1"},
		{"Garbage Collection (", "jvm/zgc"}, {"Major Collection (", "jvm/zgc"}, {"Minor Collection (", "jvm/zgc"},
		{"Pause Mark ", "jvm/zgc"}, {"Pause Relocate ", "jvm/zgc"},
		{"Pause Init ", "jvm/shenandoah"}, {"Pause Final ", "jvm/shenandoah"}, {"Pause Degenerated", "jvm/shenandoah"},
		{"Concurrent reset", "jvm/shenandoah"}, {"ParNew", "jvm/cms"},
	} {
		if hasPrefix(text, sign.prefix) {
			return sign.collector
		}
	}
	return ""
}
