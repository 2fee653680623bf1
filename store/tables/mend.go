package tables

import (
	"cmp"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/gcfarm/gcfarm/store/internal/layout"
	"github.com/gcfarm/gcfarm/store/trial"
)

// Mend makes a whole sweep of the values that were salvaged of it, and returns its ID
// and what it lacks. harmed says that it is known to have lost something. A sweep
// that has does not run on, since its plan may have holes.
func (t *Tx) Mend(number uint64, harmed bool) (id string, lacks []string, err error) {
	if (layout.Place{Sweep: number, Table: layout.Files}).Bucket(t.tx) == nil {
		if err := layout.CreateSweep(t.tx, number); err != nil {
			return "", nil, err
		}
	}
	var s Sweep
	found, err := load(t.root(layout.Sweeps), layout.NumberKey(number), &s)
	if err == nil && !found {
		s, lacks = t.standIn(number), append(lacks, "its name, labels and settings are lost")
	}
	if err = cmp.Or(err, t.index(&s)); err != nil {
		return s.ID, nil, err
	}
	statuses, lost, err := t.mendResults(&s)
	if err != nil {
		return s.ID, nil, err
	}
	lacks = append(lacks, lost...)
	had := s.Finished()
	s.Statuses = statuses
	have := s.Finished()
	if have < had {
		lacks = append(lacks, fmt.Sprintf("it has lost %d of its %d results", had-have, had))
	}
	cells, err := t.part(s.ID, layout.Cells)
	if err != nil {
		return s.ID, nil, err
	}
	if n := cells.Stats().KeyN; s.Planned && n < s.Cells {
		lacks = append(lacks, fmt.Sprintf("it has lost the plan of %d of its %d cells", s.Cells-n, s.Cells))
	}
	if !harmed && len(lacks) == 0 {
		return s.ID, nil, nil
	}
	if s.EndedAt.IsZero() {
		s.Cancelled, s.EndedAt, lacks = true, time.Now().UTC(), append(lacks, "it is cancelled, since it cannot safely go on")
	}
	s.Total = have
	s.Warnings = append(s.Warnings, trial.Warning{Code: "salvaged", Message: "this sweep was salvaged from a damaged store, and parts of it may be missing"})
	tasks, err := t.part(s.ID, layout.Tasks)
	if err != nil {
		return s.ID, nil, err
	}
	return s.ID, lacks, errors.Join(tasks.deleteIf(func([]byte) bool { return true }), t.PutSweep(&s))
}

// standIn takes the place of a sweep's lost status.
func (t *Tx) standIn(number uint64) Sweep {
	s := Sweep{ID: t.idOf(number), Number: number, Planned: true, CreatedAt: time.Now().UTC()}
	key, value := layout.Place{Sweep: number, Table: layout.Briefs}.Bucket(t.tx).Cursor().First()
	var r trial.Record
	if content, _, _ := layout.Unseal(key, value); json.Unmarshal(content, &r) == nil && r.Sweep != "" {
		s.ID = r.Sweep
	} else if t.root(layout.IDs).Get([]byte(s.ID)) == nil {
		s.ID = fmt.Sprintf("%012x", number)
	}
	return s
}

// mendResults gives each summary its brief again, takes from each record the
// artifacts that are not whole, and counts the records.
func (t *Tx) mendResults(s *Sweep) (statuses map[trial.Status]int, lacks []string, err error) {
	keys := map[Key]bool{}
	for _, name := range []layout.Table{layout.Summaries, layout.Briefs} {
		b, err := t.part(s.ID, name)
		if err == nil {
			err = b.ForEach(func(key, _ []byte) error {
				keys[keyOf(s.ID, key)] = name == layout.Briefs
				return nil
			})
		}
		if err != nil {
			return nil, nil, err
		}
	}
	artifacts, err := t.part(s.ID, layout.Artifacts)
	if err != nil {
		return nil, nil, err
	}
	statuses = map[trial.Status]int{}
	for _, k := range slices.SortedFunc(maps.Keys(keys), func(a, b Key) int { return cmp.Or(a.Repeat-b.Repeat, a.Cell-b.Cell) }) {
		r, err := t.Summary(k)
		if err != nil {
			return nil, nil, err
		}
		statuses[r.Status]++
		s.Cells, s.MaxRepeats = max(s.Cells, k.Cell+1), max(s.MaxRepeats, k.Repeat+1)
		listed := len(r.Artifacts)
		r.Artifacts = slices.DeleteFunc(r.Artifacts, func(a trial.Artifact) bool {
			for chunk := int64(0); chunk*chunkBytes < a.Bytes; chunk++ {
				if artifacts.Get(chunkKey(k, a.Name, chunk)) == nil {
					lacks = append(lacks, fmt.Sprintf("trial %s has lost its artifact %q", k, a.Name))
					r.Warnings = append(r.Warnings, trial.Warning{Code: "artifact-lost", Message: a.Name + " was damaged in the store"})
					err = cmp.Or(err, artifacts.deletePrefix(artifactPrefix(k, a.Name)))
					return true
				}
			}
			return false
		})
		if err == nil && (!keys[k] || len(r.Artifacts) < listed) {
			err = t.putSummary(k, r)
		}
		if err != nil {
			return nil, nil, err
		}
	}
	return statuses, lacks, nil
}

// Remains returns, in order, the numbers of the sweeps of which anything was salvaged.
func (t *Tx) Remains() (numbers []uint64, err error) {
	for _, name := range []string{layout.Sweeps.String(), layout.BucketData} {
		c := t.tx.Bucket([]byte(name)).Cursor()
		for key, _ := c.First(); key != nil; key, _ = c.Next() {
			numbers = append(numbers, binary.BigEndian.Uint64(key))
		}
	}
	err = t.root(layout.IDs).each(func(_, number []byte) error {
		numbers = append(numbers, binary.BigEndian.Uint64(number))
		return nil
	})
	slices.Sort(numbers)
	return slices.Compact(numbers), err
}
