package tables

import (
	"encoding/binary"
	"encoding/json"
	"fmt"
	"strconv"
	"strings"

	bolt "go.etcd.io/bbolt"
)

const (
	bucketSweeps   = "sweeps"
	bucketIDs      = "ids"
	bucketKeys     = "keys"
	bucketMinHeaps = "minheaps"
	bucketData     = "data"

	bucketCells      = "cells"
	bucketIdentities = "identities"
	bucketSearches   = "searches"
	bucketTasks      = "tasks"
	bucketBriefs     = "briefs"
	bucketSummaries  = "summaries"
	bucketDetails    = "details"
	bucketArtifacts  = "artifacts"

	keySource     = "source"
	keyDefinition = "definition"
)

// Key names one trial.
type Key struct {
	Sweep  string
	Cell   int
	Repeat int
}

// String returns the trial's ID.
func (k Key) String() string {
	return k.Sweep + "-" + strconv.Itoa(k.Cell) + "-" + strconv.Itoa(k.Repeat)
}

// ParseKey is the inverse of Key.String.
func ParseKey(id string) (Key, error) {
	if parts := strings.Split(id, "-"); len(parts) == 3 {
		cell, cellErr := strconv.ParseUint(parts[1], 10, 31)
		repeat, repeatErr := strconv.ParseUint(parts[2], 10, 31)
		if k := (Key{parts[0], int(cell), int(repeat)}); cellErr == nil && repeatErr == nil && k.String() == id {
			return k, nil
		}
	}
	return Key{}, fmt.Errorf("trial %q %w", id, ErrNotFound)
}

// bytes puts the repeat first: trials finish round by round, so the writes of
// one commit fall near the end of the bucket.
func (k Key) bytes() []byte {
	return binary.BigEndian.AppendUint32(indexKey(k.Repeat), uint32(k.Cell))
}

func keyOf(sweep string, b []byte) Key {
	return Key{Sweep: sweep, Repeat: int(binary.BigEndian.Uint32(b)), Cell: int(binary.BigEndian.Uint32(b[4:]))}
}

func indexKey(i int) []byte { return binary.BigEndian.AppendUint32(make([]byte, 0, 8), uint32(i)) }

func numberKey(n uint64) []byte { return binary.BigEndian.AppendUint64(nil, n) }

func (t *Tx) root(name string) *bolt.Bucket { return t.tx.Bucket([]byte(name)) }

// data returns the bucket that holds a sweep's own buckets.
func (t *Tx) data(sweep string) (*bolt.Bucket, error) {
	if b := t.opened[sweep]; b != nil {
		return b, nil
	}
	number := t.root(bucketIDs).Get([]byte(sweep))
	if number == nil {
		return nil, fmt.Errorf("sweep %q %w", sweep, ErrNotFound)
	}
	b := t.root(bucketData).Bucket(number)
	if b == nil {
		return nil, fmt.Errorf("the store is %w: sweep %s has no data", ErrDamaged, sweep)
	}
	if t.opened == nil {
		t.opened = make(map[string]*bolt.Bucket)
	}
	t.opened[sweep] = b
	return b, nil
}

// part returns one of a sweep's own buckets.
func (t *Tx) part(sweep, name string) (*bolt.Bucket, error) {
	data, err := t.data(sweep)
	if err != nil {
		return nil, err
	}
	b := data.Bucket([]byte(name))
	if b == nil {
		return nil, fmt.Errorf("the store is %w: sweep %s has no %s", ErrDamaged, sweep, name)
	}
	return b, nil
}

func put[T any](b *bolt.Bucket, key []byte, value *T) error {
	data, err := json.Marshal(value)
	if err != nil {
		return err
	}
	return b.Put(key, data)
}

func decode[T any](data []byte, into *T) error {
	if err := json.Unmarshal(data, into); err != nil {
		return fmt.Errorf("the store is %w: unreadable %T: %w", ErrDamaged, *into, err)
	}
	return nil
}

// all decodes every value of one of a sweep's buckets, in the order of the keys.
func all[T any](t *Tx, sweep, name string) ([]T, error) {
	b, err := t.part(sweep, name)
	if err != nil {
		return nil, err
	}
	var values []T
	err = b.ForEach(func(_, data []byte) error {
		values = append(values, *new(T))
		return decode(data, &values[len(values)-1])
	})
	return values, err
}
