package vm

import (
	"runtime"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sys/unix"

	"github.com/gcfarm/gcfarm/gcengine/internal/event"
)

// spinTime is how long a thread that has a CPU to itself watches for the other
// side of a safepoint before it sleeps. Waking it takes about as long.
const spinTime = 50 * time.Microsecond

// world counts the threads that may touch the heap. A pause begins when its
// owner, which does not count, sees none left.
type world struct {
	mu                sync.Mutex
	arrived, released sync.Cond
	mutators, daemons []*Thread
	// These change under mu, and are atomic so that threads can spin on them.
	running    atomic.Int32
	owner      atomic.Pointer[Thread]
	releasedAt time.Duration
	// errand is the work of a pause that no thread has taken up yet.
	errand errand
	// long counts the threads in a long stretch, and deferred those that wait for
	// them in order to ask for a pause.
	long, deferred int
}

func (w *world) init() { w.arrived.L, w.released.L = &w.mu, &w.mu }

func (w *world) join(t *Thread) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.enter()
	if t.daemon {
		w.daemons = append(w.daemons, t)
	} else {
		w.mutators = append(w.mutators, t)
	}
}

func (w *world) leave(t *Thread) {
	w.mu.Lock()
	defer w.mu.Unlock()
	t.endLong()
	same := func(other *Thread) bool { return other == t }
	w.mutators, w.daemons = slices.DeleteFunc(w.mutators, same), slices.DeleteFunc(w.daemons, same)
	w.exit()
}

// enter counts the caller as running, once no pause is on. It needs mu.
func (w *world) enter() {
	for w.owner.Load() != nil {
		w.released.Wait()
	}
	w.running.Add(1)
}

// exit counts the caller as stopped. It needs mu.
func (w *world) exit() {
	if w.running.Add(-1) == 0 {
		w.arrived.Signal()
		if w.errand.by != nil {
			w.released.Broadcast()
		}
	}
}

// interruptAll makes every thread's next poll or allocation take its slow path.
// Pending comes first: a thread that raises its limit checks Pending afterwards.
func (w *world) interruptAll() {
	for _, threads := range [...][]*Thread{w.mutators, w.daemons} {
		for _, t := range threads {
			atomic.StoreUint32(&t.Pending, 1)
			atomic.StoreUint64(&t.Limit, 0)
		}
	}
}

func (w *world) release(t *Thread) time.Duration {
	w.mu.Lock()
	now := t.Heap.Events.Now()
	w.releasedAt = now
	w.running.Add(1)
	w.owner.Store(nil)
	t.clearPending()
	w.mu.Unlock()
	w.released.Broadcast()
	return now
}

// clearPending needs mu, and no pause on, so that it erases no request.
func (t *Thread) clearPending() {
	if t.Heap.Err() == nil {
		atomic.StoreUint32(&t.Pending, 0)
	}
}

// spin waits briefly for done, without mu, if every mutator and the pause's
// owner can have a CPU.
func (h *Heap) spin(done func() bool) {
	w := &h.world
	threads := len(w.mutators)
	if owner := w.owner.Load(); owner != nil && owner.daemon && w.errand.by == nil {
		threads++
	}
	if threads > runtime.NumCPU() || done() {
		return
	}
	w.mu.Unlock()
	for start := h.Events.Now(); !done() && h.Events.Now()-start < spinTime; {
		continue
	}
	w.mu.Lock()
}

// LastPause returns when the latest pause ended, or 0.
func (h *Heap) LastPause() time.Duration {
	h.world.mu.Lock()
	defer h.world.mu.Unlock()
	return h.world.releasedAt
}

// StopRequested reports whether the thread should call Poll.
func (t *Thread) StopRequested() bool { return atomic.LoadUint32(&t.Pending) != 0 }

// Poll is a safepoint.
func (t *Thread) Poll() {
	if t.StopRequested() {
		t.park()
	}
}

// park waits out a pause.
func (t *Thread) park() {
	h := t.Heap
	w := &h.world
	w.mu.Lock()
	wasLong := t.endLong()
	if w.errand.by != nil && w.running.Load() == 1 {
		w.running.Store(0)
		t.runErrand()
		return
	}
	before := w.releasedAt
	if w.exit(); wasLong {
		t.yieldToDeferred()
	}
	if !t.daemon {
		h.spin(func() bool { return w.owner.Load() == nil })
	}
	w.enter()
	t.clearPending()
	releasedAt := w.releasedAt
	w.mu.Unlock()
	if releasedAt != before && !t.daemon {
		h.Events.Span(event.Resumed, t.ID, "", releasedAt)
	}
	t.resume()
}

// Block calls wait, during which the thread counts as stopped and must not
// touch the heap.
func (t *Thread) Block(wait func()) {
	w := &t.Heap.world
	w.mu.Lock()
	wasLong := t.endLong()
	w.exit()
	w.mu.Unlock()
	func() {
		defer func() {
			if w.mu.Lock(); wasLong {
				t.yieldToDeferred()
			}
			w.enter()
			t.clearPending()
			w.mu.Unlock()
		}()
		wait()
	}()
	t.resume()
}

