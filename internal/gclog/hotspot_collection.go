package gclog

import "bytes"

// collectionLine parses what follows "GC(id) ".
func (h *HotSpot) collectionLine(id int64, text []byte) {
	if h.numbers.note(id, roleOf(text)) {
		h.heap.known = h.heap.known || (id == 0 && h.numbers.count == 1)
		h.emit(Event{Kind: Collection, End: h.now()})
	}
	if hasPrefix(text, "  ") && h.facts.Collector == "jvm/g1" {
		return
	}
	// Generational ZGC marks its lines "y: ", "Y: " or "O: ".
	var generation byte
	if len(text) > 3 && text[1] == ':' && text[2] == ' ' {
		generation, text = text[0], text[3:]
	}
	if h.facts.Collector == "" {
		h.facts.Collector = guessCollector(text)
	}
	switch {
	case hasPrefix(text, "Pause "):
		h.pauseLine(id, text)
	case hasPrefix(text, "Concurrent "):
		h.concurrentLine(text)
	case hasPrefix(text, "User="):
		if cpu, length, ok := cpuTimes(text[len("User="):], "Sys=", "Real=", "s"); ok {
			h.emit(Event{Kind: PauseCPU, End: h.stops.end, Duration: cpu, Period: length})
		}
	case h.facts.Collector == "jvm/zgc":
		h.zgcLine(id, generation, text)
	case hasPrefix(text, "To-space exhausted"):
		h.emit(Event{Kind: EvacuationFailure, End: h.now()})
	case hasPrefix(text, "Old regions: "):
		before, rest, okBefore := integer(text[len("Old regions: "):])
		if n, _, ok := integer(after(rest, "->")); ok && okBefore && h.regionBytes > 0 && n < maxSize/h.regionBytes {
			h.oldGrowth = max(n-before, 0) * h.regionBytes
		}
	case hasPrefix(text, "ParOldGen: "), hasPrefix(text, "PSOldGen: "), hasPrefix(text, "Tenured: "), hasPrefix(text, "CMS: "):
		if old := heapChange(text); old.ok {
			h.oldGrowth = max(old.after-old.before, 0)
		}
	}
}

// cpuTimes reads the user time that text starts with, and the two that follow their labels.
func cpuTimes(text []byte, systemLabel, realLabel, suffix string) (cpu, length int64, ok bool) {
	user, okUser := duration(text, second, suffix)
	system, okSystem := duration(after(text, systemLabel), second, suffix)
	length, okLength := duration(after(text, realLabel), second, suffix)
	return user + system, length, okUser && okSystem && okLength
}

// phase splits "Pause Young (Normal) 14M->12M(128M) 7.033ms" into its name and
// its duration. The line that opens a phase has none.
func phase(text []byte) (name []byte, ns int64, ok bool) {
	text, last := lastWord(text)
	if ns, ok = duration(last, millisecond, "ms"); !ok {
		return nil, 0, false
	}
	return text[:phaseNameEnd(text)], ns, true
}

func phaseNameEnd(text []byte) int {
	for i := 1; i < len(text); i++ {
		if c := text[i]; (c == '(' || isDigit(c)) && text[i-1] == ' ' {
			return i - 1
		} else if c == ',' {
			return i
		}
	}
	return len(text)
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
	var kind pauseKind
	switch h.facts.Collector {
	case "jvm/zgc":
		pause.Cause = h.cycleOf(id).cause
	case "jvm/shenandoah":
		pause.Cause = shenandoahPauseCause(pause.Name, h.request)
	default:
		kind = readKind(text[min(len(name)+1, len(text)):], h.names)
		pause.Cause = kind.causeOf(pause.Name)
	}
	h.pauses++
	h.noteJNICause(text)
	h.stops.pause(pause)
	promoted := h.oldGrowth
	h.oldGrowth = -1
	// On JDK 11, Serial runs a full collection within the young one that failed,
	// and the young one's line, which comes last, counts the time of both.
	if h.held.Name == "Pause Full" && pause.Name == "Pause Young" && id < h.heldID {
		h.held.End, h.held.Duration = pause.End, pause.Duration
		return
	}
	h.release()
	h.held, h.heldID = pause, id
	if h.facts.Collector == "jvm/shenandoah" {
		h.heap.shenandoahPause(pause, text)
		return
	}
	heap := heapChange(text)
	h.heap.occupancy(pause, heap)
	// CMS sweeps between its pauses, so their figures do not tell what was allocated.
	if heap.ok && h.facts.Collector != "jvm/cms" {
		h.heap.flow(pause.End, heap.before, heap.after)
	}
	h.heap.pause(pause, kind, heap, promoted)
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
	switch {
	case h.facts.Collector == "jvm/shenandoah":
		h.heap.shenandoahPhase(event, text)
	case event.Name == "Concurrent Sweep":
		h.heap.swept(1)
	}
}
