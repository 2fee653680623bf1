package gclog

import (
	"bytes"

	"github.com/gcfarm/gcfarm/internal/report/diagnosis"
)

// cycle is a collection of ZGC that is under way.
type cycle struct {
	id    int64
	cause string
	// young and old are what it found live, and measured says that the log gave that.
	young, old int64
	measured   bool
}

// cycleOf returns a blank for a collection whose start was not logged.
func (h *HotSpot) cycleOf(id int64) *cycle {
	for i := range h.cycles {
		if h.cycles[i].id == id {
			return &h.cycles[i]
		}
	}
	h.cycles[1] = cycle{id: id}
	return &h.cycles[1]
}

// zgcLine parses a line of a collection that is no phase.
func (h *HotSpot) zgcLine(id int64, generation byte, text []byte) {
	switch row := bytes.TrimLeft(text, " "); {
	case hasPrefix(row, "Garbage Collection ("), hasPrefix(row, "Major Collection ("), hasPrefix(row, "Minor Collection ("):
		h.zgcCollection(id, row)
	case hasPrefix(row, "Max Capacity: "):
		h.heapLimit(row[len("Max Capacity: "):])
	case hasPrefix(row, "Live: "):
		if n, ok := lastColumn(row); ok {
			if c := h.cycleOf(id); generation == 'Y' || generation == 'y' {
				c.young = n
			} else {
				c.old, c.measured, h.facts.LiveCounted = n, true, true
			}
		}
	case hasPrefix(row, "Reclaimed: "):
		if n, ok := lastColumn(row); ok {
			h.reclaimed = min(max(h.reclaimed, 0)+n, maxSize)
		}
	case hasPrefix(row, "Promoted: "):
		if n, ok := lastColumn(row); ok {
			h.emit(Event{Kind: Promotion, End: h.now(), Bytes: n})
		}
	}
}

// lastColumn reads the last size in a row such as "Live: - 8M (9%) 8M (9%) -".
func lastColumn(row []byte) (int64, bool) {
	_, word := lastWord(bytes.TrimRight(row[:max(bytes.LastIndexByte(row, '('), 0)], " "))
	n, _, ok := size(word)
	return n, ok
}

func (h *HotSpot) zgcCollection(id int64, text []byte) {
	minor := hasPrefix(text, "Minor")
	label, rest := group(text[bytes.IndexByte(text, '('):])
	phase := Event{Cause: h.names.intern(label), End: h.now()}
	if len(rest) == 0 {
		slot := &h.cycles[0]
		if minor {
			slot = &h.cycles[1]
		}
		*slot = cycle{id: id, cause: phase.Cause}
		return
	}
	heap := heapChange(text)
	if !heap.ok {
		return
	}
	// ZGC logs this line and its stalls under the same tag.
	h.facts.StallsLogged = true
	h.emit(Event{Kind: Occupancy, End: phase.End, Bytes: heap.after})
	h.emit(Event{Kind: Trigger, Cause: phase.Cause, End: phase.End})
	// The program allocates during a collection, so the heap's growth alone does not tell.
	if h.reclaimed >= 0 {
		h.heap.flow(phase.End, heap.after+h.reclaimed, heap.after)
		h.reclaimed = 0
	}
	scope := diagnosis.Cycle
	if c := h.cycleOf(id); minor {
		scope = diagnosis.Part
	} else if c.measured {
		heap.after = min(heap.after, c.young+c.old)
	}
	h.emit(collected(scope, phase, heap))
}
