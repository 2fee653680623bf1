package analysis

import (
	"math"
	"slices"

	"github.com/gcfarm/gcfarm/store/trial"
)

// This file is what a search needs to know of cells that do not yet qualify.

// Excess returns the logarithm of the factor by which one trial of a cell breaks the
// bound. It is negative for a trial that keeps it, and infinite if it was not measured.
func (r Requirement) Excess(c *Cell, t *trial.Record) float64 {
	excess := math.Inf(-1)
	for _, m := range r.bounded(c) {
		value, measured := m.read(c, t)
		over, under := value, r.Limit
		if r.Operator[0] == '>' {
			over, under = under, over
		}
		switch {
		case !measured:
			return math.Inf(1)
		case over > 0 && under >= 0:
			excess = max(excess, math.Log(over/under))
		}
	}
	return excess
}

// Disagree reports whether a cell gave a checksum for the same work that its baseline did not.
func Disagree(base, cell *Cell) bool {
	return len(base.checksums) > 0 && base.work().Key() == cell.work().Key() &&
		slices.ContainsFunc(cell.checksums, func(sum string) bool { return !slices.Contains(base.checksums, sum) })
}

// Admits reports whether a cell may be the answer, if its figures are good enough.
func (o RecommendOptions) Admits(c *Cell) bool {
	return c.Completed() && question{require: o.Require, shown: o.Metrics()}.flaw(c) == ""
}

// Untested reports whether latency is asked about, and the cell never collected. It
// may then not be the answer, though one like it in a smaller heap may.
func (o RecommendOptions) Untested(c *Cell) bool { return c.neverCollected() && o.AboutLatency() }
