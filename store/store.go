// Package store opens, migrates, verifies and copies the one bbolt file that is all the
// durable state of a farm. Open a store to hand it to a coordinator; its sweeps
// and results are read through that.
//
// Every release opens the stores of all earlier ones whole.
package store

import (
	"cmp"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"sync"

	bolt "go.etcd.io/bbolt"

	"github.com/gcfarm/gcfarm/store/internal/layout"
	"github.com/gcfarm/gcfarm/store/tables"
)

// FileName is the store's name within a data folder of the gcfarm command.
const FileName = "gcfarm.db"

// The reasons for which Open and Verify refuse a file. Test for them with
// errors.Is.
var (
	// ErrLocked says that the store is open already.
	ErrLocked = errors.New("in use by another gcfarm process")
	// ErrDamaged says that the file is inconsistent, or is not a store.
	ErrDamaged = tables.ErrDamaged
	// ErrNewerFormat says that only a later release can read the store.
	ErrNewerFormat = errors.New("written by a newer gcfarm")
)

const (
	// A mapping that outgrows its reservation must wait for every reader, such as a
	// backup, and results wait with it.
	mappingHeadroom = 768 << 20
	growthStep      = 4 << 20
)

// Store is an open store file, which is locked until it is closed.
type Store struct {
	path   string
	tables *tables.DB

	// copying is held for all that reads the file's pages, or replaces the file.
	copying chan struct{}
	file    *os.File

	backups backups
	// reserving guards the reserve.
	reserving sync.Mutex
}

// Open opens the store at path, creating it if there is none and migrating it if
// it is of an older format. A file that is damaged or of a newer format is
// refused and left as it is. If the damage lies within single sweeps, the store
// opens, and those sweeps give ErrDamaged when they are read.
func Open(path string) (*Store, error) {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return nil, fmt.Errorf("create the data folder: %w", err)
	}
	file, err := lock(path, os.O_RDWR|os.O_CREATE)
	if err != nil {
		return nil, err
	}
	s := &Store{file: file, copying: make(chan struct{}, 1), backups: newBackups()}
	// The file is replaced now and then, and a link to it must stay one.
	if s.path, err = filepath.EvalSymlinks(path); err == nil {
		if s.path, err = filepath.Abs(s.path); err == nil {
			err = s.open()
		}
	}
	if err != nil {
		return nil, errors.Join(explain(path, err), s.file.Close())
	}
	s.KeepReserve()
	return s, nil
}

func (s *Store) open() error {
	r, err := readingOf(s.file)
	if info, statErr := s.file.Stat(); statErr == nil && info.Size() == 0 {
		r, err = &reading{}, nil
	}
	if err != nil {
		return err
	}
	if r.format < layout.Format {
		if err := s.migrate(r); err != nil {
			return err
		}
		return s.open()
	}
	_ = os.Remove(s.path + draftSuffix) // if a copy was cut short

	// Artifacts are most of a store's bytes, and are verified as they are read.
	damage, known := map[uint64]*flaw{}, map[uint64]bool{}
	r.unread = func(at layout.Place) bool { return at.Table == layout.Artifacts || damage[at.Sweep] != nil }
	r.sound = func(at layout.Place, _, content []byte) error {
		if at.Table == layout.IDs {
			known[binary.BigEndian.Uint64(content)] = true
		}
		return nil
	}
	r.flawed = func(f *flaw) error {
		if f.sweep == 0 {
			return f
		}
		damage[f.sweep] = cmp.Or(damage[f.sweep], f)
		return nil
	}
	if _, err := r.all(context.Background()); err != nil {
		return err
	}
	for number, f := range damage {
		if !known[number] {
			return &flaw{what: f.what}
		}
	}
	db, err := openLive(s.file, int64(r.file.Pages)*r.file.PageSize)
	if err != nil {
		return err
	}
	s.tables = tables.New(db)
	for number, f := range damage {
		s.tables.SetAside(number, f.what)
	}
	return nil
}

func openLive(file *os.File, size int64) (*bolt.DB, error) {
	db, err := openBolt(file, bolt.Options{InitialMmapSize: int(size + mappingHeadroom)})
	if err == nil {
		db.AllocSize = growthStep
	}
	return db, err
}

// migrate puts a copy in the current format in the file's place. The old file is
// never written to.
func (s *Store) migrate(old *reading) error {
	d, err := newDraft(s.path)
	if err != nil {
		return err
	}
	if old.file != nil {
		// A value that was unreadable stays without a seal, and so is still found out.
		old.sound, old.unsound = d.put, d.putValue
		_, err = old.all(context.Background())
	}
	if err == nil {
		_, err = d.finish()
	}
	if err == nil {
		err = d.install(s.path)
	}
	if err != nil {
		d.discard()
		return fmt.Errorf("migrate from format %d to %d, which takes room for a second copy: %w", old.format, layout.Format, err)
	}
	s.file, d.file = d.file, s.file
	return d.file.Close()
}

// Tables returns the store's records, for the coordinator. It is not promised.
func (s *Store) Tables() *tables.DB { return s.tables }

// Close waits for open transactions and closes the file.
func (s *Store) Close() error {
	s.copying <- struct{}{}
	defer s.endCopy()
	err := s.tables.Close()
	_ = s.file.Close() // bbolt has synced it, and this may be a second Close
	return err
}
