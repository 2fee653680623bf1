package g1

import (
	"github.com/gcfarm/gcfarm/gcengine/internal/collector/g1/remset"
	"github.com/gcfarm/gcfarm/gcengine/internal/mem"
	"github.com/gcfarm/gcfarm/gcengine/internal/object"
	"github.com/gcfarm/gcfarm/gcengine/internal/space"
	"github.com/gcfarm/gcfarm/gcengine/internal/trace"
	"github.com/gcfarm/gcfarm/gcengine/internal/vm"
)

// allocation is what the mutators have taken since the last collection.
type allocation struct {
	// current is the eden region being filled, and run the stretch of eden
	// regions around it.
	current *region
	run     mem.Range
	// humongous counts regions. They use up the plan's eden too, so that they
	// also bring on the pause that may free them.
	humongous int
}

// mutator is the collector's state for one thread.
type mutator struct {
	*collector
	thread     *vm.Thread
	bufferSize mem.Size
	log        cardLog
	shaded     trace.Shaded
	// adder is made when the thread first has to refine.
	adder *remset.Adder
}

// Attach implements vm.Collector.
func (c *collector) Attach(t *vm.Thread) vm.Allocator {
	t.SetPlain(mem.Range{})
	return &mutator{
		collector: c, thread: t, log: c.cards.newLog(),
		bufferSize: min(space.BufferSize(c.heap.Objects.Size()), c.regions.size/4),
		shaded:     c.cycle.marker.NewShaded(c.heap.Meta.Account("satb")),
	}
}

// Allocate implements vm.Allocator.
func (m *mutator) Allocate(h object.Header) mem.Addr {
	t, size := m.thread, h.Size()
	if size >= m.regions.size/2 {
		obj := m.takeHumongous(size)
		if obj != 0 {
			t.Memory.Zero(obj, size)
		}
		return obj
	}
	if space.KeepsBuffer(t.Buffer(), m.bufferSize) {
		r, _ := m.takeEden(size, size)
		t.Memory.Zero(r.Start, r.Size())
		return r.Start
	}
	m.regions.uncut(t.RetireBuffer())
	buffer, run := m.takeEden(size, m.bufferSize)
	if buffer.Size() == 0 {
		return 0
	}
	// Stores into eden need no barrier: every evacuation traces it, and it is
	// newer than any snapshot.
	t.SetPlain(run)
	return t.Refill(buffer, size)
}

// takeEden returns from least to want bytes and the run of eden that they lie in,
// or nothing if a pause is due.
func (c *collector) takeEden(least, want mem.Size) (part, run mem.Range) {
	t, a := c.regions, &c.allocation
	t.mu.Lock()
	defer t.mu.Unlock()
	if part = t.cut(a.current, least, want); part.Size() > 0 || t.count[eden]+a.humongous >= c.plan.Eden {
		return part, a.run
	}
	r := t.take(eden)
	if r == nil {
		return part, a.run
	}
	if r.End != a.run.Start {
		a.run.End = r.End
	}
	a.current, a.run.Start = r, r.Start
	return t.cut(r, least, want), a.run
}

// takeHumongous returns regions for an object, or 0 if a pause is due. The first
// request after a pause is refused only if there is no room.
func (c *collector) takeHumongous(size mem.Size) mem.Addr {
	t, a := c.regions, &c.allocation
	t.mu.Lock()
	defer t.mu.Unlock()
	n := int(size.AlignUp(t.size) / t.size)
	if taken := t.count[eden] + a.humongous; taken > 0 && taken+n > c.plan.Eden {
		return 0
	}
	obj := t.takeHumongous(n)
	if obj != 0 {
		a.humongous += n
		c.counters.humongous.Add(1)
	}
	return obj
}

// Retire implements vm.Allocator.
func (m *mutator) Retire() {
	m.regions.uncut(m.thread.RetireBuffer())
	m.thread.SetPlain(mem.Range{})
	m.flush()
}

// flush hands over what the barriers have gathered.
func (m *mutator) flush() {
	m.cards.publish(&m.log)
	m.shaded.Flush()
}

// Detach implements vm.Detacher.
func (m *mutator) Detach() {
	m.shaded.Free()
	if m.adder != nil {
		m.adder.Free()
	}
	m.cards.wakeRefiner()
}
