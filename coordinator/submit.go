package coordinator

import (
	"cmp"
	"context"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	mathrand "math/rand/v2"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/gcfarm/gcfarm/internal/sweep"
	"github.com/gcfarm/gcfarm/internal/wire"
	"github.com/gcfarm/gcfarm/store/tables"
)

const maxKeyBytes = 256

// Submit checks a sweep file and commits the sweep. A repeat with the same
// idempotency key, unless that is empty, returns the first sweep.
func (c *Coordinator) Submit(ctx context.Context, source []byte, idempotencyKey string) (SweepStatus, error) {
	s, err := newSweep(source, idempotencyKey)
	if err != nil {
		return SweepStatus{}, err
	}
	// Look first: the file may name a program whose worker has gone since.
	var first tables.Sweep
	if c.store.View(func(tx *tables.Tx) (err error) {
		first, err = tx.SweepWithKey(idempotencyKey)
		return err
	}) == nil {
		return c.repeated(&first, &s)
	}
	select {
	case <-ctx.Done():
		return SweepStatus{}, ctx.Err()
	case <-time.After(time.Until(c.roster.settledAt)):
	}

	fleet := c.roster.fleet()
	definition, p, err := c.check(source, fleet)
	if err != nil {
		return SweepStatus{}, err
	}
	encoded, err := json.Marshal(definition)
	if err != nil {
		return SweepStatus{}, err
	}
	s.Name, s.Labels, s.Seed = definition.Name, definition.Labels, mathrand.Uint64()
	s.MinRepeats, s.MaxRepeats, s.Precision = definition.Repeats.Min, definition.Repeats.Max, definition.Repeats.Precision
	s.Baseline, s.Decide = definition.Baseline, definition.Repeats.Decide
	s.Cells, s.Total = len(p.cells), len(p.cells)*s.MaxRepeats
	return c.create(&s, source, encoded, func(ch *change) error {
		r, err := loadRun(ch.Tx, s)
		if err != nil {
			return err
		}
		c.runs[s.ID] = r
		if len(definition.Hardware) == 0 && len(fleet.groups) == 0 {
			return nil // it is planned when the first worker comes
		}
		return r.adopt(ch, p)
	})
}

// check reads a sweep file and plans it for a fleet.
func (c *Coordinator) check(source []byte, fleet *fleet) (*sweep.Sweep, *plan, error) {
	definition, err := sweep.Parse(sweep.Unnamed, source, c.Catalog())
	if err != nil {
		return nil, nil, classified{ErrInvalid, err}
	}
	p, err := expand(definition, fleet, c.config.FixedFleet)
	if err != nil {
		return nil, nil, classified{ErrInvalid, err}
	}
	return definition, p, nil
}

// Preview is Submit without its effect. It is not promised.
func (c *Coordinator) Preview(source []byte) (Forecast, error) {
	fleet := c.roster.fleet()
	definition, p, err := c.check(source, fleet)
	if err != nil {
		return Forecast{}, err
	}
	return Forecast{Sweep: definition, Cells: len(p.cells), Warnings: p.cautions(fleet)}, nil
}

func newSweep(content []byte, idempotencyKey string) (tables.Sweep, error) {
	if len(idempotencyKey) > maxKeyBytes {
		return tables.Sweep{}, classified{ErrInvalid, fmt.Errorf("the idempotency key is longer than %d bytes", maxKeyBytes)}
	}
	var id [6]byte
	_, _ = rand.Read(id[:]) // never fails
	digest := sha256.Sum256(content)
	return tables.Sweep{
		ID: hex.EncodeToString(id[:]), IdempotencyKey: idempotencyKey, Digest: hex.EncodeToString(digest[:16]), CreatedAt: time.Now().UTC(),
	}, nil
}

// create commits a new sweep and whatever fill adds to it, unless its
// idempotency key is known.
func (c *Coordinator) create(s *tables.Sweep, source, definition []byte, fill func(*change) error) (SweepStatus, error) {
	if err := c.noRoom(); err != nil {
		return SweepStatus{}, fmt.Errorf("the sweep was not accepted: %w", err)
	}
	var first *tables.Sweep
	err := c.change(func(ch *change) error {
		if known, err := ch.SweepWithKey(s.IdempotencyKey); !errors.Is(err, tables.ErrNotFound) {
			first = &known
			return err
		}
		ch.wrote = true
		if err := ch.CreateSweep(s, source, definition); err != nil {
			return err
		}
		return fill(ch)
	})
	switch {
	case err != nil:
		return SweepStatus{}, fmt.Errorf("the sweep was not accepted: %w", err)
	case first != nil:
		return c.repeated(first, s)
	}
	c.log.Info("sweep accepted", "sweep", s.ID, "name", s.Name, "cells", s.Cells, "trials", s.Total)
	return c.Sweep(s.ID)
}

func (c *Coordinator) repeated(first, again *tables.Sweep) (SweepStatus, error) {
	if first.Digest != again.Digest {
		return SweepStatus{}, classified{ErrConflict, fmt.Errorf("the idempotency key was used for another sweep, %s", first.ID)}
	}
	return c.Sweep(first.ID)
}

// Cancel stops a sweep, and returns once each of its unfinished trials has a
// result with the status "cancelled". A sweep that has ended is left as it is.
func (c *Coordinator) Cancel(ctx context.Context, ref string) (SweepStatus, error) {
	s, err := c.find(ref)
	if err != nil || stateOf(&s) != Running {
		return statusOf(&s), err
	}
	for first := true; stateOf(&s) == Running; first = false {
		// On a full disk, this is the way to deleting the sweep.
		err := c.file.WithReserve(func() error {
			return c.change(func(ch *change) error {
				if r := c.runs[s.ID]; r != nil && !r.Cancelled {
					return r.cancel(ch)
				}
				return nil
			})
		})
		if err != nil {
			return SweepStatus{}, fmt.Errorf("cancel sweep %s: %w", s.ID, err)
		}
		if first {
			c.withdraw(ctx, s.ID)
		}
		if s, err = c.find(s.ID); err != nil || ctx.Err() != nil {
			return SweepStatus{}, errors.Join(err, ctx.Err())
		}
	}
	return statusOf(&s), nil
}

// withdraw hastens what recovery and the next heartbeats would do anyway: it
// removes a sweep's jobs, and has workers learn that their trials are unwanted.
func (c *Coordinator) withdraw(ctx context.Context, sweepID string) {
	ctx, cancel := context.WithTimeout(ctx, time.Second)
	defer cancel()
	if work, err := c.queues.js.Stream(ctx, wire.WorkStream); err == nil {
		_ = work.Purge(ctx, jetstream.WithPurgeSubject(wire.WorkSubject("*", sweepID, "*")))
	}
	c.rollCall()
}

// Delete removes a sweep that has ended, with its results and artifacts, and gives
// their space back. It also works on a full disk.
func (c *Coordinator) Delete(ctx context.Context, ref string) error {
	var s tables.Sweep
	err := c.file.Delete(ctx, func(tx *tables.Tx) (_ tables.Sweep, err error) {
		if s, err = findIn(tx, cmp.Or(s.ID, ref)); err == nil && stateOf(&s) == Running {
			err = classified{ErrConflict, fmt.Errorf("sweep %s is still running; cancel it first", s.ID)}
		}
		return s, err
	})
	if err != nil {
		return err
	}
	// A sweep that was found damaged while it ran may still be in memory.
	c.mu.Lock()
	delete(c.runs, s.ID)
	c.mu.Unlock()
	c.log.Info("sweep deleted", "sweep", s.ID)
	raise(c.deleted)
	return nil
}
