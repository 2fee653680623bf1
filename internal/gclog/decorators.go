package gclog

import (
	"bytes"
	"time"
)

// splitDecorators parts a line of a unified log into its bracketed decorators,
// of which there may be none, and its message.
func splitDecorators(line []byte) (decorators, message []byte) {
	end := 0
	for end < len(line) && line[end] == '[' {
		n := bytes.IndexByte(line[end:], ']')
		if n < 0 {
			break
		}
		end += n + 1
	}
	if end > 0 && end < len(line) && line[end] == ' ' {
		return line[:end], line[end+1:]
	}
	return line[:end], line[end:]
}

// skipPrefix finds a log line behind other text: a container's timestamp, or
// output of the program that did not end its line. It returns nil if there is none.
func skipPrefix(line []byte) []byte {
	for _, opening := range [...]string{
		"] GC(", "] Safepoint \"", "] Allocation Stall (", "] Relocation Stall (", "][gc", "][safepoint", "] Using ",
	} {
		at := bytes.Index(line, []byte(opening))
		if at < 0 {
			continue
		}
		start := bytes.LastIndexByte(line[:at], '[')
		for start > 0 && line[start-1] == ']' {
			previous := bytes.LastIndexByte(line[:start], '[')
			if previous < 0 {
				break
			}
			start = previous
		}
		if start > 0 {
			return line[start:]
		}
	}
	return nil
}

// lastDecorator returns the tags, where they are logged, or else the level.
func lastDecorator(decorators []byte) []byte {
	return decorators[bytes.LastIndexByte(decorators, '[')+1:]
}

// hasGCTags reports whether the tags begin with gc or safepoint.
func hasGCTags(decorators []byte) bool {
	tags := lastDecorator(decorators)
	return hasPrefix(tags, "gc,") || hasPrefix(tags, "gc]") || hasPrefix(tags, "gc ") || hasPrefix(tags, "safepoint")
}

// clockOf reads the most exact clock among the decorators. HotSpot writes them
// in a fixed order, in which each clock is at least as good as those before it.
func clockOf(decorators []byte) (ns int64, ok bool) {
	for end := len(decorators); end > 0; {
		open := bytes.LastIndexByte(decorators[:end], '[')
		if open < 0 {
			break
		}
		if field := decorators[open+1 : end]; len(field) > 0 && isDigit(field[0]) {
			if ns, ok := readClock(field); ok {
				return ns, true
			}
		}
		end = open
	}
	return 0, false
}

func readClock(field []byte) (int64, bool) {
	n := len(field)
	for field[n-1] == ']' || field[n-1] == ' ' {
		n--
	}
	field = field[:n]
	unit, digits := int64(second), n-1
	switch {
	case n < 2:
		return 0, false
	case field[n-1] != 's':
		return readWallClock(field)
	case field[n-2] == 'm':
		unit, digits = millisecond, n-2
	case field[n-2] == 'n':
		unit, digits = 1, n-2
	}
	ns, rest, ok := decimal(field[:digits], unit)
	return ns, ok && len(rest) == 0
}

func readWallClock(field []byte) (int64, bool) {
	const layout = "2006-01-02T15:04:05.000-0700"
	if len(field) != len(layout) {
		return 0, false
	}
	t, err := time.Parse(layout, string(field))
	return t.UnixNano(), err == nil && t.Unix() >= 0 && t.Unix() <= maxValue/int64(second)
}
