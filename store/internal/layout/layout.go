// Package layout names the buckets of a store, and seals their values.
//
// The file's layout, in format 2:
//
//	meta       "format" → the format version, in decimal and unsealed
//	sweeps     sweep number → Sweep
//	ids        sweep ID → sweep number
//	keys       idempotency key → sweep ID
//	minheaps   workload key → MinHeap
//	signouts   a browser session that was ended → when it would have expired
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
// Numbers in keys are big-endian, and the types are those of package tables, in
// JSON. Each value ends with a seal: the sweep's number (8 bytes), the Table (1),
// and a CRC-32C (4) of the key and of all before it. So a value says where it
// belongs, and can be salvaged when the way to it is lost.
package layout

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"hash/crc32"

	bolt "go.etcd.io/bbolt"
)

// Format is the version of the layout.
const Format = 2

// The names that are not those of tables.
const (
	BucketMeta = "meta"
	KeyFormat  = "format"
	BucketData = "data"

	KeySource     = "source"
	KeyDefinition = "definition"
)

// A Table is a kind of bucket. Its number is part of the format.
type Table byte

// The tables of the whole store, and from Files on those that each sweep has.
const (
	Sweeps Table = iota + 1
	IDs
	Keys
	MinHeaps
	SignOuts
	// Files is the sweep's bucket itself, which holds the rest.
	Files
	Cells
	Identities
	Searches
	Tasks
	Briefs
	Summaries
	Details
	Artifacts
	end
)

// String returns the bucket's name.
func (t Table) String() string {
	return [end]string{
		"", "sweeps", "ids", "keys", "minheaps", "signouts", "files",
		"cells", "identities", "searches", "tasks", "briefs", "summaries", "details", "artifacts",
	}[t]
}

// HoldsJSON reports whether the table's values are JSON.
func (t Table) HoldsJSON() bool {
	return t != IDs && t != Keys && t != SignOuts && t != Files && t != Identities && t != Artifacts
}

// A Place is one bucket. Sweep is 0 for a table of the whole store.
type Place struct {
	Sweep uint64
	Table Table
}

// PlaceOf finds the bucket at a path of names. Its Table is 0 if it is none of the
// tables, and its Sweep is set for all that lies within a sweep.
func PlaceOf(path []string) (p Place) {
	first, last := Sweeps, SignOuts
	if len(path) >= 2 && path[0] == BucketData && len(path[1]) == 8 {
		if p.Sweep = binary.BigEndian.Uint64([]byte(path[1])); len(path) == 2 {
			p.Table = Files
		}
		path, first, last = path[2:], Cells, end-1
	}
	for t := first; t <= last && len(path) == 1; t++ {
		if t.String() == path[0] {
			p.Table = t
		}
	}
	return p
}

// NumberKey is the key of a sweep's number.
func NumberKey(n uint64) []byte { return binary.BigEndian.AppendUint64(nil, n) }

// Create makes the buckets of an empty store.
func Create(tx *bolt.Tx) error {
	for t := Sweeps; t < Files; t++ {
		if _, err := tx.CreateBucket([]byte(t.String())); err != nil {
			return err
		}
	}
	if _, err := tx.CreateBucket([]byte(BucketData)); err != nil {
		return err
	}
	meta, err := tx.CreateBucket([]byte(BucketMeta))
	if err != nil {
		return err
	}
	return meta.Put([]byte(KeyFormat), fmt.Append(nil, Format))
}

// CreateSweep makes the buckets of a sweep.
func CreateSweep(tx *bolt.Tx, number uint64) error {
	files, err := tx.Bucket([]byte(BucketData)).CreateBucket(NumberKey(number))
	for t := Cells; t < end && err == nil; t++ {
		_, err = files.CreateBucket([]byte(t.String()))
	}
	return err
}

// Bucket returns nil if the store lacks it.
func (p Place) Bucket(tx *bolt.Tx) *bolt.Bucket {
	if p.Table < Files {
		return tx.Bucket([]byte(p.Table.String()))
	}
	b := tx.Bucket([]byte(BucketData))
	if b != nil {
		b = b.Bucket(NumberKey(p.Sweep))
	}
	if b == nil || p.Table == Files {
		return b
	}
	return b.Bucket([]byte(p.Table.String()))
}

const (
	placeBytes = 8 + 1
	sealBytes  = placeBytes + crc32.Size
)

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

// checksum starts from the format, so that no other format's value passes.
func checksum(key, value []byte) uint32 {
	return crc32.Update(crc32.Update(Format, castagnoli, key), castagnoli, value)
}

// Seal returns a copy of content as the value of a key in this place.
func (p Place) Seal(key, content []byte) []byte {
	value := append(make([]byte, 0, len(content)+sealBytes), content...)
	value = append(binary.BigEndian.AppendUint64(value, p.Sweep), byte(p.Table))
	return binary.BigEndian.AppendUint32(value, checksum(key, value))
}

// Unseal returns a value's content and the place that it was sealed for, if it and
// its key are as they were written.
func Unseal(key, value []byte) (content []byte, p Place, sound bool) {
	n := len(value) - sealBytes
	if n < 0 || checksum(key, value[:n+placeBytes]) != binary.BigEndian.Uint32(value[n+placeBytes:]) {
		return nil, p, false
	}
	p = Place{binary.BigEndian.Uint64(value[n:]), Table(value[n+8])}
	return value[:n:n], p, p.Table >= Sweeps && p.Table < end
}

// Describe names a value for a user. Its key may be damaged.
func (t Table) Describe(key []byte) string {
	if t < Briefs || len(key) < 8 {
		return fmt.Sprintf("the entry %.40q of its %v", key, t)
	}
	what := map[Table]string{Briefs: "the brief", Summaries: "the summary", Details: "the timeline"}[t]
	if t == Artifacts {
		name, _, _ := bytes.Cut(key[8:], []byte{0})
		what = fmt.Sprintf("a part of the artifact %.255q", name)
	}
	return fmt.Sprintf("%s of cell %d, repeat %d", what, binary.BigEndian.Uint32(key[4:]), binary.BigEndian.Uint32(key))
}
