package coordinator

import (
	"cmp"
	"container/heap"
	"maps"
	"slices"
	"time"

	"github.com/gcfarm/gcfarm/internal/wire"
	"github.com/gcfarm/gcfarm/store/tables"
	"github.com/gcfarm/gcfarm/store/trial"
)

const (
	// tasksPerWorker keeps one trial queued for each that runs. No worker waits
	// for the coordinator, and a new sweep waits for two trials at most.
	tasksPerWorker = 2
	// doomsPerChange bounds the results that one change writes without workers.
	doomsPerChange = 2000

	cancelledReason = "the sweep was cancelled"
)

// schedule takes every sweep as far as it can go without new results.
func (c *Coordinator) schedule(ch *change) error {
	if len(c.runs) == 0 {
		return nil
	}
	fleet := c.roster.fleet()
	runs := slices.SortedFunc(maps.Values(c.runs), func(a, b *run) int {
		return cmp.Or(cmp.Compare(a.lastTurn, b.lastTurn), cmp.Compare(a.Number, b.Number))
	})
	for _, r := range runs {
		if !r.Planned && (r.Cancelled || fleet.gathered()) {
			if err := r.planLate(ch, fleet); err != nil {
				return err
			}
		}
		if err := r.respell(ch, fleet); err != nil {
			return err
		}
		if err := r.writeDoomed(ch); err != nil {
			return err
		}
		if r.Planned && r.Finished() == r.Total {
			if err := c.end(ch, r); err != nil {
				return err
			}
		}
		for _, t := range r.tasks {
			fleet.pool(t.need).room--
		}
	}
	// Each sweep in turn dispatches one trial, until none can.
	for turns := runs; len(turns) > 0; turns = turns[1:] {
		r := turns[0]
		if r.Cancelled || !r.EndedAt.IsZero() {
			continue
		}
		t := r.nextTask(fleet)
		if t == nil {
			continue
		}
		fleet.pool(t.need).room--
		c.turns++
		r.lastTurn, r.tasks[t.ID] = c.turns, t
		if err := c.dispatch(ch, r, t); err != nil {
			return err
		}
		turns = append(turns, r)
	}
	return nil
}

// nextTask takes the sweep's next probe or trial that a queue has room for.
func (r *run) nextTask(fleet *fleet) *task {
	// Trials wait for the probes, or those with a fixed heap would run ahead.
	if t, probing := r.nextProbe(fleet); probing {
		return t
	}
	// A lane may not start a round before the others of its class have dispatched
	// the previous one, unless nobody could run theirs.
	round := map[string]int{}
	for _, l := range r.lanes {
		if len(l.due) > 0 && fleet.pool(l.need).workers > 0 {
			if earliest, ok := round[l.need.Hardware]; !ok || l.due[0].repeat < earliest {
				round[l.need.Hardware] = l.due[0].repeat
			}
		}
	}
	var best *lane
	for _, l := range r.lanes {
		if len(l.due) > 0 && fleet.pool(l.need).room > 0 && l.due[0].repeat == round[l.need.Hardware] &&
			(best == nil || l.due[0].before(best.due[0])) {
			best = l
		}
	}
	if best == nil {
		return nil
	}
	s := heap.Pop(&best.due).(slot)
	best.proven = true
	r.cells[s.cell].next++
	r.release(s.cell)
	if r.since.IsZero() {
		r.since = time.Now()
	}
	return &task{need: best.need, Task: tables.Task{
		ID: tables.Key{Sweep: r.ID, Cell: s.cell, Repeat: s.repeat}.String(), Cell: s.cell, Repeat: s.repeat,
		Place: placeOf(best.need), Attempt: 1,
	}}
}

func placeOf(n wire.Need) tables.Place { return tables.Place{Hardware: n.Hardware, Build: n.Build} }

// dispatch stores a task and queues a new message for it. Any older one is void.
func (c *Coordinator) dispatch(ch *change, r *run, t *task) error {
	spec, err := r.taskSpec(ch.Tx, t)
	if err != nil {
		return err
	}
	t.Dispatch++
	ch.touched[r] = true
	ch.outbox = append(ch.outbox, outgoing{need: t.need, job: wire.Job{
		Ticket: r.ticket(t), Spec: spec, Attempt: t.Attempt, Probe: t.Probe, Confirm: t.Confirm,
		ArtifactLimit: c.config.ArtifactLimit,
	}})
	return ch.PutTask(r.ID, &t.Task)
}

// writeDoomed writes the results of trials that will never run.
func (r *run) writeDoomed(ch *change) error {
	for ; len(r.doomed) > 0; r.doomed = r.doomed[1:] {
		d := r.doomed[0]
		spec, err := r.cellSpec(ch.Tx, d.cell)
		if err != nil {
			return err
		}
		for c := &r.cells[d.cell]; c.next < c.target; {
			if len(ch.stored) >= doomsPerChange {
				ch.more = true
				return nil
			}
			record := failure(spec, d.status, d.reason)
			k := tables.Key{Sweep: r.ID, Cell: d.cell, Repeat: c.next}
			if err := r.record(ch, k, placeOf(c.lane.need), &record); err != nil {
				return err
			}
		}
	}
	return nil
}

// cancel ends the sweep's tasks and dooms the rest.
func (r *run) cancel(ch *change) error {
	r.Cancelled, ch.touched[r] = true, true
	for _, l := range r.lanes {
		l.due = nil
	}
	for _, t := range r.tasks {
		if !t.Probe {
			if err := r.fail(ch, t, trial.Cancelled, cancelledReason); err != nil {
				return err
			}
		} else if err := r.dropTask(ch, t); err != nil {
			return err
		}
	}
	for i := range r.cells {
		r.release(i)
	}
	return nil
}

// end closes a sweep whose trials all have results.
func (c *Coordinator) end(ch *change, r *run) error {
	for _, probe := range r.tasks {
		if err := r.dropTask(ch, probe); err != nil {
			return err
		}
	}
	r.EndedAt, ch.touched[r], ch.ended = time.Now().UTC(), true, append(ch.ended, r)
	delete(c.runs, r.ID)
	return r.judgeChecksums(ch)
}
