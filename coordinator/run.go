package coordinator

import (
	"container/heap"
	"fmt"
	"time"

	"github.com/gcfarm/gcfarm/internal/catalog"
	"github.com/gcfarm/gcfarm/internal/report/analysis"
	"github.com/gcfarm/gcfarm/internal/sweep"
	"github.com/gcfarm/gcfarm/internal/wire"
	"github.com/gcfarm/gcfarm/store/tables"
	"github.com/gcfarm/gcfarm/store/trial"
)

// A run is a sweep that has not ended. Memory holds a few words for each cell and
// nothing for each trial: specs are read from the store as they are dispatched.
type run struct {
	tables.Sweep
	design
	cells    []cell
	lanes    []*lane
	searches []tables.Search
	ballots  []ballot
	tasks    map[string]*task
	// doomed holds the cells whose remaining trials get a result without running.
	doomed []doom

	// lastTurn is the coordinator's count of turns at the last dispatch.
	lastTurn uint64
	// The pace since this process first dispatched a trial gives the time left.
	since    time.Time
	measured int
}

// A cell's repeats below next are dispatched or done, and those below target are
// due. Adaptive repeats raise target.
type cell struct {
	pairing
	seat               seat
	lane               *lane
	next, target, done int
	ballot             int
	// search is the index of the search that its heap depends on, or noSearch.
	search int
	doomed bool
	// walls holds its wall times while adaptive repeats need them.
	walls []float64
}

const noSearch = -1

type doom struct {
	cell   int
	status trial.Status
	reason string
}

// A task is a stored task with what is known about its message.
type task struct {
	tables.Task
	need wire.Need
}

func (r *run) ticket(t *task) wire.Ticket {
	return wire.Ticket{Sweep: r.ID, Trial: t.ID, Dispatch: t.Dispatch}
}

// loadRun derives a sweep's progress from its cells, results and tasks.
func loadRun(tx *tables.Tx, s tables.Sweep) (*run, error) {
	r := &run{Sweep: s, tasks: map[string]*task{}}
	if r.Statuses == nil {
		r.Statuses = map[trial.Status]int{}
	}
	if !s.Planned {
		return r, nil
	}
	var err error
	if r.searches, err = tx.Searches(s.ID); err != nil {
		return nil, err
	}
	if err := r.loadCells(tx); err != nil {
		return nil, err
	}
	err = tx.EachBrief(s.ID, func(k tables.Key, record *trial.Record) error {
		r.count(k, record)
		return nil
	})
	if err != nil {
		return nil, err
	}
	tasks, err := tx.Tasks(s.ID)
	if err != nil {
		return nil, err
	}
	for _, t := range tasks {
		if t.Probe {
			r.tasks[t.ID] = &task{t, probeNeed(&r.searches[t.Cell], t.Place)}
			continue
		}
		c := &r.cells[t.Cell]
		c.next, c.lane.proven = max(c.next, t.Repeat+1), true
		r.tasks[t.ID] = &task{t, c.lane.need}
	}
	r.Total = len(r.cells) * r.MaxRepeats
	if r.Decide > 0 {
		return r, r.resumePairs(tx)
	}
	for i := range r.cells {
		c := &r.cells[i]
		if c.target = max(r.MinRepeats, c.next); c.done == c.target {
			r.extendOrStop(i)
		} else {
			r.release(i)
		}
	}
	return r, nil
}

func (r *run) loadCells(tx *tables.Tx) error {
	lanes, ballots := map[wire.Need]*lane{}, map[string]int{}
	r.cells = make([]cell, r.Cells)
	configs := make([]trial.Cell, r.Cells)
	for i := range r.cells {
		stored, err := tx.Cell(r.ID, i)
		if err != nil {
			return err
		}
		configs[i] = stored.Spec.Cell
		need := wire.NeedOf(stored.Spec)
		if lanes[need] == nil {
			lanes[need] = &lane{need: need}
			r.lanes = append(r.lanes, lanes[need])
		}
		work := workOf(stored.Spec)
		if _, ok := ballots[work]; !ok {
			ballots[work] = len(r.ballots)
			r.ballots = append(r.ballots, ballot{work: work})
		}
		r.cells[i] = cell{lane: lanes[need], ballot: ballots[work], search: noSearch}
		lanes[need].cells = append(lanes[need].cells, i)
		switch {
		case stored.Unsupported != "":
			r.doom(i, trial.Unsupported, stored.Unsupported)
		case stored.Multiple != 0:
			r.cells[i].search = stored.Search
		}
	}
	r.relate(configs)
	return nil
}

