package cycler

import (
	"github.com/gcfarm/gcfarm/gcengine/internal/event"
	"github.com/gcfarm/gcfarm/gcengine/internal/mem"
	"github.com/gcfarm/gcfarm/gcengine/internal/page"
	"github.com/gcfarm/gcfarm/gcengine/internal/vm"
)

// Await is that of vm.Cycler.
func (d *Driver) Await(t *vm.Thread, effort vm.Effort) {
	demand := Whole
	switch effort {
	case vm.Quick:
		d.request(requested, Routine)
		return
	case vm.Last:
		demand = Compacting | ClearingSoft
	case vm.Full:
	}
	defer d.heap.Events.Span(event.Stall, t.ID, "collect", d.heap.Events.Now())
	d.await(t, d.request(requested, demand), func() bool { return false })
}

// Stall is that of vm.Cycler, for the allocator's thread. It waits for the work
// that is under way, then for a collection that compacts all it can, and only
// then gives up the soft references.
func (a *Allocator) Stall() bool {
	d, t := a.driver, a.t
	defer d.heap.Events.Span(event.Stall, t.ID, "allocation", d.heap.Events.Now())
	t.Break(d.heap.Plan.Name + ".stall")
	if d.await(t, d.current(&d.cycles), t.Retry) {
		return true
	}
	if d.Generational && (d.await(t, d.request(stalled, Routine), t.Retry) || d.await(t, d.current(&d.runs), t.Retry)) {
		return true
	}
	demand := Compacting
	if d.space.ClassOf(a.refused) != page.Small {
		demand |= Sliding
	}
	before := d.space.Granted()
	return d.await(t, d.request(stalled, demand), t.Retry) || a.lastResort(demand, d.space.Granted() != before)
}

// lastResort collects while no other mutator is given memory, so that if this
// one still finds none, the live objects really do not fit. If others may have
// taken what the last collection freed, or it left pages out, soft references get
// one more chance.
func (a *Allocator) lastResort(demand Demand, overtaken bool) bool {
	d, t := a.driver, a.t
	for seen := d.news(); !d.favoured.CompareAndSwap(nil, a); seen = d.news() {
		d.awaitNews(t, seen)
		if t.Retry() {
			return true
		}
		overtaken = true
	}
	defer func() {
		d.favoured.Store(nil)
		d.Announce()
	}()
	return t.Retry() || (overtaken || d.leftPages()) && d.exhaust(t, demand) || d.exhaust(t, demand|ClearingSoft)
}

// exhaust collects until t's allocation succeeds or no page is left out. Only
// sliding is sure to come to an end, since it goes through the heap in order.
func (d *Driver) exhaust(t *vm.Thread, demand Demand) bool {
	for !d.await(t, d.request(stalled, demand), t.Retry) {
		if !d.leftPages() {
			return false
		}
		demand |= Sliding
	}
	return true
}

func (d *Driver) leftPages() bool {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.unfinished
}

// await blocks t until a run or cycle has ended, unless satisfied returns true
// first or just then, and reports whether it did.
func (d *Driver) await(t *vm.Thread, until ticket, satisfied func() bool) bool {
	d.waiting.Add(1)
	defer d.waiting.Add(-1)
	for {
		seen := d.news()
		d.mu.Lock()
		over := until.series.ended >= until.number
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

// AwaitVerdict returns what verdict says of a weak slot of ref, and blocks t for
// as long as that is not known. The collector announces each change of phase.
func (d *Driver) AwaitVerdict(t *vm.Thread, ref mem.Addr, verdict func(ref mem.Addr) (obj mem.Addr, known bool)) mem.Addr {
	seen := d.news()
	obj, known := verdict(ref)
	if known {
		return obj
	}
	defer d.heap.Events.Span(event.Stall, t.ID, "reference", d.heap.Events.Now())
	for !known {
		t.Push(ref)
		t.Break(d.heap.Plan.Name + ".await-verdict")
		d.awaitNews(t, seen)
		ref, seen = t.Pop(), d.news()
		obj, known = verdict(ref)
	}
	return obj
}
