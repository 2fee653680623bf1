package event

import (
	"slices"
	"time"
)

// history keeps the latest entries of a series, in a ring once it is at its limit.
type history[T any] struct {
	entries []T
	// ends holds when each entry was complete.
	ends []time.Duration
	// oldest is where the ring begins.
	oldest int
	// lost is the latest end of an entry that was dropped.
	lost time.Duration
}

func (h *history[T]) add(limit int, entry T, end time.Duration) {
	if len(h.entries) < limit {
		h.entries, h.ends = append(h.entries, entry), append(h.ends, end)
		return
	}
	h.lost = max(h.lost, h.ends[h.oldest])
	h.entries[h.oldest], h.ends[h.oldest] = entry, end
	h.oldest = (h.oldest + 1) % limit
}

// reset keeps the memory, so a warm round barely allocates.
func (h *history[T]) reset() { *h = history[T]{entries: h.entries[:0], ends: h.ends[:0]} }

func (h *history[T]) list() []T { return slices.Concat(h.entries[h.oldest:], h.entries[:h.oldest]) }
