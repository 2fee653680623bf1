package store

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/iotest"

	bolt "go.etcd.io/bbolt"

	"github.com/gcfarm/gcfarm/internal/trial"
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
	check(t, s.Update(func(tx *Tx) error {
		err := tx.CreateSweep(&Sweep{ID: "abc"}, []byte("source"), nil)
		for i := range results {
			k := Key{Sweep: "abc", Cell: i % 7, Repeat: i / 7}
			r := trial.Record{ID: k.String(), Status: trial.OK, Timeline: &trial.Timeline{Thinned: true}}
			if i%2 == 1 { // only these are more than their brief
				r.Counters = map[string]int64{"n": 1}
			}
			err = errors.Join(err, tx.PutResult(k, &r))
		}
		return err
	}))
	check(t, s.Close())
	return path
}

// opened opens a store, and checks its consistency when the test ends.
func opened(t *testing.T, path string) *Store {
	t.Helper()
	s, err := Open(path)
	check(t, err)
	t.Cleanup(func() { check(t, errors.Join(s.Close(), Verify(path))) })
	return s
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
		"text":            []byte("this is no store\n"),
		"cut off":         good[:20*page],
		"both meta pages": noise(0, 2*page),
		"all other pages": noise(2*page, len(good)),
		"one inner page":  noise(12*page, 13*page),
		"zeroed":          append(bytes.Clone(good[:2*page]), make([]byte, len(good)-2*page)...),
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

func TestMigrationIsAtomicAndNewerFormatIsRefused(t *testing.T) {
	path := filled(t, 10)
	ran := 0
	addBucket := func(tx *bolt.Tx) error {
		ran++
		_, err := tx.CreateBucket([]byte("added"))
		return err
	}
	errBroken := errors.New("broken")
	if _, err := open(path, append(migrations(), addBucket, func(*bolt.Tx) error { return errBroken })); !errors.Is(err, errBroken) {
		t.Fatalf("got %v", err)
	}
	check(t, Verify(path)) // still the current format

	for range 2 {
		s, err := open(path, append(migrations(), addBucket))
		check(t, err)
		n := 0
		check(t, errors.Join(s.Scan("abc", func(trial.Record) error { n++; return nil }), s.Close()))
		if n != 10 || ran != 2 {
			t.Errorf("%d results are left, and the step ran %d times", n, ran)
		}
	}
	refused(t, path, ErrNewerFormat)
}

func TestOpenStoreIsLocked(t *testing.T) {
	t.Parallel()
	path := filled(t, 0)
	opened(t, path)
	refused(t, path, ErrLocked)
}

func TestScanSeesEveryRecordOnceAcrossPages(t *testing.T) {
	const n = 3*pageRecords + 5
	s := opened(t, filled(t, n))
	var summaries, briefs []trial.Record
	check(t, s.View(func(tx *Tx) error {
		keys, err := tx.Keys("abc")
		check(t, err)
		briefs, err = tx.Briefs(keys)
		check(t, err)
		summaries, err = tx.Summaries(keys)
		return err
	}))
	i := 0
	check(t, s.Scan("abc", func(r trial.Record) error {
		want := fmt.Sprintf("abc-%d-%d", i%7, i/7)
		if r.ID != want || r.Timeline == nil || summaries[i].ID != want || summaries[i].Timeline != nil {
			return fmt.Errorf("record %d is %+v, and its summary %+v", i, r, summaries[i])
		}
		if len(r.Counters) != i%2 || len(summaries[i].Counters) != i%2 || briefs[i].ID != want || briefs[i].Counters != nil {
			return fmt.Errorf("record %d has the counters %v, its summary %v, and its brief is %+v", i, r.Counters, summaries[i].Counters, briefs[i])
		}
		if open := s.db.Stats().OpenTxN; open != 0 {
			return fmt.Errorf("%d transactions are open during the callback", open)
		}
		i++
		return nil
	}))
	if i != n || len(summaries) != n {
		t.Errorf("got %d records and %d summaries", i, len(summaries))
	}
}

func TestResultIsNeverOverwritten(t *testing.T) {
	s := opened(t, filled(t, 1))
	if s.Update(func(tx *Tx) error { return tx.PutResult(Key{Sweep: "abc"}, &trial.Record{}) }) == nil {
		t.Error("a second result was stored")
	}
}

func TestSweepIsFoundByAUniquePrefix(t *testing.T) {
	s := opened(t, filled(t, 0))
	check(t, s.Update(func(tx *Tx) error { return tx.CreateSweep(&Sweep{ID: "abd"}, nil, nil) }))
	check(t, s.View(func(tx *Tx) error {
		for ref, want := range map[string]string{"abc": "abc", "ABD": "abd", "latest": "abd"} {
			if got, err := tx.Sweep(ref); err != nil || got.ID != want {
				t.Errorf("%q is %q: %v", ref, got.ID, err)
			}
		}
		for ref, want := range map[string]error{"ab": ErrAmbiguous, "": ErrNotFound, "abcd": ErrNotFound, "z": ErrNotFound} {
			if _, err := tx.Sweep(ref); !errors.Is(err, want) {
				t.Errorf("%q: %v", ref, err)
			}
		}
		return nil
	}))
}

func TestArtifactsOfEverySizeReadBack(t *testing.T) {
	s := opened(t, filled(t, 0))
	content := make([]byte, chunkBytes*chunksPerCommit+chunkBytes+1)
	_, _ = rand.NewChaCha8([32]byte{}).Read(content)
	for i, size := range []int{0, 1, chunkBytes, chunkBytes * chunksPerCommit, len(content)} {
		k := Key{Sweep: "abc", Cell: i}
		_, err := s.WriteArtifact(k, "log", bytes.NewReader(make([]byte, 2*chunkBytes))) // an earlier attempt
		check(t, err)
		n, err := s.WriteArtifact(k, "log", bytes.NewReader(content[:size]))
		check(t, err)
		check(t, s.Update(func(tx *Tx) error {
			return tx.PutResult(k, &trial.Record{Artifacts: []trial.Artifact{{Name: "log", Bytes: n}}})
		}))
		r, err := s.Artifact(k, "log")
		check(t, err)
		got, err := io.ReadAll(r)
		if err != nil || !bytes.Equal(got, content[:size]) {
			t.Errorf("%d bytes came back as %d: %v", size, len(got), err)
		}
		if _, err := s.Artifact(k, "other"); !errors.Is(err, ErrNotFound) {
			t.Errorf("an unlisted artifact: %v", err)
		}
	}
	if _, err := s.WriteArtifact(Key{Sweep: "abc"}, "log", iotest.ErrReader(io.ErrClosedPipe)); !errors.Is(err, io.ErrClosedPipe) {
		t.Errorf("a broken source: %v", err)
	}
}
