package coordinator

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/gcfarm/gcfarm/internal/wire"
)

// recovery compares the store's tasks with NATS. Both change while it looks, so
// it acts only on what two checks in a row agree on.
type recovery struct {
	*Coordinator
	// missing maps each task that had no message at the last check to the last
	// result that had been published by then.
	missing map[wire.Ticket]uint64
	// orphans holds the subjects that had a message and no task.
	orphans map[string]bool
	// stuck holds the consumers that, at the last audit, had nothing to deliver
	// although a task of theirs was queued; and the subject of that task.
	stuck     map[string]string
	lastAudit time.Time
	// oldest is the first result in the stream, which has been so since a time.
	oldest      uint64
	oldestSince time.Time
}

// dispatchedTasks is a snapshot of the tasks by subject, and of all needs.
type dispatchedTasks struct {
	tasks map[string]dispatchedTask
	needs map[wire.Need]bool
}

type dispatchedTask struct {
	ticket wire.Ticket
	need   wire.Need
}

func (c *Coordinator) dispatched() dispatchedTasks {
	held := c.roster.held("")
	c.mu.Lock()
	defer c.mu.Unlock()
	d := dispatchedTasks{tasks: map[string]dispatchedTask{}, needs: map[wire.Need]bool{}}
	for _, r := range c.runs {
		for _, l := range r.lanes {
			d.needs[l.need] = true
		}
		for _, t := range r.tasks {
			d.needs[t.need] = true
			d.tasks[wire.WorkSubject(t.need.Token(), r.ID, t.ID)] = dispatchedTask{r.ticket(t), t.need}
			// This is what counts an attempt if NATS then loses the message.
			t.Started = t.Started || held[t.ID]
		}
	}
	return d
}

func (r *recovery) check(ctx context.Context) error {
	q := r.queues
	work, err := q.work.Info(ctx, jetstream.WithSubjectFilter(wire.WorkSubjects))
	if err != nil {
		return err
	}
	results, err := q.resultStream.Info(ctx)
	if err != nil {
		return err
	}
	if _, err := q.resultStream.Consumer(ctx, q.resultConsumer); err != nil {
		return err
	}
	if err := r.watchResults(results.State); err != nil {
		return err
	}
	if work.Config.Metadata[epochKey] != q.epoch || work.State.Consumers < len(q.routes) {
		return errors.New("a stream or consumer has gone")
	}
	d := r.dispatched()
	if err := r.purgeOrphans(ctx, d, work.State.Subjects); err != nil {
		return err
	}
	r.requeueMissing(d, work.State.Subjects, results.State)
	if time.Since(r.lastAudit) < r.config.Lease {
		return nil
	}
	r.lastAudit = time.Now()
	if err := q.routeOnly(ctx, d.needs); err != nil {
		return err
	}
	return r.audit(ctx, d, work.State.Subjects)
}

// watchResults notices results that NATS holds and, for whatever reason, does not deliver.
func (r *recovery) watchResults(results jetstream.StreamState) error {
	if results.Msgs == 0 {
		r.health.forget(deliveryFault)
	}
	if results.Msgs == 0 || results.FirstSeq != r.oldest || r.health.storedSince(r.oldestSince) || r.health.fault() != nil && !r.health.has(deliveryFault) {
		r.oldest, r.oldestSince = results.FirstSeq, time.Now()
	}
	if time.Since(r.oldestSince) < 2*r.roster.grace+requestTimeout {
		return nil
	}
	err := fmt.Errorf("NATS holds %d results and does not deliver them", results.Msgs)
	r.health.fail(deliveryFault, err)
	return err
}

// purgeOrphans removes the messages of trials that were cancelled or finished.
func (r *recovery) purgeOrphans(ctx context.Context, d dispatchedTasks, queued map[string]uint64) error {
	orphans := map[string]bool{}
	for subject := range queued {
		if _, wanted := d.tasks[subject]; wanted {
			continue
		}
		if orphans[subject] = true; r.orphans[subject] {
			if err := r.queues.work.Purge(ctx, jetstream.WithPurgeSubject(subject)); err != nil {
				return err
			}
		}
	}
	r.orphans = orphans
	return nil
}

// requeueMissing dispatches again what is neither queued, running nor on its way
// back. A worker publishes its result before it acknowledges its job, so a task
// with no message is lost for sure once all results up to then are stored.
func (r *recovery) requeueMissing(d dispatchedTasks, queued map[string]uint64, results jetstream.StreamState) {
	held, complete, unsent := r.roster.held(""), r.roster.complete(), r.queues.unsent()
	missing := map[wire.Ticket]uint64{}
	var lost []wire.Ticket
	for subject, t := range d.tasks {
		if queued[subject] > 0 || held[t.ticket.Trial] || unsent[t.ticket] {
			continue
		}
		lastResult, suspected := r.missing[t.ticket]
		switch {
		case !suspected:
			missing[t.ticket] = results.LastSeq
		case complete && (results.Msgs == 0 || results.FirstSeq > lastResult):
			lost = append(lost, t.ticket)
		default:
			missing[t.ticket] = lastResult
		}
	}
	if r.missing = missing; len(lost) == 0 {
		return
	}
	requeued := 0
	err := r.change(func(ch *change) error {
		for _, ticket := range lost {
			if run, t := r.task(ticket); t != nil && t.Dispatch == ticket.Dispatch {
				t.Confirm = true
				requeued++
				if err := r.dispatch(ch, run, t); err != nil {
					return err
				}
			}
		}
		return nil
	})
	if err == nil && requeued > 0 {
		r.log.Warn("queued trials again that NATS had lost", "trials", requeued)
		r.metrics.requeued.Add(float64(requeued))
	}
}

// audit looks for a consumer that has passed over a message for good, as one can
// when NATS loses the end of a stream but not the consumer's position in it. The
// cure is a new stream.
func (r *recovery) audit(ctx context.Context, d dispatchedTasks, queued map[string]uint64) error {
	q := r.queues
	waiting := map[string]string{}
	for subject, t := range d.tasks {
		if name := q.routes[t.need]; name != "" && queued[subject] > 0 && (waiting[name] == "" || subject == r.stuck[name]) {
			waiting[name] = subject
		}
	}
	stuck := map[string]string{}
	for name, subject := range waiting {
		consumer, err := q.work.Consumer(ctx, name)
		if err != nil {
			return err
		}
		if info := consumer.CachedInfo(); info.NumPending > 0 || info.NumAckPending > 0 {
			continue
		}
		if stuck[name] = subject; r.stuck[name] == subject {
			return errors.Join(fmt.Errorf("consumer %s never delivers %s", name, subject), q.js.DeleteStream(ctx, wire.WorkStream))
		}
	}
	r.stuck = stuck
	return nil
}
