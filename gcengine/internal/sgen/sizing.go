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

// nursery returns the bytes to allocate before the next collection.
func (s *sizing) nursery(room mem.Size) mem.Size {
	size := room / 2
	if s.fixed != 0 {
		size = min(size, s.fixed)
	}
	return max(size, space.BlockSize)
}

func (s *sizing) minorDone(_, _ mem.Size) {}

func (s *sizing) majorDone(room mem.Size) { s.fullRoom = room }

// majorDue reports whether the next collection should be a major one.
func (s *sizing) majorDue(room mem.Size) bool { return room < s.fullRoom/3 }

// markingDue reports whether concurrent marking should start.
func (s *sizing) markingDue(room mem.Size) bool { return room < s.fullRoom/3*2 }
