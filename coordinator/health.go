package coordinator

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"sync"
	"time"

	"github.com/gcfarm/gcfarm/internal/wire"
)

// A faultKey says what has failed. Each fault stands until that very thing works.
type faultKey struct{ sweep, trial string }

var (
	// commitFault is why the last change failed.
	commitFault = faultKey{trial: "commit"}
	// deliveryFault says that results lie in NATS and do not come.
	deliveryFault = faultKey{trial: "delivery"}
)

// resultFault is why a trial's result could not be stored.
func resultFault(t wire.Ticket) faultKey { return faultKey{t.Sweep, t.Trial} }

// health knows whether results are being stored. It never waits for a commit.
type health struct {
	mu         sync.Mutex
	faults     map[faultKey]error
	lastStored time.Time
	results    uint64
}

func newHealth() *health { return &health{faults: map[faultKey]error{}} }

// fail reports whether the fault is new.
func (h *health) fail(key faultKey, err error) bool {
	h.mu.Lock()
	defer h.mu.Unlock()
	fresh := h.faults[key] == nil
	h.faults[key] = err
	return fresh
}

func (h *health) has(key faultKey) bool {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.faults[key] != nil
}

// forget reports whether there was such a fault.
func (h *health) forget(key faultKey) bool {
	h.mu.Lock()
	defer h.mu.Unlock()
	had := h.faults[key] != nil
	delete(h.faults, key)
	return had
}

// forgetUnless drops the faults of results that nobody waits for any more.
func (h *health) forgetUnless(awaited func(faultKey) bool) {
	h.mu.Lock()
	faults := maps.Clone(h.faults)
	h.mu.Unlock()
	for key := range faults {
		if !awaited(key) {
			h.forget(key)
		}
	}
}

func (c *Coordinator) awaited(key faultKey) bool {
	return key.sweep == "" || c.wanted(key.sweep, key.trial)
}

func (h *health) stored(results []*wire.Result) {
	h.mu.Lock()
	defer h.mu.Unlock()
	for _, result := range results {
		delete(h.faults, resultFault(result.Ticket))
		delete(h.faults, deliveryFault)
		h.lastStored = time.Now()
		h.results++
	}
}

func (h *health) storedSince(t time.Time) bool {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.lastStored.After(t)
}

// fault returns one of the faults, and a full disk before any other.
func (h *health) fault() (found error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	for _, err := range h.faults {
		if found == nil || errors.Is(err, ErrNoSpace) {
			found = err
		}
	}
	return found
}

// Stored counts the results that have been stored since the start. It is not promised.
func (c *Coordinator) Stored() uint64 {
	c.health.mu.Lock()
	defer c.health.mu.Unlock()
	return c.health.results
}

// noRoom returns an error if the disk is full, or too full for a result that waits.
func (c *Coordinator) noRoom() error {
	if err := c.health.fault(); errors.Is(err, ErrNoSpace) && !c.health.has(commitFault) {
		return err
	}
	return c.file.NeedRoom(0)
}

// Ready returns nil if results can be stored, and otherwise the reason, such as a
// lost connection or a full disk. A result that could not be stored is a reason
// until it has been, or its sweep is cancelled.
func (c *Coordinator) Ready() error {
	if err := cmp.Or(context.Cause(c.life), c.file.NeedRoom(0), c.health.fault()); err != nil {
		return err
	}
	if !c.nc.IsConnected() {
		return errors.New("not connected to NATS")
	}
	if fault := c.queues.fault.Load(); fault != nil {
		return *fault
	}
	// While others deliver, it is only that worker's trouble.
	if worker, why, since := c.roster.troubled(); why != "" && !c.health.storedSince(since) {
		return fmt.Errorf("worker %q cannot deliver a result: %s", worker, why)
	}
	return nil
}
