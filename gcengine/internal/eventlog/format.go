// Package eventlog writes a heap's events to a compact binary file, and reads
// them back. docs/event-log.md defines the format.
//
// Every record gets its number from one counter and goes into its thread's
// buffer. A flush takes all buffers at once and merges them, so a file holds its
// records in order and a reader needs no memory of what it has passed.
package eventlog

import (
	"encoding/binary"
	"time"

	"github.com/gcfarm/gcfarm/gcengine/internal/event"
)

// The first byte is no text, and the last two show a change of line endings.
const magic = "\x89GCEVT\r\n"

// version must rise with any change that an earlier reader would misread, and
// the reader must go on accepting all earlier ones.
const version = 1

const (
	// maxName is where a longer name is cut.
	maxName = 1 << 15
	// maxFields bounds the bytes of a record beside its name.
	maxFields = 9 * binary.MaxVarintLen64
	// maxNames bounds a file's table of names. Later ones are spelled each time.
	maxNames = 1 << 15
)

// The header's flags.
const (
	hasObjects = 1 << iota
	isRotated
)

// endKind is the last record of a complete file. Its A is one of the reasons.
const endKind event.Kind = 0

const (
	endClosed = iota
	endRotated
)

// The bits of a record's second byte. All but the last say that a field follows.
const (
	hasThread = 1 << iota
	hasAt
	hasDuration
	hasName
	hasA
	hasB
	hasC
	isRepeated
)

// Header describes one file of a log.
type Header struct {
	// Started is when the log's clock read 0. All its files agree on it.
	Started time.Time
	// Objects says that the log has the events of single objects.
	Objects bool
	// Rotated says that the log has a size limit, and Part which file this is.
	Rotated bool
	Part    uint64
	// First is the number of the file's first record that is not repeated.
	First uint64
}

func (h Header) append(b []byte) []byte {
	var flags uint64
	if h.Objects {
		flags |= hasObjects
	}
	if h.Rotated {
		flags |= isRotated
	}
	b = append(b, magic...)
	for _, field := range [...]uint64{version, flags, uint64(h.Started.UnixNano()), h.Part, h.First} {
		b = binary.AppendUvarint(b, field)
	}
	return b
}

// history is what a record's fields are relative to. It starts as zero in each
// file.
type history struct {
	thread uint32
	at     time.Duration
	// values holds A, B and C of the last record of each kind.
	values [256][3]uint64
}

// encoder turns the events of one file into records.
type encoder struct {
	history
	names   map[string]uint64
	scratch []byte
}

func (c *encoder) reset() { c.history, c.names = history{}, map[string]uint64{} }

// append appends the record of e to b. flags is 0 or isRepeated.
func (c *encoder) append(b []byte, e *event.Event, flags byte) []byte {
	c.scratch = append(c.scratch[:0], byte(e.Kind), 0)
	s := c.scratch
	if e.Thread != c.thread {
		s, flags = binary.AppendUvarint(s, uint64(e.Thread)), flags|hasThread
	}
	if e.At != c.at {
		s, flags = binary.AppendVarint(s, int64(e.At-c.at)), flags|hasAt
	}
	if e.Duration != 0 {
		s, flags = binary.AppendVarint(s, int64(e.Duration)), flags|hasDuration
	}
	if e.Name != "" {
		s, flags = c.appendName(s, e.Name[:min(len(e.Name), maxName)]), flags|hasName
	}
	values := [3]uint64{e.A, e.B, e.C}
	for i, before := range &c.values[e.Kind] {
		if values[i] != before {
			s, flags = binary.AppendVarint(s, int64(values[i]-before)), flags|hasA<<i
		}
	}
	s[1] = flags
	c.scratch, c.thread, c.at, c.values[e.Kind] = s, e.Thread, e.At, values
	return append(binary.AppendUvarint(b, uint64(len(s))), s...)
}

func (c *encoder) appendName(b []byte, name string) []byte {
	if id := c.names[name]; id != 0 {
		return binary.AppendUvarint(b, id)
	}
	if len(c.names) < maxNames {
		c.names[name] = uint64(len(c.names) + 1)
	}
	return append(binary.AppendUvarint(append(b, 0), uint64(len(name))), name...)
}
