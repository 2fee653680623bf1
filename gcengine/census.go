package gcengine

import (
	"slices"
	"time"
)

// Census says what kept memory alive at one moment of a round.
type Census struct {
	// At counts from the round's start, as the offsets of [Stats] do.
	At time.Duration
	// AllocatedBytes is the round's allocation until then.
	AllocatedBytes int64
	// Sets holds each live object once. The largest comes first.
	Sets []RetainerSet
}

// RetainerSet is the objects that the same retainers reach without passing
// through another retainer.
type RetainerSet struct {
	// Retainers holds sorted labels: a thread such as "thread-1", "global NAME",
	// the name of a Retainer type, or "SYSTEM" for any other root. A set of more
	// than the option retainer-set-max has the one label "MANY".
	Retainers      []string
	Bytes, Objects int64
	// Types divides the objects by their own type. The largest comes first.
	Types []TypeShare
}

// TypeShare is the objects of one type within a [RetainerSet].
type TypeShare struct {
	Type           string
	Bytes, Objects int64
}

// Censuses returns the censuses of the current round, in order. There are none
// without [Config.ProfileRetainers], or once the heap is closed.
func (h *Heap) Censuses() []Census {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.unusable != nil || h.observers.profiler == nil {
		return nil
	}
	_, start := h.recorder.Timings()
	var censuses []Census
	for _, c := range h.observers.profiler.Censuses() {
		census := Census{At: c.At - start, AllocatedBytes: c.Allocated}
		for _, s := range c.Sets {
			set := RetainerSet{Retainers: slices.Clone(s.Labels), Bytes: s.Bytes, Objects: s.Objects}
			for _, share := range s.Types {
				set.Types = append(set.Types, TypeShare(share))
			}
			census.Sets = append(census.Sets, set)
		}
		censuses = append(censuses, census)
	}
	return censuses
}
