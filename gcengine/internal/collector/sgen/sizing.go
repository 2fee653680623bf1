package sgen

import (
	"github.com/gcfarm/gcfarm/gcengine/internal/mem"
	"github.com/gcfarm/gcfarm/gcengine/internal/space"
)

// sizing decides how large the nursery is and when the old generation is
// collected. It is a pure model: it sees only sizes. Room is the memory that the
// nursery and its survivors can share.
type sizing struct {
	// fixed is the nursery that the user asked for, or 0.
	fixed mem.Size
	// fullRoom is the room after the last major collection.
	fullRoom mem.Size
}

func newSizing(fixed, room mem.Size) sizing { return sizing{fixed: fixed, fullRoom: room} }

// room returns the room, given the free pages, the free cells among old objects,
// and what a major collection needs for its copies. Free cells may be of sizes
// that no survivor has, so they count for a third of the room at most.
func room(free, slack, reserve mem.Size) mem.Size {
	return free - min(reserve, free) + min(slack, free/2)
}

// nursery returns the bytes to allocate before the next collection. It leaves
// room for all of them to survive. Nurseries that fit the cache measured slower
// than this: with prefetching, allocation costs the same in either.
func (s *sizing) nursery(room mem.Size) mem.Size {
	size := room / 2
	if s.fixed != 0 {
		size = min(size, s.fixed)
	}
	if room < space.BlockSize {
		return 0
	}
	return max(size, space.BlockSize)
}

func (s *sizing) majorDone(room mem.Size) { s.fullRoom = room }

// majorDue reports whether the next collection should be a major one.
func (s *sizing) majorDue(room mem.Size) bool { return room < s.fullRoom/3 }

// markingDue reports whether concurrent marking should start.
func (s *sizing) markingDue(room mem.Size) bool { return room < s.fullRoom/3*2 }
