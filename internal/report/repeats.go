package report

import (
	"fmt"

	"github.com/gcfarm/gcfarm/internal/report/analysis"
	"github.com/gcfarm/gcfarm/internal/sweep"
	"github.com/gcfarm/gcfarm/store/trial"
)

// FewRepeats tells before a sweep of so many cells and trials runs, rather than
// after, that it cannot rule a difference out. It is empty if it can. parsed may be nil.
func FewRepeats(cells, trials int, parsed *sweep.Sweep) string {
	if cells == 0 {
		return ""
	}
	repeats := trials / cells
	if parsed != nil && parsed.Repeats.Decide == 0 {
		repeats = parsed.Repeats.Min
	}
	if repeats >= analysis.MinForInterval {
		return ""
	}
	return fmt.Sprintf("too few repeats: with %d, a median has no interval and a gate cannot pass; use at least %d", repeats, analysis.MinForInterval)
}

// NumberRepeats sets the Repeat of records that were measured outside a sweep:
// those of one cell are its repeats, in order. It returns the index of each
// record's cell, which counts cells as they first appear.
func NumberRepeats(records []trial.Record) []int {
	cells, indexes := make([]int, len(records)), map[string]int{}
	var repeats []int
	for i := range records {
		key := records[i].Cell().Key()
		cell, known := indexes[key]
		if !known {
			cell, indexes[key], repeats = len(repeats), len(repeats), append(repeats, 0)
		}
		cells[i], records[i].Repeat = cell, repeats[cell]
		repeats[cell]++
	}
	return cells
}
