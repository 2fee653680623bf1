package analysis

import (
	"math"
	"slices"
)

// A tie is a cell that the trials do not show to be worse than the best.
type tie struct {
	*Cell
	// change is from the best, in the last key that both have. It may be nil.
	change *Change
}

// rank returns the best of the cells by each key in turn, and in order the others
// that the trials do not show to be worse.
func rank(cells []*Cell, keys []Metric) (best *Cell, tied []tie) {
	scores := map[*Cell][]float64{}
	for _, c := range cells {
		for _, m := range keys {
			score := math.Inf(1)
			if e := c.Estimate(m); e.N > 0 {
				score = m.badness(e.Median)
			}
			scores[c] = append(scores[c], score)
		}
	}
	ordered := slices.Clone(cells)
	slices.SortStableFunc(ordered, func(a, b *Cell) int { return slices.Compare(scores[a], scores[b]) })
	tied = tiedWith(ordered[0], ordered[1:], keys)
	// Medians know nothing of the pairing, which can show another cell to be better.
	if i := slices.IndexFunc(tied, func(t tie) bool { return t.change != nil && t.change.Verdict == Better }); i >= 0 {
		best = tied[i].Cell
		return best, tiedWith(best, slices.DeleteFunc(ordered, func(c *Cell) bool { return c == best }), keys)
	}
	return ordered[0], tied
}

func tiedWith(best *Cell, others []*Cell, keys []Metric) []tie {
	tied := make([]tie, len(others))
	for i, c := range others {
		tied[i].Cell = c
	}
	for _, m := range keys {
		var family []*Change
		for i, t := range tied {
			// The first key that tells a cell from the best settles it.
			if t.change != nil && t.change.Verdict == Better || !m.Exact && t.imported != best.imported {
				continue
			}
			if change := Between(best, t.Cell, m); change != nil {
				tied[i].change, family = change, append(family, change)
			}
		}
		judge(family)
		tied = slices.DeleteFunc(tied, func(t tie) bool { return t.change != nil && t.change.Verdict == Worse })
	}
	return tied
}

// couldMiss returns the largest difference that a tie may hide. It is nil if
// there is no tie, or the trials set no bound.
func couldMiss(tied []tie) (most *float64) {
	for _, t := range tied {
		if t.change == nil || t.change.CouldMiss() == nil {
			return nil
		}
		if miss := t.change.CouldMiss(); most == nil || *miss > *most {
			most = miss
		}
	}
	return most
}
