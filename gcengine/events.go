package gcengine

import (
	"io"
	"strconv"
	"strings"
	"time"

	"github.com/gcfarm/gcfarm/gcengine/internal/event"
	"github.com/gcfarm/gcfarm/gcengine/internal/eventlog"
	"github.com/gcfarm/gcfarm/gcengine/internal/object"
)

// ErrLogCut says that an event log ends early, as that of a crashed or running
// process does. The events before the error are whole.
var ErrLogCut = eventlog.ErrCut

// Event is one record of an event log. A field that its kind lacks is zero.
type Event struct {
	// Number counts a log's records from 0, across its files.
	Number uint64
	// Repeated marks an event of an earlier file that a rotated log repeats, so
	// that each file reads by itself. It has no Number.
	Repeated bool
	// Kind is round, thread-start, thread-end, type, stop-requested, stopped,
	// pause, inspection, resumed, phase, concurrent, stall, collection-start,
	// collection-end or failure; or, in a log of objects, allocate, copy, pin,
	// cleared or remember. Later releases may add kinds.
	Kind string
	// Round counts from 1.
	Round int64
	// Thread is 0 for the collector as a whole.
	Thread uint32
	// At counts from [EventReader.Started]. A span is logged when it ends, with
	// the time of its start.
	At, Duration time.Duration
	// Name is that of the collector, thread, type, pause or phase; the message
	// of a failure; or the causes of a pin.
	Name string
	// ToSafepoint and CPU are as in [Pause].
	ToSafepoint, CPU time.Duration
	// Collection counts a round's collections from 1.
	Collection int64
	// Bytes is a round's heap limit, the heap in use around a collection, or an
	// object's size.
	Bytes int64
	// Address is that of an object, a cleared reference or a remembered card.
	// Target is where the object went, the referent, or the region pointed into.
	Address, Target uint64
}

// EventReader reads one file that [Config.EventLog] wrote, in this release or an
// earlier one. Its memory does not grow with the number of events.
type EventReader struct {
	// Started is when the heap was made. All files of a log agree on it.
	Started time.Time
	// Part counts the files of a rotated log from 0.
	Part int64
	// Objects says that the log was written with event-level=object.
	Objects bool

	in    *eventlog.Reader
	round int64
	types map[uint64]string
}

// NewEventReader reads the header of a file. If that is incomplete the error is
// [ErrLogCut].
func NewEventReader(file io.Reader) (*EventReader, error) {
	in, err := eventlog.NewReader(file)
	if err != nil {
		return nil, err
	}
	return &EventReader{Started: in.Started, Part: int64(in.Part), Objects: in.Objects, in: in, types: map[uint64]string{}}, nil
}

// Continues reports, once Next has returned [io.EOF], whether the log was
// rotated there and so goes on in the next part.
func (r *EventReader) Continues() bool { return r.in.Continues }

// Next returns the next event. After the last it returns [io.EOF], or
// [ErrLogCut] if the file was not completed.
func (r *EventReader) Next() (Event, error) {
	in, err := r.in.Next()
	if err != nil {
		return Event{}, err
	}
	e := Event{
		Number: in.Number, Repeated: in.Repeated, Kind: kindName(in.Kind),
		Thread: in.Thread, At: in.At, Duration: in.Duration, Name: in.Name,
	}
	switch in.Kind {
	case event.Round:
		r.round, e.Bytes = int64(in.B), int64(in.A)
		clear(r.types)
	case event.TypeDefined:
		r.types[in.A%object.MaxTypes] = in.Name
	case event.Pause, event.Inspection:
		e.ToSafepoint, e.CPU = time.Duration(in.A), time.Duration(in.B)
	case event.CollectionStart, event.CollectionEnd:
		e.Collection, e.Bytes = int64(in.A), int64(in.B)
	case event.Allocate:
		e.Address, e.Bytes, e.Name = in.A, int64(in.B), r.types[in.C]
	case event.Copy:
		e.Address, e.Bytes, e.Target = in.A, int64(in.B), in.C
	case event.Pin:
		e.Address, e.Bytes, e.Name = in.A, int64(in.B), pinCauses(in.C)
	case event.Cleared:
		e.Address, e.Target, e.Name = in.A, in.B, r.types[in.C]
	case event.Remember:
		e.Address, e.Target = in.A, in.B
	default:
	}
	e.Round = r.round
	return e, nil
}

func kindName(kind event.Kind) string {
	names := [...]string{
		event.Round: "round", event.ThreadStart: "thread-start", event.ThreadEnd: "thread-end", event.TypeDefined: "type",
		event.StopRequested: "stop-requested", event.Stopped: "stopped", event.Pause: "pause", event.Inspection: "inspection",
		event.Resumed: "resumed", event.Phase: "phase", event.Concurrent: "concurrent", event.Stall: "stall",
		event.CollectionStart: "collection-start", event.CollectionEnd: "collection-end", event.Failure: "failure",
		event.Allocate: "allocate", event.Copy: "copy", event.Pin: "pin", event.Cleared: "cleared", event.Remember: "remember",
	}
	if int(kind) < len(names) {
		return names[kind]
	}
	return "kind-" + strconv.Itoa(int(kind))
}

func pinCauses(bits uint64) string {
	var causes []string
	for i, name := range [...]string{"stack", "static", "other"} {
		if bits&(1<<i) != 0 {
			causes = append(causes, name)
		}
	}
	return strings.Join(causes, ",")
}
