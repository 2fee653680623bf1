package store

import (
	"bytes"
	"errors"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"

	bolt "go.etcd.io/bbolt"

	"github.com/gcfarm/gcfarm/store/tables"
	"github.com/gcfarm/gcfarm/store/trial"
)

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// filled creates a store with one sweep, "abc", of so many results.
func filled(t *testing.T, results int) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), FileName)
	s, err := Open(path)
	check(t, err)
	check(t, s.Tables().Update(func(tx *tables.Tx) error {
		err := tx.CreateSweep(&tables.Sweep{ID: "abc"}, []byte("source"), nil)
		for i := range results {
			k := tables.Key{Sweep: "abc", Cell: i % 7, Repeat: i / 7}
			err = errors.Join(err, tx.PutResult(k, &trial.Record{ID: k.String(), Status: trial.OK, Timeline: &trial.Timeline{Thinned: true}}))
		}
		return err
	}))
	check(t, s.Close())
	return path
}

func readFile(t *testing.T, path string) []byte {
	t.Helper()
	data, err := os.ReadFile(path)
	check(t, err)
	return data
}

func refused(t *testing.T, path string, want error) {
	t.Helper()
	before := readFile(t, path)
	s, err := Open(path)
	if err == nil {
		check(t, s.Close())
	}
	if !errors.Is(err, want) || !strings.Contains(err.Error(), path) {
		t.Errorf("got %v, want %v", err, want)
	}
	if !bytes.Equal(before, readFile(t, path)) {
		t.Error("the file was changed")
	}
}

func TestDamagedStoreIsRefusedUntouched(t *testing.T) {
	good := readFile(t, filled(t, 2000))
	page := os.Getpagesize()
	noise := func(from, to int) []byte {
		data := bytes.Clone(good)
		_, _ = rand.NewChaCha8([32]byte{}).Read(data[from:to])
		return data
	}
	for name, data := range map[string][]byte{
		"text":              []byte("this is no store\n"),
		"cut off":           good[:20*page],
		"both meta pages":   noise(0, 2*page),
		"all other pages":   noise(2*page, len(good)),
		"keys out of order": bytes.ReplaceAll(good, []byte("sweeps"), []byte("aweeps")),
		"zeroed":            append(bytes.Clone(good[:2*page]), make([]byte, len(good)-2*page)...),
	} {
		t.Run(name, func(t *testing.T) {
			path := filepath.Join(t.TempDir(), FileName)
			check(t, os.WriteFile(path, data, 0o600))
			refused(t, path, ErrDamaged)
		})
	}
}

func TestOtherProgramsFileIsRefused(t *testing.T) {
	path := filepath.Join(t.TempDir(), FileName)
	db, err := bolt.Open(path, 0o600, nil)
	check(t, err)
	check(t, errors.Join(db.Update(func(tx *bolt.Tx) error {
		_, err := tx.CreateBucket([]byte("theirs"))
		return err
	}), db.Close()))
	refused(t, path, ErrDamaged)
}

func TestNewerFormatIsRefused(t *testing.T) {
	path := filled(t, 10)
	db, err := bolt.Open(path, 0o600, nil)
	check(t, err)
	check(t, errors.Join(db.Update(func(tx *bolt.Tx) error { return tx.Bucket([]byte("meta")).Put([]byte("format"), []byte("99")) }), db.Close()))
	refused(t, path, ErrNewerFormat)
}

func TestOpenStoreIsLocked(t *testing.T) {
	t.Parallel()
	path := filled(t, 0)
	s, err := Open(path)
	check(t, err)
	refused(t, path, ErrLocked)
	check(t, errors.Join(s.Close(), Verify(path)))
}
