package coordinator

import (
	"errors"
	"fmt"

	"github.com/nats-io/nats.go"

	"github.com/gcfarm/gcfarm/internal/catalog"
	"github.com/gcfarm/gcfarm/internal/wire"
	"github.com/gcfarm/gcfarm/store/tables"
	"github.com/gcfarm/gcfarm/store/trial"
)

// maxAttempts is how many workers a trial may take down.
const maxAttempts = 3

// Workers returns the live workers, by hardware class and name. It is not promised.
func (c *Coordinator) Workers() []wire.Worker { return c.roster.workers() }

// Catalog returns what a sweep may name: this build's collectors and workloads,
// and those that workers have announced. It is not promised.
func (c *Coordinator) Catalog() catalog.Catalog { return c.roster.catalog() }

// onHeartbeat never waits for a commit.
func (c *Coordinator) onHeartbeat(msg *nats.Msg) {
	var beat wire.Heartbeat
	err := wire.Decode(msg.Data, &beat)
	w := &beat.Worker
	if err == nil && (w.ID == "" || w.Hardware == "") {
		err = errors.New("malformed message: a heartbeat names no worker or no hardware")
	}
	if err != nil {
		c.log.Warn("refused a worker", "worker", w.Name, "error", err)
		c.metrics.rejected.Inc()
		c.respond(msg, &wire.Orders{Refused: err.Error()})
		return
	}
	if beat.Leaving {
		c.log.Info("worker left", "worker", w.Name)
		c.roster.remove(w.ID)
		return
	}
	listed, joined, troubled := c.roster.hear(&beat)
	if troubled {
		c.log.Warn("a worker cannot deliver a result", "worker", w.Name, "trial", w.Trial.ID, "error", w.Trial.Undelivered)
		c.metrics.storeErrors.Inc()
	}
	if joined {
		c.log.Info("worker joined", "worker", w.Name, "hardware", w.Hardware, "cpus", w.CPUs, "build_id", w.BuildID)
		c.scheduleSoon()
	}
	orders := wire.Orders{Introduce: !listed, Lease: c.config.Lease}
	orders.Routes, orders.RoutesVersion = c.queues.routesFor(w.Offer)
	if w.Trial != nil && !c.wanted(w.Trial.Sweep, w.Trial.ID) {
		orders.Stop = w.Trial.ID
	}
	c.respond(msg, &orders)
}

// wanted reports whether a trial still awaits its result. In doubt, it does.
func (c *Coordinator) wanted(sweep, trialID string) bool {
	wanted := true
	_ = c.store.View(func(tx *tables.Tx) error {
		wanted = tx.HasTask(sweep, trialID)
		return nil
	})
	return wanted
}

// task finds the task of a ticket, of whichever dispatch.
func (c *Coordinator) task(ticket wire.Ticket) (*run, *task) {
	if r := c.runs[ticket.Sweep]; r != nil {
		return r, r.tasks[ticket.Trial]
	}
	return nil, nil
}

func (c *Coordinator) onClaim(msg *nats.Msg) {
	var claim wire.Claim
	var ruling wire.Ruling
	err := wire.Decode(msg.Data, &claim)
	if err == nil {
		err = c.change(func(ch *change) (err error) {
			ruling, err = c.rule(ch, &claim)
			return err
		})
	}
	if err != nil {
		ruling = wire.Ruling{Verdict: wire.VerdictWait}
	}
	c.metrics.redeliveries.WithLabelValues(string(ruling.Verdict)).Inc()
	c.respond(msg, &ruling)
}

// rule decides on a job that may have been started before. Attempts are counted
// here, because NATS forgets its deliveries when it loses its data.
func (c *Coordinator) rule(ch *change, claim *wire.Claim) (wire.Ruling, error) {
	r, t := c.task(claim.Ticket)
	if t == nil || t.Dispatch != claim.Dispatch {
		return wire.Ruling{Verdict: wire.VerdictDrop}, nil
	}
	if c.roster.held(claim.WorkerID)[t.ID] || !c.roster.complete() {
		return wire.Ruling{Verdict: wire.VerdictWait}, nil
	}
	// A job that needs no confirmation starts as soon as it is first delivered.
	if t.Started || claim.Redelivered && !t.Confirm {
		if t.Attempt == maxAttempts {
			c.log.Warn("giving up on a trial", "trial", t.ID, "attempts", t.Attempt)
			reason := fmt.Sprintf("its worker was lost in each of %d attempts; the trial may be what takes workers down", maxAttempts)
			return wire.Ruling{Verdict: wire.VerdictDrop}, r.fail(ch, t, trial.Crashed, reason)
		}
		t.Attempt++
		c.log.Warn("a trial lost its worker and runs again", "trial", t.ID, "attempt", t.Attempt)
	}
	t.Started, ch.touched[r] = true, true
	return wire.Ruling{Verdict: wire.VerdictRun, Attempt: t.Attempt}, ch.PutTask(r.ID, &t.Task)
}
