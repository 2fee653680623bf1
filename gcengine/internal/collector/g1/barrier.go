package g1

import (
	"github.com/gcfarm/gcfarm/gcengine/internal/collector/g1/remset"
	"github.com/gcfarm/gcfarm/gcengine/internal/mem"
	"github.com/gcfarm/gcfarm/gcengine/internal/vm"
)

// A region must be made of whole zones.
const _ = minRegionSize - 1<<vm.ZoneShift

// newCrossings returns the filter that holds up the references that leave their
// region. A zone is its region's number beside that number's complement, so of
// any two, each has a bit that the other lacks.
func newCrossings(h *vm.Heap, t *regions) vm.Filter {
	zones := vm.NewZones(h)
	for i := range t.all {
		zones.Set(t.all[i].Range, uint64(i)<<32|uint64(^uint32(i)))
	}
	return vm.ZoneFilter(zones)
}

// WillWrite implements vm.PreWriteBarrier. While a cycle marks, no filter is set.
func (m *mutator) WillWrite(_, _ mem.Addr, old uint64) {
	if m.cycle.phase == marking {
		m.shaded.Add(mem.Addr(old))
	}
}

// Wrote implements vm.PostWriteBarrier.
func (m *mutator) Wrote(obj, slot, target mem.Addr) {
	c := m.collector
	if obj == 0 || !c.regions.crosses(slot, target) {
		return
	}
	if card := remset.CardOf(slot); !c.cards.holds(&m.log, card) && c.regions.of(slot).tenured() {
		m.dirty(card)
	}
}

// LoadWeak implements vm.WeakBarrier. The object may not have been strongly
// reachable in the snapshot, and now is.
func (m *mutator) LoadWeak(ref mem.Addr, i int) mem.Addr {
	obj := m.thread.Load(ref.Slot(i))
	if m.cycle.phase == marking {
		m.shaded.Add(obj)
	}
	return obj
}

// dirty logs a card. A thread that logs faster than the refiners can follow has
// to refine too, or the backlog would lengthen the next pause without bound.
func (m *mutator) dirty(card remset.Card) {
	cards := m.cards
	if cards.add(&m.log, card) {
		cards.wakeRefiner()
	}
	if m.log.cards%batchCards == 0 && cards.overdue() {
		if m.adder == nil {
			m.adder = m.sets.NewAdder()
		}
		for cards.overdue() && !m.thread.StopRequested() {
			m.counters.refinedByMutators.Add(int64(m.refineBatch(m.thread, m.adder)))
		}
	}
}
