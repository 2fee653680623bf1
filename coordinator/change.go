package coordinator

import (
	"errors"

	"github.com/gcfarm/gcfarm/store/tables"
	"github.com/gcfarm/gcfarm/store/trial"
)

// A change is one transaction, and what must follow once it is committed.
type change struct {
	*tables.Tx
	// touched holds the sweeps that it wrote to.
	touched map[*run]bool
	// wrote marks a write that belongs to no running sweep.
	wrote bool
	// more says that work was left for the next change, to keep this one short.
	more bool

	outbox []outgoing
	stored []trial.Status
	ended  []*run
}

// errUnchanged rolls back a change that has nothing to commit.
var errUnchanged = errors.New("unchanged")

// change runs fn and then the scheduler in one transaction. An error from fn is
// a failure of the store, never of a request: those are checked before. fn may
// run more than once.
func (c *Coordinator) change(fn func(*change) error) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	for {
		known := len(c.setAside)
		// Without the sweep that was found damaged, the others can go on.
		if err := c.attempt(fn); !errors.As(err, new(*tables.SweepDamage)) || len(c.setAside) == known {
			return err
		}
	}
}

func (c *Coordinator) attempt(fn func(*change) error) error {
	if c.stale {
		if err := c.load(); err != nil {
			return c.failed(err)
		}
	}
	ch := &change{touched: map[*run]bool{}}
	err := c.store.Update(func(tx *tables.Tx) error {
		ch.Tx = tx
		if err := fn(ch); err != nil {
			return err
		}
		if err := c.schedule(ch); err != nil {
			return err
		}
		for r := range ch.touched {
			if err := tx.PutSweep(&r.Sweep); err != nil {
				return err
			}
		}
		if len(ch.touched) == 0 && !ch.wrote && !c.health.has(commitFault) {
			return errUnchanged
		}
		return nil
	})
	if errors.Is(err, errUnchanged) {
		return nil
	}
	if err != nil {
		// Memory is now ahead of the store.
		c.stale = true
		return c.failed(errors.Join(err, c.load()))
	}
	c.committed(ch)
	return nil
}

func (c *Coordinator) failed(err error) error {
	if c.health.fail(commitFault, err) {
		c.log.Error("cannot write to the store; results wait until that is possible", "error", err)
	}
	c.metrics.storeErrors.Inc()
	return err
}

func (c *Coordinator) committed(ch *change) {
	if c.health.forget(commitFault) {
		c.log.Info("the store can be written again")
	}
	c.queues.post(ch.outbox)
	for _, status := range ch.stored {
		c.metrics.trials.WithLabelValues(string(status)).Inc()
	}
	for _, r := range ch.ended {
		c.log.Info("sweep ended", "sweep", r.ID, "state", stateOf(&r.Sweep), "trials", r.Total, "ok", r.Statuses[trial.OK])
	}
	if ch.more {
		c.scheduleSoon()
	}
}

// load rebuilds memory from the store, without the sweeps that are damaged.
func (c *Coordinator) load() error {
	var sweeps []tables.Sweep
	err := c.store.View(func(tx *tables.Tx) (err error) {
		sweeps, err = tx.Unended()
		return err
	})
	if err != nil {
		return err
	}
	runs := map[string]*run{}
	for _, s := range sweeps {
		damage := s.Damage
		if damage == nil {
			err := c.store.View(func(tx *tables.Tx) (err error) {
				runs[s.ID], err = loadRun(tx, s)
				return err
			})
			if err != nil && !errors.As(err, &damage) {
				return err
			}
		}
		if damage == nil {
			continue
		}
		if delete(runs, s.ID); !c.setAside[s.ID] {
			c.setAside[s.ID] = true
			c.log.Error("a damaged sweep is set aside; the others go on", "sweep", s.ID, "error", damage)
		}
	}
	c.runs, c.stale = runs, false
	return nil
}
