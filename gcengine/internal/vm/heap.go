package vm

import (
	"cmp"
	"fmt"
	"runtime"
	"sync"
	"sync/atomic"
	"time"

	"github.com/gcfarm/gcfarm/gcengine/internal/event"
	"github.com/gcfarm/gcfarm/gcengine/internal/gang"
	"github.com/gcfarm/gcfarm/gcengine/internal/mem"
	"github.com/gcfarm/gcfarm/gcengine/internal/object"
	"github.com/gcfarm/gcfarm/gcengine/internal/option"
	"github.com/gcfarm/gcfarm/gcengine/internal/refs"
	"github.com/gcfarm/gcfarm/gcengine/internal/roots"
	"github.com/gcfarm/gcfarm/gcengine/internal/trace"
)

// MinAlign is the least alignment of a heap's first address.
const MinAlign = 128 * mem.KiB

// Checker verifies a heap in a pause, with all buffers retired.
type Checker interface {
	// Before checks the heap and remembers its shape.
	Before() error
	// After checks it again, and that its shape is the same.
	After() error
}

// Setup is what outlives a round.
type Setup struct {
	Plan    Plan
	Options option.Values
	Space   *mem.Reservation
	Meta    *mem.Metadata
	Events  *event.Stream
	// NewChecker turns verification on.
	NewChecker func(*Heap) Checker
}

// Heap is one round's objects, threads and collector.
type Heap struct {
	Setup
	Memory mem.Memory
	// Objects is all the memory that the collector may use for objects.
	Objects  mem.Range
	Types    *object.Table
	Counters event.Counters
	Refs     *refs.Registry
	RootArea *roots.Area
	// Globals and Handles are root tables.
	Globals, Handles *roots.Table
	// Pool runs work in pauses, and ConcurrentPool beside the mutators.
	Pool, ConcurrentPool *gang.Pool
	Collector            Collector
	// At most one of these is set, and is then the Collector.
	Stopper Stopper
	Cycler  Cycler
	// Verifying says that freed memory must be poisoned.
	Verifying bool

	// MaxInline is the largest object that may come from a thread's buffer. A
	// collector may set it, to no less than ZeroStep.
	MaxInline mem.Size
	// CopyReserve, if a collector sets it, returns the free memory that it keeps
	// for copies, and so cannot give to a mutator.
	CopyReserve func() mem.Size
	// Starts, if a collector sets it, is given an object start at least every
	// ZeroStep of each buffer.
	Starts *Starts

	// Clock drives policies. Tests may replace it before any thread runs.
	Clock func() time.Duration
	// OnBreakpoint, set by tests before any thread runs, is called at each
	// named breakpoint. It may block.
	OnBreakpoint func(name string, t *Thread)

	filter    Filter
	world     world
	checker   Checker
	jobs      *gang.Gang
	pins      pinTable
	ranges    []mem.Range
	daemons   sync.WaitGroup
	failure   atomic.Pointer[error]
	done      chan struct{}
	allocated atomic.Int64
	periodic  []*periodic
	// begun counts collections begun, and ended those completed.
	begun, ended atomic.Int64
	peakUsed     atomic.Uint64
}

// New returns an empty heap over the setup's memory.
func New(setup Setup) (*Heap, error) {
	h := &Heap{
		Setup:     setup,
		Memory:    setup.Space.Memory,
		Objects:   setup.Space.Objects,
		Types:     object.NewTable(),
		Verifying: setup.NewChecker != nil,
		MaxInline: ^mem.Size(0),
		Clock:     setup.Events.Now,
		done:      make(chan struct{}),
	}
	h.world.init()
	h.RootArea = roots.NewArea(h.Memory, setup.Space.Roots, h.Meta.Account("roots"))
	h.Globals, h.Handles = roots.NewTable(h.RootArea), roots.NewTable(h.RootArea)
	h.Refs = refs.NewRegistry(h.RootArea, h.Options, h.Objects.Size())
	h.Pool = gang.NewPool(cmp.Or(h.Options.Int("gc-threads"), runtime.NumCPU()))
	if h.Plan.Concurrent {
		h.ConcurrentPool = gang.NewPool(cmp.Or(h.Options.Int("conc-threads"), max(runtime.NumCPU()/4, 1)))
	}
	h.jobs = gang.New(h.TraceEnv().Env.Env, nil)
	if h.Verifying {
		h.checker = setup.NewChecker(h)
	}
	if stress := h.Options.Size("stress"); stress > 0 {
		h.Every(mem.Size(stress), h.stresser())
	}

	h.Events.Send(event.Event{Kind: event.Round, Name: h.Plan.Name, A: uint64(h.Objects.Size())})
	for id, t := range h.Types.All() {
		h.Events.Send(event.Event{Kind: event.TypeDefined, Name: t.Name, A: uint64(id)})
	}
	if err := h.Plan.New(h); err != nil {
		h.Close()
		return nil, fmt.Errorf("%s: %w", h.Plan.Name, err)
	}
	return h, nil
}

// Close ends the collector's threads. No mutator may be running.
func (h *Heap) Close() {
	h.fail(errClosed)
	h.daemons.Wait()
	h.Pool.Close()
	if h.ConcurrentPool != nil {
		h.ConcurrentPool.Close()
	}
}

// TraceEnv returns what a tracer needs of this heap.
func (h *Heap) TraceEnv() trace.Env {
	threads := h.Pool.Size()
	if h.ConcurrentPool != nil {
		threads = max(threads, h.ConcurrentPool.Size())
	}
	return trace.Env{
		Env: refs.Env{
			Env:      gang.Env{Threads: threads, Events: h.Events, Counters: &h.Counters, Meta: h.Meta},
			Memory:   h.Memory,
			Registry: h.Refs,
			Clock:    func() time.Duration { return h.Clock() },
		},
		End:  h.Objects.End,
		Pool: h.Pool,
	}
}

// Parallel runs jobs that trace nothing, in a pause.
func (h *Heap) Parallel(jobs ...gang.Job) { h.jobs.Run(h.Pool, jobs...) }

// Resolve returns the object that a word of a heap slot or root table refers
// to, in a pause, without changing anything.
func (h *Heap) Resolve(word uint64) mem.Addr {
	if h.Cycler != nil {
		return h.Cycler.Resolve(word)
	}
	return mem.Addr(word)
}

// ResolveLocal is Resolve for a word of a stack chunk.
func (h *Heap) ResolveLocal(c *Chunk, word uint64) mem.Addr {
	if h.Cycler != nil {
		return h.Cycler.ResolveLocal(c, word)
	}
	return mem.Addr(word)
}

// Poison overwrites freed memory if the heap is being verified.
func (h *Heap) Poison(r mem.Range) {
	if h.Verifying {
		h.Memory.Poison(r)
	}
}

// Allocated returns the bytes allocated so far. It lags by up to a buffer
// for each running mutator.
func (h *Heap) Allocated() int64 { return h.allocated.Load() }

// Collections returns the number of collections completed.
func (h *Heap) Collections() int64 { return h.ended.Load() }

// Report returns all counters, metadata included.
func (h *Heap) Report() map[string]int64 {
	counters := h.Counters.Snapshot()
	h.Meta.Report(counters)
	return counters
}

func (h *Heap) reportFailure(thread uint32, err error) {
	h.Events.Send(event.Event{Kind: event.Failure, Thread: thread, Name: err.Error()})
}
