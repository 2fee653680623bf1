package analysis

import (
	"slices"

	"github.com/gcfarm/gcfarm/store/trial"
)

// Looks returns the numbers of repeats at which a sweep that repeats until it can
// decide looks at a pair of cells. Each look takes an equal share of the error
// rate, so they are few: each has half as many repeats again as the last.
func Looks(fewest, most int) []int {
	var looks []int
	for n := max(fewest, MinForInterval); n < most; n += (n + 1) / 2 {
		looks = append(looks, n)
	}
	return append(looks, most)
}

// Settled reports whether more repeats of a cell would be wasted: a gate at the
// threshold can decide it against its baseline, or never will. The two have the
// same repeats, and are one of so many comparisons. It corrects as if no other
// were significant, so the gate, which knows the others, is at least as sure.
func Settled(base, cell []trial.Record, threshold float64, comparisons int) bool {
	a, b := Group(base), Group(cell)
	if len(a) != 1 || len(b) != 1 || !a[0].Completed() || !b[0].Completed() {
		return true
	}
	m := MustMetric(headline(a[0], b[0]))
	c := Between(a[0], b[0], m)
	if c == nil || resized(a[0], b[0]) {
		return true
	}
	c.conclude(c.P * float64(comparisons))
	return c.Exceeds(threshold) || c.RulesOut(DefaultRuleOut(threshold))
}

// Baselines returns the index of the cell that Compare compares each cell with,
// or -1 if there is none.
func Baselines(configs []trial.Cell, baseline Selector) []int {
	cells, indexes := Unmeasured(configs), map[string]int{}
	slices.SortFunc(cells, func(a, b *Cell) int { return compareConfigs(a.Cell, b.Cell) })
	bases := make([]int, len(configs))
	for i, config := range configs {
		indexes[config.Key()], bases[i] = i, -1
	}
	t := &Table{Baseline: baseline}
	t.match(cells, nil)
	for _, row := range t.Rows {
		if row.Base != nil {
			bases[indexes[row.Key()]] = indexes[row.Base.Key()]
		}
	}
	return bases
}
