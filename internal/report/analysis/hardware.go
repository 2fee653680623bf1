package analysis

import (
	"cmp"
	"slices"

	"github.com/gcfarm/gcfarm/store/trial"
)

// HardwareTable puts the same configurations side by side by hardware class.
type HardwareTable struct {
	Metric Metric `json:"metric"`
	// Classes begins with the class that the others are compared with.
	Classes   []string      `json:"classes"`
	Rows      []HardwareRow `json:"rows"`
	Reversals []Reversal    `json:"reversals,omitempty"`
	Warnings  []Warning     `json:"warnings,omitempty"`
}

// HardwareRow is one configuration, with an entry for each class.
type HardwareRow struct {
	Config  trial.Cell      `json:"config"`
	Entries []HardwareEntry `json:"entries"`
}

// HardwareEntry is one configuration on one class. Cell is absent if it did not
// run there.
type HardwareEntry struct {
	Cell     *Cell    `json:"cell,omitempty"`
	Estimate Estimate `json:"estimate,omitzero"`
	Change   *Change  `json:"change,omitempty"`
	// Cost is absent unless the cell completed on a class with a price.
	Cost Estimate `json:"cost,omitzero"`
	// Cheapest marks the least of several costs in a row.
	Cheapest bool `json:"cheapest,omitempty"`
}

// Reversal is a pair of collectors whose order changes between two classes.
type Reversal struct {
	// Where is the workload, heap, CPU count and build.
	Where trial.Cell `json:"where"`
	// Collectors[i] has the better median on Classes[i].
	Classes    [2]string     `json:"classes"`
	Collectors [2]trial.Cell `json:"collectors"`
	// Significant says that the trials bear out the order on both classes.
	Significant bool `json:"significant"`

	changes [2]*Change
}

// AcrossHardware compares every class with the one named base, or with the
// first if there is none of that name.
func AcrossHardware(cells []*Cell, m Metric, base string, prices Prices) *HardwareTable {
	names := Values(cells, trial.HardwareAxis)
	if i := slices.Index(names, base); i > 0 {
		names = slices.Insert(slices.Delete(names, i, i+1), 0, base)
	}
	t := &HardwareTable{Metric: m, Classes: names}
	var changes []*Change
	for _, group := range Partition(cells, trial.HardwareAxis) {
		row := HardwareRow{group[0].Without(trial.HardwareAxis), make([]HardwareEntry, len(names))}
		var priced []*HardwareEntry
		for _, c := range group {
			entry := &row.Entries[slices.Index(names, c.Value(trial.HardwareAxis))]
			entry.Cell, entry.Estimate = c, c.Estimate(m)
			if cost := c.Estimate(prices.Cost()); cost.N > 0 && c.Completed() {
				entry.Cost, priced = cost, append(priced, entry)
			}
		}
		if len(priced) > 1 {
			slices.MinFunc(priced, func(a, b *HardwareEntry) int { return cmp.Compare(a.Cost.Median, b.Cost.Median) }).Cheapest = true
		}
		for i := 1; i < len(names); i++ {
			if first, entry := row.Entries[0], &row.Entries[i]; first.usable() && entry.usable() {
				entry.Change = newChange(m, first.Cell.Sample(m), entry.Cell.Sample(m))
				changes = append(changes, entry.Change)
			}
		}
		t.Rows = append(t.Rows, row)
	}
	judge(changes)
	t.Reversals = t.reversals()
	return t
}

func (e HardwareEntry) usable() bool { return e.Estimate.N > 0 && e.Cell.Completed() }

// reversals compares the first class's order of collectors with each other's.
// Every pair counts in the correction, not only those that happened to flip.
func (t *HardwareTable) reversals() []Reversal {
	var found []Reversal
	var family []*Change
	order := func(a, b HardwareEntry) *Change {
		if !a.usable() || !b.usable() {
			return nil
		}
		family = append(family, newChange(t.Metric, a.Cell.Sample(t.Metric), b.Cell.Sample(t.Metric)))
		return family[len(family)-1]
	}
	if len(t.Classes) < 2 {
		return nil
	}
	for _, rows := range groupBy(t.Rows, func(r HardwareRow) string { return r.Config.Without(trial.CollectorAxis).Key() }) {
		for i, a := range rows {
			for _, b := range rows[i+1:] {
				here := order(a.Entries[0], b.Entries[0])
				for class := 1; class < len(t.Classes) && here != nil; class++ {
					there := order(a.Entries[class], b.Entries[class])
					if there == nil || here.worsening*there.worsening >= 0 {
						continue
					}
					pair := [2]trial.Cell{a.Config, b.Config}
					if here.worsening < 0 {
						pair = [2]trial.Cell{b.Config, a.Config}
					}
					found = append(found, Reversal{
						Where: a.Config.Without(trial.CollectorAxis), Classes: [2]string{t.Classes[0], t.Classes[class]},
						Collectors: pair, changes: [2]*Change{here, there},
					})
				}
			}
		}
	}
	judge(family)
	for i, r := range found {
		found[i].Significant = max(r.changes[0].AdjustedP, r.changes[1].AdjustedP) <= falseDiscoveryRate
	}
	certainty := map[bool]int{true: 0, false: 1}
	slices.SortStableFunc(found, func(a, b Reversal) int { return cmp.Compare(certainty[a.Significant], certainty[b.Significant]) })
	return found
}
