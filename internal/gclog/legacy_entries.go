package gclog

import "bytes"

// stamp is the "DATE: UPTIME: #ID: " before an entry of JDK 8, any of which may be missing.
type stamp struct {
	date, uptime       int64
	hasDate, hasUptime bool
}

// readStamp reads the stamp that text ends with.
func readStamp(text []byte) (s stamp) {
	if before, id := lastWord(bytes.TrimSuffix(text, []byte(": "))); hasPrefix(id, "#") && len(before) > 0 {
		text = text[:len(before)+1]
	}
	text, ok := bytes.CutSuffix(text, []byte(": "))
	if n := len(text) - len(".000"); ok && n > 0 && (text[n] == '.' || text[n] == ',') {
		start := n
		for start > 0 && isDigit(text[start-1]) {
			start--
		}
		uptime, rest, isNumber := decimal(text[start:], second)
		// Two threads that stamp at once can run their numbers together.
		s.uptime, s.hasUptime = uptime, isNumber && len(rest) == 0 && (start == 0 || text[start-1] != text[n])
		text, ok = bytes.CutSuffix(text[:start], []byte(": "))
	}
	if ok && len(text) >= len(wallClockLayout) {
		s.date, s.hasDate = readWallClock(text[len(text)-len(wallClockLayout):])
	}
	return s
}

// isLegacyBanner knows the first line that JDK 8 writes to a log file.
func isLegacyBanner(line []byte) bool {
	return contains(line, " VM (") && contains(line, ") for ") && contains(line, " JRE (") && contains(line, "(1.")
}

const rotationLine = " GC log file created "

func (l *legacy) headerLine(line []byte) bool {
	switch {
	case isLegacyBanner(line):
		version, _, _ := bytes.Cut(after(after(line, " JRE "), "(1."), []byte(")"))
		l.facts.Version = "1." + string(version)
		if l.current.name == "" && !l.facts.Rotated {
			l.facts.FromStart, l.heap.known = true, true
		}
	case contains(line, rotationLine):
		l.facts.Rotated = l.facts.Rotated || l.facts.Lines == 0
	case l.facts.Lines > 0 && contains(line, "CommandLine flags: "):
		if n, _, ok := integer(after(line, "-XX:MaxHeapSize=")); ok && n < maxSize {
			l.facts.HeapBytes = n
		}
		if n, _, ok := integer(after(line, "-XX:ActiveProcessorCount=")); ok {
			l.facts.CPUs = int(n)
		}
		for _, flag := range [...]struct{ name, collector string }{
			{"Serial", "jvm/serial"}, {"Parallel", "jvm/parallel"}, {"ParallelOld", "jvm/parallel"},
			{"ConcMarkSweep", "jvm/cms"}, {"G1", "jvm/g1"}, {"Shenandoah", "jvm/shenandoah"},
		} {
			if contains(line, "-XX:+Use"+flag.name+"GC") {
				l.facts.Collector = flag.collector
			}
		}
	case l.facts.Lines > 0 && hasPrefix(line, "Trigger: "):
		l.request = shenandoahCause(line)
	default:
		return false
	}
	return true
}

// entry reads a bracket that holds no others, and reports whether it is the log's.
func (l *legacy) entry(before, entry []byte) bool {
	text, whole := bytes.CutSuffix(entry, []byte("]"))
	switch {
	case !whole:
		return false
	case hasPrefix(text, "Times: user="):
		cpu, length, ok := cpuTimes(text[len("Times: user="):], "sys=", "real=", "")
		if ok && l.awaitsTimes {
			l.emit(Event{Kind: PauseCPU, End: l.stops.end, Duration: cpu, Period: length})
		}
		l.awaitsTimes = false
		return ok && l.facts.Lines > 0
	case hasPrefix(text, "Eden: ") && l.awaitsHeap:
		eden, survivors := heapChange(text), heapChange(after(text, "Survivors:"))
		l.current.young = change{before: eden.before + survivors.before, after: eden.after + survivors.after, ok: eden.ok && survivors.ok}
		l.current.heap = heapChange(after(text, "Heap:"))
		l.settle()
	case hasPrefix(text, "CMS-concurrent-"):
		l.facts.Collector, l.awaitsTimes = "jvm/cms", false
		l.cmsPhase(l.timeBefore(before), text[len("CMS-concurrent-"):])
	case hasPrefix(text, "GC concurrent-"):
		l.facts.Collector = "jvm/g1"
		l.g1Phase(l.timeBefore(before), text[len("GC concurrent-"):])
	case hasPrefix(text, "Pause "), hasPrefix(text, "Concurrent "):
		return l.shenandoahEntry(before, text)
	default:
		return false
	}
	return true
}

// cmsPhase reads "mark: 0.001/0.002 secs", of which the second is the elapsed time.
func (l *legacy) cmsPhase(at int64, text []byte) {
	name, _, _ := bytes.Cut(text, []byte(":"))
	if ns, ok := duration(after(text, "/"), second, " secs"); ok {
		l.emit(Event{Kind: Concurrent, Name: l.names.intern(append([]byte("Concurrent "), name...)), End: at, Duration: ns})
		if string(name) == "sweep" {
			l.heap.swept(1)
		}
	}
}

func (l *legacy) g1Phase(at int64, text []byte) {
	switch {
	case hasPrefix(text, "mark-start"):
		l.emit(Event{Kind: Collection, End: at})
	case hasPrefix(text, "mark-end"):
		if ns, ok := trailingDuration(text, second, " secs"); ok {
			l.emit(Event{Kind: Concurrent, Name: "Concurrent Mark", End: at, Duration: ns})
		}
	}
}

// shenandoahEntry reads "Pause Full 30M->9M(32M), 5.1 ms". With details, an entry
// that ends in "start" comes first and this one is stamped at its end. Without,
// it is stamped at its start.
func (l *legacy) shenandoahEntry(before, text []byte) bool {
	if hasSuffix(text, ", start") && (l.facts.Lines > 0 || hasPrefix(text, "Concurrent reset") || hasPrefix(text, "Pause Init")) {
		l.timeBefore(before)
		l.started = true
		return true
	}
	ns, ok := trailingDuration(text, millisecond, " ms")
	if !ok {
		return false
	}
	name := text[:phaseNameEnd(text)]
	if hasPrefix(name, "Pause ") && !isPause(name) {
		return false
	}
	l.facts.Collector = "jvm/shenandoah"
	e := Event{Kind: Concurrent, Name: l.names.intern(name), End: l.timeBefore(before), Duration: ns}
	if l.facts.Timed && !l.started {
		e.End = l.facts.at(e.End + ns)
	}
	if hasPrefix(name, "Concurrent ") {
		l.emit(e)
		l.heap.shenandoahPhase(e, text)
		return true
	}
	e.Kind, e.Cause, l.current.name = Pause, shenandoahPauseCause(e.Name, l.request), e.Name
	if e.Name == "Pause Init Mark" || e.Name == "Pause Degenerated GC" || e.Name == "Pause Full" {
		l.emit(Event{Kind: Collection, End: e.End})
	}
	l.emit(e)
	l.stops.pause(e)
	l.heap.shenandoahPause(e, text)
	return true
}
