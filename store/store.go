// Package store keeps sweeps and their results in one bbolt file, the only
// durable state of a farm.
//
// The file's layout, in format 1:
//
//	meta       "format" → the format version, in decimal
//	sweeps     sweep number → Sweep
//	ids        sweep ID → sweep number
//	keys       idempotency key → sweep ID
//	minheaps   workload key → MinHeap
//	data       sweep number → a bucket with everything else of that sweep:
//	    "source"      the sweep file as it was submitted
//	    "definition"  the checked sweep, until it has been expanded to cells
//	    cells         cell → Cell
//	    identities    hash of a cell's axes, cell → nothing
//	    searches      search → Search
//	    tasks         trial ID → Task
//	    briefs        repeat, cell → the record's single figures (trial.Record.Brief)
//	    summaries     repeat, cell → the record without its details, if that is more
//	    details       repeat, cell → the record's timeline and retainers
//	    artifacts     repeat, cell, name, 0, chunk → bytes
//
// Numbers in keys are big-endian and values are JSON. Since each sweep has
// buckets of its own, reading one costs the same however many others there are.
package store

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"syscall"
	"time"

	bolt "go.etcd.io/bbolt"
	bolterrors "go.etcd.io/bbolt/errors"
)

// FileName is the store's name within a data folder.
const FileName = "gcfarm.db"

// The errors that callers can tell apart with errors.Is.
var (
	ErrNotFound    = errors.New("not found")
	ErrAmbiguous   = errors.New("ambiguous")
	ErrLocked      = errors.New("in use by another gcfarm process")
	ErrDamaged     = errors.New("damaged")
	ErrNewerFormat = errors.New("written by a newer gcfarm")
	ErrNoSpace     = errors.New("the disk that holds the store is full")
)

const (
	lockTimeout = 2 * time.Second
	// A map that outgrows its reservation must wait for every reader, such as a
	// backup, and results wait with it.
	initialMapping = 1 << 30
	growthStep     = 4 << 20
)

// Store is an open store file. It is safe for concurrent use.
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
		return nil, errors.Join(fmt.Errorf("store %s: %w", path, spaceError(err)), db.Close())
	}
	return &Store{db: db}, nil
}

func openError(path string, err error) error {
	var errno syscall.Errno
	switch {
	case errors.Is(err, bolterrors.ErrTimeout):
		return fmt.Errorf("store %s is %w; stop that coordinator, or choose another folder with --data", path, ErrLocked)
	case errors.As(err, &errno):
		return fmt.Errorf("open store %s: %w", path, spaceError(err))
	}
	return damaged(path, err)
}

// spaceError marks a failure that freeing disk space would cure.
func spaceError(err error) error {
	if errors.Is(err, syscall.ENOSPC) || errors.Is(err, syscall.EDQUOT) {
		return fmt.Errorf("%w: %w", ErrNoSpace, err)
	}
	return err
}

// Close waits for open transactions and closes the file.
func (s *Store) Close() error { return s.db.Close() }

// Tx is a transaction. What it returns stays valid after it ends. It must not be
// held across a write to the network.
type Tx struct {
	tx *bolt.Tx
	// opened saves finding a sweep's bucket again for each result of a batch.
	opened map[string]*bolt.Bucket
}

// View runs fn on a consistent snapshot.
func (s *Store) View(fn func(*Tx) error) error {
	return s.db.View(func(tx *bolt.Tx) error { return fn(&Tx{tx: tx}) })
}

// Update runs fn and makes its writes durable, all of them or none.
func (s *Store) Update(fn func(*Tx) error) error {
	return spaceError(s.db.Update(func(tx *bolt.Tx) error { return fn(&Tx{tx: tx}) }))
}

// Snapshot returns a consistent copy of the whole store and its size. The copy is
// staged in a nameless file beside the store, so a slow reader holds nothing up.
func (s *Store) Snapshot() (io.ReadCloser, int64, error) {
	f, err := os.CreateTemp(filepath.Dir(s.db.Path()), ".snapshot-*")
	if err != nil {
		return nil, 0, fmt.Errorf("stage a snapshot: %w", spaceError(err))
	}
	var size int64
	if err = os.Remove(f.Name()); err == nil {
		err = s.db.View(func(tx *bolt.Tx) (err error) {
			size, err = tx.WriteTo(f)
			return err
		})
	}
	if err == nil {
		_, err = f.Seek(0, io.SeekStart)
	}
	if err != nil {
		return nil, 0, errors.Join(fmt.Errorf("stage a snapshot: %w", spaceError(err)), f.Close())
	}
	return f, size, nil
}
