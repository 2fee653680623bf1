package tables_test

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"path/filepath"
	"testing"
	"testing/iotest"

	"github.com/gcfarm/gcfarm/store"
	"github.com/gcfarm/gcfarm/store/tables"
	"github.com/gcfarm/gcfarm/store/trial"
)

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// filled opens a store with one sweep, "abc", of so many results, and checks its
// consistency when the test ends.
func filled(t *testing.T, results int) *tables.DB {
	t.Helper()
	path := filepath.Join(t.TempDir(), store.FileName)
	s, err := store.Open(path)
	check(t, err)
	t.Cleanup(func() { check(t, errors.Join(s.Close(), store.Verify(path))) })
	check(t, s.Tables().Update(func(tx *tables.Tx) error {
		err := tx.CreateSweep(&tables.Sweep{ID: "abc"}, []byte("source"), nil)
		for i := range results {
			k := tables.Key{Sweep: "abc", Cell: i % 7, Repeat: i / 7}
			r := trial.Record{ID: k.String(), Status: trial.OK, Timeline: &trial.Timeline{Thinned: true}}
			if i%2 == 1 { // only these are more than their brief
				r.Counters = map[string]int64{"n": 1}
			}
			err = errors.Join(err, tx.PutResult(k, &r))
		}
		return err
	}))
	return s.Tables()
}

func TestScanSeesEveryRecordOnceAcrossPages(t *testing.T) {
	const n = 3*tables.PageRecords + 5
	s := filled(t, n)
	var summaries, briefs []trial.Record
	check(t, s.View(func(tx *tables.Tx) error {
		keys, err := tx.Keys("abc")
		check(t, err)
		briefs, err = tx.Briefs(keys)
		check(t, err)
		summaries, err = tx.Summaries(keys)
		return err
	}))
	i := 0
	for r, err := range s.Scan("abc") {
		check(t, err)
		want := fmt.Sprintf("abc-%d-%d", i%7, i/7)
		if r.ID != want || r.Timeline == nil || summaries[i].ID != want || summaries[i].Timeline != nil {
			t.Fatalf("record %d is %+v, and its summary %+v", i, r, summaries[i])
		}
		if len(r.Counters) != i%2 || len(summaries[i].Counters) != i%2 || briefs[i].ID != want || briefs[i].Counters != nil {
			t.Fatalf("record %d has the counters %v, its summary %v, and its brief is %+v", i, r.Counters, summaries[i].Counters, briefs[i])
		}
		if open := s.OpenTransactions(); open != 0 {
			t.Fatalf("%d transactions are open during the callback", open)
		}
		i++
	}
	if i != n || len(summaries) != n {
		t.Errorf("got %d records and %d summaries", i, len(summaries))
	}
}

func TestResultIsNeverOverwritten(t *testing.T) {
	s := filled(t, 1)
	if s.Update(func(tx *tables.Tx) error { return tx.PutResult(tables.Key{Sweep: "abc"}, &trial.Record{}) }) == nil {
		t.Error("a second result was stored")
	}
}

func TestSweepIsFoundByAUniquePrefix(t *testing.T) {
	s := filled(t, 0)
	check(t, s.Update(func(tx *tables.Tx) error { return tx.CreateSweep(&tables.Sweep{ID: "abd"}, nil, nil) }))
	check(t, s.View(func(tx *tables.Tx) error {
		for ref, want := range map[string]string{"abc": "abc", "ABD": "abd", "latest": "abd"} {
			if got, err := tx.Sweep(ref); err != nil || got.ID != want {
				t.Errorf("%q is %q: %v", ref, got.ID, err)
			}
		}
		for ref, want := range map[string]error{"ab": tables.ErrAmbiguous, "": tables.ErrNotFound, "abcd": tables.ErrNotFound, "z": tables.ErrNotFound} {
			if _, err := tx.Sweep(ref); !errors.Is(err, want) {
				t.Errorf("%q: %v", ref, err)
			}
		}
		return nil
	}))
}

func TestArtifactsOfEverySizeReadBack(t *testing.T) {
	s := filled(t, 0)
	content := make([]byte, tables.ChunkBytes*tables.ChunksPerCommit+tables.ChunkBytes+1)
	_, _ = rand.NewChaCha8([32]byte{}).Read(content)
	for i, size := range []int{0, 1, tables.ChunkBytes, tables.ChunkBytes * tables.ChunksPerCommit, len(content)} {
		k := tables.Key{Sweep: "abc", Cell: i}
		_, err := s.WriteArtifact(k, "log", bytes.NewReader(make([]byte, 2*tables.ChunkBytes))) // an earlier attempt
		check(t, err)
		n, err := s.WriteArtifact(k, "log", bytes.NewReader(content[:size]))
		check(t, err)
		check(t, s.Update(func(tx *tables.Tx) error {
			return tx.PutResult(k, &trial.Record{Artifacts: []trial.Artifact{{Name: "log", Bytes: n}}})
		}))
		r, err := s.Artifact(k, "log")
		check(t, err)
		got, err := io.ReadAll(r)
		if err != nil || !bytes.Equal(got, content[:size]) {
			t.Errorf("%d bytes came back as %d: %v", size, len(got), err)
		}
		if _, err := s.Artifact(k, "other"); !errors.Is(err, tables.ErrNotFound) {
			t.Errorf("an unlisted artifact: %v", err)
		}
	}
	if _, err := s.WriteArtifact(tables.Key{Sweep: "abc", Repeat: 1}, "log", iotest.ErrReader(io.ErrClosedPipe)); !errors.Is(err, io.ErrClosedPipe) {
		t.Errorf("a broken source: %v", err)
	}
}
