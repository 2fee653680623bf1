// Package retainer finds out what keeps memory alive.
//
// Threads, globals and the objects of types declared so are retainers. An
// object's retainer set holds the label of each retainer that reaches it without
// passing through another, and a census gives the bytes of each set.
//
// A census stops the world and walks from the roots. It reads slots through the
// collector's Resolver and keeps all its state in tables of its own, so it works
// in any phase of any collector, and leaves nothing behind.
package retainer

import (
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/gcfarm/gcfarm/gcengine/internal/mem"
	"github.com/gcfarm/gcfarm/gcengine/internal/vm"
)

// leastInterval is the first automatic interval between censuses.
const leastInterval = 64 * mem.KiB

// Census is the live memory at one moment.
type Census struct {
	// At is on the clock of the heap's events.
	At        time.Duration
	Allocated int64
	// Sets is sorted by falling size.
	Sets []Set
}

// Set is the objects that have one retainer set.
type Set struct {
	// Labels is sorted. A set that is too large has the one label Many.
	Labels         []string
	Bytes, Objects int64
	// Types is sorted by falling size.
	Types []Share
}

// Share is the objects of one type within a Set.
type Share struct {
	Type           string
	Bytes, Objects int64
}

// Profiler takes the censuses of one round.
type Profiler struct {
	// walker is used only by the owner of a pause.
	walker *walker
	// due is the allocation at which the next automatic census is.
	due atomic.Int64

	mu       sync.Mutex
	censuses []Census
	// limit is 0 until Start, and all are then kept.
	limit int
}

// New returns a profiler for h. globalName returns the name of a global's slot.
func New(h *vm.Heap, globalName func(slot mem.Addr) string) *Profiler {
	return &Profiler{walker: newWalker(h, globalName)}
}

// Start has censuses taken as the heap's options say, and keeps the latest
// limit of them. Call it before any mutator runs.
func (p *Profiler) Start(limit int) {
	p.limit = limit
	h := p.walker.heap
	if interval := h.Options.Size("retainer-interval"); interval > 0 {
		h.Every(mem.Size(interval), func(t *vm.Thread) { p.Take(t) })
		return
	}
	h.Every(leastInterval, func(t *vm.Thread) {
		const never = 1 << 62
		if due := p.due.Load(); h.Allocated() >= due && p.due.CompareAndSwap(due, never) {
			p.due.Store(nextDue(p.Take(t)))
		}
	})
}

// nextDue spaces automatic censuses so that their cost is bounded by that of the
// allocation between them, and their number grows with the logarithm of the run.
func nextDue(last Census) int64 {
	var live int64
	for _, set := range last.Sets {
		live += set.Bytes
	}
	return last.Allocated + max(live/2, last.Allocated/8)
}

// Take stops the world for a census, and adds it to the series.
func (p *Profiler) Take(t *vm.Thread) Census {
	pause := t.Stop()
	census := Census{At: t.Heap.Events.Now(), Allocated: t.Heap.Allocated()}
	census.Sets = p.walker.walk()
	p.mu.Lock()
	if p.censuses = append(p.censuses, census); p.limit > 0 && len(p.censuses) > p.limit {
		p.censuses[0], p.censuses = Census{}, p.censuses[1:]
	}
	p.mu.Unlock()
	pause.ResumeInspection("census")
	return census
}

// Censuses returns the series so far. Its sets must not be changed.
func (p *Profiler) Censuses() []Census {
	p.mu.Lock()
	defer p.mu.Unlock()
	return slices.Clone(p.censuses)
}
