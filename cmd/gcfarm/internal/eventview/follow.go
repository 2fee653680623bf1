package eventview

import (
	"fmt"

	"github.com/gcfarm/gcfarm/gcengine"
)

// follower tracks one object across its moves. A log records no deaths, so the
// object is lost only when its round ends or its memory goes to another.
type follower struct {
	// address lies in the object, and once that is found is its start.
	address, from uint64
	bytes         int64
	found         bool
	moves         int
	// end says why the object was lost, if it was.
	end string
}

// concerns reports whether e is an event of the object.
func (f *follower) concerns(e gcengine.Event) bool {
	switch {
	case f.end != "" || e.Repeated || e.Number < f.from:
		return false
	case !f.found:
		return f.find(e)
	}
	switch e.Kind {
	case "round":
		f.end = "its round ended"
	case "allocate":
		f.occupy(e, e.Address)
	case "copy":
		if e.Address != f.address {
			f.occupy(e, e.Target)
			return false
		}
		f.move(e)
		return true
	case "pin":
		return e.Address == f.address
	case "cleared":
		return e.Address == f.address || e.Target == f.address
	}
	return false
}

func (f *follower) find(e gcengine.Event) bool {
	switch {
	case e.Kind == "copy" && (covers(e.Address, e.Bytes, f.address) || covers(e.Target, e.Bytes, f.address)):
		f.move(e)
	case (e.Kind == "allocate" || e.Kind == "pin") && covers(e.Address, e.Bytes, f.address):
		f.address = e.Address
	default:
		return false
	}
	f.found, f.bytes = true, e.Bytes
	return true
}

func (f *follower) move(e gcengine.Event) {
	f.address = e.Target
	f.moves++
}

// occupy notes that e put another object at start.
func (f *follower) occupy(e gcengine.Event, start uint64) {
	if covers(start, e.Bytes, f.address) || covers(f.address, f.bytes, start) {
		f.end = fmt.Sprintf("it had died by record %d, which reuses its memory", e.Number)
	}
}

func (f *follower) fate() string {
	if !f.found {
		return fmt.Sprintf("no object was allocated, copied or pinned at %#x", f.address)
	}
	end := f.end
	if end == "" {
		end = "the log ends"
	}
	return fmt.Sprintf("the object was last at %#x (moves: %d); %s", f.address, f.moves, end)
}
