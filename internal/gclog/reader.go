package gclog

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"strings"
)

const howToLog = "run Java with -Xlog:gc*:file=gc.log, or Go with GODEBUG=gctrace=1"

// ErrRecords says that a file is JSON Lines of trials, and not a log.
var ErrRecords = errors.New("it holds trial records, not a GC log; compare, gate and recommend read such a file directly")

// parser reads the lines of one run.
type parser interface {
	Line(line []byte) bool
	// sofar returns the facts up to the last line, of which the times are right.
	sofar() *Facts
	Finish() Facts
}

type format uint8

const (
	noFormat format = iota
	unifiedFormat
	goFormat
	monoFormat
	legacyFormat
)

func (f format) newParser(emit func(Event)) parser {
	switch f {
	case goFormat:
		return NewGoTrace(emit)
	case monoFormat:
		return NewMono(emit)
	case legacyFormat:
		return newLegacy(emit)
	default:
		return NewHotSpot(emit)
	}
}

// reader gives the lines of a log to the parsers of its runs. The first line that
// a parser knows decides the format; all other lines are the program's own.
type reader struct {
	router
	format format
	// probes are parsers of every format, until one is chosen.
	probes [legacyFormat + 1]parser
	// file names the one being read.
	file string
	// lines counts those that are not empty.
	lines int64
	// foreign says what else the file was seen to be.
	foreign error
	// whole says that the latest line gave an event, and so was not cut short.
	whole bool

	unified unifiedLine
	copies  *copies
	// width is that of the decorators of the last line that was located.
	width int
	// rotating says that JDK 8 has just opened another file, and will repeat its banner.
	rotating bool
}

func (r *reader) line(line []byte) {
	if len(line) == 0 {
		return
	}
	r.lines++
	r.whole = false
	if r.format == noFormat && !r.choose(line) {
		return
	}
	var known bool
	switch r.format {
	case unifiedFormat:
		known = r.unifiedLine(line)
	case goFormat:
		p, ok := goPlace(line)
		known = ok && r.parse(r.route(&p, nil), line)
	case legacyFormat:
		known = r.legacyLine(line)
	default:
		known = r.parse(r.route(&place{id: -1}, nil), line)
	}
	if !known && r.current() != nil {
		r.programLine(line)
	}
}

func (r *reader) choose(line []byte) bool {
	for f := unifiedFormat; f <= legacyFormat; f++ {
		if r.probes[f] == nil {
			r.probes[f] = f.newParser(func(Event) {})
		}
		if r.probes[f].Line(line) {
			r.format, r.probes = f, [len(r.probes)]parser{}
			return true
		}
	}
	switch {
	case r.foreign != nil:
	case contains(line, "<verbosegc"):
		r.foreign = errors.New("it is a log of OpenJ9, and only HotSpot's are read")
	case hasPrefix(line, "{") && contains(line, `"collector":`) && contains(line, `"status":`):
		r.foreign = ErrRecords
	}
	return false
}

func (r *reader) parse(o *output, line []byte) bool {
	return o != nil && r.used(o.run, o.run.parser.Line(line))
}

// used notes, if a line was a run's, that its file is.
func (r *reader) used(run *run, known bool) bool {
	if n := len(run.files); known && (n == 0 || run.files[n-1] != r.file) && !slices.Contains(run.files, r.file) {
		run.files = append(run.files, r.file)
	}
	return known
}

func (r *reader) legacyLine(line []byte) bool {
	p := legacyPlace(line)
	if !p.timed && isLegacyBanner(line) && !r.rotating {
		p.role = opening
	}
	r.rotating = !p.timed && contains(line, rotationLine)
	o := r.current()
	// A line with no stamp goes on from the one before.
	if o == nil || p.role != noRole || (p.timed && o.run.beside) {
		o = r.route(&p, nil)
	}
	known := r.parse(o, line)
	if known && o.run.parser.(*legacy).current.name != "" {
		o.run.collected = true
	}
	return known
}

