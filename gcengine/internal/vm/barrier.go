package vm

import "github.com/gcfarm/gcfarm/gcengine/internal/mem"

// Barriers are the ways in which a collector sees what one mutator does. Each may
// be nil.
type Barriers struct {
	Before PreWriteBarrier
	After  PostWriteBarrier
	Load   LoadBarrier
	Weak   WeakBarrier
	Peek   PeekBarrier
	Stack  StackBarrier
	Detach Detacher
}

// BarriersOf makes Plan.Barriers of a function of the type that Attach returns,
// so that the compiler checks that the type has the methods.
func BarriersOf[A Allocator](declare func(A) Barriers) func(Allocator) Barriers {
	return func(a Allocator) Barriers {
		own, ok := a.(A)
		if !ok {
			panic("vm: a plan declares barriers of a type that its Attach does not return")
		}
		return declare(own)
	}
}

// PreWriteBarrier sees a reference store before it happens. Both write barriers
// see each store outside the thread's plain window that the heap's Filter holds
// up, and may see others. No safepoint lies between them and the store. obj is 0
// for a slot of a root table.
type PreWriteBarrier interface {
	// WillWrite is given the word that the slot held a moment ago, and may heal
	// the slot. A compare-and-swap may yet fail after it.
	WillWrite(obj, slot mem.Addr, old uint64)
}

// PostWriteBarrier sees a reference store after it has happened.
type PostWriteBarrier interface {
	Wrote(obj, slot, target mem.Addr)
}

// LoadBarrier sees the loads of words that have one of the thread's bad colours.
type LoadBarrier interface {
	// Heal returns the object that word, read from slot, refers to.
	Heal(slot mem.Addr, word uint64) mem.Addr
}

// WeakBarrier sees reads of weak slots.
type WeakBarrier interface {
	// LoadWeak reads slot i of a reference or ephemeron, and keeps the result
	// alive. It may block; ref is then valid only if it was rooted.
	LoadWeak(ref mem.Addr, i int) mem.Addr
}

// PeekBarrier is needed by a collector whose LoadBarrier keeps objects alive.
type PeekBarrier interface {
	// Peek returns the address at which a mutator would see the object in a slot of
	// a weak table, or 0. The object may be dead; the result is only compared.
	Peek(slot mem.Addr) mem.Addr
}

// StackBarrier lets a collector scan a stack lazily. Both methods run on the
// thread itself.
type StackBarrier interface {
	// Resume is called after each safepoint and blocking call, before the
	// thread touches its stack.
	Resume()
	// Uncover is called when the thread returns into an older chunk.
	Uncover(c *Chunk)
}

// Detacher is told, after Allocator.Retire, that its thread ends.
type Detacher interface{ Detach() }
