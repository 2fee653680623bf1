package tables

import (
	"bytes"
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"slices"

	"github.com/gcfarm/gcfarm/store/internal/layout"
	"github.com/gcfarm/gcfarm/store/trial"
)

// Cell is a cell of a sweep, with what its trials need.
type Cell struct {
	// Spec has no HeapBytes if the heap is a multiple of the minimum.
	Spec trial.Spec `json:"spec"`
	// Multiple, unless 0, scales the outcome of the search with index Search.
	Multiple float64 `json:"multiple,omitempty"`
	Search   int     `json:"search,omitempty"`
	// Unsupported says why no worker could ever run the cell.
	Unsupported string `json:"unsupported,omitempty"`
}

// Identity is equal for cells that differ at most in their build. It is part of
// the format. fmt prints maps in the order of their keys.
func (c *Cell) Identity() [16]byte {
	s := &c.Spec
	sum := sha256.Sum256(fmt.Appendf(nil, "%q %q %q %q %q %q %d %q",
		s.Collector, s.Options, s.Runtime, s.Workload, s.Params, s.Heap, s.CPUs, s.Hardware))
	return [16]byte(sum[:16])
}

// PutCells stores all cells of a sweep, and drops the definition that they
// replace.
func (t *Tx) PutCells(sweep string, cells []Cell) error {
	b, err := t.part(sweep, layout.Cells)
	if err != nil {
		return err
	}
	identities, err := t.part(sweep, layout.Identities)
	if err != nil {
		return err
	}
	b.FillPercent, identities.FillPercent = 1, 1
	keys := make([][]byte, len(cells))
	for i := range cells {
		if err := put(b, indexKey(i), &cells[i]); err != nil {
			return err
		}
		identity := cells[i].Identity()
		keys[i] = append(identity[:], indexKey(i)...)
	}
	// bbolt splits nodes only on commit: out of order, inserting is quadratic.
	slices.SortFunc(keys, bytes.Compare)
	for _, key := range keys {
		if err := identities.put(key, nil); err != nil {
			return err
		}
	}
	files, err := t.part(sweep, layout.Files)
	if err != nil {
		return err
	}
	return files.Delete([]byte(layout.KeyDefinition))
}

// ReplaceCells is PutCells for a sweep that has as many cells already.
func (t *Tx) ReplaceCells(sweep string, cells []Cell) error {
	identities, err := t.part(sweep, layout.Identities)
	if err != nil {
		return err
	}
	for i := range cells {
		old, err := t.Cell(sweep, i)
		if err != nil {
			return err
		}
		identity := old.Identity()
		if err := identities.Delete(append(identity[:], indexKey(i)...)); err != nil {
			return err
		}
	}
	return t.PutCells(sweep, cells)
}

// Cell returns one cell of a sweep.
func (t *Tx) Cell(sweep string, index int) (c Cell, err error) {
	b, err := t.part(sweep, layout.Cells)
	if err != nil {
		return c, err
	}
	found, err := load(b, indexKey(index), &c)
	if !found && err == nil {
		err = fmt.Errorf("cell %d of sweep %s %w", index, sweep, ErrNotFound)
	}
	return c, err
}

// CellsLike returns the indexes of a sweep's cells that have c's Identity.
func (t *Tx) CellsLike(sweep string, c *Cell) ([]int, error) {
	b, err := t.part(sweep, layout.Identities)
	if err != nil {
		return nil, err
	}
	identity := c.Identity()
	var indexes []int
	cursor := b.Cursor()
	for k, value := cursor.Seek(identity[:]); bytes.HasPrefix(k, identity[:]); k, value = cursor.Next() {
		if _, err := b.unseal(k, value); err != nil {
			return nil, err
		}
		indexes = append(indexes, int(binary.BigEndian.Uint32(k[len(identity):])))
	}
	return indexes, nil
}

// Search is the state of the search for one workload's minimum heap.
type Search struct {
	// Key names the workload and its parameters across sweeps.
	Key string `json:"key"`
	// Spec is the next probe.
	Spec trial.Spec `json:"spec"`
	// Places lists the hardware classes and builds that a probe may run on.
	Places []Place `json:"places"`
	// Fails is the largest heap known to be too small, and Fits the smallest
	// known to be enough; 0 means that none is known.
	Fails  int64 `json:"fails,omitempty"`
	Fits   int64 `json:"fits,omitempty"`
	Probes int   `json:"probes"`
	// Recalled, unless 0, is an earlier search's minimum, which this one confirms.
	Recalled int64 `json:"recalled,omitempty"`
	// Status is empty while the search goes on, trial.OK once Fits is the
	// minimum, and otherwise what ended it, which Error explains.
	Status trial.Status `json:"status,omitempty"`
	Error  string       `json:"error,omitempty"`
}

// Place is a hardware class and a build.
type Place struct {
	Hardware string `json:"hardware"`
	Build    string `json:"build,omitempty"`
}

// PutSearch stores one of a sweep's searches.
func (t *Tx) PutSearch(sweep string, index int, s *Search) error {
	b, err := t.part(sweep, layout.Searches)
	if err != nil {
		return err
	}
	return put(b, indexKey(index), s)
}

// Searches returns a sweep's searches in the order of their indexes.
func (t *Tx) Searches(sweep string) ([]Search, error) { return all[Search](t, sweep, layout.Searches) }

// MinHeap is a minimum heap, and the sweep that found it.
type MinHeap struct {
	Bytes int64  `json:"bytes"`
	Sweep string `json:"sweep"`
}

// PutMinHeap remembers the outcome of a search under its key.
func (t *Tx) PutMinHeap(key string, m MinHeap) error {
	return put(t.root(layout.MinHeaps), []byte(key), &m)
}

// MinHeap returns what PutMinHeap remembered.
func (t *Tx) MinHeap(key string) (m MinHeap, err error) {
	found, err := load(t.root(layout.MinHeaps), []byte(key), &m)
	if !found && err == nil {
		err = fmt.Errorf("minimum heap %w", ErrNotFound)
	}
	return m, err
}

// Task is a trial or probe that has been dispatched and has no result yet.
type Task struct {
	ID string `json:"id"`
	// For a probe, Cell is the index of its search and Repeat its number.
	Probe  bool  `json:"probe,omitempty"`
	Cell   int   `json:"cell"`
	Repeat int   `json:"repeat"`
	Place  Place `json:"place"`
	// Dispatch counts how often it was queued, and Attempt how often a worker
	// started it and did not hand it back. Both start at 1.
	Dispatch int `json:"dispatch"`
	Attempt  int `json:"attempt"`
	// Confirm says that its message was lost, so a worker may still run it.
	Confirm bool `json:"confirm,omitempty"`
	// Started says that the current attempt is known to have begun.
	Started bool `json:"started,omitempty"`
}

// PutTask adds or replaces a task.
func (t *Tx) PutTask(sweep string, task *Task) error {
	b, err := t.part(sweep, layout.Tasks)
	if err != nil {
		return err
	}
	return put(b, []byte(task.ID), task)
}

// DeleteTask removes a task.
func (t *Tx) DeleteTask(sweep, id string) error {
	b, err := t.part(sweep, layout.Tasks)
	if err != nil {
		return err
	}
	return b.Delete([]byte(id))
}

// HasTask reports whether a task is stored.
func (t *Tx) HasTask(sweep, id string) bool {
	b, err := t.part(sweep, layout.Tasks)
	return err == nil && b.Get([]byte(id)) != nil
}

// Tasks returns a sweep's tasks.
func (t *Tx) Tasks(sweep string) ([]Task, error) { return all[Task](t, sweep, layout.Tasks) }
