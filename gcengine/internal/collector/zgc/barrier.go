package zgc

import (
	"sync"

	"github.com/gcfarm/gcfarm/gcengine/internal/event"
	"github.com/gcfarm/gcfarm/gcengine/internal/mem"
	"github.com/gcfarm/gcfarm/gcengine/internal/object"
	"github.com/gcfarm/gcfarm/gcengine/internal/vm"
)

// markLog holds the objects that a mutator has reached before the marker.
//
// While a marked colour is good, the barrier reads a slot, remaps its word and
// logs the object all under mu. So the marker, by taking mu, sees every object
// that the thread can hold, and knows that the thread is not still looking a word
// up that has since been healed.
type markLog struct {
	mu      sync.Mutex
	objects mem.Vector[mem.Addr]
	// ended says that the thread has, and that the marker must forget it.
	ended bool
}

// Heal implements vm.LoadBarrier.
func (m *mutator) Heal(slot mem.Addr, word uint64) mem.Addr {
	if m.t.Good == remapped {
		obj := m.relocated(word)
		m.heal(slot, word, obj)
		return obj
	}
	m.log.mu.Lock()
	word = m.t.Memory.Load(slot)
	obj := m.c.remap(word, &m.probes)
	if word&m.c.bad() != 0 {
		if obj != 0 {
			m.log.objects.Push(obj)
		}
		m.heal(slot, word, obj)
	}
	m.log.mu.Unlock()
	return obj
}

// heal makes a slot good, unless it no longer holds word: whoever changed it
// wrote a good word, which must stay.
func (m *mutator) heal(slot mem.Addr, word uint64, obj mem.Addr) bool {
	m.t.BreakRunning("zgc.heal")
	if !m.t.Memory.CompareAndSwap(slot, word, colour(obj, m.t.Good)) {
		return false
	}
	m.healed++
	return true
}

// colour returns the word for obj. Nil gets no colour, and so never turns bad.
func colour(obj mem.Addr, good uint64) uint64 {
	if obj == 0 {
		return 0
	}
	return uint64(obj) | good
}

// relocated returns the final address for a word that is not remapped.
func (m *mutator) relocated(word uint64) mem.Addr {
	obj := mem.Addr(word &^ mem.ColourMask)
	if f := m.c.set.at(obj); f != nil {
		return m.relocate(f, obj)
	}
	return obj
}

// LoadWeak implements vm.WeakBarrier.
func (m *mutator) LoadWeak(ref mem.Addr, i int) mem.Addr {
	t, c := m.t, m.c
	// An ephemeron's value is read only with its key in hand, so it is live.
	if p := c.inPhase(); p == relocating || p == marking || i == object.ValueSlot {
		return t.Load(ref.Slot(i))
	}
	if obj, known := m.verdict(ref); known {
		return obj
	}
	start := c.heap.Events.Now()
	defer c.heap.Events.Span(event.Stall, t.ID, "reference", start)
	for {
		seen := c.driver.news()
		if p := c.inPhase(); p == relocating || p == marking {
			return t.Load(ref.Slot(i))
		}
		if obj, known := m.verdict(ref); known {
			return obj
		}
		t.Push(ref)
		t.Break("zgc.await-verdict")
		c.driver.awaitNews(t, seen)
		ref = t.Pop()
	}
}

// verdict returns the referent or key of ref after mark end, or 0 if it is dead,
// unless that is not known yet.
func (m *mutator) verdict(ref mem.Addr) (obj mem.Addr, known bool) {
	c, slot := m.c, ref.Slot(object.ReferentSlot)
	m.log.mu.Lock()
	defer m.log.mu.Unlock()
	for {
		// The phase is read first, so that the marks are at least as new.
		p, word := c.inPhase(), m.t.Memory.Load(slot)
		obj = c.remap(word, &m.probes)
		switch {
		case obj == 0 || word&c.bad() == 0:
			return obj, true
		case !c.marks.Has(obj):
			// A key may yet be kept for a finalizer, and its ephemeron with it.
			return 0, p == clearing && object.Load(m.t.Memory, ref).Type() != object.Ephemeron
		case m.heal(slot, word, obj):
			// Had the mark been a finalizer's, the slot would have been cleared
			// before it was set.
			return obj, true
		}
	}
}

// Resume implements vm.StackBarrier.
func (m *mutator) Resume() { m.Uncover(m.t.TopChunk()) }

// Uncover implements vm.StackBarrier.
func (m *mutator) Uncover(chunk *vm.Chunk) {
	t := m.t
	if chunk.Epoch.Load() == t.Good {
		return
	}
	t.StackLock.Lock()
	defer t.StackLock.Unlock()
	switch {
	case t.Good == remapped:
		m.healChunk(chunk, m.relocated)
	case chunk == m.unscanned: // or else the marker has just scanned it
		m.log.mu.Lock()
		defer m.log.mu.Unlock()
		m.scanChunk(func(word uint64) mem.Addr {
			obj := m.c.remap(word, &m.probes)
			m.log.objects.Push(obj)
			return obj
		})
	}
}

// scanChunk heals the newest unscanned chunk, under the stack's lock. If that is
// the top one, its thread is stopped, or is the caller, or waits for the lock.
func (m *mutator) scanChunk(mark func(word uint64) mem.Addr) {
	chunk := m.unscanned
	m.unscanned = chunk.Below
	m.healChunk(chunk, mark)
}

// healChunk replaces each address in a chunk by what heal makes of its word.
func (m *mutator) healChunk(chunk *vm.Chunk, heal func(word uint64) mem.Addr) {
	was, slots := chunk.Epoch.Load(), m.t.Memory.Words(m.t.Slots(chunk))
	for i, obj := range slots {
		if obj != 0 {
			slots[i] = uint64(heal(obj | was))
		}
	}
	// The thread reads this without the lock, and then uses the slots.
	chunk.Epoch.Store(m.c.good)
}
