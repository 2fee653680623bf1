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

const wallClockLayout = "2006-01-02T15:04:05.000-0700"

// readWallClock is time.Parse for that layout, which would take longer than all else that is done with a line.
func readWallClock(field []byte) (int64, bool) {
	if len(field) != len(wallClockLayout) || field[10] != 'T' || (field[23] != '+' && field[23] != '-') {
		return 0, false
	}
	valid := true
	number := func(from, to int) int {
		n, rest, ok := integer(field[from:to])
		valid = valid && ok && len(rest) == 0
		return int(n)
	}
	t := time.Date(number(0, 4), time.Month(number(5, 7)), number(8, 10), number(11, 13), number(14, 16), number(17, 19),
		number(20, 23)*millisecond, time.UTC)
	zone := time.Duration(number(24, 26)*60+number(26, 28)) * time.Minute
	if field[23] == '+' {
		zone = -zone
	}
	t = t.Add(zone)
	return t.UnixNano(), valid && t.Unix() >= 0 && t.Unix() <= maxValue/int64(second)
}
