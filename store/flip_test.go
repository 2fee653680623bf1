package store

import (
	"bytes"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/gcfarm/gcfarm/store/internal/layout"
	"github.com/gcfarm/gcfarm/store/internal/pages"
	"github.com/gcfarm/gcfarm/store/tables"
	"github.com/gcfarm/gcfarm/store/trial"
)

// addSweep stores a sweep that has something in every table.
func addSweep(t testing.TB, db *tables.DB, id string, results, artifactBytes int) {
	t.Helper()
	s := tables.Sweep{ID: id, IdempotencyKey: "key of " + id, Planned: true, Cells: 3, Total: results, Statuses: map[trial.Status]int{trial.OK: results}}
	s.EndedAt = time.Unix(1e9, 0).UTC()
	check(t, db.Update(func(tx *tables.Tx) error {
		cells := make([]tables.Cell, s.Cells)
		for i := range cells {
			cells[i].Spec.Cell = trial.Cell{Collector: "g1", CPUs: i + 1, Hardware: "small"}
		}
		return errors.Join(
			tx.CreateSweep(&s, []byte("source of "+id), nil), tx.PutCells(id, cells), tx.PutSearch(id, 0, &tables.Search{Key: id}),
			tx.PutMinHeap(id, tables.MinHeap{Bytes: 1 << 20, Sweep: id}), tx.PutTask(id, &tables.Task{ID: "task"}),
		)
	}))
	artifact := bytes.Repeat([]byte(id), artifactBytes/len(id))
	_, err := db.WriteArtifact(tables.Key{Sweep: id}, "log", bytes.NewReader(artifact))
	check(t, err)
	check(t, db.Update(func(tx *tables.Tx) (err error) {
		for i := range results {
			k := tables.Key{Sweep: id, Cell: i % s.Cells, Repeat: i / s.Cells}
			r := trial.Record{ID: k.String(), Sweep: id, Collector: "g1", Status: trial.OK, WallNS: new(int64(238983285 + i))}
			if i == 0 {
				r.Artifacts = []trial.Artifact{{Name: "log", Bytes: int64(len(artifact))}}
			}
			if i%2 == 0 {
				r.Counters, r.Timeline = map[string]int64{"n": int64(i)}, &trial.Timeline{Pauses: make([]trial.Span, i%5)}
			}
			err = errors.Join(err, tx.PutResult(k, &r))
		}
		return err
	}))
}

// contents reads all that a store shows, by "SWEEP PART", and counts the reads that
// report damage. Any other error fails the test.
func contents(t testing.TB, db *tables.DB) (all map[string]string, damaged int) {
	t.Helper()
	all = map[string]string{}
	add := func(name string, err error, value any) {
		if errors.Is(err, ErrDamaged) {
			damaged++
			return
		}
		text, jsonErr := json.Marshal(value)
		check(t, errors.Join(err, jsonErr))
		all[name] = string(text)
	}
	var sweeps []tables.Sweep
	check(t, db.View(func(tx *tables.Tx) (err error) {
		sweeps, err = tx.Sweeps(math.MaxUint64, 1000)
		return err
	}))
	for _, s := range sweeps {
		if s.Damage != nil {
			damaged++
			continue
		}
		add(s.ID+" status", nil, s)
		for name, read := range map[string]func(*tables.Tx) (any, error){
			"source":   func(tx *tables.Tx) (any, error) { return tx.Source(s.ID) },
			"key":      func(tx *tables.Tx) (any, error) { return tx.SweepWithKey("key of " + s.ID) },
			"cell":     func(tx *tables.Tx) (any, error) { return tx.Cell(s.ID, 1) },
			"searches": func(tx *tables.Tx) (any, error) { return tx.Searches(s.ID) },
			"tasks":    func(tx *tables.Tx) (any, error) { return tx.Tasks(s.ID) },
			"min heap": func(tx *tables.Tx) (any, error) { return tx.MinHeap(s.ID) },
		} {
			var value any
			err := db.View(func(tx *tables.Tx) (err error) {
				value, err = read(tx)
				return err
			})
			if !errors.Is(err, tables.ErrNotFound) {
				add(s.ID+" "+name, err, value)
			}
		}
		for r, err := range db.Scan(s.ID) {
			if add(s.ID+" trial "+r.ID, err, r); len(r.Artifacts) > 0 {
				file, err := db.Artifact(tables.Key{Sweep: s.ID}, "log")
				check(t, err)
				data, err := io.ReadAll(file)
				add(s.ID+" artifact", err, data)
			}
		}
	}
	return all, damaged
}

