// Package vm is the runtime under every collector: the heap, its threads with
// their roots and buffers, safepoints, and the seam that collectors implement.
//
// A collector is a Plan, which declares when it collects and which Barriers it
// has. Its Collector hands each mutator an Allocator. One that stops the world
// needs nothing else: the heap stops the threads, retires their buffers,
// verifies, calls Collect, and tries the allocation again with rising effort.
package vm

import (
	"github.com/gcfarm/gcfarm/gcengine/internal/mem"
	"github.com/gcfarm/gcfarm/gcengine/internal/object"
	"github.com/gcfarm/gcfarm/gcengine/internal/option"
	"github.com/gcfarm/gcfarm/gcengine/internal/refs"
)

// Plan describes a collector.
type Plan struct {
	Name, Summary string
	// Options are its own settings, beyond those that all collectors take.
	Options []option.Option
	// Concurrent gives it the option conc-threads and Heap.ConcurrentPool.
	Concurrent bool
	// Pins says that it honours Heap.EachPin.
	Pins bool
	// Align, if set, returns a power of two that the heap's first address must
	// be a multiple of.
	Align func(limit mem.Size, options option.Values) mem.Size
	// New comes from InPauses, InCycles or Never.
	New Constructor
	// Barriers, if the collector has any, comes from BarriersOf.
	Barriers func(Allocator) Barriers
}

// Constructor sets a collector up on an empty heap. An error wraps ErrOutOfMemory
// if the heap is too small for it.
type Constructor func(*Heap) error

// InPauses declares a collector that the heap calls with the world stopped.
func InPauses(create func(*Heap) (Stopper, error)) Constructor {
	return func(h *Heap) (err error) {
		h.Stopper, err = create(h)
		h.Collector = h.Stopper
		return err
	}
}

// InCycles declares a collector that runs on threads of its own.
func InCycles(create func(*Heap) (Cycler, error)) Constructor {
	return func(h *Heap) (err error) {
		h.Cycler, err = create(h)
		h.Collector = h.Cycler
		return err
	}
}

// Never declares a collector that frees nothing, and so never pauses.
func Never(create func(*Heap) Collector) Constructor {
	return func(h *Heap) error {
		h.Collector = create(h)
		return nil
	}
}

// Table returns all of the collector's options.
func (p Plan) Table() []option.Option {
	table := append([]option.Option(nil), p.Options...)
	table = append(table, option.Option{Name: "gc-threads", Kind: option.Int, Default: "auto", Choices: []string{"auto"}, Min: 1, Max: 256,
		Help: "Collector threads in a pause; auto is one for each CPU"})
	if p.Concurrent {
		table = append(table, option.Option{Name: "conc-threads", Kind: option.Int, Default: "auto", Choices: []string{"auto"}, Min: 1, Max: 256,
			Help: "Collector threads beside the mutators; auto is a quarter of the CPUs, at least 1"})
	}
	table = append(table, option.Option{Name: "huge-pages", Kind: option.Bool, Default: "true",
		Help: "Ask Linux for transparent huge pages; turn it off to compare with a runtime that gets none"})
	table = append(table, option.Option{Name: "stress", Kind: option.Size, Default: "off", Choices: []string{"off"}, Min: 64,
		Help: "Collect after every so many bytes of allocation; one collection in 16 is a full one"})
	return append(append(table, refs.Options()...), observerOptions()...)
}

// Effort is how hard a collection must try.
type Effort uint8

const (
	// Quick is the collector's choice; if it has generations, usually young.
	Quick Effort = iota
	// Full finds everything that was dead when it was asked for.
	Full
	// Last is Full, clears all soft references, and frees all that it can.
	Last
)

// Collector is a policy over the heap's memory.
type Collector interface {
	// Attach is called on a new mutator's thread, outside pauses. It may set
	// the thread's colours and plain window.
	Attach(t *Thread) Allocator
	// Used returns the bytes that are not free. Any thread may call it.
	Used() mem.Size
	// Walk visits every object that has not been freed, dead or alive. It runs
	// in a pause, with all buffers retired.
	Walk(visit func(obj mem.Addr))
	// Verify checks the collector's own tables, under the same conditions.
	// reached has a bit for each object that roots reach by any kind of edge.
	Verify(reached mem.Bitmap) error
}

// Stopper is a Collector that collects in pauses.
type Stopper interface {
	Collector
	// Collect runs with all buffers retired. It returns a name for what it did,
	// and the effort made: at least that asked for.
	Collect(effort Effort) (name string, made Effort)
}

// Cycler is a Collector that collects outside pauses, and frames its cycles with
// BeginCollection and EndCollection. Its slots may hold colours and stale
// addresses.
type Cycler interface {
	Collector
	// Await has a cycle run that starts after the call, and blocks t until it
	// has ended. With Quick it may return at once.
	Await(t *Thread, effort Effort)
	// Stall blocks t until t.Retry succeeds, and returns false if it never can.
	Stall(t *Thread) bool
	// Resolve returns the object that a word of a heap slot or root table
	// refers to now, or 0. It lets an inspection follow slots in a pause, and
	// changes nothing.
	Resolve(word uint64) mem.Addr
	// ResolveLocal does the same for a word of a stack chunk.
	ResolveLocal(c *Chunk, word uint64) mem.Addr
}

// Allocator is a collector's state for one mutator.
type Allocator interface {
	// Allocate returns zeroed memory for an object that does not fit the
	// thread's buffer, or 0 if that needs a collection. It usually gives the
	// thread a new buffer with Refill. It must not stop at a safepoint once it
	// has the memory. It is also called within pauses.
	Allocate(h object.Header) mem.Addr
	// Retire gives up what the thread holds beyond its buffer, before a
	// collection or verification and when the thread ends.
	Retire()
}
