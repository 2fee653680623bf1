package zgc

import (
	"github.com/gcfarm/gcfarm/gcengine/internal/collector/zgc/page"
	"github.com/gcfarm/gcfarm/gcengine/internal/event"
	"github.com/gcfarm/gcfarm/gcengine/internal/vm"
)

// Await implements vm.Cycler.
func (c *collector) Await(t *vm.Thread, effort vm.Effort) {
	demand := routine
	if effort == vm.Last {
		demand = compacting | clearingSoft
	}
	cycle := c.driver.request(requested, demand)
	if effort != vm.Quick {
		defer c.heap.Events.Span(event.Stall, t.ID, "collect", c.heap.Events.Now())
		c.driver.awaitCycle(t, cycle, func() bool { return false })
	}
}

// Stall implements vm.Cycler. It waits for the cycle that is running, then for
// one that compacts all it can, and only then gives up the soft references.
func (c *collector) Stall(t *vm.Thread) bool {
	d, h := c.driver, c.heap
	defer h.Events.Span(event.Stall, t.ID, "allocation", h.Events.Now())
	t.Break("zgc.stall")
	if d.awaitCycle(t, d.current(), t.Retry) {
		return true
	}
	m, _ := t.Allocator.(*mutator)
	demand := compacting
	if c.space.ClassOf(m.refused) != page.Small {
		demand |= sliding
	}
	before := c.space.Granted()
	return d.awaitCycle(t, d.request(stalled, demand), t.Retry) || d.lastResort(m, demand, c.space.Granted() != before)
}

// lastResort runs cycles during which no other mutator is given memory, so that
// if m still finds none, the live objects really do not fit. If others may have
// taken what the last cycle freed, soft references get one more chance.
func (d *driver) lastResort(m *mutator, demand demand, overtaken bool) bool {
	t := m.t
	for seen := d.news(); !d.favoured.CompareAndSwap(nil, m); seen = d.news() {
		d.awaitNews(t, seen)
		if t.Retry() {
			return true
		}
		overtaken = true
	}
	defer func() {
		d.favoured.Store(nil)
		d.announce()
	}()
	return t.Retry() ||
		overtaken && d.awaitCycle(t, d.request(stalled, demand), t.Retry) ||
		d.awaitCycle(t, d.request(stalled, demand|clearingSoft), t.Retry)
}

// admits reports whether m may be given memory.
func (d *driver) admits(m *mutator) bool {
	favoured := d.favoured.Load()
	return favoured == nil || favoured == m
}

// awaitCycle blocks t until a cycle has ended, unless satisfied returns true
// first or just then, and reports whether it did.
func (d *driver) awaitCycle(t *vm.Thread, cycle int64, satisfied func() bool) bool {
	d.waiting.Add(1)
	defer d.waiting.Add(-1)
	for {
		seen := d.news()
		d.mu.Lock()
		over := d.ended >= cycle
		d.waited = true
		d.mu.Unlock()
		if satisfied() {
			return true
		}
		if over {
			return false
		}
		d.awaitNews(t, seen)
	}
}
