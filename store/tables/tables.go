// Package tables reads and writes the records of a store that package store has
// opened, checked and brought to the current format. It is importable only so that
// the coordinator can share it, and is not promised: any release may change it.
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
//	    briefs        repeat, cell → the record's single figures (measure.Brief)
//	    summaries     repeat, cell → the record without its details, if that is more
//	    details       repeat, cell → the record's timeline and retainers
//	    artifacts     repeat, cell, name, 0, chunk → bytes
//
// Numbers in keys are big-endian and values are JSON. Since each sweep has
// buckets of its own, reading one costs the same however many others there are.
package tables

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"syscall"

	bolt "go.etcd.io/bbolt"
)

// The errors that callers can tell apart with errors.Is.
var (
	ErrNotFound  = errors.New("not found")
	ErrAmbiguous = errors.New("ambiguous")
	ErrDamaged   = errors.New("damaged")
	ErrNoSpace   = errors.New("the disk that holds the store is full")
)

// SpaceError marks a failure that freeing disk space would cure.
func SpaceError(err error) error {
	if errors.Is(err, syscall.ENOSPC) || errors.Is(err, syscall.EDQUOT) {
		return fmt.Errorf("%w: %w", ErrNoSpace, err)
	}
	return err
}

// DB is the records of an open store. It is safe for concurrent use.
type DB struct {
	db *bolt.DB
}

// New returns the records of a file in the current format.
func New(db *bolt.DB) *DB { return &DB{db} }

// Tx is a transaction. What it returns stays valid after it ends. It must not be
// held across a write to the network.
type Tx struct {
	tx *bolt.Tx
	// opened saves finding a sweep's bucket again for each result of a batch.
	opened map[string]*bolt.Bucket
}

// View runs fn on a consistent snapshot.
func (d *DB) View(fn func(*Tx) error) error {
	return d.db.View(func(tx *bolt.Tx) error { return fn(&Tx{tx: tx}) })
}

// Update runs fn and makes its writes durable, all of them or none.
func (d *DB) Update(fn func(*Tx) error) error {
	return SpaceError(d.db.Update(func(tx *bolt.Tx) error { return fn(&Tx{tx: tx}) }))
}

// Snapshot returns a consistent copy of the whole store and its size. The copy is
// staged in a nameless file beside the store, so a slow reader holds nothing up.
func (d *DB) Snapshot() (io.ReadCloser, int64, error) {
	f, err := os.CreateTemp(filepath.Dir(d.db.Path()), ".snapshot-*")
	if err != nil {
		return nil, 0, fmt.Errorf("stage a snapshot: %w", SpaceError(err))
	}
	var size int64
	if err = os.Remove(f.Name()); err == nil {
		err = d.db.View(func(tx *bolt.Tx) (err error) {
			size, err = tx.WriteTo(f)
			return err
		})
	}
	if err == nil {
		_, err = f.Seek(0, io.SeekStart)
	}
	if err != nil {
		return nil, 0, errors.Join(fmt.Errorf("stage a snapshot: %w", SpaceError(err)), f.Close())
	}
	return f, size, nil
}
