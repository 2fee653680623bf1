package gclog

import "slices"

// relay hands events to another goroutine in batches, so that summing them,
// which is a third of the work for a dense log, overlaps with parsing.
type relay struct {
	batch      []relayed
	full, free chan []relayed
}

type relayed struct {
	to *account
	Event
}

const (
	relayBatch   = 1024
	relayBatches = 4
)

func newRelay() *relay {
	r := &relay{full: make(chan []relayed, relayBatches), free: make(chan []relayed, relayBatches)}
	for range relayBatches - 1 {
		r.free <- nil
	}
	go func() {
		for batch := range r.full {
			for i := range batch {
				batch[i].to.add(&batch[i].Event)
			}
			r.free <- batch[:0]
		}
	}()
	return r
}

func (r *relay) add(to *account, e *Event) {
	n := len(r.batch)
	r.batch = slices.Grow(r.batch, 1)[:n+1]
	if r.batch[n].to, r.batch[n].Event = to, *e; n+1 == relayBatch {
		r.full <- r.batch
		r.batch = <-r.free
	}
}

// flush returns once every event has been used.
func (r *relay) flush() {
	r.full <- r.batch
	var batches [relayBatches][]relayed
	for i := range batches {
		batches[i] = <-r.free
	}
	r.batch = batches[0]
	for _, batch := range batches[1:] {
		r.free <- batch
	}
}

// close ends the goroutine.
func (r *relay) close() { close(r.full) }
