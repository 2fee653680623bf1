// Package tables reads and writes the records of a store that package store has
// opened, checked and brought to the current format. It is importable only so that
// the coordinator can share it, and is not promised: any release may change it.
//
// Package layout lists the buckets. Since each sweep has its own, reading one costs
// the same however many others there are, and damage to one stays there.
package tables

import (
	"errors"
	"fmt"
	"strings"
	"sync"
	"syscall"

	bolt "go.etcd.io/bbolt"

	"github.com/gcfarm/gcfarm/store/internal/layout"
)

// The errors that callers can tell apart with errors.Is.
var (
	ErrNotFound  = errors.New("not found")
	ErrAmbiguous = errors.New("ambiguous")
	ErrDamaged   = errors.New("damaged")
	ErrNoSpace   = errors.New("the disk that holds the store is full")
)

// SpaceError marks a failure that freeing disk space would cure. It goes by the
// text, since bbolt keeps no more of some errors.
func SpaceError(err error) error {
	if err != nil && !errors.Is(err, ErrNoSpace) &&
		(strings.HasSuffix(err.Error(), syscall.ENOSPC.Error()) || strings.HasSuffix(err.Error(), syscall.EDQUOT.Error())) {
		return fmt.Errorf("%w: %w", ErrNoSpace, err)
	}
	return err
}

// DB is the records of an open store. It is safe for concurrent use.
type DB struct {
	// Replacing db takes both locks, in this order.
	writing sync.Mutex
	reading sync.RWMutex
	db      *bolt.DB
	// written holds the sweeps that were written to since the last Pause.
	written map[uint64]bool

	mu sync.Mutex
	// damage says what is wrong with each sweep that is set aside.
	damage map[uint64]string
}

// New returns the records of a file in the current format.
func New(db *bolt.DB) *DB {
	return &DB{db: db, written: map[uint64]bool{}, damage: map[uint64]string{}}
}

// Tx is a transaction. What it returns stays valid after it ends. It must not be
// held across a write to the network, or across another transaction.
type Tx struct {
	db *DB
	tx *bolt.Tx
	// numbers and opened save finding a bucket again for each result of a batch.
	numbers map[string]uint64
	opened  map[layout.Place]*bolt.Bucket
	// at is the table in use, which gets the blame if bbolt meets a broken page.
	at layout.Place
}

// View runs fn on a consistent snapshot.
func (d *DB) View(fn func(*Tx) error) error {
	d.reading.RLock()
	defer d.reading.RUnlock()
	return d.guard(d.db.View, fn)
}

// Update runs fn and makes its writes durable, all of them or none.
func (d *DB) Update(fn func(*Tx) error) error {
	d.writing.Lock()
	defer d.writing.Unlock()
	return SpaceError(d.guard(d.db.Update, fn))
}

// Bolt returns the transaction beneath, for package store to copy the file.
func (t *Tx) Bolt() *bolt.Tx { return t.tx }

// Pause runs fn while nothing writes and no earlier snapshot is read. fn learns
// which sweeps were written to since the last pause, and may return a file to
// take the place of the present one, which is then closed.
func (d *DB) Pause(fn func(db *bolt.DB, written map[uint64]bool) (*bolt.DB, error)) error {
	d.writing.Lock()
	defer d.writing.Unlock()
	d.replace(d.db)
	next, err := fn(d.db, d.written)
	if d.written = map[uint64]bool{}; next != nil {
		err = errors.Join(err, d.replace(next).Close())
	}
	return err
}

// replace waits for the readers.
func (d *DB) replace(next *bolt.DB) (old *bolt.DB) {
	d.reading.Lock()
	defer d.reading.Unlock()
	old, d.db = d.db, next
	return old
}

// Close waits for open transactions and closes the file.
func (d *DB) Close() error {
	return d.Pause(func(db *bolt.DB, _ map[uint64]bool) (*bolt.DB, error) { return nil, db.Close() })
}
