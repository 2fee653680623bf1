// Package store opens, migrates and verifies the one bbolt file that is all the
// durable state of a farm. Open a store to hand it to a coordinator; its sweeps
// and results are read through that.
//
// Every release opens the stores of all earlier ones whole.
package store

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"syscall"
	"time"

	bolt "go.etcd.io/bbolt"
	bolterrors "go.etcd.io/bbolt/errors"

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
	ErrDamaged = errDamaged
	// ErrNewerFormat says that only a later release can read the store.
	ErrNewerFormat = errors.New("written by a newer gcfarm")
)

// errDamaged is shared with the queries, which can find damage within a value.
var errDamaged = tables.ErrDamaged

const (
	lockTimeout = 2 * time.Second
	// A map that outgrows its reservation must wait for every reader, such as a
	// backup, and results wait with it.
	initialMapping = 1 << 30
	growthStep     = 4 << 20
)

// Store is an open store file, which is locked until it is closed.
type Store struct {
	db *bolt.DB
}

// Open opens the store at path, creating it if there is none and migrating it if
// it is of an older format. A file that is damaged or of a newer format is
// refused and left as it is.
func Open(path string) (*Store, error) {
	return open(path, migrations())
}

func open(path string, steps []migration) (*Store, error) {
	if info, err := os.Stat(path); err == nil && info.Size() > 0 {
		if err := verify(path, latestFormat(steps)); err != nil {
			return nil, err
		}
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return nil, fmt.Errorf("create the data folder: %w", err)
	}
	db, err := bolt.Open(path, 0o600, &bolt.Options{
		Timeout: lockTimeout, FreelistType: bolt.FreelistMapType, InitialMmapSize: initialMapping,
	})
	if err != nil {
		return nil, openError(path, err)
	}
	db.AllocSize = growthStep
	if err := upgrade(db, steps); err != nil {
		return nil, errors.Join(fmt.Errorf("store %s: %w", path, tables.SpaceError(err)), db.Close())
	}
	return &Store{db: db}, nil
}

func openError(path string, err error) error {
	var errno syscall.Errno
	switch {
	case errors.Is(err, bolterrors.ErrTimeout):
		return fmt.Errorf("store %s is %w; stop that coordinator, or choose another folder with --data", path, ErrLocked)
	case errors.As(err, &errno):
		return fmt.Errorf("open store %s: %w", path, tables.SpaceError(err))
	}
	return damaged(path, err)
}

// Tables returns the store's records, for the coordinator. It is not promised.
func (s *Store) Tables() *tables.DB { return tables.New(s.db) }

// Close waits for open transactions and closes the file.
func (s *Store) Close() error { return s.db.Close() }
