package heaptest

import (
	"runtime"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/gcfarm/gcfarm/gcengine"
	"github.com/gcfarm/gcfarm/gcengine/internal/vm"
)

// patience is how long a test waits for a breakpoint, on a loaded machine.
const patience = time.Minute

// Breakpoints holds threads at a heap's named breakpoints.
type Breakpoints struct {
	t     testing.TB
	ended chan struct{}
	heap  *vm.Heap

	mu    sync.Mutex
	armed []*Hold
	hits  map[string]int
}

// NewBreakpoints hooks into h, before any mutator runs. Whatever is still held
// when the test ends is released before the heap is closed.
func NewBreakpoints(t testing.TB, h *gcengine.Heap) *Breakpoints {
	b, core := &Breakpoints{t: t, heap: Core(h), ended: make(chan struct{}), hits: map[string]int{}}, Core(h)
	core.OnBreakpoint = func(name string, _ *vm.Thread) {
		if hold := b.arrive(name); hold != nil {
			close(hold.reached)
			select {
			case <-hold.released:
			case <-b.ended:
			case <-core.Done():
			}
		}
	}
	t.Cleanup(func() { close(b.ended) })
	return b
}

func (b *Breakpoints) arrive(name string) *Hold {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.hits[name]++
	i := slices.IndexFunc(b.armed, func(h *Hold) bool { return h.name == name })
	if i < 0 {
		return nil
	}
	hold := b.armed[i]
	b.armed = slices.Delete(b.armed, i, i+1)
	return hold
}

// Hits returns how often a breakpoint has been reached.
func (b *Breakpoints) Hits(name string) int {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.hits[name]
}

// Hold stops one thread at one breakpoint.
type Hold struct {
	t                 testing.TB
	heap              *vm.Heap
	name              string
	reached, released chan struct{}
	once              sync.Once
}

// Hold has the next thread that reaches a breakpoint wait there until Release.
// Several holds on one name catch successive arrivals.
func (b *Breakpoints) Hold(name string) *Hold {
	hold := &Hold{t: b.t, heap: b.heap, name: name, reached: make(chan struct{}), released: make(chan struct{})}
	b.mu.Lock()
	defer b.mu.Unlock()
	b.armed = append(b.armed, hold)
	return hold
}

// Await waits until a thread is held. A mutator passes itself, and blocks
// meanwhile; any other caller passes nil.
func (h *Hold) Await(m *gcengine.Mutator) {
	h.t.Helper()
	wait := func() {
		select {
		case <-h.reached:
		case <-h.heap.Done():
		case <-time.After(patience):
		}
	}
	if m != nil {
		m.Block(gcengine.Nil, wait)
	} else {
		wait()
	}
	if !h.Reached() {
		h.t.Fatalf("no thread reached the breakpoint %s", h.name)
	}
}

// Reached reports whether a thread has arrived.
func (h *Hold) Reached() bool {
	select {
	case <-h.reached:
		return true
	default:
		return false
	}
}

// Release lets the thread go on, now or when it arrives.
func (h *Hold) Release() { h.once.Do(func() { close(h.released) }) }

// Overtake has m collect while a thread is held at a point where it counts as
// running. That thread is released once m's pause has been asked for.
func (h *Hold) Overtake(m *gcengine.Mutator, collect func()) {
	go func() {
		for !Thread(m).StopRequested() {
			runtime.Gosched()
		}
		h.Release()
	}()
	collect()
}