func (r *reader) unifiedLine(line []byte) bool {
	u, o := &r.unified, r.current()
	sure := u.read(line)
	if !sure {
		// The program's output goes to the current run's parser, which knows its own.
		if inner := skipPrefix(line); inner != nil {
			sure = u.read(inner)
		}
	}
	if r.copies == nil {
		r.copies = newCopies()
	}
	timed := !u.detail && hasSuffix(u.message, "ms")
	switch {
	case o == nil:
		u.locate()
		o = r.routeOnce(u)
	case !sure && !r.copies.found && len(r.outputs) == 1:
	case sure && u.role == noRole && !timed && !r.copies.found && len(r.outputs) == 1 && len(u.decorators) == r.width && u.id >= o.id-1:
		// Most lines are details of the only run, and need no closer look.
	case !sure:
		if u.locate(); u.shape != o.shape && !slices.ContainsFunc(r.outputs, func(o *output) bool { return o.shape == u.shape }) {
			return false
		}
		if o = r.routeOnce(u); o == nil {
			return false
		}
	default:
		u.locate()
		if r.width = len(u.decorators); u.role != noRole || timed || r.copies.found || len(r.outputs) > 1 {
			o = r.routeOnce(u)
		} else {
			o = r.route(&u.place, nil)
		}
	}
	if o == nil {
		return true
	}
	h := o.run.parser.(*HotSpot)
	if h.shift = o.shift; u.text != nil {
		h.parseNumbered(u)
		return r.used(o.run, true)
	}
	return r.used(o.run, h.parse(u.decorators, u.message))
}

// routeOnce routes a line, unless it is a copy.
func (r *reader) routeOnce(u *unifiedLine) *output {
	m, slot, same := r.copies.lookUp(u)
	var original *run
	if same {
		original = slot.run
	}
	if !same || original != r.current().run || !m.repeats(slot) {
		o := r.route(&u.place, original)
		if o == nil {
			return nil
		}
		if o.run != original || slot.shape == m.shape {
			m.run = o.run
			*slot = m
			return o
		}
	}
	r.copies.found, r.whole = true, true
	return nil
}

// programLine looks in the program's own output for its death.
func (r *reader) programLine(line []byte) {
	words := outOfMemoryIn(line)
	if run := r.current().run; words != nil && !run.outOfMemory {
		run.outOfMemory = true
		if run.account != nil {
			run.account.emit(Event{Kind: OutOfMemory, Name: quote(words), End: run.parser.sofar().Last})
		}
	}
}

// outOfMemoryIn returns the report of such an error, and nil for a line that only
// names it, as a flag, a loaded class or a method of that class does.
func outOfMemoryIn(line []byte) []byte {
	if at := bytes.Index(line, []byte("fatal error: ")); at >= 0 && hasSuffix(line, "out of memory") {
		return line[at:]
	}
	for _, name := range [...]string{"java.lang.OutOfMemoryError", "System.OutOfMemoryException"} {
		at := bytes.Index(line, []byte(name))
		if at < 0 || hasSuffix(line[:at], "=") {
			continue
		}
		before, rest := line[:at], line[at+len(name):]
		thrown := hasSuffix(before, "\" ") || hasSuffix(before, "Caused by: ") || hasSuffix(before, "Exception: ")
		if hasPrefix(rest, ": ") || (len(rest) == 0 && (at == 0 || thrown)) || hasPrefix(rest, " thrown from the UncaughtExceptionHandler") {
			return line[at:]
		}
	}
	return nil
}

// quote keeps a line's words for a message.
func quote(words []byte) string {
	return strings.ToValidUTF8(string(words[:min(len(words), 200)]), "?")
}

// problem says why what was read is no log, or is nil.
func (r *reader) problem() error {
	switch {
	case r.current() != nil:
		return nil
	case r.lines == 0:
		return errEmpty
	case r.foreign != nil:
		return r.foreign
	}
	return fmt.Errorf("no line of it is from a GC log of HotSpot, Go or Mono; %s", howToLog)
}

var errEmpty = errors.New("it is empty")
