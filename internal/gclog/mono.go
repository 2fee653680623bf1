package gclog

// Mono parses what MONO_LOG_LEVEL=debug MONO_LOG_MASK=gc prints. Its lines have
// no times:
//
//	Mono: GC_MINOR: (Nursery full) time 8.81ms, stw 9.03ms promoted 4046K …
type Mono struct {
	emit  func(Event)
	facts Facts
}

// NewMono returns a parser that passes events to emit.
func NewMono(emit func(Event)) *Mono {
	return &Mono{emit: emit, facts: Facts{Collector: "mono/sgen", PausesLogged: true, FromStart: true}}
}

// Finish ends the log.
func (m *Mono) Finish() Facts { return m.facts }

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
	m.emit(Event{Kind: Collection})
	// An overflow collection shares the stop of the one before it, and has no stw of its own.
	if ns, ok := duration(after(text, " stw "), millisecond, "ms"); ok {
		m.emit(Event{Kind: Pause, Name: name, Duration: ns})
	}
	return true
}
