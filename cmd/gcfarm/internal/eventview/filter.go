package eventview

import (
	"slices"

	"github.com/gcfarm/gcfarm/gcengine"
)

// Kinds lists the kinds of event.
func Kinds() []string {
	return []string{
		"round", "thread-start", "thread-end", "type", "stop-requested", "stopped", "pause", "inspection", "resumed",
		"phase", "concurrent", "stall", "collection-start", "collection-end", "failure",
		"allocate", "copy", "pin", "cleared", "remember",
	}
}

// Query selects the events that meet all of its conditions. A zero field sets none.
type Query struct {
	Kinds []string
	Round int64
	// Collection selects, in each round, all from that collection's start to its
	// end, and the pauses that these lie in.
	Collection int64
	// Address selects the events of the objects that it points into.
	Address uint64
	// Follow selects the events of one object: the first that lies at this
	// address in a record from FollowFrom on.
	Follow, FollowFrom uint64
}

// Filter applies a query to the events of a log, in their order.
type Filter struct {
	query    Query
	window   window
	follower follower
}

// NewFilter returns a filter at the start of a log.
func NewFilter(q Query) *Filter {
	return &Filter{query: q, window: window{collection: q.Collection}, follower: follower{address: q.Follow, from: q.FollowFrom}}
}

// Pass gives emit the events that e shows to be selected.
func (f *Filter) Pass(e gcengine.Event, emit func(gcengine.Event) error) error {
	q := &f.query
	if q.Round != 0 && e.Round != q.Round {
		return nil
	}
	followed := q.Follow == 0 || f.follower.concerns(e)
	if q.Collection != 0 {
		before, inside := f.window.admit(e)
		for _, stop := range before {
			if q.Follow == 0 && q.matches(stop) {
				if err := emit(stop); err != nil {
					return err
				}
			}
		}
		if !inside {
			return nil
		}
	}
	if followed && q.matches(e) {
		return emit(e)
	}
	return nil
}

// Fate says what became of the followed object, or nothing if none was asked for.
func (f *Filter) Fate() string {
	if f.query.Follow == 0 {
		return ""
	}
	return f.follower.fate()
}

func (q *Query) matches(e gcengine.Event) bool {
	return (len(q.Kinds) == 0 || slices.Contains(q.Kinds, e.Kind)) &&
		(q.Address == 0 || covers(e.Address, e.Bytes, q.Address) || covers(e.Target, e.Bytes, q.Address))
}

// covers reports whether address lies in the object at start, whose size may be
// unknown. With a start of 0 there is no object.
func covers(start uint64, bytes int64, address uint64) bool {
	return start != 0 && address-start < uint64(max(bytes, 1))
}

// window finds the events of one collection.
type window struct {
	collection int64
	// collecting lasts from the collection's start to its end, and trailing from
	// there until the mutators have resumed.
	collecting, trailing, paused bool
	// stops is how the current pause began, unless that has been passed on.
	stops []gcengine.Event
}

// admit reports whether e belongs to the collection, and which earlier events
// have now turned out to.
func (w *window) admit(e gcengine.Event) (before []gcengine.Event, inside bool) {
	if w.trailing && !w.paused && e.Kind != "resumed" {
		w.trailing = false
	}
	inside = w.collecting || w.trailing
	switch e.Kind {
	case "round":
		*w = window{collection: w.collection}
		return nil, false
	case "stop-requested", "stopped":
		if w.paused = true; !inside && len(w.stops) < 2 {
			w.stops = append(w.stops, e)
		}
	case "pause", "inspection":
		w.paused, w.stops = false, w.stops[:0]
	case "collection-start":
		if e.Collection == w.collection {
			w.collecting, before, w.stops = true, w.stops, nil
			return before, true
		}
		// Another collection follows in the same pause.
		inside = w.collecting
	case "collection-end":
		if e.Collection == w.collection {
			w.collecting, w.trailing = false, w.paused
			return nil, true
		}
		inside = w.collecting
	default:
		inside = w.collecting || w.trailing && e.Kind == "resumed"
	}
	return nil, inside
}
