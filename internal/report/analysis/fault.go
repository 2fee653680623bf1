package analysis

import (
	"slices"

	"gonum.org/v1/gonum/stat/distuv"

	"github.com/gcfarm/gcfarm/store/trial"
)

// fault says how a cell did its work worse than its baseline, whatever its
// figures are. It is empty if it did not. Failed operations that meet tolerated
// are no fault.
func fault(base, cell *Cell, tolerated []Requirement) string {
	switch {
	case Disagree(base, cell):
		return "another checksum for the same work"
	case base.Completed() && cell.Failed > 0:
		return cell.Outcome()
	case base.OK > 0 && !cell.tolerable(tolerated) && failsMore(base, cell):
		return cell.failedOperations()
	}
	return ""
}

// failsMore reports whether more of a cell's operations failed than chance explains.
// If none of the baseline's did, any is more.
func failsMore(base, cell *Cell) bool {
	const chance = 0.01
	if base.Errors == 0 {
		return cell.Errors > 0
	}
	if c := Between(base, cell, errorRate()); c != nil && c.Verdict == Worse {
		return true
	}
	// That goes by the typical trial, and so misses failures that come in a few.
	before, after := float64(base.OK), float64(cell.OK)
	if base.operations > 0 && cell.operations > 0 {
		before, after = float64(base.operations), float64(cell.operations)
	}
	return distuv.Binomial{N: float64(base.Errors + cell.Errors), P: before / (before + after)}.CDF(float64(base.Errors)) < chance
}

// errorShare is the share of all the cell's operations that failed. If they
// were not counted, any failure may be all of them.
func (c *Cell) errorShare() float64 {
	return float64(c.Errors) / float64(max(c.operations, c.Errors, 1))
}

func (c *Cell) failedOperations() string {
	text := Plural(int(c.Errors), "failed operation")
	if c.operations >= c.Errors {
		text += " of " + GroupDigits(c.operations)
	}
	return text
}

// tolerable reports whether no operation failed, or the requirements bound
// error_rate and the failures keep within that.
func (c *Cell) tolerable(require []Requirement) bool {
	bounds := slices.DeleteFunc(slices.Clone(require), func(r Requirement) bool { return !r.ToleratesErrors() })
	return c.Errors == 0 || len(bounds) > 0 && !slices.ContainsFunc(bounds, func(r Requirement) bool { return !r.MetBy(c) })
}

// flaw says why a completed cell may not win. It is empty if it may.
func (c *Cell) flaw(require []Requirement) string {
	switch {
	case c.disputed:
		return "its checksum is not that of most trials of the same work"
	case !c.tolerable(require):
		return c.failedOperations()
	}
	return ""
}

// sound reports whether the cell may win: it did all of its work, and did it right.
func (c *Cell) sound() bool { return c.Completed() && c.flaw(nil) == "" }

// mayWin reports whether the cell's figure may be the best in a metric.
func (c *Cell) mayWin(m Metric) bool { return c.has(m) && (!c.neverCollected() || !m.AboutLatency()) }

// neverCollected reports whether the cell's typical trial ran without a collection.
func (c *Cell) neverCollected() bool { return 2*c.uncollected >= max(c.OK, 1) }

// disputeChecksums marks the cells that disagree with most trials of their work.
// The farm has done so within a sweep, but a file may hold any records.
func disputeChecksums(cells []*Cell) {
	answering := slices.DeleteFunc(slices.Clone(cells), func(c *Cell) bool { return len(c.checksums) == 0 })
	for _, group := range groupBy(answering, func(c *Cell) string { return c.work().Key() }) {
		votes, all := map[string]int{}, 0
		for _, c := range group {
			for _, r := range c.ok {
				if r.Checksum != "" {
					votes[r.Checksum]++
					all++
				}
			}
		}
		for _, c := range group {
			if slices.ContainsFunc(c.ok, func(r *trial.Record) bool { return r.Checksum != "" && 2*votes[r.Checksum] <= all }) {
				c.disputed = true
				c.warn("checksums-disagree", "trials of the same work gave different checksums, and these are not in the majority", c.OK)
			}
		}
	}
}
