package gclog

import (
	"bytes"
	"errors"
	"fmt"
)

const howToLog = "run Java with -Xlog:gc*:file=gc.log, or Go with GODEBUG=gctrace=1"

const noBreakSpace = "\u00a0"

type parser interface {
	Line(line []byte) bool
	Finish() Facts
}

// reader parses a log of any known kind. The first line that a parser knows
// decides which; all other lines are the program's own.
type reader struct {
	candidates []parser
	chosen     parser
	// lines counts those that are not empty.
	lines int64
	// foreign names a kind of log that was seen, and cannot be read.
	foreign     string
	outOfMemory bool
	// whole says that the latest line gave an event, and so was not cut short.
	whole bool
}

func newReader(emit func(Event)) *reader {
	r := &reader{}
	note := func(e Event) {
		r.whole = r.whole || e.Kind != Collection
		emit(e)
	}
	r.candidates = []parser{NewHotSpot(note), NewGoTrace(note), NewMono(note)}
	return r
}

func (r *reader) line(line []byte) {
	if len(line) == 0 {
		return
	}
	r.lines++
	r.whole = false
	// A log that was copied from a web page has no-break spaces.
	if bytes.IndexByte(line, noBreakSpace[0]) >= 0 {
		line = bytes.ReplaceAll(line, []byte(noBreakSpace), []byte(" "))
	}
	if r.chosen != nil {
		if !r.chosen.Line(line) && contains(line, "java.lang.OutOfMemoryError") {
			r.outOfMemory = true
		}
		return
	}
	for _, p := range r.candidates {
		if p.Line(line) {
			r.chosen = p
			return
		}
	}
	if r.foreign == "" {
		r.foreign = foreignKind(line)
	}
}

func foreignKind(line []byte) string {
	for _, sign := range [...]string{"[GC (", "[GC pause", "[Full GC", "[GC [", "[GC concurrent-", "-XX:+PrintGCTimeStamps"} {
		if contains(line, sign) {
			return "it is a log of JDK 8 or earlier, whose format is not read; on JDK 11 or later, use -Xlog:gc*:file=gc.log"
		}
	}
	switch {
	case contains(line, "<verbosegc"):
		return "it is a log of OpenJ9, and only HotSpot's are read"
	case hasPrefix(line, "{") && contains(line, `"collector":`) && contains(line, `"status":`):
		return "it holds trial records, not a GC log; compare, gate and recommend read such a file directly"
	}
	return ""
}

// finish returns what the log said, or why it is none.
func (r *reader) finish() (Facts, error) {
	switch {
	case r.chosen != nil:
		return r.chosen.Finish(), nil
	case r.lines == 0:
		return Facts{}, errors.New("it is empty")
	case r.foreign != "":
		return Facts{}, errors.New(r.foreign)
	}
	return Facts{}, fmt.Errorf("no line of it is from a GC log of HotSpot, Go or Mono; %s", howToLog)
}
