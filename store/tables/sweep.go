package tables

import (
	"bytes"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"strings"
	"time"

	"github.com/gcfarm/gcfarm/store/internal/layout"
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
	// Baseline is AXIS=VALUE, and Decide the threshold at which cells repeat until
	// they can be judged against it.
	Baseline string  `json:"baseline,omitempty"`
	Decide   float64 `json:"decide,omitempty"`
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

	// Damage is set on a sweep that is set aside. Only ID and Number are then certain.
	Damage *SweepDamage `json:"-"`
}

// Finished counts the sweep's results.
func (s *Sweep) Finished() (n int) {
	for _, count := range s.Statuses {
		n += count
	}
	return n
}

// CreateSweep adds a sweep with the file that it came from and its definition,
// which the store does not interpret.
func (t *Tx) CreateSweep(s *Sweep, source, definition []byte) error {
	if t.root(layout.IDs).Get([]byte(s.ID)) != nil {
		return fmt.Errorf("sweep %s exists already", s.ID)
	}
	s.Number = 1
	if last, _ := t.root(layout.Sweeps).Cursor().Last(); last != nil {
		s.Number += binary.BigEndian.Uint64(last)
	}
	if err := errors.Join(layout.CreateSweep(t.tx, s.Number), t.index(s), t.PutSweep(s)); err != nil {
		return err
	}
	files, err := t.part(s.ID, layout.Files)
	if err != nil {
		return err
	}
	return errors.Join(files.put([]byte(layout.KeySource), source), files.put([]byte(layout.KeyDefinition), definition))
}

func (t *Tx) index(s *Sweep) error {
	if s.IdempotencyKey != "" {
		if err := t.root(layout.Keys).put([]byte(s.IdempotencyKey), []byte(s.ID)); err != nil {
			return err
		}
	}
	return t.root(layout.IDs).put([]byte(s.ID), layout.NumberKey(s.Number))
}

// PutSweep replaces a sweep that CreateSweep added.
func (t *Tx) PutSweep(s *Sweep) error {
	return put(t.root(layout.Sweeps), layout.NumberKey(s.Number), s)
}

// readSweep gives a damaged sweep a name at least, so that it can be listed and deleted.
func (t *Tx) readSweep(key, value []byte) (s Sweep) {
	content, _, sound := layout.Unseal(key, value)
	if !sound || json.Unmarshal(content, &s) != nil {
		s = Sweep{Number: binary.BigEndian.Uint64(key)}
		s.ID = t.idOf(s.Number)
		t.db.SetAside(s.Number, "its status fails its checksum")
	}
	if what := t.db.damageOf(s.Number); what != "" {
		s.Damage = &SweepDamage{s.ID, what}
	}
	return s
}

// Sweep finds a sweep by its ID, a unique prefix of it, or "latest".
func (t *Tx) Sweep(ref string) (s Sweep, err error) {
	if ref == "latest" {
		key, value := t.root(layout.Sweeps).Cursor().Last()
		if key == nil {
			return s, fmt.Errorf("sweep %q %w: there are no sweeps yet", ref, ErrNotFound)
		}
		return t.readSweep(key, value), nil
	}
	prefix := []byte(strings.ToLower(ref))
	ids := t.root(layout.IDs)
	cursor := ids.Cursor()
	id, value := cursor.Seek(prefix)
	if ref == "" || !bytes.HasPrefix(id, prefix) {
		return s, fmt.Errorf("sweep %q %w", ref, ErrNotFound)
	}
	if next, _ := cursor.Next(); len(id) > len(prefix) && bytes.HasPrefix(next, prefix) {
		return s, fmt.Errorf("sweep %q is %w: both %s and %s start with it", ref, ErrAmbiguous, id, next)
	}
	number, err := ids.unseal(id, value)
	if err != nil {
		return s, err
	}
	return t.readSweep(number, t.root(layout.Sweeps).Get(number)), nil
}

// SweepWithKey finds the sweep that was submitted with an idempotency key.
func (t *Tx) SweepWithKey(key string) (Sweep, error) {
	id, err := t.root(layout.Keys).get([]byte(key))
	if err != nil {
		return Sweep{}, err
	}
	return t.Sweep(string(id))
}

// Sweeps returns up to limit sweeps whose number is below before, newest first.
func (t *Tx) Sweeps(before uint64, limit int) ([]Sweep, error) {
	c := t.root(layout.Sweeps).Cursor()
	key, _ := c.Seek(layout.NumberKey(before))
	step := c.Prev
	if key == nil {
		step = c.Last
	}
	var sweeps []Sweep
	for key, value := step(); key != nil && len(sweeps) < limit; key, value = c.Prev() {
		if len(key) != 8 {
			return nil, t.damaged(layout.Place{}, "its list of sweeps is broken")
		}
		sweeps = append(sweeps, t.readSweep(key, value))
	}
	return sweeps, nil
}

// Unended returns the sweeps that have not ended or are damaged, newest first.
func (t *Tx) Unended() (found []Sweep, err error) {
	const page = 1000
	for before := uint64(math.MaxUint64); ; {
		sweeps, err := t.Sweeps(before, page)
		if err != nil || len(sweeps) == 0 {
			return found, err
		}
		for _, s := range sweeps {
			if before = s.Number; s.EndedAt.IsZero() || s.Damage != nil {
				found = append(found, s)
			}
		}
	}
}

// Source returns the file that a sweep was submitted as.
func (t *Tx) Source(sweep string) ([]byte, error) { return t.file(sweep, layout.KeySource) }

// Definition returns the definition of a sweep that is not planned yet.
func (t *Tx) Definition(sweep string) ([]byte, error) { return t.file(sweep, layout.KeyDefinition) }

func (t *Tx) file(sweep, key string) ([]byte, error) {
	files, err := t.part(sweep, layout.Files)
	if err != nil {
		return nil, err
	}
	content, err := files.get([]byte(key))
	return bytes.Clone(content), err
}

// DeleteSweep removes a sweep with its results, its artifacts and the minimum
// heaps that it found. It reads none of the sweep's values, but bbolt follows its pages.
func (t *Tx) DeleteSweep(s *Sweep) error {
	err := t.root(layout.MinHeaps).deleteIf(func(content []byte) bool {
		var known MinHeap
		return json.Unmarshal(content, &known) == nil && known.Sweep == s.ID
	})
	switch {
	case err != nil:
		return err
	case s.IdempotencyKey != "":
		err = t.root(layout.Keys).Delete([]byte(s.IdempotencyKey))
	case s.Damage != nil:
		err = t.root(layout.Keys).deleteIf(func(id []byte) bool { return string(id) == s.ID })
	}
	delete(t.numbers, s.ID)
	clear(t.opened)
	t.db.written[s.Number] = true
	t.tx.OnCommit(func() {
		t.db.mu.Lock()
		defer t.db.mu.Unlock()
		delete(t.db.damage, s.Number)
	})
	return errors.Join(err,
		t.tx.Bucket([]byte(layout.BucketData)).DeleteBucket(layout.NumberKey(s.Number)),
		t.root(layout.Sweeps).Delete(layout.NumberKey(s.Number)),
		t.root(layout.IDs).Delete([]byte(s.ID)),
	)
}