func (t *Thread) resume() {
	t.checkHeap()
	if t.barriers.Stack != nil {
		t.barriers.Stack.Resume()
	}
}

// Pause is a stop of the world, held by one thread.
type Pause struct {
	owner              *Thread
	requested, stopped time.Duration
	cpu                time.Duration
}

// Stop stops all other threads, after any pause that is on or asked for. It
// leaves their buffers alone.
func (t *Thread) Stop() Pause {
	for {
		if p, ok := t.tryStop(); ok {
			return p
		}
	}
}

// StopIf is Stop, if wanted still holds once the pauses of other threads are over.
// None can come between its last call and this pause.
func (t *Thread) StopIf(wanted func() bool) (Pause, bool) {
	for wanted() {
		if p, ok := t.tryStop(); ok {
			return p, true
		}
	}
	return Pause{}, false
}

// tryStop is Stop, unless another thread's pause comes first: it then waits
// that out and returns false.
func (t *Thread) tryStop() (Pause, bool) {
	h := t.Heap
	w := &h.world
	t.checkHeap()
	p := Pause{owner: t, cpu: processCPU()}
	w.mu.Lock()
	if !t.own(&p.cpu) {
		w.mu.Unlock()
		t.park()
		return Pause{}, false
	}
	p.requested = h.Events.Now()
	w.interruptAll()
	w.exit()
	h.spin(func() bool { return w.running.Load() == 0 })
	for w.running.Load() > 0 && w.long == 0 {
		w.arrived.Wait()
	}
	stopped := w.long == 0
	if w.mu.Unlock(); !stopped {
		p.withdraw()
		return Pause{}, false
	}
	p.begin()
	return p, true
}

// begin reports that all threads have stopped.
func (p *Pause) begin() {
	t, events := p.owner, p.owner.Heap.Events
	p.stopped = events.Now()
	events.Send(event.Event{Kind: event.StopRequested, Thread: t.ID, At: p.requested})
	events.Send(event.Event{Kind: event.Stopped, Thread: t.ID, At: p.stopped})
	t.checkHeap()
}

// errand is a pause whose work any thread may do.
type errand struct {
	by    *Thread
	pause Pause
	name  string
	work  func()
}

// InPause has work done in a pause of the given name, and returns after it. The
// last thread to stop does the work and releases the others, so the pause never
// waits for the caller to be woken or given a CPU, which would take longer than
// work of a few microseconds.
func (t *Thread) InPause(name string, work func()) {
	h := t.Heap
	w := &h.world
	t.checkHeap()
	cpu := processCPU()
	for w.mu.Lock(); !t.own(&cpu); w.mu.Lock() {
		w.mu.Unlock()
		t.park()
		cpu = processCPU()
	}
	requested := h.Events.Now()
	w.interruptAll()
	w.exit()
	w.errand = errand{by: t, pause: Pause{requested: requested, cpu: cpu}, name: name, work: work}
	for w.errand.by == t && w.running.Load() > 0 && w.long == 0 {
		w.released.Wait()
	}
	if w.errand.by == t && w.long > 0 {
		w.errand = errand{}
		w.mu.Unlock()
		Pause{owner: t, requested: requested, cpu: cpu}.withdraw()
		t.InPause(name, work)
		return
	}
	if w.errand.by == t {
		// The last thread blocked or ended rather than polled.
		t.runErrand()
		return
	}
	w.enter()
	t.clearPending()
	w.mu.Unlock()
	t.resume()
}

// runErrand makes t the owner of the pause and completes it. It needs mu, with
// no thread running, and unlocks it.
func (t *Thread) runErrand() {
	w := &t.Heap.world
	e := w.errand
	w.errand, e.pause.owner = errand{}, t
	w.owner.Store(t)
	w.mu.Unlock()
	e.pause.begin()
	e.work()
	e.pause.Resume(e.name)
}

// Resume ends the pause and reports it under a name, such as "young".
func (p Pause) Resume(name string) { p.end(event.Pause, name) }

// ResumeInspection ends a pause that is not the collector's, and so is left out
// of its figures.
func (p Pause) ResumeInspection(name string) { p.end(event.Inspection, name) }

func (p Pause) end(kind event.Kind, name string) {
	t := p.owner
	released := t.Heap.world.release(t)
	// The kernel books a running thread's time only at its ticks, so the first
	// reading can lack milliseconds that other threads spent before the pause.
	length := released - p.requested
	cpu := min(processCPU()-p.cpu, length*time.Duration(runtime.NumCPU()))
	t.Heap.Events.Send(event.Event{
		Kind: kind, Thread: t.ID, Name: name, At: p.requested, Duration: length,
		A: uint64(p.stopped - p.requested), B: uint64(cpu),
	})
	t.resume()
}

// processCPU returns the CPU time of all the process's threads.
func processCPU() time.Duration {
	var ts unix.Timespec
	if unix.ClockGettime(unix.CLOCK_PROCESS_CPUTIME_ID, &ts) != nil {
		return 0
	}
	return time.Duration(ts.Nano())
}
