package eventlog

import (
	"cmp"
	"errors"
	"io/fs"
	"maps"
	"os"
	"slices"
	"strconv"

	"github.com/gcfarm/gcfarm/gcengine/internal/event"
)

// keptParts is how many files of a rotated log stay.
const keptParts = 2

// output writes ordered events to a log's files.
type output struct {
	path   string
	limit  int64
	header Header
	next   uint64 // the number of the next record

	file    *os.File
	encoder encoder
	pending []byte
	// written is the file's size without pending, and opening the size of its
	// header and repeated records.
	written, opening int64
	context          context
	// err is the first failure, after which nothing is written.
	err error
}

// context is the earlier events that later ones need in order to be understood.
// Each new file repeats them.
type context struct {
	round       event.Event
	types       []event.Event
	threads     map[uint32]event.Event
	collections []event.Event
}

// note takes an event into account. It gives a Round its number, in B.
func (c *context) note(e *event.Event) {
	switch e.Kind {
	case event.Round:
		e.B = c.round.B + 1
		*c = context{round: *e, types: c.types[:0], threads: map[uint32]event.Event{}}
	case event.TypeDefined:
		c.types = append(c.types, *e)
	case event.ThreadStart:
		c.threads[e.Thread] = *e
	case event.ThreadEnd:
		delete(c.threads, e.Thread)
	case event.CollectionStart:
		c.collections = append(c.collections, *e)
	case event.CollectionEnd:
		c.collections = slices.DeleteFunc(c.collections, func(start event.Event) bool { return start.A == e.A })
	default:
	}
}

func (c *context) events() []event.Event {
	if c.round.Kind == 0 {
		return nil
	}
	threads := slices.SortedFunc(maps.Values(c.threads), func(a, b event.Event) int { return cmp.Compare(a.Thread, b.Thread) })
	return slices.Concat([]event.Event{c.round}, c.types, threads, c.collections)
}

func newOutput(path string, limit int64, header Header) (*output, error) {
	o := &output{path: path, limit: limit, header: header, context: context{threads: map[uint32]event.Event{}}}
	if o.open(); o.err == nil {
		o.drain()
	}
	if o.err != nil {
		return nil, o.close()
	}
	return o, nil
}

func (o *output) name(part uint64) string {
	if !o.header.Rotated {
		return o.path
	}
	return o.path + "." + strconv.FormatUint(part, 10)
}

func (o *output) size() int64 { return o.written + int64(len(o.pending)) }

func (o *output) open() {
	// Write only, so that a pipe whose reader has gone gives an error.
	o.file, o.err = os.OpenFile(o.name(o.header.Part), os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o666)
	o.header.First, o.written = o.next, 0
	o.encoder.reset()
	o.pending = o.header.append(o.pending[:0])
	for _, e := range o.context.events() {
		o.pending = o.encoder.append(o.pending, &e, isRepeated)
	}
	o.opening = o.size()
}

func (o *output) write(events []*event.Event) {
	for _, e := range events {
		if o.err == nil && o.full(e) {
			o.rotate()
		}
		if o.err != nil {
			return
		}
		o.context.note(e)
		o.pending = o.encoder.append(o.pending, e, 0)
		o.next++
	}
	o.drain()
}

// full reports whether e and the end record might pass the limit. A file whose
// opening takes most of the limit may pass it, or it would hold nothing new.
func (o *output) full(e *event.Event) bool {
	return o.limit > 0 && o.size()+2*maxFields+int64(len(e.Name)) > o.limit && o.size()-o.opening >= o.limit/4
}

func (o *output) rotate() {
	if o.finish(endRotated); o.err != nil {
		return
	}
	o.header.Part++
	if o.open(); o.err == nil && o.header.Part >= keptParts {
		// The user may have moved it away already.
		if err := os.Remove(o.name(o.header.Part - keptParts)); !errors.Is(err, fs.ErrNotExist) {
			o.err = err
		}
	}
}

func (o *output) drain() {
	if o.err == nil {
		_, o.err = o.file.Write(o.pending)
	}
	o.written, o.pending = o.size(), o.pending[:0]
}

func (o *output) finish(reason uint64) {
	o.pending = o.encoder.append(o.pending, &event.Event{Kind: endKind, At: o.encoder.at, A: reason}, 0)
	o.drain()
	o.err = cmp.Or(o.err, o.file.Close())
	o.file = nil
}

func (o *output) close() error {
	if o.file != nil {
		o.finish(endClosed)
	}
	return o.err
}
