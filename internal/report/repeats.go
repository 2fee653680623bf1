package report

import "github.com/gcfarm/gcfarm/store/trial"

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
