package gcengine

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"sync"

	"github.com/gcfarm/gcfarm/gcengine/internal/event"
	"github.com/gcfarm/gcfarm/gcengine/internal/identity"
	"github.com/gcfarm/gcfarm/gcengine/internal/mem"
	"github.com/gcfarm/gcfarm/gcengine/internal/object"
	"github.com/gcfarm/gcfarm/gcengine/internal/option"
	"github.com/gcfarm/gcfarm/gcengine/internal/verify"
	"github.com/gcfarm/gcfarm/gcengine/internal/vm"
)

// The errors that [Heap.Run] can wrap. Test for them with [errors.Is].
var (
	// ErrOutOfMemory says that the live objects do not fit the heap. Other
	// mutators go on, and the heap can be used again or closed.
	ErrOutOfMemory = vm.ErrOutOfMemory
	// ErrUnsupported says that the collector lacks a feature, such as pinning.
	ErrUnsupported = vm.ErrUnsupported
	// ErrCorrupt says that verification found a stale Ref or a broken heap.
	ErrCorrupt = vm.ErrCorrupt
)

const (
	minHeapSize = 256 << 10
	maxHeapSize = 1 << 42

	defaultHistory = 1 << 14
)

// Config says what heap to make.
type Config struct {
	// Collector is the name of one of [Collectors].
	Collector string
	// HeapSize limits all object memory, in bytes, copy reserves included.
	HeapSize int64
	// Options sets the collector's options by name.
	Options map[string]string
	// Verify checks the whole heap around every collection, and every access but
	// a load that finds nil. It is many times slower.
	Verify bool
	// EventLog, if set, is the path of a file to write an event log to.
	EventLog string
	// ProfileRetainers takes censuses of what keeps memory alive.
	ProfileRetainers bool
	// History is the most entries that each list of [Stats], and that of
	// [Heap.Censuses], keeps: the latest. 0 means 16,384, and -1 keeps all.
	History int
}

// Heap is a garbage-collected heap. Its methods are safe for concurrent use.
type Heap struct {
	// core is first so that the engine's tests can reach it.
	core *vm.Heap

	setup     vm.Setup
	recorder  event.Recorder
	observers observers

	mu      sync.Mutex
	running int
	// unusable is why core cannot be run on, if it cannot.
	unusable error
	round    *round
}

// round is what the heap knows beyond its core, and drops on Reset.
type round struct {
	mu         sync.Mutex
	threads    int
	finalizers map[object.TypeID]func(*Mutator, Ref)
	// globals holds the name of each global's slot.
	globals map[mem.Addr]string
	// queues guards the links of all reference queues.
	queues sync.Mutex
	// hashing guards hashes.
	hashing sync.Mutex
	hashes  *identity.Index
}

var errClosed = errors.New("gcengine: the heap is closed")

// New returns an empty heap. Close it to give its memory back.
//
// A heap raises [runtime.GOMAXPROCS] to the number of its mutators and collector
// threads if it is lower.
func New(config Config) (*Heap, error) {
	plan, err := findPlan(config.Collector)
	if err != nil {
		return nil, err
	}
	options, err := option.Resolve(plan.Table(), config.Options)
	if err != nil {
		return nil, fmt.Errorf("options of %s: %w", plan.Name, err)
	}
	switch {
	case config.HeapSize < minHeapSize:
		return nil, fmt.Errorf("%w: a heap of %s is below the minimum of %s", ErrOutOfMemory, FormatSize(config.HeapSize), FormatSize(minHeapSize))
	case config.HeapSize > maxHeapSize:
		return nil, fmt.Errorf("%w: a heap of %s is above the maximum of %s", ErrUnsupported, FormatSize(config.HeapSize), FormatSize(maxHeapSize))
	}
	size, align := mem.Size(config.HeapSize)&^(mem.KiB-1), vm.MinAlign
	if plan.Align != nil {
		align = max(align, plan.Align(size, options))
	}
	meta := mem.NewMetadata()
	if !options.Bool("huge-pages") {
		meta.Pages = mem.SmallPages
	}
	space, err := mem.Reserve(size, align, meta.Pages)
	if err != nil {
		return nil, err
	}

	h := &Heap{setup: vm.Setup{Plan: plan, Options: options, Space: space, Meta: meta, Events: event.NewStream()}}
	if config.Verify {
		h.setup.NewChecker = verify.New
	}
	if h.recorder.Limit = cmp.Or(config.History, defaultHistory); config.History < 0 {
		h.recorder.Limit = math.MaxInt
	}
	h.setup.Events.Add(&h.recorder)
	if err = h.observers.open(config, h.setup); err == nil {
		err = h.startRound()
	}
	if err != nil {
		return nil, errors.Join(err, h.release())
	}
	return h, nil
}

func (h *Heap) startRound() error {
	core, err := vm.New(h.setup)
	if h.unusable = err; err != nil {
		return err
	}
	h.core, h.round = core, &round{finalizers: map[object.TypeID]func(*Mutator, Ref){}, globals: map[mem.Addr]string{}}
	h.round.hashes = identity.NewIndex(core)
	h.observers.startRound(h.core, h.round, h.recorder.Limit)
	return nil
}

// Run calls body as a mutator thread, on the calling goroutine. It returns what
// body returns, or the error that unwound it. A mutator that starts others must
// wait for them inside [Mutator.Block].
func (h *Heap) Run(body func(m *Mutator) error) error {
	h.mu.Lock()
	if h.unusable != nil {
		defer h.mu.Unlock()
		return h.unusable
	}
	h.running++
	h.round.threads++
	core, m, name := h.core, &Mutator{round: h.round}, fmt.Sprintf("thread-%d", h.round.threads)
	h.mu.Unlock()
	defer func() {
		h.mu.Lock()
		h.running--
		h.mu.Unlock()
	}()
	return core.Run(&m.t, name, func() error { return body(m) })
}

// Reset starts a new round on the same memory: it drops all objects, types,
// roots and statistics. No mutator may be running.
func (h *Heap) Reset() error {
	h.mu.Lock()
	defer h.mu.Unlock()
	if errors.Is(h.unusable, errClosed) {
		return errClosed
	}
	if err := h.endRound("Reset"); err != nil {
		return err
	}
	h.setup.Meta.Reset()
	return h.startRound()
}

// Close stops the collector, completes the event log, and frees all memory. No
// mutator may be running. Closing twice does nothing.
func (h *Heap) Close() error {
	h.mu.Lock()
	defer h.mu.Unlock()
	if errors.Is(h.unusable, errClosed) {
		return nil
	}
	if err := h.endRound("Close"); err != nil {
		return err
	}
	h.unusable = errClosed
	return h.release()
}

func (h *Heap) endRound(caller string) error {
	if h.running > 0 {
		return fmt.Errorf("gcengine: %s while %d mutators are running", caller, h.running)
	}
	h.core.Close()
	return nil
}

func (h *Heap) release() error {
	err := h.observers.close()
	h.setup.Meta.Release()
	h.setup.Space.Release()
	return err
}
