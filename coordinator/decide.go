package coordinator

import (
	"cmp"
	"slices"
	"strings"

	"github.com/gcfarm/gcfarm/internal/report/analysis"
	"github.com/gcfarm/gcfarm/store/tables"
	"github.com/gcfarm/gcfarm/store/trial"
)

// A design is when a sweep that repeats until it can decide looks at its cells. It
// follows from the stored sweep, and each look from stored results, so a restart
// changes no decision.
type design struct {
	// looks are the numbers of repeats at which a pair may stop.
	looks       []int
	comparisons int
}

// A pairing is a cell's part in a sweep that repeats until it can decide.
type pairing struct {
	// base is the index of its baseline, or noBase.
	base int
	// rivals are the cells that it is the baseline of, and that have not stopped.
	rivals  []int
	stopped bool
}

const noBase = -1

// relate finds which of the cells are compared with which.
func (r *run) relate(configs []trial.Cell) {
	axis, value, _ := strings.Cut(r.Baseline, "=")
	baseline := analysis.Selector{Axis: trial.Axis(axis), Value: value}
	r.seat(configs, cmp.Or(baseline.Axis, analysis.LikeliestAxis(configs)))
	if r.Decide == 0 {
		return
	}
	r.looks = analysis.Looks(r.MinRepeats, r.MaxRepeats)
	for i, base := range analysis.Baselines(configs, baseline) {
		if r.cells[i].base = base; base != noBase {
			r.cells[base].rivals = append(r.cells[base].rivals, i)
			r.comparisons++
		}
	}
}

// lookFrom returns the first look that takes in so many repeats.
func (r *run) lookFrom(repeats int) int {
	at, _ := slices.BinarySearch(r.looks, repeats)
	return r.looks[at]
}

// resumePairs sets every cell on its way to the look that it had begun, and takes
// the looks that are due.
func (r *run) resumePairs(tx *tables.Tx) error {
	for i := range r.cells {
		c := &r.cells[i]
		if c.target = max(c.target, r.lookFrom(c.next)); c.base != noBase {
			r.cells[c.base].target = max(r.cells[c.base].target, c.target)
		}
	}
	for i := range r.cells {
		if r.release(i); r.cells[i].base == noBase && len(r.cells[i].rivals) == 0 {
			r.stop(i)
		}
	}
	for i := range r.cells {
		if err := r.look(tx, i); err != nil {
			return err
		}
	}
	return nil
}

// lookAround takes the looks that a result of the cell may have made due.
func (r *run) lookAround(tx *tables.Tx, i int) error {
	for _, rival := range append([]int{i}, r.cells[i].rivals...) {
		if err := r.look(tx, rival); err != nil {
			return err
		}
	}
	return nil
}

// look stops a cell or sends it on to the next look, once it and its baseline have
// all the repeats of this one. The baseline runs for as long as any rival does.
func (r *run) look(tx *tables.Tx, i int) error {
	c := &r.cells[i]
	if c.base == noBase || c.stopped || c.done < c.target || !r.hasRepeats(c.base, c.target) {
		return nil
	}
	base := &r.cells[c.base]
	settled := c.target == r.MaxRepeats || r.Cancelled || c.doomed || base.doomed
	if !settled {
		keys := make([]tables.Key, 2*c.target)
		for repeat := range c.target {
			keys[repeat], keys[c.target+repeat] = tables.Key{Sweep: r.ID, Cell: c.base, Repeat: repeat}, tables.Key{Sweep: r.ID, Cell: i, Repeat: repeat}
		}
		records, err := tx.Briefs(keys)
		if err != nil {
			return err
		}
		settled = analysis.Settled(records[:c.target], records[c.target:], r.Decide, r.comparisons)
	}
	if !settled {
		r.raise(i, r.lookFrom(c.target+1))
		r.raise(c.base, c.target)
		return nil
	}
	r.stop(i)
	if base.rivals = slices.DeleteFunc(base.rivals, func(rival int) bool { return rival == i }); len(base.rivals) == 0 {
		r.stop(c.base)
	}
	return nil
}

// hasRepeats reports whether each of a cell's first n repeats has its result.
func (r *run) hasRepeats(i, n int) bool {
	for _, t := range r.tasks {
		if !t.Probe && t.Cell == i && t.Repeat < n {
			return false
		}
	}
	return r.cells[i].next >= n
}

// raise makes more of a cell's repeats due.
func (r *run) raise(i, target int) {
	c := &r.cells[i]
	idle := c.next == c.target // or else its lane holds its next trial already
	if c.target = max(c.target, target); idle {
		r.release(i)
	}
}

// stop takes the repeats that a cell will never run off the sweep's total.
func (r *run) stop(i int) {
	r.cells[i].stopped = true
	r.Total -= r.MaxRepeats - r.cells[i].target
}
