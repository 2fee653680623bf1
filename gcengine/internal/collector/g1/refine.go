package g1

import (
	"github.com/gcfarm/gcfarm/gcengine/internal/collector/g1/remset"
	"github.com/gcfarm/gcfarm/gcengine/internal/event"
	"github.com/gcfarm/gcfarm/gcengine/internal/mem"
	"github.com/gcfarm/gcfarm/gcengine/internal/object"
	"github.com/gcfarm/gcfarm/gcengine/internal/vm"
)

// runRefiner is the body of a refinement thread.
func (c *collector) runRefiner(t *vm.Thread) {
	adder := c.sets.NewAdder()
	wait := func() {
		select {
		case <-c.cards.work:
		case <-c.heap.Done():
		}
	}
	for {
		t.Block(wait)
		t.Break("g1.refine")
		c.cards.wakeRefiner()
		for c.cards.backlog.Load() > 0 {
			c.refineBatch(t, adder)
			t.Poll()
		}
	}
}

// refineBatch moves one batch of the queue into the remembered sets, and returns
// its number of cards. It is no safepoint, so a pause finds each card in one place
// or the other.
func (c *collector) refineBatch(t *vm.Thread, adder *remset.Adder) int {
	b := c.cards.take()
	if b == nil {
		return 0
	}
	visit := func(_ mem.Addr, _ object.Header, slots mem.Range) { c.rememberAll(t.ID, adder, slots) }
	c.scrubbing.RLock()
	for i, card := range b.cards[:b.n] {
		if i+1 < b.n {
			c.prefetchCard(b.cards[i+1])
		}
		r := c.regions.of(card.Start())
		c.eachObject(r, mem.Range{Start: card.Start(), End: min((card + 1).Start(), r.top)}, visit)
	}
	adder.Flush()
	c.scrubbing.RUnlock()
	n := b.n
	c.cards.recycle(b)
	c.counters.refined.Add(int64(n))
	return n
}

// rememberAll remembers those of a tenured object's slots that leave their region.
func (c *collector) rememberAll(thread uint32, adder *remset.Adder, slots mem.Range) {
	m, regions := c.heap.Memory, c.regions
	for slot := slots.Start; slot < slots.End; slot += mem.Word {
		if target := mem.Addr(m.Load(slot)); regions.crosses(slot, target) {
			c.remember(thread, adder, slot, target)
		}
	}
}

func (c *collector) remember(thread uint32, adder *remset.Adder, slot, target mem.Addr) {
	card := remset.CardOf(slot)
	if adder.Add(c.regions.indexOf(target), card) && c.heap.Events.Objects {
		c.heap.Events.Send(event.Event{Kind: event.Remember, Thread: thread, A: uint64(card.Start()), B: uint64(c.regions.of(target).Start)})
	}
}
