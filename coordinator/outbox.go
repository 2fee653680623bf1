package coordinator

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"sync"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/gcfarm/gcfarm/internal/wire"
)

type outgoing struct {
	need wire.Need
	job  wire.Job
	// held says that it has had to wait for a route.
	held bool
}

// post hands committed jobs to the transport loop.
func (q *queues) post(jobs []outgoing) {
	if len(jobs) == 0 {
		return
	}
	q.mu.Lock()
	defer q.mu.Unlock()
	q.outbox = append(q.outbox, jobs...)
	raise(q.posted)
}

// unsent returns the jobs that are still in the outbox.
func (q *queues) unsent() map[wire.Ticket]bool {
	q.mu.Lock()
	defer q.mu.Unlock()
	tickets := map[wire.Ticket]bool{}
	for i := range q.outbox {
		tickets[q.outbox[i].job.Ticket] = true
	}
	return tickets
}

// flush publishes the outbox, and reports whether some jobs must wait for a route.
// All behind such a job wait too, so that routes run empty and the needs take turns.
// A job that does not arrive is found by recovery.
func (c *Coordinator) flush(ctx context.Context) (waiting bool, err error) {
	q := c.queues
	q.mu.Lock()
	jobs := q.outbox
	q.outbox = nil
	q.mu.Unlock()
	fleet := sync.OnceValue(c.roster.fleet)
	unmet := func(need wire.Need) bool { return fleet().pool(need).workers == 0 }
	if q.added >= spareRoutes {
		err = q.makeRoom(ctx, func(wire.Need) bool { return false })
	}
	var ready, held []outgoing
	for i, blocked := 0, false; i < len(jobs) && err == nil; i++ {
		o, routed := jobs[i], false
		switch {
		case o.held && !c.wanted(o.job.Sweep, o.job.Trial):
			continue
		case blocked || q.routes[o.need] == "" && unmet(o.need):
		default:
			if routed, err = q.route(ctx, o.need); !routed && err == nil {
				err = q.publish(ctx, ready) // or their routes would look empty
				ready, err = nil, cmp.Or(err, q.makeRoom(ctx, func(need wire.Need) bool { return unmet(need) && c.roster.complete() }))
			}
			if !routed && err == nil {
				routed, err = q.route(ctx, o.need)
			}
			blocked = !routed
		}
		if o.held = !routed; routed {
			ready = append(ready, o)
		} else {
			held = append(held, o)
		}
	}
	if err != nil {
		return false, err
	}
	if len(held) > 0 {
		q.mu.Lock()
		q.outbox = slices.Concat(held, q.outbox)
		q.mu.Unlock()
	}
	return len(held) > 0, q.publish(ctx, ready)
}

// publish queues jobs that have routes, and wakes the workers.
func (q *queues) publish(ctx context.Context, jobs []outgoing) error {
	classes := map[string]bool{}
	acks := make([]jetstream.PubAckFuture, 0, len(jobs))
	for i := range jobs {
		need, job := jobs[i].need, &jobs[i].job
		data, err := wire.Encode(job)
		if err != nil {
			return err
		}
		ack, err := q.js.PublishAsync(wire.WorkSubject(need.Token(), job.Sweep, job.Trial), data)
		if err != nil {
			return err
		}
		acks, classes[need.Hardware] = append(acks, ack), true
	}
	for _, ack := range acks {
		select {
		case <-ack.Ok():
		case err := <-ack.Err():
			return fmt.Errorf("queue a trial: %w", err)
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	for hardware := range classes {
		if err := q.js.Conn().Publish(wire.WakeSubject(hardware), []byte(q.version)); err != nil {
			return err
		}
	}
	return nil
}
