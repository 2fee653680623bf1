package gclog

// Mono parses what MONO_LOG_LEVEL=debug MONO_LOG_MASK=gc prints. Its lines have
// no times:
//
//	Mono: GC_MINOR: (Nursery full) time 8.81ms, stw 9.03ms promoted 4046K …
type Mono struct {
	emit  func(Event)
	facts Facts
	names names
	// finishing is the stop of the latest collection, if that ended a concurrent one.
	finishing int64
}

// NewMono returns a parser that passes events to emit.
func NewMono(emit func(Event)) *Mono {
	return &Mono{emit: emit, names: names{}, finishing: -1, facts: Facts{Collector: "mono/sgen", PausesLogged: true, FromStart: true}}
}

// Finish ends the log.
func (m *Mono) Finish() Facts { return m.facts }

func (m *Mono) sofar() *Facts { return &m.facts }

// Line parses one line, without its ending, and reports whether it belongs to the log.
func (m *Mono) Line(line []byte) bool {
	text := after(line, "Mono: GC_")
	if text == nil {
		return false
	}
	m.facts.Lines++
	var name string
	switch {
	case hasPrefix(text, "MINOR:"), hasPrefix(text, "MINOR_OVERFLOW:"):
		name = "Minor"
	case hasPrefix(text, "MAJOR:"), hasPrefix(text, "MAJOR_OVERFLOW:"):
		name = "Major"
	case hasPrefix(text, "MAJOR_CONCURRENT_FINISH:"):
		name = "Major Finish"
	default:
		return true
	}
	label, _ := group(after(text, ": "))
	cause := m.names.intern(label)
	if cause == "user request" {
		cause = "GC.Collect()"
	}
	m.emit(Event{Kind: Collection})
	m.emit(Event{Kind: Trigger, Cause: cause})
	// An overflow collection shares the stop of the one before it, and has no stw of
	// its own. A forced one that first ends a concurrent one repeats the stw of that.
	ns, ok := duration(after(text, " stw "), millisecond, "ms")
	if ok && (name != "Major" || ns != m.finishing) {
		m.emit(Event{Kind: Pause, Name: name, Cause: cause, Duration: ns})
	}
	if m.finishing = -1; name == "Major Finish" {
		m.finishing = ns
	}
	if promoted, _, ok := size(after(text, " promoted ")); ok {
		m.emit(Event{Kind: Promotion, Bytes: promoted})
	}
	return true
}
