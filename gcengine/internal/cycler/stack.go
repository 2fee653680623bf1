package cycler

import (
	"github.com/gcfarm/gcfarm/gcengine/internal/mem"
	"github.com/gcfarm/gcfarm/gcengine/internal/vm"
)

// Heal returns the address that a stack slot is to hold, given its word with the
// colour of its chunk.
type Heal func(word uint64) mem.Addr

// Stack brings one mutator's stack up to date a chunk at a time: the thread
// those that it can address, and the marker the others, while the thread runs.
type Stack struct {
	t *vm.Thread
	// unscanned is the newest chunk that this marking has not seen; nor has it
	// seen those below. The stack's lock guards it.
	unscanned *vm.Chunk
}

// NewStack returns the stack of a new mutator, which no marking needs to see.
func NewStack(t *vm.Thread) Stack { return Stack{t: t} }

// Begin has the whole stack scanned, in the pause that starts a marking.
func (s *Stack) Begin() { s.unscanned = s.t.TopChunk() }

// Scan scans what is left of the stack, for the marker. It locks for one chunk at
// a time, so the thread waits no longer than that.
func (s *Stack) Scan(mark Heal) {
	for more := true; more; {
		s.t.StackLock.Lock()
		// A thread that has ended has no stack, and its frames keep nothing alive.
		if more = s.unscanned != nil && s.t.TopChunk() != nil; more {
			s.heal(s.unscanned, mark)
		}
		s.t.StackLock.Unlock()
	}
}

// Update makes a chunk good, for its thread: with mark if the marker has yet to
// see it, and otherwise with relocate.
func (s *Stack) Update(chunk *vm.Chunk, mark, relocate Heal) {
	s.t.StackLock.Lock()
	defer s.t.StackLock.Unlock()
	if chunk == s.unscanned {
		s.heal(chunk, mark)
	} else if chunk.Epoch.Load() != s.t.Good { // or else the marker has just scanned it
		s.heal(chunk, relocate)
	}
}

// heal needs the stack's lock. If the chunk is the top one, its thread is
// stopped, or is the caller, or waits for the lock.
func (s *Stack) heal(chunk *vm.Chunk, heal Heal) {
	if chunk == s.unscanned {
		s.unscanned = chunk.Below
	}
	was, slots := chunk.Epoch.Load(), s.t.Memory.Words(s.t.Slots(chunk))
	for i, obj := range slots {
		if obj != 0 {
			slots[i] = uint64(heal(obj | was))
		}
	}
	// The thread reads this without the lock, and then uses the slots.
	chunk.Epoch.Store(s.t.Good)
}
