package coordinator

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/gcfarm/gcfarm/internal/wire"
)

const (
	setUpRetry   = 250 * time.Millisecond
	setUpTimeout = 15 * time.Second
)

// transportLoop keeps NATS in step with the store. Whatever goes wrong, the cure
// is the same: set the streams up again, and let recovery fill them.
func (c *Coordinator) transportLoop(ctx context.Context) {
	defer c.queues.stopConsuming()
	for ctx.Err() == nil {
		err := c.transport(ctx)
		if ctx.Err() != nil {
			return
		}
		err = fmt.Errorf("the queues are out of order: %w", err)
		if last := c.queues.fault.Swap(&err); last == nil || (*last).Error() != err.Error() {
			c.log.Warn("setting up the queues again", "error", err)
		}
		select {
		case <-ctx.Done():
		case <-time.After(setUpRetry):
		}
	}
}

// transport serves one unbroken connection, and returns what ended that.
func (c *Coordinator) transport(ctx context.Context) error {
	lost := c.nc.StatusChanged(nats.RECONNECTING, nats.DISCONNECTED, nats.CLOSED)
	defer c.nc.RemoveStatusListener(lost)
	errLost := errors.New("not connected to NATS")
	c.roster.wasDeaf()
	if !c.nc.IsConnected() {
		return errLost
	}
	if err := wire.CheckServer(c.nc); err != nil {
		c.stop(err)
		return err
	}
	if err := c.rivalry.announce(ctx); err != nil {
		return err
	}
	step := func(timeout time.Duration, fn func(context.Context) error) error {
		ctx, cancel := wire.WhileConnected(ctx, c.nc, timeout)
		defer cancel()
		return fn(ctx)
	}
	c.rollCall()
	if err := step(setUpTimeout, func(step context.Context) error { return c.setUp(step, ctx) }); err != nil {
		return err
	}
	c.queues.fault.Store(nil)
	c.log.Debug("the queues are ready")
	c.rollCall()

	ticker := time.NewTicker(wire.HeartbeatInterval(c.config.Lease))
	defer ticker.Stop()
	recovery := &recovery{Coordinator: c, lastAudit: time.Now()}
	// blocked fires while jobs wait for a consumer.
	var blocked <-chan time.Time
	flush := func(ctx context.Context) error {
		waiting, err := c.flush(ctx)
		if blocked = nil; waiting {
			blocked = time.After(setUpRetry)
		}
		return err
	}
	err := step(setUpTimeout, flush)
	for err == nil {
		select {
		case <-ctx.Done():
			err = ctx.Err()
		case <-lost:
			err = errLost
		case <-c.queues.posted:
			err = step(setUpTimeout, flush)
		case <-blocked:
			err = step(setUpTimeout, flush)
		case <-ticker.C:
			err = cmp.Or(c.rivalry.announce(ctx), step(requestTimeout, recovery.check))
		}
	}
	return err
}

func (c *Coordinator) setUp(ctx, life context.Context) error {
	if err := c.queues.setUp(ctx, life); err != nil {
		return err
	}
	return c.queues.adopt(ctx, c.dispatched())
}
