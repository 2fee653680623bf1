package zgc

import (
	"sync"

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

// record logs an object, under the log's lock.
func (m *mutator) record(obj mem.Addr) { m.c.marker.spill.Log(&m.log.objects, obj) }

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
			m.record(obj)
		}
		m.heal(slot, word, obj)
	}
	m.log.mu.Unlock()
	return obj
}

// Peek implements vm.PeekBarrier.
func (m *mutator) Peek(slot mem.Addr) mem.Addr {
	if m.t.Good == remapped {
		return m.t.Load(slot)
	}
	m.log.mu.Lock()
	defer m.log.mu.Unlock()
	return m.c.remap(m.t.Memory.Load(slot), &m.probes)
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
	if f := m.c.set.At(obj); f != nil {
		return m.copier.Relocate(f, obj)
	}
	return obj
}

// LoadWeak implements vm.WeakBarrier.
func (m *mutator) LoadWeak(ref mem.Addr, i int) mem.Addr {
	// An ephemeron's value is read only with its key in hand, so it is live.
	if i == object.ValueSlot {
		return m.t.Load(ref.Slot(i))
	}
	return m.c.driver.AwaitVerdict(m.t, ref, m.verdict)
}

// verdict returns the referent or key of ref, or 0 if it is dead, unless that is
// not known yet.
func (m *mutator) verdict(ref mem.Addr) (obj mem.Addr, known bool) {
	c, slot := m.c, ref.Slot(object.ReferentSlot)
	if p := c.inPhase(); p == relocating || p == marking {
		return m.t.Load(slot), true
	}
	m.log.mu.Lock()
	defer m.log.mu.Unlock()
	for {
		// The phase is read first, so that the marks are at least as new.
		p, word := c.inPhase(), m.t.Memory.Load(slot)
		obj = c.remap(word, &m.probes)
		switch {
		case obj == 0 || word&c.bad() == 0:
			return obj, true
		case !c.space.Marks.Has(obj):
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
	if chunk.Epoch.Load() == m.t.Good {
		return
	}
	if m.t.Good != remapped {
		m.log.mu.Lock()
		defer m.log.mu.Unlock()
	}
	m.stack.Update(chunk, m.logged, m.relocated)
}

// logged remaps a word that is not nil, and logs its object. It needs the log's
// lock.
func (m *mutator) logged(word uint64) mem.Addr {
	obj := m.c.remap(word, &m.probes)
	m.record(obj)
	return obj
}