// release puts a cell's next due trial in its lane, unless it is still waiting
// for its minimum heap or can never run.
func (r *run) release(i int) {
	c := &r.cells[i]
	switch {
	case c.doomed || c.next == c.target:
	case r.Cancelled:
		r.doom(i, trial.Cancelled, cancelledReason)
	case c.search == noSearch || r.searches[c.search].Status == trial.OK:
		heap.Push(&c.lane.due, slot{cell: i, repeat: c.next, ranks: c.seat.ranks(r.Seed, c.next)})
	case r.searches[c.search].Status != "":
		r.doom(i, r.searches[c.search].Status, r.searches[c.search].Error)
	}
}

func (r *run) doom(i int, status trial.Status, reason string) {
	if c := &r.cells[i]; !c.doomed {
		c.doomed = true
		r.doomed = append(r.doomed, doom{i, status, reason})
	}
}

// count notes a result in memory.
func (r *run) count(k tables.Key, record *trial.Record) {
	c := &r.cells[k.Cell]
	c.done++
	c.next = max(c.next, k.Repeat+1)
	c.lane.proven = c.lane.proven || record.Worker != ""
	if record.Status != trial.OK {
		return
	}
	if r.Precision > 0 && record.WallNS != nil {
		c.walls = append(c.walls, float64(*record.WallNS))
	}
	r.vote(c.ballot, record.Checksum)
}

// extendOrStop decides, once all of a cell's due trials are in, whether it gets
// another for the sake of precision. That depends on the width of its own interval
// alone. A cell with no good trial has nothing to make precise.
func (r *run) extendOrStop(i int) {
	c := &r.cells[i]
	if c.target < r.MaxRepeats && !r.Cancelled && len(c.walls) > 0 && !analysis.Median(c.walls).Within(r.Precision) {
		c.target++
		r.release(i)
		return
	}
	r.stop(i)
	c.walls = nil
}

// record stores a trial's result. The coordinator, not the worker, says which
// trial it belongs to.
func (r *run) record(ch *change, k tables.Key, place tables.Place, record *trial.Record) error {
	record.ID, record.Sweep, record.Repeat = k.String(), r.ID, k.Repeat
	record.Hardware, record.Build = place.Hardware, place.Build
	record.Baseline, record.Decide, record.Looks = r.Baseline, r.Decide, len(r.looks)
	if err := ch.PutResult(k, record); err != nil {
		return err
	}
	ch.touched[r], ch.stored = true, append(ch.stored, record.Status)
	r.Statuses[record.Status]++
	r.count(k, record)
	if r.Decide > 0 {
		return r.lookAround(ch.Tx, k.Cell)
	}
	if c := &r.cells[k.Cell]; c.done == c.target {
		r.extendOrStop(k.Cell)
	}
	return nil
}

// complete ends a task with its record.
func (r *run) complete(ch *change, t *task, record *trial.Record) error {
	if err := r.dropTask(ch, t); err != nil {
		return err
	}
	if t.Probe {
		return r.probed(ch, t.Cell, record)
	}
	r.measured++
	return r.record(ch, tables.Key{Sweep: r.ID, Cell: t.Cell, Repeat: t.Repeat}, t.Place, record)
}

// fail ends a task that no worker delivered.
func (r *run) fail(ch *change, t *task, status trial.Status, reason string) error {
	spec, err := r.taskSpec(ch.Tx, t)
	if err != nil {
		return err
	}
	record := failure(spec, status, reason)
	record.Attempt = t.Attempt
	return r.complete(ch, t, &record)
}

func failure(spec trial.Spec, status trial.Status, reason string) trial.Record {
	record := catalog.NewRecord(spec)
	record.Status, record.Error, record.Attempt = status, reason, 0
	return record
}

func (r *run) dropTask(ch *change, t *task) error {
	ch.touched[r] = true
	delete(r.tasks, t.ID)
	return ch.DeleteTask(r.ID, t.ID)
}

func (r *run) taskSpec(tx *tables.Tx, t *task) (trial.Spec, error) {
	if t.Probe {
		return probeSpec(&r.searches[t.Cell], t.Place), nil
	}
	return r.cellSpec(tx, t.Cell)
}

// cellSpec returns a cell's spec, with its heap in bytes if that is known.
func (r *run) cellSpec(tx *tables.Tx, i int) (trial.Spec, error) {
	stored, err := tx.Cell(r.ID, i)
	if err != nil {
		return trial.Spec{}, fmt.Errorf("read a trial's spec: %w", err)
	}
	spec := stored.Spec
	if search := r.cells[i].search; search != noSearch && r.searches[search].Status == trial.OK {
		sweep.Scale(&spec, stored.Multiple, r.searches[search].Fits)
	}
	return spec, nil
}
