package gang

import (
	"sync/atomic"
	"time"

	"github.com/gcfarm/gcfarm/gcengine/internal/mem"
)

const (
	// StackSize is the capacity of a worker's private stack, a power of two.
	StackSize = 1024
	// Headroom is how many entries a drain loop may push after one call of
	// MakeRoom or one check against it.
	Headroom = 64
	// Batch is how many entries a drain loop handles between calls of More.
	Batch = 128

	sectionSize = StackSize/2 - 2
)

// section is a piece of the gray set that any worker may take.
type section struct {
	next    *section
	n       int
	entries [sectionSize]uint64
}

// Worker is one thread's part of a trace. What an entry means is the tracer's
// business.
type Worker struct {
	// Stack[:N] are the private entries. Drain loops use them directly.
	Stack *[StackSize]uint64
	N     int
	// Solo says that no other worker is running, so that marking and
	// forwarding need no atomics. It can change in More and between parts.
	Solo bool
	// ID indexes Gang.Workers, and Thread identifies the worker in events.
	ID     int
	Thread uint32

	gang               *Gang
	published          *section // guarded by gang.mu
	idled              time.Duration
	busyTime, idleTime *atomic.Int64
	_                  [64]byte // keeps the next worker off this cache line
}

// Push adds an entry.
func (w *Worker) Push(entry uint64) {
	if w.N == StackSize {
		w.MakeRoom()
	}
	w.Stack[w.N%StackSize] = entry
	w.N++
}

// MakeRoom publishes the oldest entries as a section.
func (w *Worker) MakeRoom() { w.publish(min(w.N, sectionSize)) }

// More reports whether the worker has entries to go on with. A drain loop calls
// it when the stack is empty and after each Batch, which is when work is shared
// with idle workers and interruption is noticed.
func (w *Worker) More() bool {
	g := w.gang
	if g.Interrupt != nil && (g.interrupted.Load() || g.Interrupt()) {
		g.interrupted.Store(true)
		w.publishAll()
		return false
	}
	if w.N == 0 {
		return g.sections.Load() > 0 && w.takeBack()
	}
	w.considerPool()
	// The oldest entries of a depth-first trace stand for the most work.
	if w.N > 1 && g.idle.Load() > 0 && g.sections.Load() == 0 {
		w.publish(min(w.N/2, sectionSize))
	}
	return true
}

func (w *Worker) considerPool() {
	if g := w.gang; w.Solo && g.pool.size > 1 && g.events.Now()-g.started > soloTime {
		g.callPool()
	}
}

func (w *Worker) publish(n int) {
	w.gang.addSection(&w.published, w.Stack[:n])
	w.N = copy(w.Stack[:], w.Stack[n:w.N])
}

func (w *Worker) publishAll() {
	for w.N > 0 {
		w.MakeRoom()
	}
}

func (w *Worker) takeBack() bool {
	g := w.gang
	g.mu.Lock()
	defer g.mu.Unlock()
	if !g.takeSection(w, &w.published) {
		return false
	}
	g.takenBack.Add(1)
	return true
}

// Donate adds entries from any thread, at any time. Those that arrive as a run
// ends wait for the next.
func (g *Gang) Donate(entries []uint64) {
	for len(entries) > 0 {
		n := min(len(entries), sectionSize)
		g.addSection(&g.donated, entries[:n])
		entries = entries[n:]
	}
}

// Empty reports, between runs, whether no entry is left.
func (g *Gang) Empty() bool {
	for _, w := range g.Workers {
		if w.N > 0 {
			return false
		}
	}
	return g.sections.Load() == 0
}

// Discard drops all entries, between runs.
func (g *Gang) Discard() {
	g.mu.Lock()
	defer g.mu.Unlock()
	for g.steal(g.Workers[0]) {
		continue
	}
	for _, w := range g.Workers {
		w.N = 0
	}
}

func (g *Gang) addSection(list **section, entries []uint64) {
	g.mu.Lock()
	// An interrupted worker publishes a few entries after each part of a job.
	if s := *list; s != nil && g.interrupted.Load() && s.n+len(entries) <= sectionSize {
		s.n += copy(s.entries[s.n:], entries)
		g.mu.Unlock()
		return
	}
	s := g.spare
	if s != nil {
		g.spare = s.next
	} else {
		s = &mem.Alloc[section](g.account, 1)[0]
	}
	s.n = copy(s.entries[:], entries)
	s.next, *list = *list, s
	g.sections.Add(1)
	g.mu.Unlock()
	g.changed.Signal()
}

// takeSection moves a list's first section to w's empty stack, under mu.
func (g *Gang) takeSection(w *Worker, list **section) bool {
	s := *list
	if s == nil {
		return false
	}
	w.N = copy(w.Stack[:], s.entries[:s.n])
	*list, s.next, g.spare = s.next, g.spare, s
	g.sections.Add(-1)
	return true
}

func (g *Gang) steal(w *Worker) bool {
	if g.takeSection(w, &g.donated) {
		return true
	}
	for i := range g.Workers {
		if g.takeSection(w, &g.Workers[(w.ID+1+i)%len(g.Workers)].published) {
			g.steals.Add(1)
			return true
		}
	}
	return false
}
