package store

import (
	"errors"
	"fmt"
	"os"
	"runtime/debug"
	"strconv"

	bolt "go.etcd.io/bbolt"
)

// Where a store says which format it has. Package tables describes the rest.
const (
	bucketMeta = "meta"
	keyFormat  = "format"
)

// A migration takes a store from one format to the next.
type migration func(*bolt.Tx) error

// migrations returns the steps from an empty file, format 0, to the current
// format. A released step never changes: a new format appends one, and adds a
// fixture to testdata.
func migrations() []migration {
	return []migration{createFormat1}
}

func latestFormat(steps []migration) int { return len(steps) }

func createFormat1(tx *bolt.Tx) error {
	for _, name := range []string{bucketMeta, "sweeps", "ids", "keys", "minheaps", "data"} {
		if _, err := tx.CreateBucket([]byte(name)); err != nil {
			return err
		}
	}
	return nil
}

// upgrade applies the missing steps in one transaction, so a failed migration
// leaves the old format whole. A current store is not written to, which lets it
// open on a full disk.
func upgrade(db *bolt.DB, steps []migration) error {
	var from int
	err := db.View(func(tx *bolt.Tx) (err error) {
		from, err = formatOf(tx)
		return err
	})
	if err != nil || from == latestFormat(steps) {
		return err
	}
	return db.Update(func(tx *bolt.Tx) error {
		for format := from; format < latestFormat(steps); format++ {
			if err := steps[format](tx); err != nil {
				return fmt.Errorf("migrate from format %d to %d: %w", format, format+1, err)
			}
		}
		return tx.Bucket([]byte(bucketMeta)).Put([]byte(keyFormat), []byte(strconv.Itoa(latestFormat(steps))))
	})
}

func formatOf(tx *bolt.Tx) (int, error) {
	meta := tx.Bucket([]byte(bucketMeta))
	if meta == nil {
		if first, _ := tx.Cursor().First(); first != nil {
			return 0, errors.New("it is a bbolt file of another program")
		}
		return 0, nil
	}
	format, err := strconv.Atoi(string(meta.Get([]byte(keyFormat))))
	if err != nil || format < 1 {
		return 0, errors.New("it has no format version")
	}
	return format, nil
}

// Verify checks, without writing to it, that the file at path is a consistent
// store which this release can open. The store must not be open.
func Verify(path string) error {
	return verify(path, latestFormat(migrations()))
}

func verify(path string, latest int) (err error) {
	info, err := os.Stat(path)
	switch {
	case err != nil:
		return err
	case info.Size() == 0:
		return damaged(path, errors.New("the file is empty"))
	}
	// bbolt trusts its pages: a bad one is a panic or a fault in the mapping.
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	defer func() {
		if r := recover(); r != nil {
			err = damaged(path, fmt.Errorf("%v", r))
		}
	}()
	db, err := bolt.Open(path, 0o600, &bolt.Options{ReadOnly: true, Timeout: lockTimeout})
	if err != nil {
		return openError(path, err)
	}
	defer func() { err = errors.Join(err, db.Close()) }()
	return db.View(func(tx *bolt.Tx) error {
		if info, err = os.Stat(path); err == nil && info.Size() < tx.Size() {
			return damaged(path, fmt.Errorf("it is cut off at %d of %d bytes", info.Size(), tx.Size()))
		}
		format, err := formatOf(tx)
		if err != nil {
			return damaged(path, err)
		}
		if format > latest {
			return fmt.Errorf("store %s was %w: it has format %d, and this release reads up to format %d; upgrade gcfarm (the file is unchanged)",
				path, ErrNewerFormat, format, latest)
		}
		// Check runs on a goroutine of its own, where a fault would end the
		// process, so every page is touched here first.
		touch(tx.Cursor().Bucket())
		var first error
		for problem := range tx.Check() {
			if first == nil {
				first = damaged(path, problem)
			}
		}
		return first
	})
}

func touch(b *bolt.Bucket) {
	c := b.Cursor()
	for k, v := c.First(); k != nil; k, v = c.Next() {
		if v == nil {
			if child := b.Bucket(k); child != nil {
				touch(child)
			}
		}
	}
}

func damaged(path string, cause error) error {
	return fmt.Errorf("store %s is %w, or is not a gcfarm store (%w); the file is unchanged: move it away, and restore a backup or start afresh",
		path, ErrDamaged, cause)
}
