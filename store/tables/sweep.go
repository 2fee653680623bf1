package tables

import (
	"bytes"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/gcfarm/gcfarm/store/trial"
)

// Sweep is the small part of a sweep, which changes as it runs.
type Sweep struct {
	ID string `json:"id"`
	// Number orders sweeps by age. CreateSweep assigns it.
	Number uint64            `json:"number"`
	Name   string            `json:"name"`
	Labels map[string]string `json:"labels,omitempty"`
	// IdempotencyKey and Digest recognise a repeated submission.
	IdempotencyKey string `json:"idempotency_key,omitempty"`
	Digest         string `json:"digest,omitempty"`
	Imported       bool   `json:"imported,omitempty"`

	// Seed decides the order of the cells within each round.
	Seed       uint64  `json:"seed"`
	MinRepeats int     `json:"min_repeats"`
	MaxRepeats int     `json:"max_repeats"`
	Precision  float64 `json:"precision,omitempty"`
	// Planned says that the cells are stored. A sweep that names no hardware is
	// planned once there is a worker.
	Planned  bool     `json:"planned"`
	Hardware []string `json:"hardware,omitempty"`
	Cells    int      `json:"cells"`

	Cancelled bool                 `json:"cancelled,omitempty"`
	Total     int                  `json:"total"`
	Statuses  map[trial.Status]int `json:"statuses,omitempty"`
	Warnings  []trial.Warning      `json:"warnings,omitempty"`
	CreatedAt time.Time            `json:"created_at"`
	// EndedAt is set once every trial has its result, also after a cancel.
	EndedAt time.Time `json:"ended_at,omitzero"`
}

// CreateSweep adds a sweep with the file that it came from and its definition,
// which the store does not interpret.
func (t *Tx) CreateSweep(s *Sweep, source, definition []byte) (err error) {
	if t.root(bucketIDs).Get([]byte(s.ID)) != nil {
		return fmt.Errorf("sweep %s exists already", s.ID)
	}
	if s.Number, err = t.root(bucketSweeps).NextSequence(); err != nil {
		return err
	}
	data, err := t.root(bucketData).CreateBucket(numberKey(s.Number))
	if err != nil {
		return err
	}
	for _, name := range []string{
		bucketCells, bucketIdentities, bucketSearches, bucketTasks, bucketBriefs, bucketSummaries, bucketDetails, bucketArtifacts,
	} {
		if _, err := data.CreateBucket([]byte(name)); err != nil {
			return err
		}
	}
	if s.IdempotencyKey != "" {
		if err := t.root(bucketKeys).Put([]byte(s.IdempotencyKey), []byte(s.ID)); err != nil {
			return err
		}
	}
	return errors.Join(
		data.Put([]byte(keySource), source),
		data.Put([]byte(keyDefinition), definition),
		t.root(bucketIDs).Put([]byte(s.ID), numberKey(s.Number)),
		t.PutSweep(s),
	)
}

// PutSweep replaces a sweep that CreateSweep added.
func (t *Tx) PutSweep(s *Sweep) error {
	return put(t.root(bucketSweeps), numberKey(s.Number), s)
}

// Sweep finds a sweep by its ID, a unique prefix of it, or "latest".
func (t *Tx) Sweep(ref string) (s Sweep, err error) {
	if ref == "latest" {
		_, data := t.root(bucketSweeps).Cursor().Last()
		if data == nil {
			return s, fmt.Errorf("sweep %q %w: there are no sweeps yet", ref, ErrNotFound)
		}
		err = decode(data, &s)
		return s, err
	}
	prefix := []byte(strings.ToLower(ref))
	ids := t.root(bucketIDs).Cursor()
	id, number := ids.Seek(prefix)
	if ref == "" || !bytes.HasPrefix(id, prefix) {
		return s, fmt.Errorf("sweep %q %w", ref, ErrNotFound)
	}
	if next, _ := ids.Next(); len(id) > len(prefix) && bytes.HasPrefix(next, prefix) {
		return s, fmt.Errorf("sweep %q is %w: both %s and %s start with it", ref, ErrAmbiguous, id, next)
	}
	err = decode(t.root(bucketSweeps).Get(number), &s)
	return s, err
}

// SweepWithKey finds the sweep that was submitted with an idempotency key.
func (t *Tx) SweepWithKey(key string) (Sweep, error) {
	return t.Sweep(string(t.root(bucketKeys).Get([]byte(key))))
}

// Sweeps returns up to limit sweeps whose number is below before, newest first.
func (t *Tx) Sweeps(before uint64, limit int) ([]Sweep, error) {
	c := t.root(bucketSweeps).Cursor()
	var data []byte
	if k, _ := c.Seek(numberKey(before)); k == nil {
		_, data = c.Last()
	} else {
		_, data = c.Prev()
	}
	var sweeps []Sweep
	for ; data != nil && len(sweeps) < limit; _, data = c.Prev() {
		var s Sweep
		if err := decode(data, &s); err != nil {
			return nil, err
		}
		sweeps = append(sweeps, s)
	}
	return sweeps, nil
}

// Source returns the file that a sweep was submitted as.
func (t *Tx) Source(sweep string) ([]byte, error) { return t.blob(sweep, keySource) }

// Definition returns the definition of a sweep that is not planned yet.
func (t *Tx) Definition(sweep string) ([]byte, error) { return t.blob(sweep, keyDefinition) }

func (t *Tx) blob(sweep, key string) ([]byte, error) {
	data, err := t.data(sweep)
	if err != nil {
		return nil, err
	}
	return bytes.Clone(data.Get([]byte(key))), nil
}

// DeleteSweep removes a sweep with its results, its artifacts and the minimum
// heaps that it found.
func (t *Tx) DeleteSweep(s *Sweep) error {
	searches, err := t.Searches(s.ID)
	if err != nil {
		return err
	}
	for _, search := range searches {
		if known, err := t.MinHeap(search.Key); err == nil && known.Sweep == s.ID {
			if err := t.root(bucketMinHeaps).Delete([]byte(search.Key)); err != nil {
				return err
			}
		}
	}
	if s.IdempotencyKey != "" {
		if err := t.root(bucketKeys).Delete([]byte(s.IdempotencyKey)); err != nil {
			return err
		}
	}
	delete(t.opened, s.ID)
	return errors.Join(
		t.root(bucketData).DeleteBucket(numberKey(s.Number)),
		t.root(bucketSweeps).Delete(numberKey(s.Number)),
		t.root(bucketIDs).Delete([]byte(s.ID)),
	)
}
