package store

import (
	"context"
	"errors"
	"fmt"

	bolt "go.etcd.io/bbolt"

	"github.com/gcfarm/gcfarm/store/internal/layout"
	"github.com/gcfarm/gcfarm/store/tables"
)

// Free pages are not only disk space: every commit writes the whole list of them.
// A store is compacted once they are a quarter of it, or simply many.
const (
	leastFree = 4 << 20
	manyFree  = 256 << 20
	// leastHole is the shortest run of free pages that is worth a call.
	leastHole = 32 << 10
)

// Delete removes a sweep, also on a full disk, and gives the disk its pages. Tidy
// should follow. It is not promised.
func (s *Store) Delete(ctx context.Context, find func(*tables.Tx) (tables.Sweep, error)) error {
	var damaged tables.Sweep
	if s.tables.View(func(tx *tables.Tx) (err error) {
		damaged, err = find(tx)
		return err
	}) == nil && damaged.Damage != nil {
		if err := s.checkPages(ctx, &damaged); err != nil {
			return err
		}
	}
	return s.WithReserve(func() error {
		err := s.tables.Update(func(tx *tables.Tx) error {
			sweep, err := find(tx)
			if err != nil {
				return err
			}
			return tx.DeleteSweep(&sweep)
		})
		if err == nil {
			select {
			case s.copying <- struct{}{}:
				defer s.endCopy()
				_ = s.punch() // the sweep is gone, and Tidy tries again
			default:
			}
		}
		return err
	})
}

// checkPages makes sure that bbolt can follow a sweep's pages in order to free them.
func (s *Store) checkPages(ctx context.Context, sweep *tables.Sweep) error {
	if err := s.beginCopy(ctx); err != nil {
		return err
	}
	defer s.endCopy()
	return s.tables.View(func(tx *tables.Tx) error {
		r := s.snapshot(tx.Bolt())
		r.skip = func(at layout.Place) bool { return at.Sweep != sweep.Number }
		r.flawed = func(f *flaw) error {
			if f.inPage {
				return fmt.Errorf("it cannot be deleted in place: %w", &tables.SweepDamage{Sweep: sweep.ID, What: f.what})
			}
			return nil
		}
		return r.run(ctx)
	})
}

// usage returns the bytes of the pages that are in use, and of those that are free.
func (s *Store) usage() (used, free int64) {
	_ = s.tables.View(func(t *tables.Tx) error { // a closed store has neither
		tx := t.Bolt()
		stats := tx.DB().Stats()
		free = int64(stats.FreePageN+stats.PendingPageN) * int64(tx.DB().Info().PageSize)
		used = tx.Size() - free
		return nil
	})
	return used, free
}

// Tidy gives back the space of deleted sweeps, and returns by how many bytes the
// file shrank. The store stays in use meanwhile. It is not promised.
func (s *Store) Tidy(ctx context.Context) (shrunk int64, err error) {
	if err := s.beginCopy(ctx); err != nil {
		return 0, err
	}
	defer s.endCopy()
	used, free := s.usage()
	if err := s.punch(); err != nil || free < leastFree || free < used/3 && free < manyFree {
		return 0, err
	}
	if err := s.NeedRoom(used); err != nil {
		return 0, err
	}
	d, err := newDraft(s.path)
	if err != nil {
		return 0, tables.SpaceError(err)
	}
	size, err := s.compact(ctx, d)
	if err != nil && s.file != d.file {
		d.discard()
		return 0, tables.SpaceError(err)
	}
	return used + free - size, err
}

// compact copies the sweeps that have ended while writes go on. Only the rest, and
// what has changed meanwhile, is copied in a pause.
func (s *Store) compact(ctx context.Context, d *draft) (size int64, err error) {
	_ = s.tables.Pause(func(*bolt.DB, map[uint64]bool) (*bolt.DB, error) { return nil, nil }) // to learn what is written from now on
	late := map[uint64]bool{0: true}
	err = s.tables.View(func(tx *tables.Tx) error {
		unended, err := tx.Unended()
		for _, sweep := range unended {
			late[sweep.Number] = true
		}
		return errors.Join(err, s.copyLive(ctx, tx.Bolt(), d, func(at layout.Place) bool { return late[at.Sweep] }))
	})
	if err = errors.Join(err, d.file.Sync()); err != nil {
		return 0, err
	}
	err = s.tables.Pause(func(db *bolt.DB, written map[uint64]bool) (*bolt.DB, error) {
		err := d.db.Update(func(tx *bolt.Tx) (err error) {
			data := tx.Bucket([]byte(layout.BucketData))
			for number := range written {
				if late[number] = true; data.Bucket(layout.NumberKey(number)) != nil {
					err = errors.Join(err, data.DeleteBucket(layout.NumberKey(number)))
				}
			}
			return err
		})
		if err == nil {
			err = db.View(func(tx *bolt.Tx) error {
				return s.copyLive(ctx, tx, d, func(at layout.Place) bool { return !late[at.Sweep] })
			})
		}
		if err == nil {
			size, err = d.finish()
		}
		if err == nil {
			d.db, err = openLive(d.file, size)
		}
		if err == nil {
			err = d.install(s.path)
		}
		if err != nil {
			return nil, err
		}
		old := s.file
		s.file = d.file
		return d.db, old.Close()
	})
	return size, err
}

// punch frees the disk's blocks under the free pages, which takes no room itself.
func (s *Store) punch() error {
	return s.tables.Pause(func(*bolt.DB, map[uint64]bool) (*bolt.DB, error) {
		file, err := pagesOf(s.file)
		if err != nil || file.Flaw != nil {
			return nil, err
		}
		free, _, err := file.Free()
		for start, i := 0, 1; i <= len(free); i++ {
			if i < len(free) && free[i] == free[i-1]+1 {
				continue
			}
			if size := int64(i-start) * file.PageSize; size >= leastHole {
				punchHole(s.file, int64(free[start])*file.PageSize, size)
			}
			start = i
		}
		return nil, err
	})
}
