package gcengine

import (
	"sync"

	"github.com/gcfarm/gcfarm/gcengine/internal/vm"
)

// Ref refers to an object. Two valid Refs are equal exactly when they refer to
// the same object. A Ref plus a number of bytes is an interior address, for
// [Mutator.PinAmbiguous].
type Ref uint64

// Nil refers to no object.
const Nil Ref = 0

// Mutator is one thread's access to a heap. It is valid only on the goroutine of
// its [Heap.Run], until that returns.
type Mutator struct {
	t     vm.Thread
	round *round
}

// Collect runs a full collection: on return, everything that was dead at the
// call has been found so.
func (m *Mutator) Collect() { m.t.Collect(vm.Full) }

// CollectYoung asks for the collection that running out of room would start: of
// the young objects, if the collector has generations. A concurrent collector
// may only start it.
func (m *Mutator) CollectYoung() { m.t.Collect(vm.Quick) }

// Block calls wait, during which collections go on without this mutator. wait
// must not use the mutator or any Ref. on, which may be Nil, is the object that
// the mutator waits for: it is kept alive and returned.
func (m *Mutator) Block(on Ref, wait func()) Ref {
	m.Push(on)
	m.t.Block(wait)
	return m.Pop()
}

// Lock locks mu without holding up pauses, so that its holder may allocate. It
// is a safepoint. Unlock mu directly, in a deferred call if the holder
// allocates.
func (m *Mutator) Lock(mu *sync.Mutex) {
	if mu.TryLock() {
		return
	}
	unwinding := true
	defer func() {
		if unwinding {
			mu.Unlock()
		}
	}()
	m.t.Block(mu.Lock)
	unwinding = false
}
