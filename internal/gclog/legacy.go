package gclog

import (
	"bytes"
	"cmp"
)

// legacy parses the log of JDK 8 and earlier. That is written piece by piece, as
// nested brackets, and a pause is the outermost:
//
//	0.071: [GC (Allocation Failure) 0.071: [ParNew: 8704K->1088K(9792K), 0.0051 secs] 8704K->3603K(31680K), 0.0052 secs]
//
// Tables and the entries of other threads can come between any two pieces, so it
// follows brackets and not lines.
type legacy struct {
	emit  func(Event)
	facts Facts
	names names
	heap  ledger
	stops stops

	// open holds the brackets that are open, the outermost first.
	open []bracket
	// current is the pause whose bracket is open, or else the last one.
	current legacyPause
	// awaitsHeap says that G1's details have yet to give the heap around that
	// pause, and awaitsTimes that its CPU time is the next to come.
	awaitsHeap, awaitsTimes bool
	// uptime says that stamps have the uptime, so that one without it is broken.
	uptime  bool
	request string
	// started says that Shenandoah logs the start of each phase.
	started bool
}

type bracket uint8

const (
	otherBracket bracket = iota
	pauseBracket
	youngBracket
	oldBracket
)

// maxBrackets is deeper than HotSpot nests them.
const maxBrackets = 8

type legacyPause struct {
	name             string
	kind             pauseKind
	start            int64
	heap, young, old change
	event            Event
}

func newLegacy(emit func(Event)) *legacy {
	return &legacy{
		emit: emit, names: names{}, heap: ledger{emit: emit}, stops: stops{emit: emit},
		facts: Facts{Legacy: true, PausesLogged: true},
	}
}

func (l *legacy) sofar() *Facts { return &l.facts }

// Finish ends the log.
func (l *legacy) Finish() Facts {
	l.settle()
	l.heap.endCycle()
	f := l.facts
	f.StallsLogged = f.Collector != "jvm/shenandoah" && !f.JNIWaits
	return f
}

// Line parses one line, without its ending, and reports whether it belongs to the log.
func (l *legacy) Line(line []byte) bool {
	known := l.headerLine(line)
	if !known {
		known = l.brackets(line)
	}
	if at := bytes.Index(line, []byte(stoppedLine)); at >= 0 && l.facts.Lines > 0 {
		l.settle()
		l.stops.stopped(l.timeBefore(line[:at]), line[at+len(stoppedLine):])
		known = true
	}
	if known {
		l.facts.Lines++
	}
	return known
}

// timeBefore returns the time of the stamp that text ends with, or the last known one.
func (l *legacy) timeBefore(text []byte) int64 {
	switch s := readStamp(text); {
	case s.hasUptime && (l.uptime || !l.facts.Timed):
		l.uptime = true
		return l.facts.at(s.uptime)
	case s.hasDate && !l.uptime:
		return l.facts.at(s.date)
	}
	return l.facts.Last
}

// brackets follows those of a line, and reports whether any was the log's.
func (l *legacy) brackets(line []byte) (known bool) {
	// piece is where the text since the last bracket starts.
	piece := 0
	for i, c := range line {
		if c != '[' && c != ']' {
			continue
		}
		text := line[piece:i]
		piece = i + 1
		known = known || len(l.open) > 0
		l.within(text)
		if c == ']' {
			l.close(text)
			continue
		}
		entry := line[piece:]
		if end := bytes.IndexAny(entry, "[]"); end >= 0 {
			entry = entry[:end+1]
		}
		known = l.enter(text, entry) || known
	}
	l.within(line[piece:])
	return known
}

// within reads text that lies directly in the innermost open bracket.
func (l *legacy) within(text []byte) {
	if len(l.open) == 0 {
		return
	}
	p := &l.current
	p.kind.failed = p.kind.failed || contains(text, "(to-space ")
	switch c := heapChange(text); {
	case !c.ok:
	case len(l.open) == 1:
		p.heap = c
	case l.open[len(l.open)-1] == youngBracket:
		p.young = c
	case l.open[len(l.open)-1] == oldBracket:
		p.old = c
	}
}

// enter opens a bracket. before is the text in front of it, and entry what
// follows, up to and with the next bracket.
func (l *legacy) enter(before, entry []byte) (known bool) {
	kind := otherBracket
	switch name, rest := legacyPauseName(entry); {
	case hasPrefix(entry, "0x"):
		// A range of addresses ends with a round bracket.
		return false
	case name == "Pause Remark" && len(l.open) > 0 && l.current.name == name, name == "Pause Young" && l.inRemark():
		// CMS may run a young collection within its remark.
	case name != "":
		l.begin(name, rest, l.timeBefore(before))
		kind, known = pauseBracket, true
	default:
		if len(l.open) > 0 {
			kind = l.generation(entry)
		}
		known = l.entry(before, entry)
	}
	if (kind == pauseBracket || len(l.open) > 0) && len(l.open) < maxBrackets {
		l.open = append(l.open, kind)
	}
	return known
}

func (l *legacy) inRemark() bool {
	return len(l.open) == 1 && l.current.name == "Pause Remark" && l.facts.Collector == "jvm/cms"
}

