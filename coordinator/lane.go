package coordinator

import (
	"math/rand/v2"
	"slices"
	"strconv"

	"github.com/gcfarm/gcfarm/internal/wire"
	"github.com/gcfarm/gcfarm/store/trial"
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
	ranks        [len(seat{})]uint64
}

// A seat names ever smaller groups that a cell is in: its workload, the cells that
// it is compared with, and itself. Each group runs in one stretch of a round, so
// that its trials share as much of the drift as they can.
type seat [3]uint32

// seat places the cells, which are compared along an axis.
func (r *run) seat(configs []trial.Cell, axis trial.Axis) {
	groups := map[string]uint32{}
	for i, config := range configs {
		compared := config.Without(axis)
		workload := trial.Cell{Workload: compared.Workload, Params: compared.Params}
		for level, group := range [...]trial.Cell{workload, compared, config} {
			key := strconv.Itoa(level) + group.Key()
			if _, ok := groups[key]; !ok {
				groups[key] = uint32(len(groups))
			}
			r.cells[i].seat[level] = groups[key]
		}
	}
}

func (s seat) ranks(seed uint64, repeat int) (ranks [len(seat{})]uint64) {
	for level, group := range s {
		ranks[level] = rand.NewPCG(seed, uint64(repeat)<<32|uint64(group)).Uint64()
	}
	return ranks
}

func (s slot) before(other slot) bool {
	if s.repeat != other.repeat {
		return s.repeat < other.repeat
	}
	return slices.Compare(s.ranks[:], other.ranks[:]) < 0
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
