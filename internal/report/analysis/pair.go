package analysis

import (
	"maps"
	"slices"
	"strings"

	"github.com/gcfarm/gcfarm/store/trial"
)

// Between compares a cell with a baseline: repeat by repeat if their trials took
// turns, and else with an allowance for drift. It returns nil if either lacks the
// metric. The verdict is that of a comparison on its own.
func Between(base, cell *Cell, m Metric) *Change {
	before, after := byRepeat(base, cell, m)
	if before == nil {
		return apart(base, cell, m)
	}
	c := newChange(m, before, after, true, max(base.looks, cell.looks, 1))
	if len(before) < base.OK {
		c.Base = base.Estimate(m)
	}
	return c
}

// apart compares cells whose trials did not take turns. No sweep stops on that.
func apart(base, cell *Cell, m Metric) *Change {
	return newChange(m, base.Sample(m), cell.Sample(m), false, 1)
}

// round names one repeat of one sweep.
type round struct {
	sweep  string
	repeat int
}

// byRepeat returns the metric in each repeat that both cells have, or nothing if
// their trials did not take turns on one class of machine.
func byRepeat(base, cell *Cell, m Metric) (before, after []float64) {
	if base.Hardware != cell.Hardware || base.rounds == nil || cell.rounds == nil {
		return nil, nil
	}
	for _, r := range cell.ok {
		if i, ok := base.rounds[round{r.Sweep, r.Repeat}]; ok {
			x, hasX := m.read(base, base.ok[i])
			y, hasY := m.read(cell, r)
			if hasX && hasY {
				before, after = append(before, x), append(after, y)
			}
		}
	}
	// A few chance matches are no reason to set most of the trials aside.
	if 2*len(before) <= min(base.OK, cell.OK) {
		return nil, nil
	}
	return before, after
}

// indexRounds finds each ok trial by its repeat. Logs took no turns, and nor did
// trials that share a repeat, as the records of single runs do.
func indexRounds(ok []*trial.Record) map[round]int {
	rounds := make(map[round]int, len(ok))
	for i, r := range ok {
		if rounds[round{r.Sweep, r.Repeat}] = i; len(rounds) <= i || Imported(r) {
			return nil
		}
	}
	return rounds
}

// Headline returns the metric to show of cells when none is asked for: the one
// that judges them all, or else wall.
func Headline(cells []*Cell) Metric {
	names := distinct(slices.DeleteFunc(slices.Clone(cells), func(c *Cell) bool { return c.OK == 0 }), func(c *Cell) string { return headline(c) })
	if len(names) != 1 {
		return MustMetric("wall")
	}
	return MustMetric(names[0])
}

// headline names the metric that judges one cell against the others.
func headline(cells ...*Cell) string {
	all := func(has func(*Cell) bool) bool {
		return !slices.ContainsFunc(cells, func(c *Cell) bool { return c.OK > 0 && !has(c) })
	}
	switch {
	case slices.ContainsFunc(cells, func(c *Cell) bool { return c.imported }):
		return "pause_p99"
	case slices.ContainsFunc(cells, func(c *Cell) bool { return c.service }):
		return "latency_p99"
	case all(func(c *Cell) bool { return c.fewestOperations > 0 }) && unequalWork(cells):
		return "throughput"
	}
	return "wall"
}

// unequalWork reports whether the cells' trials differ in their operations.
func unequalWork(cells []*Cell) bool {
	var operations int64
	for _, c := range cells {
		if c.OK == 0 {
			continue
		}
		if c.fewestOperations != c.mostOperations || operations != 0 && operations != c.mostOperations {
			return true
		}
		operations = c.mostOperations
	}
	return false
}

// work names what a cell was asked to do, which decides its checksum.
func (c *Cell) work() trial.Cell {
	work := trial.Cell{Workload: c.Workload, Params: c.Params}
	if c.Params["threads"] == "cpus" {
		work.CPUs = c.CPUs
	}
	return work
}

// resized reports whether one multiple came to two heap sizes, although nothing
// asked for more work.
func resized(base, cell *Cell) bool {
	return base.Heap == cell.Heap && base.HeapBytes != cell.HeapBytes && min(base.HeapBytes, cell.HeapBytes) > 0 &&
		maps.Equal(base.Params, cell.Params) && base.work().CPUs == cell.work().CPUs
}

// unfair says why a difference between two completed cells in a metric would say
// nothing of their collectors. It is empty if the comparison is fair.
func unfair(base, cell *Cell, m Metric) string {
	// A baseline that drops this much more of its work is no measure of the work.
	const dropped = 0.01
	switch {
	case m.Exact || m.Name == errorRateName:
	case resized(base, cell):
		return "no verdict: " + cell.Heap + " is " + Bytes.Format(float64(cell.HeapBytes)) + ", against " + Bytes.Format(float64(base.HeapBytes))
	case base.imported != cell.imported:
		return "no verdict: a log against a live trial"
	case base.verified() != cell.verified():
		return "no verdict: only one side verified its heap"
	case strings.HasPrefix(m.Name, "latency_") && (base.loadBehind() || cell.loadBehind()):
		return "no verdict: the load generator fell behind"
	case base.errorShare() > cell.errorShare()+dropped:
		return "no verdict: the baseline had " + base.failedOperations()
	}
	return ""
}
