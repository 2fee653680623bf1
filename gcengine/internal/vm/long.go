package vm

import (
	"sync/atomic"
	"time"

	"github.com/gcfarm/gcfarm/gcengine/internal/event"
)

// A long stretch is work that can reach no safepoint, such as the copy of a large
// array, across which the program may hold any Ref. No pause begins during one, so
// the other threads do not stand still for it:
//
//  1. A thread that wants a pause waits for the stretches to end before it asks.
//  2. If a stretch begins when it has just asked, it withdraws, and waits then.
//  3. A stretch lasts until its thread's next safepoint. If a pause is wanted the
//     thread waits there, or stretches that overlap could put the pause off for ever.
//
// A mutator's wait in steps 1 and 3 is a stall.

const (
	longStall      = "long-call"
	withdrawnPause = "withdrawn"
)

// BeginLong begins a long stretch. It is no safepoint.
func (t *Thread) BeginLong() {
	if t.long {
		return
	}
	w := &t.Heap.world
	w.mu.Lock()
	defer w.mu.Unlock()
	t.long = true
	w.long++
	// The next poll or allocation must come to endLong.
	atomic.StoreUint32(&t.Pending, 1)
	atomic.StoreUint64(&t.Limit, 0)
	if w.owner.Load() != nil {
		w.arrived.Signal()
		w.released.Broadcast()
	}
}

// endLong ends the thread's stretch, and reports whether it had one. It needs mu.
func (t *Thread) endLong() bool {
	if !t.long {
		return false
	}
	w := &t.Heap.world
	t.long = false
	if w.long--; w.long == 0 && w.deferred > 0 {
		w.released.Broadcast()
	}
	return true
}

// yieldToDeferred waits until every pause that was put off has been asked for. It
// needs mu, and the thread must count as stopped.
func (t *Thread) yieldToDeferred() {
	w := &t.Heap.world
	t.stallWhile(func() bool { return w.deferred > 0 && w.long > 0 })
	for w.deferred > 0 {
		w.released.Wait()
	}
}

func (t *Thread) stallWhile(waiting func() bool) {
	if !waiting() {
		return
	}
	h := t.Heap
	start := h.Events.Now()
	for waiting() {
		h.world.released.Wait()
	}
	if !t.daemon {
		h.Events.Span(event.Stall, t.ID, longStall, start)
	}
}

// own makes t the owner of the next pause, once no stretch is on. It returns false
// if another pause is on or has passed meanwhile; the caller must then park. It
// needs mu. After a wait it reads the process's CPU time anew.
func (t *Thread) own(cpu *time.Duration) bool {
	w := &t.Heap.world
	if t.endLong(); w.long > 0 && w.owner.Load() == nil {
		before := w.releasedAt
		w.deferred++
		w.exit()
		t.stallWhile(func() bool { return w.long > 0 })
		*cpu = processCPU()
		w.deferred--
		w.released.Broadcast()
		if w.enter(); w.releasedAt != before || w.long > 0 {
			return false
		}
	}
	return w.owner.CompareAndSwap(nil, t)
}

// withdraw gives up a pause that a stretch keeps from beginning. Some threads may
// have stopped for it, so it is reported.
func (p Pause) withdraw() {
	p.begin()
	p.Resume(withdrawnPause)
}

// StopWanted reports whether a pause is on, or a thread waits to ask for one.
func (h *Heap) StopWanted() bool {
	w := &h.world
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.owner.Load() != nil || w.deferred > 0
}
