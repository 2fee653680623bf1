package genzgc

import (
	"github.com/gcfarm/gcfarm/gcengine/internal/mem"
	"github.com/gcfarm/gcfarm/gcengine/internal/object"
)

// phase is how far an old cycle has come with weak slots.
type phase uint32

const (
	// In open, reading a weak slot keeps its object alive. It lasts from the end
	// of one cycle's reference processing until the next one's mark end.
	open phase = iota
	// closing lasts until all that is strongly reachable is marked.
	closing
	// clearing is while soft and weak references are cleared.
	clearing
	// finalizing is while dead finalizable objects are marked after all.
	finalizing
)

func (c *collector) inPhase() phase { return phase(c.phase.Load()) }

// enter begins a phase outside a pause, once no mutator is reading a weak slot,
// and wakes those who wait for a verdict.
func (c *collector) enter(p phase) {
	c.verdicts.Lock()
	c.phase.Store(uint32(p))
	c.verdicts.Unlock()
	c.driver.Announce()
}

// processReferences follows the old mark end.
func (c *collector) processReferences() {
	c.enter(clearing)
	c.driver.Break("clearing")
	c.refs.ClearWeak()
	c.enter(finalizing)
	c.driver.Break("finalizing")
	c.refs.Finalize()
	c.refs.Finish()
	c.enter(open)
}

// LoadWeak implements vm.WeakBarrier. A young marking needs it too, since a
// reference is cleared with no barrier.
func (m *mutator) LoadWeak(ref mem.Addr, i int) mem.Addr {
	// An ephemeron's value is read only with its key in hand, so it is live.
	if i == object.ValueSlot || m.c.inPhase() == open {
		return m.keep(m.t.Load(ref.Slot(i)))
	}
	return m.keep(m.c.driver.AwaitVerdict(m.t, ref, m.verdict))
}

// verdict returns the referent or key of ref, or 0 if it is dead, unless that is
// not known yet.
func (m *mutator) verdict(ref mem.Addr) (obj mem.Addr, known bool) {
	c := m.c
	c.verdicts.RLock()
	defer c.verdicts.RUnlock()
	p, obj := c.inPhase(), m.t.Load(ref.Slot(object.ReferentSlot))
	ephemeron := object.Load(m.t.Memory, ref).Type() == object.Ephemeron
	switch {
	case obj == 0 || p == open || !c.old.covers(obj):
		return obj, true
	case p == finalizing:
		// A referent that is left is strongly reachable. A key may have been
		// marked for a finalizer, with what it reaches still to come.
		return obj, !ephemeron
	case c.space.Marks.Has(obj):
		return obj, true
	}
	// A key may yet be kept for a finalizer, and its ephemeron with it.
	return 0, p == clearing && !ephemeron
}
