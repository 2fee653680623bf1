package agent

import (
	"context"
	"errors"
	"fmt"

	"github.com/nats-io/nats.go"

	"github.com/gcfarm/gcfarm/internal/wire"
)

// errUnwanted ends a trial that was cancelled, or that another worker finished.
var errUnwanted = errors.New("the coordinator no longer wants the trial")

type refusedError string

func (e refusedError) Error() string { return "the coordinator refused this worker: " + string(e) }

// keepBeating returns when ctx ends, or with the coordinator's refusal.
func (a *agent) keepBeating(ctx context.Context) error {
	joined, waiting := false, false
	for {
		err := a.heartbeat(ctx, false)
		_, refused := errors.AsType[refusedError](err)
		switch {
		case refused:
			return err
		case ctx.Err() != nil:
			return nil
		case err != nil && !waiting:
			a.log.Info("waiting for the coordinator", "error", err)
		case err == nil && !joined:
			a.log.Info("joined the farm", "hardware", a.config.Worker.Hardware, "cpus", a.config.Worker.CPUList)
		}
		joined, waiting = err == nil, err != nil
		interval := a.interval()
		if waiting {
			interval = min(interval, retryInterval)
		}
		if !a.beat.await(ctx, interval) {
			return nil
		}
	}
}

func (a *agent) heartbeat(ctx context.Context, introduce bool) error {
	beat := wire.Heartbeat{Worker: a.view()}
	if introduce {
		beat.Catalog = &a.config.Catalog
	}
	answer, err := a.ask(ctx, wire.HeartbeatSubject, &beat)
	if errors.Is(err, nats.ErrMaxPayload) {
		return refusedError(fmt.Sprintf("what it offers does not fit in the %d bytes of NATS's max_payload; raise that, or declare fewer programs", a.nc.MaxPayload()))
	}
	if err != nil {
		return err
	}
	var orders wire.Orders
	err = wire.Decode(answer, &orders)
	_, otherVersion := errors.AsType[*wire.VersionError](err)
	switch {
	case orders.Refused != "":
		return refusedError(orders.Refused)
	case otherVersion:
		return refusedError(err.Error())
	case err != nil:
		return err
	case orders.Introduce && !introduce:
		return a.heartbeat(ctx, true)
	}

	a.mu.Lock()
	defer a.mu.Unlock()
	if orders.RoutesVersion != a.orders.RoutesVersion {
		a.wake.raise()
	}
	a.orders = orders
	if a.held != nil && a.held.activity.ID == orders.Stop {
		a.held.stop(errUnwanted)
	}
	return nil
}

func (a *agent) view() wire.Worker {
	a.mu.Lock()
	defer a.mu.Unlock()
	w := a.config.Worker
	w.Completed = a.completed
	if a.held != nil {
		activity := a.held.activity
		w.Trial, a.held.announced = &activity, true
	}
	return w
}

// leave takes the worker off the coordinator's list. If that fails, it drops off
// after a lease.
func (a *agent) leave() {
	data, err := wire.Encode(&wire.Heartbeat{Worker: a.view(), Leaving: true})
	if err == nil && a.nc.Publish(wire.HeartbeatSubject, data) == nil {
		_ = a.nc.FlushTimeout(partingTimeout)
	}
}
