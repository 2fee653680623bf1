package coordinator

import (
	"cmp"
	"context"
	"errors"
	"io"
	"iter"
	"math"
	"slices"
	"time"

	"github.com/gcfarm/gcfarm/store/tables"
	"github.com/gcfarm/gcfarm/store/trial"
)

// findIn resolves a sweep's ID, a unique prefix of one, or "latest".
func findIn(tx *tables.Tx, ref string) (tables.Sweep, error) {
	s, err := tx.Sweep(ref)
	if errors.Is(err, tables.ErrAmbiguous) {
		err = classified{ErrInvalid, err}
	}
	return s, err
}

func (c *Coordinator) find(ref string) (tables.Sweep, error) {
	return readSweep(c, ref, func(_ *tables.Tx, s tables.Sweep) (tables.Sweep, error) { return s, nil })
}

// readSweep resolves ref and reads from that sweep, in one snapshot.
func readSweep[T any](c *Coordinator, ref string, read func(*tables.Tx, tables.Sweep) (T, error)) (value T, err error) {
	err = c.store.View(func(tx *tables.Tx) error {
		s, err := findIn(tx, ref)
		if err == nil {
			value, err = read(tx, s)
		}
		return err
	})
	return value, err
}

// Source returns the file that a sweep was submitted as. An import has none.
// It is not promised.
func (c *Coordinator) Source(ref string) ([]byte, error) {
	return readSweep(c, ref, func(tx *tables.Tx, s tables.Sweep) ([]byte, error) { return tx.Source(s.ID) })
}

// Summaries returns a sweep's finished trials, round by round, without their
// timelines and retainers. It is not promised.
func (c *Coordinator) Summaries(ref string) ([]trial.Record, error) {
	return c.records(context.Background(), ref, (*tables.Tx).Summaries)
}

// Briefs is like Summaries, but returns only each record's single figures, which
// is several times faster. It is not promised.
func (c *Coordinator) Briefs(ctx context.Context, ref string) ([]trial.Record, error) {
	return c.records(ctx, ref, (*tables.Tx).Briefs)
}

func (c *Coordinator) records(ctx context.Context, ref string, read func(*tables.Tx, []tables.Key) ([]trial.Record, error)) ([]trial.Record, error) {
	return readSweep(c, ref, func(tx *tables.Tx, s tables.Sweep) ([]trial.Record, error) {
		keys, err := tx.Keys(s.ID)
		records := make([]trial.Record, 0, len(keys))
		for some := range slices.Chunk(keys, 2048) {
			if err = cmp.Or(err, ctx.Err()); err != nil {
				break
			}
			var part []trial.Record
			part, err = read(tx, some)
			records = append(records, part...)
		}
		return records, err
	})
}

// SummariesOf returns the summaries of some finished trials, in the same order.
// It is not promised.
func (c *Coordinator) SummariesOf(trialIDs []string) (records []trial.Record, err error) {
	keys := make([]tables.Key, len(trialIDs))
	for i, id := range trialIDs {
		if keys[i], err = tables.ParseKey(id); err != nil {
			return nil, err
		}
	}
	err = c.store.View(func(tx *tables.Tx) (err error) {
		records, err = tx.Summaries(keys)
		return err
	})
	return records, err
}

// Trials yields a sweep's finished trials, whole, repeat by repeat. It takes
// constant memory, and a slow reader holds up nothing else. An error ends the sequence.
func (c *Coordinator) Trials(ref string) iter.Seq2[trial.Record, error] {
	return func(yield func(trial.Record, error) bool) {
		s, err := c.find(ref)
		if err != nil {
			yield(trial.Record{}, err)
			return
		}
		for record, err := range c.store.Scan(s.ID) {
			// A file of these records must not pass for the whole sweep.
			record.Unfinished = record.Unfinished || s.EndedAt.IsZero()
			if !yield(record, err) {
				return
			}
		}
	}
}

// Trial returns a finished trial's whole record.
func (c *Coordinator) Trial(id string) (record trial.Record, err error) {
	key, err := tables.ParseKey(id)
	if err != nil {
		return record, err
	}
	err = c.store.View(func(tx *tables.Tx) (err error) {
		record, err = tx.Result(key)
		return err
	})
	return record, err
}

// Spec returns what a trial was asked to run. If its heap is a multiple, only its
// record has the bytes. It is not promised.
func (c *Coordinator) Spec(trialID string) (spec trial.Spec, err error) {
	key, err := tables.ParseKey(trialID)
	if err != nil {
		return spec, err
	}
	err = c.store.View(func(tx *tables.Tx) error {
		cell, err := tx.Cell(key.Sweep, key.Cell)
		spec = cell.Spec
		return err
	})
	return spec, err
}

// Artifact opens one of the files that a trial's record lists.
func (c *Coordinator) Artifact(trialID, name string) (*io.SectionReader, error) {
	key, err := tables.ParseKey(trialID)
	if err != nil {
		return nil, err
	}
	return c.store.Artifact(key, name)
}

// History returns the summaries of a trial's cell, over all builds, in the latest
// sweeps that measured it: at most limit sweeps, oldest first. It is not promised.
func (c *Coordinator) History(trialID string, limit int) (history []CellRun, err error) {
	key, err := tables.ParseKey(trialID)
	if err != nil {
		return nil, err
	}
	limit = pageSize(limit)
	err = c.store.View(func(tx *tables.Tx) error {
		cell, err := tx.Cell(key.Sweep, key.Cell)
		if err != nil {
			return err
		}
		for before := uint64(math.MaxUint64); len(history) < limit; {
			sweeps, err := tx.Sweeps(before, limit-len(history))
			if err != nil || len(sweeps) == 0 {
				return err
			}
			for _, s := range sweeps {
				records, err := recordsLike(tx, &s, &cell)
				if err != nil && !errors.As(err, new(*tables.SweepDamage)) {
					return err
				}
				if before = s.Number; len(records) > 0 {
					history = append(history, CellRun{Sweep: statusOf(&s), Records: records})
				}
			}
		}
		return nil
	})
	slices.Reverse(history)
	return history, err
}

func recordsLike(tx *tables.Tx, s *tables.Sweep, cell *tables.Cell) ([]trial.Record, error) {
	cells, err := tx.CellsLike(s.ID, cell)
	if err != nil {
		return nil, err
	}
	var records []trial.Record
	for _, i := range cells {
		for repeat := range s.MaxRepeats {
			r, err := tx.Summary(tables.Key{Sweep: s.ID, Cell: i, Repeat: repeat})
			if err == nil {
				records = append(records, r)
			} else if !errors.Is(err, tables.ErrNotFound) {
				return nil, err
			}
		}
	}
	return records, nil
}

// Backup returns a checked and compacted copy of the store, and its size. It is not promised.
func (c *Coordinator) Backup(ctx context.Context) (io.ReadCloser, int64, error) {
	return c.file.Backup(ctx)
}

// SignOut ends a browser's session for good. It is not promised.
func (c *Coordinator) SignOut(session string, expiry time.Time) error {
	return c.file.WithReserve(func() error {
		return c.store.Update(func(tx *tables.Tx) error { return tx.SignOut(session, expiry) })
	})
}

// SignedOut reports whether a session has ended. In doubt, it has. It is not promised.
func (c *Coordinator) SignedOut(session string) (ended bool) {
	err := c.store.View(func(tx *tables.Tx) (err error) {
		ended, err = tx.SignedOut(session)
		return err
	})
	return ended || err != nil
}
