package vm

import (
	"errors"
	"runtime"
	"runtime/debug"
	"sync"

	"github.com/gcfarm/gcfarm/gcengine/internal/event"
	"github.com/gcfarm/gcfarm/gcengine/internal/mem"
	"github.com/gcfarm/gcfarm/gcengine/internal/trace"
)

// Thread is a mutator or one of a collector's daemons. Its fields belong to the
// thread, and to whoever has stopped it.
type Thread struct {
	// The inlined fast paths use the fields up to Checked.

	Memory mem.Memory
	// Cursor is the next free address of the buffer, which is zeroed up to
	// Limit. A stop request stores 0 in Limit, so it is accessed atomically.
	Cursor mem.Addr
	Limit  uint64
	// A word with a bit of Bad needs the load barrier. Stores add Good.
	Bad, Good uint64
	// Stores into objects in the PlainSize bytes from PlainStart need no
	// barrier. Filter decides for the others.
	PlainStart, PlainSize uint64
	Filter                Filter
	// SP is the next free slot of the top stack chunk. A push past StackEnd
	// and a pop down to StackFloor take the slow path.
	SP, StackEnd, StackFloor mem.Addr
	// Pending, accessed atomically, asks the thread to stop.
	Pending uint32
	// Checked sends every access through the slow path, to be checked.
	Checked bool

	// Cells are runs of free, zeroed cells, for a space with size classes.
	Cells trace.Buffers

	Heap *Heap
	// ID identifies the thread in events.
	ID        uint32
	Name      string
	Allocator Allocator

	buffer
	stack
	access
	// Ambiguous holds the words on this thread's stack that may point into
	// objects.
	Ambiguous []mem.Addr
	daemon    bool
	// long says that the thread is in a long stretch.
	long bool
	_    [64]byte // keeps the next thread off these cache lines
}

// Run runs body as a mutator on the calling goroutine, with t as its state.
func (h *Heap) Run(t *Thread, name string, body func() error) (err error) {
	// The page at nil is unmapped. Make touching it a panic, as for Go's nil.
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	t.Heap, t.Memory, t.Name, t.ID, t.Checked = h, h.Memory, name, h.Events.NewThread(), h.Verifying
	t.watched = t.Checked || h.Events.Objects || len(h.periodic) > 0
	t.SetColours(0, 0)
	t.SetPlain(mem.Range{End: ^mem.Addr(0)})
	h.world.join(t)
	h.Events.Send(event.Event{Kind: event.ThreadStart, Thread: t.ID, Name: name})
	defer func() {
		if unwound := t.detach(recover()); unwound != nil {
			err = unwound
		}
	}()
	t.checkHeap()
	h.ensureProcessors()
	t.Allocator = h.Collector.Attach(t)
	if declare := h.Plan.Barriers; declare != nil {
		t.barriers = declare(t.Allocator)
	}
	t.takeFilter()
	t.initStack()
	return body()
}

// Daemon starts a thread of the collector. Like a mutator it holds up pauses
// until it calls Poll or Block; it has no roots. It unwinds from those calls
// once the heap is Done.
func (h *Heap) Daemon(name string, body func(t *Thread)) {
	t := &Thread{Heap: h, Memory: h.Memory, Name: name, ID: h.Events.NewThread(), daemon: true}
	h.daemons.Go(func() {
		h.world.join(t)
		defer func() {
			if err := t.detach(recover()); err != nil {
				h.fail(err)
			}
		}()
		body(t)
	})
}

// detach ends a thread, given what recover returned. A panic that is not the
// engine's goes on afterwards.
func (t *Thread) detach(recovered any) error {
	h := t.Heap
	if h.world.owner.Load() == t {
		// The pause was cut short, so the heap is in no known state.
		h.fail(errors.New("a pause was interrupted by a panic"))
		h.world.release(t)
	}
	if t.Allocator != nil && h.Err() == nil {
		t.retire()
		if d := t.barriers.Detach; d != nil {
			d.Detach()
		}
	}
	t.freeStack()
	u, ours := recovered.(unwinding)
	if !t.daemon {
		if ours && h.Err() == nil {
			h.reportFailure(t.ID, u.err)
		}
		h.Events.Send(event.Event{Kind: event.ThreadEnd, Thread: t.ID, Name: t.Name})
	}
	h.world.leave(t)
	if recovered != nil && !ours {
		panic(recovered)
	}
	return u.err
}

// checkHeap unwinds if the heap has failed or closed.
func (t *Thread) checkHeap() {
	if err := t.Heap.Err(); err != nil {
		panic(unwinding{err})
	}
}

// Mutators returns the live mutators, in a pause. The slice is not a copy.
func (h *Heap) Mutators() []*Thread { return h.world.mutators }

// processors serialises changes of GOMAXPROCS, which is the process's.
var processors sync.Mutex

// ensureProcessors gives each mutator and collector thread a Go processor, even
// on one CPU, so that the kernel shares the CPUs between them as it would for
// any other runtime, rather than Go's scheduler in turns of 10 ms.
func (h *Heap) ensureProcessors() {
	h.world.mu.Lock()
	want := len(h.world.mutators) + len(h.world.daemons) + h.Pool.Size()
	h.world.mu.Unlock()
	if h.ConcurrentPool != nil {
		want += h.ConcurrentPool.Size()
	}
	processors.Lock()
	defer processors.Unlock()
	if runtime.GOMAXPROCS(0) < want {
		runtime.GOMAXPROCS(want)
	}
}

// Break reports a named point of a collector to a test, which may hold the
// thread there. The thread counts as stopped meanwhile.
func (t *Thread) Break(name string) {
	if hook := t.Heap.OnBreakpoint; hook != nil {
		t.Block(func() { hook(name, t) })
	}
}

// BreakRunning is Break for a point where no pause may begin, or inside one.
func (t *Thread) BreakRunning(name string) {
	if hook := t.Heap.OnBreakpoint; hook != nil {
		hook(name, t)
	}
}
