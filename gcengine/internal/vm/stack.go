package vm

import (
	"sync"
	"sync/atomic"

	"github.com/gcfarm/gcfarm/gcengine/internal/mem"
	"github.com/gcfarm/gcfarm/gcengine/internal/roots"
)

// MaxFrame is the most slots that one frame can have.
const MaxFrame = 256

// Chunk is a piece of a mutator's root stack. Its slots hold plain addresses,
// with no colour. A frame never spans two chunks.
type Chunk struct {
	// Below is the next older chunk.
	Below *Chunk
	// Epoch is the colour that all its slots would have if they had one. A new
	// chunk has the thread's good colour; after that it is the collector's.
	Epoch atomic.Uint64
	// slots.End is stale while the chunk is on top.
	slots mem.Range
}

// stack is the rest of a thread's stack state.
type stack struct {
	// StackLock is held while the chain of chunks changes, so that a collector
	// can walk it beside the thread.
	StackLock sync.Mutex
	top       *Chunk
	// spare chains the chunks that the thread has left, for reuse.
	spare *Chunk
}

// TopChunk returns the chunk that the thread can address, or nil if the thread
// has ended. Use it on the thread, in a pause, or under StackLock.
func (t *Thread) TopChunk() *Chunk { return t.top }

// Slots returns the slots in use of one of the thread's chunks. For the top
// chunk the thread must be stopped or the caller.
func (t *Thread) Slots(c *Chunk) mem.Range {
	if c == t.top {
		return mem.Range{Start: c.slots.Start, End: t.SP}
	}
	return c.slots
}

// initStack starts the stack with one nil slot, so that a pop too many reaches
// the floor and is noticed.
func (t *Thread) initStack() {
	t.GrowStack()
	t.Memory.Store(t.SP, 0)
	t.SP += mem.Word
}

// GrowStack makes a new chunk the top. The caller then puts a frame on it, so a
// chunk is never empty at a safepoint.
func (t *Thread) GrowStack() {
	c := t.spare
	if c != nil {
		t.spare = c.Below
	} else if start := t.Heap.RootArea.Take(); start != 0 {
		c = &Chunk{slots: mem.Range{Start: start}}
	} else {
		Abort("%w: the root stack of %s has used up the space for roots", ErrOutOfMemory, t.Name)
	}
	t.StackLock.Lock()
	if c.Below = t.top; t.top != nil {
		t.top.slots.End = t.SP
	}
	if c.Epoch.Load() != t.Good {
		c.Epoch.Store(t.Good)
	}
	t.setTop(c, c.slots.Start)
	t.StackLock.Unlock()
}

// ShrinkStack leaves the top chunk, which is empty, for the one below.
func (t *Thread) ShrinkStack() {
	c := t.top
	if c.Below == nil {
		t.SP += mem.Word
		Abort("gcengine: Pop on an empty root stack")
	}
	t.StackLock.Lock()
	t.setTop(c.Below, c.Below.slots.End)
	c.Below, t.spare = t.spare, c
	t.StackLock.Unlock()
	if t.barriers.Stack != nil {
		t.barriers.Stack.Uncover(t.top)
	}
}

func (t *Thread) setTop(c *Chunk, sp mem.Addr) {
	t.top, t.SP, t.StackFloor, t.StackEnd = c, sp, c.slots.Start, c.slots.Start.Plus(roots.ChunkSize)
}

func (t *Thread) freeStack() {
	t.StackLock.Lock()
	defer t.StackLock.Unlock()
	for _, c := range [...]*Chunk{t.top, t.spare} {
		for ; c != nil; c = c.Below {
			t.Heap.RootArea.Give(c.slots.Start)
		}
	}
	t.top, t.spare = nil, nil
}

// Push roots an address. It is for slow paths; the mutator inlines its own.
func (t *Thread) Push(obj mem.Addr) {
	if t.SP == t.StackEnd {
		t.GrowStack()
	}
	t.Memory.Store(t.SP, uint64(obj))
	t.SP += mem.Word
}

// Pop undoes Push, and returns where the object is now.
func (t *Thread) Pop() mem.Addr {
	t.SP -= mem.Word
	obj := mem.Addr(t.Memory.Load(t.SP))
	if t.SP == t.StackFloor {
		t.ShrinkStack()
	}
	return obj
}
