package vm

import (
	"github.com/gcfarm/gcfarm/gcengine/internal/mem"
	"github.com/gcfarm/gcfarm/gcengine/internal/roots"
)

func (h *Heap) strongTables() [4]*roots.Table {
	return [...]*roots.Table{h.Globals, h.Handles, h.Refs.Ready.Table, h.Refs.Pending.Table}
}

// RootTables appends the strong root slots outside stacks to list. It may be
// called while mutators run.
func (h *Heap) RootTables(list []mem.Range) []mem.Range {
	return h.appendTables(list, (*roots.Table).Ranges)
}

// Roots returns all precise, strong root slots, in a pause. The next call
// reuses the slice.
func (h *Heap) Roots() []mem.Range { return h.roots((*roots.Table).Ranges) }

// YoungRoots is Roots without the parts of the tables in which AgeRoots found no
// young object, and that have not been written since.
func (h *Heap) YoungRoots() []mem.Range { return h.roots((*roots.Table).YoungRanges) }

// AgeRoots ends a pause of a collector that uses YoungRoots and Refs.BeginYoung.
// isYoung reports whether a later young collection may move or free an object; once
// false, it must stay so.
func (h *Heap) AgeRoots(isYoung func(obj mem.Addr) bool) {
	for _, table := range h.strongTables() {
		table.Age(isYoung)
	}
	h.Refs.Finalizable.Age(isYoung)
	h.Refs.Hashed.Age(isYoung)
}

func (h *Heap) appendTables(list []mem.Range, ranges func(*roots.Table, []mem.Range) []mem.Range) []mem.Range {
	before := len(list)
	for _, table := range h.strongTables() {
		list = ranges(table, list)
	}
	h.Counters.Get(roots.SlotsCounter).Add(roots.Count(list[before:]))
	return list
}

func (h *Heap) roots(ranges func(*roots.Table, []mem.Range) []mem.Range) []mem.Range {
	h.ranges = h.appendTables(h.ranges[:0], ranges)
	h.Counters.Get(roots.SlotsCounter).Add(int64(len(h.pins.entries)))
	for _, t := range h.Mutators() {
		for c := t.TopChunk(); c != nil; c = c.Below {
			h.ranges = append(h.ranges, t.Slots(c))
		}
	}
	return h.ranges
}