// legacyPauseName names the pause that an entry opens, as the unified log would,
// and returns the text after its words. It returns "" for any other entry.
func legacyPauseName(entry []byte) (name string, rest []byte) {
	if !hasPrefix(entry, "GC") && !hasPrefix(entry, "Full GC") {
		return "", nil
	}
	for _, form := range [...]struct{ words, name string }{
		{"Full GC", "Pause Full"}, {"GC pause", "Pause Young"}, {"GC remark", "Pause Remark"}, {"GC cleanup", "Pause Cleanup"},
		{"GC (CMS Initial Mark)", "Pause Initial Mark"}, {"GC (CMS Final Remark)", "Pause Remark"}, {"GC", "Pause Young"},
	} {
		if hasPrefix(entry, form.words) {
			rest = bytes.TrimLeft(entry[len(form.words):], " -")
			// Neither "[GC concurrent-mark-start]" nor a program's "[GC]" is a pause.
			if len(rest) == 0 || isDigit(rest[0]) || rest[0] == '(' || rest[0] == '[' || rest[0] == ',' || rest[0] == '#' {
				return form.name, rest
			}
			break
		}
	}
	return "", nil
}

func (l *legacy) begin(name string, rest []byte, at int64) {
	l.settle()
	if len(l.open) > 0 {
		l.facts.Missing++
	}
	l.open, l.awaitsTimes = l.open[:0], false
	l.current = legacyPause{name: name, kind: readKind(rest, l.names), start: at}
	switch cause := l.current.kind.cause; {
	case name == "Pause Initial Mark":
		l.facts.Collector = "jvm/cms"
	case name == "Pause Cleanup", contains(rest, "(young)"), l.current.kind.mixed:
		l.facts.Collector = "jvm/g1"
	case cause == "Ergonomics":
		l.facts.Collector = "jvm/parallel"
	}
	l.facts.JNIWaits = l.facts.JNIWaits || l.current.kind.cause == "GCLocker Initiated GC"
}

// generation learns from a bracket within a pause, and says which generation's it is.
func (l *legacy) generation(entry []byte) (kind bracket) {
	p, collector := &l.current, ""
	switch {
	case hasPrefix(entry, "PSYoungGen"):
		collector, kind = "jvm/parallel", youngBracket
	case hasPrefix(entry, "ParNew"):
		collector, kind = "jvm/cms", youngBracket
	case hasPrefix(entry, "DefNew"):
		collector, kind = "jvm/serial", youngBracket
	case hasPrefix(entry, "1 CMS-initial-mark"):
		p.name, l.facts.Collector = "Pause Initial Mark", "jvm/cms"
	case hasPrefix(entry, "YG occupancy"):
		p.name, l.facts.Collector = "Pause Remark", "jvm/cms"
	case hasPrefix(entry, "Tenured"):
		p.name, collector = "Pause Full", "jvm/serial"
	case hasPrefix(entry, "CMS") && !hasPrefix(entry, "CMS-") && !hasPrefix(entry, "CMS Perm"):
		p.name, l.facts.Collector, kind = "Pause Full", "jvm/cms", oldBracket
	}
	l.facts.Collector = cmp.Or(l.facts.Collector, collector)
	return kind
}

// close ends a bracket whose last piece is text.
func (l *legacy) close(text []byte) {
	if len(l.open) != 1 {
		l.open = l.open[:max(len(l.open)-1, 0)]
		return
	}
	ns, ok := trailingDuration(text, second, " secs")
	if !ok {
		return
	}
	l.open = l.open[:0]
	p := &l.current
	if p.name == "Pause Young" && !p.heap.ok && l.facts.Collector != "jvm/g1" {
		// Without details, JDK 7 tells a pause of CMS's cycle only by its lack of an arrow.
		p.name, p.kind.cause, l.facts.Collector = "Pause Mark", cycleCause, "jvm/cms"
	}
	p.event = Event{Kind: Pause, Name: p.name, Cause: p.kind.causeOf(p.name), End: p.start, Duration: ns}
	if l.facts.Timed {
		p.event.End = l.facts.at(p.start + ns)
	}
	if p.name == "Pause Young" || p.name == "Pause Full" || p.name == "Pause Initial Mark" {
		l.emit(Event{Kind: Collection, End: p.start})
	}
	l.emit(p.event)
	l.stops.pause(p.event)
	if l.awaitsHeap, l.awaitsTimes = true, true; p.heap.ok {
		l.settle()
	}
}

// trailingDuration reads the number and unit that text ends with.
func trailingDuration(text []byte, unit int64, suffix string) (int64, bool) {
	if !hasSuffix(text, suffix) {
		return 0, false
	}
	before, _ := lastWord(text[:len(text)-len(suffix)])
	return duration(bytes.TrimLeft(text[len(before):], " "), unit, suffix)
}

// settle accounts for the heap around the last pause, once all is known of it.
func (l *legacy) settle() {
	if !l.awaitsHeap {
		return
	}
	l.awaitsHeap = false
	p, promoted := &l.current, int64(-1)
	if p.young.ok && p.heap.ok {
		promoted = max((p.young.before-p.young.after)-(p.heap.before-p.heap.after), 0)
	}
	l.heap.occupancy(p.event, p.heap)
	switch {
	case l.facts.Collector != "jvm/cms" && p.heap.ok:
		l.heap.flow(p.event.End, p.heap.before, p.heap.after)
	case p.old.ok && p.heap.ok:
		l.heap.flow(p.event.End, p.heap.before-p.old.before, max(p.heap.after-p.old.after, 0))
	case p.young.ok:
		// CMS sweeps between its pauses, so only the young generation tells what was allocated.
		l.heap.flow(p.event.End, p.young.before, p.young.after)
	case p.heap.ok:
		l.facts.AllocationUnknown = true
	}
	if p.name == "Pause Cleanup" {
		// The log does not say whether the next young collection prepares mixed ones.
		l.heap.swept(2)
	}
	l.heap.pause(p.event, p.kind, p.heap, promoted)
}