// opened returns the contents of the store at path, after a write to it.
func opened(t testing.TB, path string) (map[string]string, int, error) {
	t.Helper()
	s, err := Open(path)
	if err != nil {
		return nil, 0, err
	}
	defer func() { check(t, s.Close()) }()
	check(t, s.Tables().Update(func(tx *tables.Tx) error { return tx.SignOut("session", time.Now()) }))
	all, damaged := contents(t, s.Tables())
	return all, damaged, nil
}

// sample returns a store with branch pages, overflow pages, inline buckets and the
// free pages of a deleted sweep, cut off after its last page.
func sample(t *testing.T) (file []byte, want map[string]string) {
	path := filepath.Join(t.TempDir(), FileName)
	s, err := Open(path)
	check(t, err)
	for i, id := range []string{"aaa", "bbb", "gone", "ccc"} {
		addSweep(t, s.Tables(), id, []int{60, 2, 6, 20}[i], []int{9000, 30, 30, 300}[i])
	}
	check(t, s.Delete(t.Context(), func(tx *tables.Tx) (tables.Sweep, error) { return tx.Sweep("gone") }))
	want, _ = contents(t, s.Tables())
	used, free := s.usage()
	check(t, s.Close())
	return readFile(t, path)[:used+free], want
}

// flipBits checks that each flip is reported or harmless, that a store which opens
// shows nothing false, and that a salvage keeps all but a little and says so.
func flipBits(t *testing.T, seed uint64, flips int) {
	good, want := sample(t)
	random, pageSize, dir := rand.New(rand.NewPCG(seed, 0)), os.Getpagesize(), t.TempDir()
	path, salvaged := filepath.Join(dir, FileName), filepath.Join(dir, "salvaged.db")
	tally := map[string]int{}
	for range flips {
		// Half go to a page's header and first elements, and few to the zeros after its last.
		at := random.IntN(len(good))
		for try := 0; try < 4 && good[at] == 0; try++ {
			at = random.IntN(len(good))
		}
		if random.IntN(2) == 0 {
			at = at/pageSize*pageSize + random.IntN(80)
		}
		bit := random.IntN(8)
		bad := bytes.Clone(good)
		bad[at] ^= 1 << bit
		check(t, os.WriteFile(path, bad, 0o600))
		where := fmt.Sprintf("bit %d of byte %d of page %d (seed %d)", bit, at%pageSize, at/pageSize, seed)

		verdict := Verify(path)
		if verdict != nil && !errors.Is(verdict, ErrDamaged) && !errors.Is(verdict, ErrNewerFormat) {
			t.Fatalf("%s: %v", where, verdict)
		}
		if verdict != nil {
			tally[checkSalvage(t, where, path, salvaged, want)]++
		}
		got, damaged, err := opened(t, path)
		for name, value := range got {
			if value != want[name] {
				t.Fatalf("%s: %s is served as %.300s, and was %.300s", where, name, value, want[name])
			}
		}
		switch whole := maps.Equal(got, want); {
		case verdict == nil && !whole:
			t.Fatalf("%s is not reported, and leaves %d of %d parts: %v", where, len(got), len(want), err)
		case verdict == nil:
			tally["harmless"]++
		case err != nil:
			if tally["refused"]++; !bytes.Equal(readFile(t, path), bad) {
				t.Fatalf("%s: the refused file was changed", where)
			}
		case damaged == 0:
			t.Fatalf("%s: the store opens and reports nothing of %v", where, verdict)
		default:
			tally["set aside"]++
		}
	}
	t.Log(tally)
	for _, outcome := range []string{"harmless", "refused", "set aside", "salvaged whole", "salvaged in part"} {
		if tally[outcome] == 0 {
			t.Errorf("no flip ended as %q", outcome)
		}
	}
}

