package coordinator

import (
	"math/rand/v2"

	"github.com/gcfarm/gcfarm/internal/wire"
)

// A lane is the part of a sweep that has one need.
type lane struct {
	need  wire.Need
	cells []int
	// due holds the next trial of each cell that can be dispatched.
	due slots
	// proven says that some worker has met the need.
	proven bool
}

// A slot is a trial's place in the order of its sweep: round by round, and
// shuffled within each round, so that drift in a machine hits all cells alike.
type slot struct {
	cell, repeat int
	rank         uint64
}

func rank(seed uint64, repeat, cell int) uint64 {
	return rand.NewPCG(seed, uint64(repeat)<<32|uint64(cell)).Uint64()
}

func (s slot) before(other slot) bool {
	if s.repeat != other.repeat {
		return s.repeat < other.repeat
	}
	return s.rank < other.rank
}

// slots implements heap.Interface.
type slots []slot

func (s *slots) Len() int           { return len(*s) }
func (s *slots) Less(i, j int) bool { return (*s)[i].before((*s)[j]) }
func (s *slots) Swap(i, j int)      { (*s)[i], (*s)[j] = (*s)[j], (*s)[i] }
func (s *slots) Push(x any)         { *s = append(*s, x.(slot)) }

func (s *slots) Pop() any {
	last := (*s)[len(*s)-1]
	*s = (*s)[:len(*s)-1]
	return last
}
