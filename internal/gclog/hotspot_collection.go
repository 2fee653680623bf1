package gclog

import "bytes"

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
	h.noteJNICause(text)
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
