package gclog

import (
	"bytes"
	"math/bits"
)

// Units, in nanoseconds and bytes.
const (
	millisecond = 1e6
	second      = 1e9
	kib         = 1 << 10
	mib         = 1 << 20
	gib         = 1 << 30
)

// maxValue keeps sums and differences of a few values within an int64. It is
// above the nanoseconds since 1970 until the year 2043.
const maxValue = 1 << 61

// maxDuration is longer than any pause or phase: about 13 days.
const maxDuration = 1 << 50

// maxSize is larger than any heap.
const maxSize = 1 << 50

func isDigit(c byte) bool { return '0' <= c && c <= '9' }

func hasPrefix(b []byte, prefix string) bool {
	return len(b) >= len(prefix) && string(b[:len(prefix)]) == prefix
}

func contains(b []byte, text string) bool { return bytes.Contains(b, []byte(text)) }

// after returns what follows the first occurrence of text, or nil.
func after(b []byte, text string) []byte {
	// On lines this short, finding the first byte beats a general search.
	for {
		i := bytes.IndexByte(b, text[0])
		if i < 0 {
			return nil
		} else if hasPrefix(b[i:], text) {
			return b[i+len(text):]
		}
		b = b[i+1:]
	}
}

// integer reads the digits that b starts with.
func integer(b []byte) (n int64, rest []byte, ok bool) {
	i := 0
	for ; i < len(b) && isDigit(b[i]); i++ {
		if n > maxValue/10 {
			return 0, nil, false
		}
		n = n*10 + int64(b[i]-'0')
	}
	return n, b[i:], i > 0
}

// decimal reads the number that b starts with, with a decimal point or comma,
// and multiplies it by unit. It uses integers only, so totals are exact.
func decimal(b []byte, unit int64) (n int64, rest []byte, ok bool) {
	n, rest, ok = integer(b)
	if n, ok = scale(n, unit, ok); !ok {
		return 0, nil, false
	}
	if len(rest) > 1 && (rest[0] == '.' || rest[0] == ',') && isDigit(rest[1]) {
		for rest = rest[1:]; len(rest) > 0 && isDigit(rest[0]); rest = rest[1:] {
			unit /= 10
			n += int64(rest[0]-'0') * unit
		}
	}
	return n, rest, true
}

// duration reads a number that must be followed by suffix, so that a line that
// was cut within the number gives nothing.
func duration(b []byte, unit int64, suffix string) (int64, bool) {
	n, rest, ok := decimal(b, unit)
	return n, ok && n < maxDuration && hasPrefix(rest, suffix)
}

// size reads 14M, 128 MB, 512K or 3288.5K.
func size(b []byte) (n int64, rest []byte, ok bool) {
	n, rest, ok = integer(b)
	var tenths int64
	if len(rest) > 2 && (rest[0] == '.' || rest[0] == ',') && isDigit(rest[1]) {
		tenths, rest = int64(rest[1]-'0'), rest[2:]
	}
	if hasPrefix(rest, " ") {
		rest = rest[1:]
	}
	if !ok || len(rest) == 0 {
		return 0, nil, false
	}
	var unit int64
	switch rest[0] {
	case 'B':
		unit = 1
	case 'K':
		unit = kib
	case 'M':
		unit = mib
	case 'G':
		unit = gib
	default:
		return 0, nil, false
	}
	n, ok = scale(n, unit, true)
	return n + tenths*unit/10, rest[1:], ok && n < maxSize
}

// scale multiplies a number that was read, and fails if it becomes too large.
func scale(n, unit int64, ok bool) (int64, bool) {
	high, low := bits.Mul64(uint64(n), uint64(unit))
	return int64(low), ok && high == 0 && low <= maxValue
}

// lastWord splits b at its last space.
func lastWord(b []byte) (before, word []byte) {
	i := bytes.LastIndexByte(b, ' ')
	return b[:max(i, 0)], b[i+1:]
}

// group reads what b starts with in round brackets, which may hold others, as in
// "(System.gc())". It returns nil and b if there is none.
func group(b []byte) (inside, rest []byte) {
	if !hasPrefix(b, "(") {
		return nil, b
	}
	depth := 0
	for i, c := range b {
		switch c {
		case '(':
			depth++
		case ')':
			if depth--; depth == 0 {
				return b[1:i], bytes.TrimPrefix(b[i+1:], []byte(" "))
			}
		}
	}
	return nil, b
}

func hasSuffix(b []byte, suffix string) bool {
	return len(b) >= len(suffix) && string(b[len(b)-len(suffix):]) == suffix
}

// change is the heap, or a part of it, around a collection.
type change struct {
	before, after int64
	// capacity is 0 if it was not logged.
	capacity int64
	ok       bool
}

// heapChange finds "14M->12M(128M)", "3334M(84%)->2230M(56%)" or "1K(8K)->2K(8K)".
func heapChange(text []byte) (c change) {
	right := after(text, "->")
	if right == nil {
		return c
	}
	_, left := lastWord(text[:len(text)-len(right)])
	var okBefore bool
	c.before, _, okBefore = size(left)
	c.after, right, c.ok = size(right)
	if c.ok = c.ok && okBefore; hasPrefix(right, "(") {
		if capacity, _, ok := size(right[1:]); ok {
			c.capacity = capacity
		}
	}
	return c
}