func checkSalvage(t *testing.T, where, from, to string, want map[string]string) string {
	_, findings, err := Salvage(t.Context(), from, to)
	if err = errors.Join(err, Verify(to)); err != nil || len(findings) == 0 {
		t.Fatalf("%s: the salvage found %q: %v", where, findings, err)
	}
	got, damaged, err := opened(t, to)
	check(t, errors.Join(err, os.Remove(to)))
	lost := 0
	for name, value := range want {
		if strings.Contains(name, " trial ") && got[name] != value {
			// A record that has lost a part keeps the rest.
			_, wall, _ := strings.Cut(value, `"wall_ns":`)
			if lost++; got[name] != "" && !strings.Contains(got[name], `"wall_ns":`+wall[:9]) {
				t.Fatalf("%s: %s is salvaged as %s", where, name, got[name])
			}
			if !strings.Contains(strings.Join(findings, "\n"), "sweep "+name[:3]) {
				t.Fatalf("%s: %s is not whole, and the salvage found only %q", where, name, findings)
			}
		}
	}
	// One value is the most that a flip can cost, but that may be a small bucket.
	if _, back := got["gone status"]; back || damaged > 0 || lost > 10 {
		t.Fatalf("%s: the salvage lost %d records, left %d damaged and brought a deleted sweep back (%t): %q", where, lost, damaged, back, findings)
	}
	if lost > 0 {
		return "salvaged in part"
	}
	return "salvaged whole"
}

func TestFlippedBitsAreReportedOrHarmless(t *testing.T) { flipBits(t, 1, 150) }

func TestDamageWhileOpenIsFoundOnReading(t *testing.T) {
	good, _ := sample(t)
	for name, flip := range map[string]func(page []byte, value int) (at int, mask byte){
		"a digit":           func(_ []byte, value int) (int, byte) { return value, 4 },
		"the page's number": func([]byte, int) (int, byte) { return 1, 64 },
		"a position":        func([]byte, int) (int, byte) { return 23, 16 },
		"a value's size":    func([]byte, int) (int, byte) { return 31, 16 },
	} {
		t.Run(name, func(t *testing.T) {
			path := filepath.Join(t.TempDir(), FileName)
			check(t, os.WriteFile(path, good, 0o600))
			s, err := Open(path)
			check(t, err)
			defer func() { check(t, s.Close()) }()
			value := bytes.Index(good, []byte("238983336")) // of a trial that only the first sweep has
			page := value / os.Getpagesize() * os.Getpagesize()
			at, mask := flip(good[page:], value-page)
			_, err = s.file.WriteAt([]byte{good[page+at] ^ mask}, int64(page+at))
			check(t, err)
			got, damaged := contents(t, s.Tables())
			if damaged == 0 || got["aaa trial aaa-0-17"] != "" || got["ccc trial ccc-0-0"] == "" {
				t.Errorf("%d reads failed, and %d parts are left", damaged, len(got))
			}
			if _, _, err := s.Backup(t.Context()); !errors.Is(err, ErrDamaged) {
				t.Errorf("a backup: %v", err)
			}
		})
	}
}

func TestSalvageFollowsNoPointerIntoADeletedSweep(t *testing.T) {
	good, want := sample(t)
	file, err := pages.Open(bytes.NewReader(good), int64(len(good)))
	check(t, err)
	free, _, err := file.Free()
	check(t, err)
	// The keys of the first two sweeps, each followed by its root page and a sequence.
	first, second := layout.NumberKey(1), layout.NumberKey(2)
	dir := t.TempDir()
	for _, page := range free {
		bad := bytes.Clone(good)
		for at := range len(bad) - 32 {
			if bytes.Equal(bad[at:at+8], first) && bytes.Equal(bad[at+24:at+32], second) {
				binary.NativeEndian.PutUint64(bad[at+8:], page)
			}
		}
		// An older state of the sweep itself is no different from a flaw in the list.
		if !bytes.Contains(good[int64(page)*file.PageSize:][:file.PageSize], []byte("source of aaa")) {
			check(t, os.WriteFile(filepath.Join(dir, FileName), bad, 0o600))
			checkSalvage(t, fmt.Sprint("a pointer to page ", page), filepath.Join(dir, FileName), filepath.Join(dir, "salvaged.db"), want)
		}
	}
}
