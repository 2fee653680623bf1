package coordinator

import (
	"cmp"
	"context"
	"fmt"
	"iter"
	"maps"
	"math"
	"slices"
	"strconv"
	"time"

	"github.com/gcfarm/gcfarm/internal/wire"
	"github.com/gcfarm/gcfarm/store/tables"
	"github.com/gcfarm/gcfarm/store/trial"
)

const (
	defaultPageSize = 50
	maxPageSize     = 1000
)

func pageSize(limit int) int {
	if limit <= 0 {
		return defaultPageSize
	}
	return min(limit, maxPageSize)
}

// Sweep returns a sweep's status.
func (c *Coordinator) Sweep(ref string) (SweepStatus, error) {
	s, err := c.find(ref)
	if err != nil {
		return SweepStatus{}, err
	}
	return c.liveStatus(&s), nil
}

// Follow yields a sweep's status now and then, until the sweep has ended. The last
// value is its final status, or an error such as that of ctx.
func (c *Coordinator) Follow(ctx context.Context, ref string) iter.Seq2[SweepStatus, error] {
	return func(yield func(SweepStatus, error) bool) {
		status, err := c.Sweep(ref)
		// It asks less and less often, since it may share the machine with trials.
		for wait := 5 * time.Millisecond; yield(status, err) && err == nil && status.State == Running; wait = min(2*wait, 250*time.Millisecond) {
			select {
			case <-ctx.Done():
				err = ctx.Err()
			case <-time.After(wait):
				status, err = c.Sweep(status.ID)
			}
		}
	}
}

// Sweeps returns a page of sweeps, newest first. The first page has no cursor.
// It is not promised.
func (c *Coordinator) Sweeps(cursor string, limit int) (page SweepPage, err error) {
	before := uint64(math.MaxUint64)
	if cursor != "" {
		if before, err = strconv.ParseUint(cursor, 10, 64); err != nil {
			return page, classified{ErrInvalid, fmt.Errorf("%q is not the cursor of a page", cursor)}
		}
	}
	limit = pageSize(limit)
	var sweeps []tables.Sweep
	if err := c.store.View(func(tx *tables.Tx) (err error) {
		sweeps, err = tx.Sweeps(before, limit+1)
		return err
	}); err != nil {
		return page, err
	}
	if len(sweeps) > limit {
		sweeps, page.Next = sweeps[:limit], strconv.FormatUint(sweeps[limit-1].Number, 10)
	}
	page.Sweeps = make([]SweepStatus, len(sweeps))
	for i := range sweeps {
		page.Sweeps[i] = c.liveStatus(&sweeps[i])
	}
	return page, nil
}

func stateOf(s *tables.Sweep) State {
	switch {
	case s.Damage != nil:
		return Damaged
	case s.EndedAt.IsZero():
		return Running
	case s.Cancelled:
		return Cancelled
	}
	return Done
}

func statusOf(s *tables.Sweep) SweepStatus {
	status := SweepStatus{
		ID: s.ID, Name: s.Name, State: stateOf(s), Labels: s.Labels, Total: s.Total, Finished: s.Finished(), Statuses: s.Statuses,
		Cells: s.Cells, Hardware: s.Hardware, Imported: s.Imported, CreatedAt: s.CreatedAt, EndedAt: s.EndedAt, Warnings: s.Warnings,
	}
	if n := s.Statuses[trial.WrongChecksum]; n > 0 {
		status.Warnings = slices.Concat([]trial.Warning{{
			Code:    string(trial.WrongChecksum),
			Message: fmt.Sprintf("%d of %d trials gave a wrong checksum: a collector or runtime corrupted the heap", n, status.Finished),
		}}, s.Warnings)
	}
	if s.Damage != nil {
		status.Warnings = slices.Concat([]trial.Warning{{Code: string(Damaged), Message: s.Damage.Error()}}, status.Warnings)
	}
	return status
}

