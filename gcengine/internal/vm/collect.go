package vm

import (
	"fmt"
	"sync/atomic"

	"github.com/gcfarm/gcfarm/gcengine/internal/event"
	"github.com/gcfarm/gcfarm/gcengine/internal/mem"
)

// Collect runs a collection of at least the given effort.
func (t *Thread) Collect(effort Effort) {
	switch h := t.Heap; {
	case h.Cycler != nil:
		h.Cycler.Await(t, effort)
	case h.Stopper != nil:
		p := t.Stop()
		name, _ := h.Collect(effort)
		p.Resume(name)
	}
}

// Collects reports whether the collector ever frees anything.
func (h *Heap) Collects() bool { return h.Stopper != nil || h.Cycler != nil }

// reclaim collects until Retry succeeds, and returns false if it never does.
// The retry comes before the pause ends, so no other thread takes the memory.
func (t *Thread) reclaim() bool {
	h := t.Heap
	if h.Stopper == nil {
		return h.Cycler != nil && h.Cycler.Stall(t)
	}
	p, ok := t.tryStop()
	for ; !ok; p, ok = t.tryStop() {
		if t.Retry() {
			return true
		}
	}
	for effort := Quick; ; {
		name, made := h.Collect(effort)
		if ok := t.Retry(); ok || made == Last {
			// Nothing stops between here and the caller's return: the thread
			// counts as running from the moment the others do.
			p.Resume(name)
			return ok
		}
		effort = made + 1
	}
}

// Collect runs a Stopper's collection, in a pause, and returns what that returns.
func (h *Heap) Collect(effort Effort) (string, Effort) {
	h.RetireBuffers()
	h.CheckBefore()
	n := h.BeginCollection()
	name, made := h.Stopper.Collect(effort)
	h.EndCollection(n, name)
	h.CheckAfter()
	return name, made
}

// RetireBuffers takes every mutator's buffers away, in a pause, and leaves the
// memory walkable.
func (h *Heap) RetireBuffers() {
	for _, t := range h.Mutators() {
		if t.Allocator != nil {
			t.retire()
		}
	}
}

// BeginCollection reports the start of a collection, and returns its number.
func (h *Heap) BeginCollection() int64 {
	n, used := h.begun.Add(1), uint64(h.Collector.Used())
	if used > h.peakUsed.Load() {
		h.peakUsed.Store(used)
	}
	h.Events.Send(event.Event{Kind: event.CollectionStart, A: uint64(n), B: used})
	return n
}

// EndCollection reports that collection n is complete.
func (h *Heap) EndCollection(n int64, name string) {
	used := h.Collector.Used()
	// The heap commits pages by touching them and never gives them back, so
	// its committed size is the most that was ever in use.
	committed := max(mem.Size(h.peakUsed.Load()), used)
	h.Refs.SetFree(max(h.Objects.Size(), used)-used, committed-used)
	h.ended.Add(1)
	h.Events.Send(event.Event{Kind: event.CollectionEnd, Name: name, A: uint64(n), B: uint64(used)})
}

// CheckBefore verifies the heap in a pause, if verification is on, and notes
// the shape of the strongly reachable graph. It retires all buffers.
func (h *Heap) CheckBefore() {
	if h.checker != nil {
		h.RetireBuffers()
		h.check("before", h.checker.Before())
	}
}

// CheckAfter verifies the heap again in the same pause, and that the graph has
// kept its shape.
func (h *Heap) CheckAfter() {
	if h.checker != nil {
		h.check("after", h.checker.After())
	}
}

func (h *Heap) check(when string, err error) {
	if err != nil {
		h.Fail(fmt.Errorf("%w %s a pause of %s, %d collections in: %w", ErrCorrupt, when, h.Plan.Name, h.ended.Load(), err))
	}
}

// periodic is an action that is due after so much allocation.
type periodic struct {
	interval int64
	due      atomic.Int64
	act      func(*Thread)
}

// Every has act called on an allocating mutator, at a safepoint, each time
// interval more bytes have been allocated. Call it before any mutator runs.
func (h *Heap) Every(interval mem.Size, act func(*Thread)) {
	p := &periodic{interval: int64(interval), act: act}
	p.due.Store(p.interval)
	h.periodic = append(h.periodic, p)
}

func (t *Thread) runPeriodic() {
	for _, p := range t.Heap.periodic {
		now, due := t.Heap.allocated.Load(), p.due.Load()
		if now >= due && p.due.CompareAndSwap(due, now+p.interval) {
			p.act(t)
		}
	}
}

// stresser returns the action of the stress option. Most of its collections are
// quick, so that objects age and remembered sets fill.
func (h *Heap) stresser() func(*Thread) {
	const quickPerFull = 16
	count := h.Counters.Get("gc.stress")
	return func(t *Thread) {
		if count.Add(1)%quickPerFull == 0 {
			t.Collect(Full)
		} else {
			t.Collect(Quick)
		}
	}
}
