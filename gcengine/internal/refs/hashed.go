package refs

import (
	"sync"

	"github.com/gcfarm/gcfarm/gcengine/internal/gang"
	"github.com/gcfarm/gcfarm/gcengine/internal/mem"
	"github.com/gcfarm/gcfarm/gcengine/internal/roots"
)

// Hashed is a weak table that notes which of its chunks a trace has been through,
// for the index that finds its slots by their objects' addresses.
type Hashed struct {
	*roots.Table

	mu sync.Mutex
	// traced holds ranges by their starts, so that it is never longer than the table.
	traced map[mem.Addr]mem.Addr
}

func (h *Hashed) noteTraced(ranges []mem.Range) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.traced == nil {
		h.traced = map[mem.Addr]mem.Addr{}
	}
	for _, r := range ranges {
		h.traced[r.Start] = r.End
	}
}

// TakeTraced appends the slots whose objects a pause may have moved since the last
// call.
func (h *Hashed) TakeTraced(list []mem.Range) []mem.Range {
	h.mu.Lock()
	defer h.mu.Unlock()
	for start, end := range h.traced {
		list = append(list, mem.Range{Start: start, End: end})
	}
	h.traced = nil
	return list
}

// sweepHashed frees the slots of dead objects, and brings the others up to date.
// It comes last, so that an object keeps its hash if a finalizer revives it.
func (p *Processor) sweepHashed() {
	hashed := p.env.Registry.Hashed
	if p.choose(hashed.Table); len(p.ranges) == 0 {
		return
	}
	defer p.env.Events.Phase("refs.hashed", p.env.Events.Now())
	p.tracer.Run(gang.Job{Name: "refs.hashed", Parts: len(p.ranges), Do: p.findDying})
	hashed.noteTraced(p.ranges)
	for i := range p.dying {
		for _, slot := range p.dying[i].Items {
			hashed.Remove(slot)
		}
		p.dying[i].Clear()
	}
}