// liveStatus adds what only memory knows.
func (c *Coordinator) liveStatus(s *tables.Sweep) SweepStatus {
	status := statusOf(s)
	if status.State != Running {
		return status
	}
	if err := c.Ready(); err != nil {
		status.Stalled = err.Error()
	}
	fleet, held := c.roster.fleet(), c.roster.held("")
	c.mu.Lock()
	defer c.mu.Unlock()
	r := c.runs[s.ID]
	if r == nil {
		return status
	}
	for _, q := range r.backlog(fleet, held) {
		status.Running += q.Running
		if q.Workers == 0 {
			status.Waiting = append(status.Waiting, Wait{Need: q.Need, Trials: q.Pending, Reason: q.Reason})
		}
	}
	for _, search := range r.searches {
		if search.Status == "" {
			status.Probing = append(status.Probing, search.Key)
		}
	}
	if r.measured > 0 && len(status.Waiting) == 0 {
		status.RemainingNS = int64(time.Since(r.since)) / int64(r.measured) * int64(status.Total-status.Finished)
	}
	return status
}

// backlog returns a sweep's unfinished trials by need.
func (r *run) backlog(fleet *fleet, held map[string]bool) []Queue {
	if !r.Planned {
		return []Queue{{Pending: r.Total, Reason: fleet.waitsFor(wire.Need{}), Lack: fleet.lack(wire.Need{})}}
	}
	running := map[wire.Need]int{}
	for id, t := range r.tasks {
		if held[id] && !t.Probe {
			running[t.need]++
		}
	}
	var backlog []Queue
	for _, l := range r.lanes {
		left := 0
		for _, i := range l.cells {
			if c := &r.cells[i]; !c.doomed {
				left += c.target - c.done
			}
		}
		if left == 0 {
			continue
		}
		q := Queue{Need: l.need, Running: running[l.need], Pending: left - running[l.need], Workers: fleet.pool(l.need).workers}
		if q.Workers == 0 {
			q.Reason, q.Lack = fleet.waitsFor(l.need), fleet.lack(l.need)
		}
		backlog = append(backlog, q)
	}
	for i := range r.searches {
		if s := &r.searches[i]; s.Status == "" && !r.canProbe(i, fleet) {
			need := probeNeed(s, s.Places[0])
			if t := r.tasks[r.probeID(i)]; t != nil {
				need = t.need
			}
			if !slices.ContainsFunc(backlog, func(q Queue) bool { return q.Workers == 0 && q.Need.Hardware == need.Hardware }) {
				purpose := "to find the minimum heap of " + s.Key
				backlog = append(backlog, Queue{Need: need, Pending: 1, Reason: fleet.waitsFor(need) + ", " + purpose, Lack: purpose + ": " + fleet.lack(need)})
			}
		}
	}
	return backlog
}

// canProbe reports whether a live worker can run a search's next probe.
func (r *run) canProbe(i int, fleet *fleet) bool {
	if t := r.tasks[r.probeID(i)]; t != nil {
		return fleet.pool(t.need).workers > 0
	}
	s := &r.searches[i]
	return slices.ContainsFunc(s.Places, func(p tables.Place) bool { return fleet.pool(probeNeed(s, p)).workers > 0 })
}

// Queues returns the unfinished trials of all sweeps by need. It is not promised.
func (c *Coordinator) Queues() []Queue {
	fleet, held := c.roster.fleet(), c.roster.held("")
	c.mu.Lock()
	defer c.mu.Unlock()
	byNeed := map[wire.Need]Queue{}
	for _, id := range slices.Sorted(maps.Keys(c.runs)) {
		for _, q := range c.runs[id].backlog(fleet, held) {
			sum := byNeed[q.Need]
			sum.Sweeps = append(sum.Sweeps, id)
			q.Pending, q.Running, q.Sweeps = q.Pending+sum.Pending, q.Running+sum.Running, sum.Sweeps
			byNeed[q.Need] = q
		}
	}
	queues := slices.AppendSeq([]Queue{}, maps.Values(byNeed))
	slices.SortFunc(queues, func(a, b Queue) int { return cmp.Compare(a.Need.String(), b.Need.String()) })
	return queues
}
