package gclog

// relay hands events to another goroutine in batches, so that summing them,
// which is a third of the work for a dense log, overlaps with parsing.
type relay struct {
	batch      []Event
	full, free chan []Event
}

const (
	relayBatch   = 4096
	relayBatches = 4
)

func newRelay(use func(Event)) *relay {
	r := &relay{full: make(chan []Event, relayBatches), free: make(chan []Event, relayBatches)}
	for range relayBatches - 1 {
		r.free <- nil
	}
	go func() {
		defer close(r.free)
		for batch := range r.full {
			for i := range batch {
				use(batch[i])
			}
			r.free <- batch[:0]
		}
	}()
	return r
}

func (r *relay) add(e Event) {
	if r.batch = append(r.batch, e); len(r.batch) == relayBatch {
		r.full <- r.batch
		r.batch = <-r.free
	}
}

// close returns once every event has been used.
func (r *relay) close() {
	r.full <- r.batch
	close(r.full)
	for open := true; open; {
		_, open = <-r.free
	}
}
