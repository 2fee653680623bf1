package analysis

import (
	"cmp"
	"slices"

	"github.com/gcfarm/gcfarm/store/trial"
)

// These two keep a table's cost in proportion to its cells.
const (
	// maxClasses bounds the columns, since a row has an entry for each.
	maxClasses = 32
	// maxAllPairs is the most collectors in one place of which every pair is compared.
	maxAllPairs = 16
)

// HardwareTable puts the same configurations side by side by hardware class.
type HardwareTable struct {
	Metric Metric `json:"metric"`
	// Classes begins with the class that the others are compared with.
	Classes []string `json:"classes"`
	// OmittedClasses counts the classes for which the table has no room.
	OmittedClasses int           `json:"omitted_classes,omitempty"`
	Rows           []HardwareRow `json:"rows"`
	Reversals      []Reversal    `json:"reversals,omitempty"`
	// Pairs counts the pairs of collectors whose order was compared between two classes.
	Pairs int `json:"pairs"`
	// Unranked holds what has a place in the order of one class, and none in another's.
	Unranked []Unranked `json:"unranked,omitempty"`
	Warnings []Warning  `json:"warnings,omitempty"`
}

// Unranked is a configuration without a figure that counts on one class.
type Unranked struct {
	Config trial.Cell `json:"config"`
	Class  string     `json:"class"`
	Reason string     `json:"reason"`
	// Leads names the classes on which it has the best median of its place.
	Leads []string `json:"leads,omitempty"`

	// Cell is nil if it did not run there.
	Cell *Cell `json:"-"`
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
	// Flaw says why a completed cell is compared with nothing.
	Flaw string `json:"flaw,omitempty"`
	// Stalls stand beside a metric of pauses.
	Stalls Estimate `json:"stalls,omitzero"`
	// Cost is absent unless the cell completed on a class with a price.
	Cost Estimate `json:"cost,omitzero"`
	// CostBasis is what the cost is for: "a run", or "an hour" of a service.
	CostBasis string `json:"cost_basis,omitempty"`
	// Cheapest marks the cost that the trials show to be the least in its row.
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
	t := &HardwareTable{Metric: m, OmittedClasses: max(0, len(names)-maxClasses)}
	if names = names[:len(names)-t.OmittedClasses]; t.OmittedClasses > 0 {
		cells = slices.DeleteFunc(slices.Clone(cells), func(c *Cell) bool { return !slices.Contains(names, c.Value(trial.HardwareAxis)) })
	}
	t.Classes = names
	var changes []*Change
	for _, group := range Partition(cells, trial.HardwareAxis) {
		row := HardwareRow{group[0].Without(trial.HardwareAxis), make([]HardwareEntry, len(names))}
		cheapest := prices.cheapest(group)
		for _, c := range group {
			entry := &row.Entries[slices.Index(names, c.Value(trial.HardwareAxis))]
			entry.Cell, entry.Estimate, entry.Stalls, entry.Cheapest = c, c.Estimate(m), c.Stalls(m), c == cheapest
			entry.Flaw = c.flaw(nil)
			if cost := c.Estimate(prices.Cost()); cost.N > 0 && c.Completed() {
				entry.Cost, entry.CostBasis = cost, c.CostBasis()
			}
		}
		for i := 1; i < len(names); i++ {
			if first, entry := row.Entries[0], &row.Entries[i]; first.usable() && entry.usable() {
				entry.Change = Between(first.Cell, entry.Cell, m)
				changes = append(changes, entry.Change)
			}
		}
		t.Rows = append(t.Rows, row)
	}
	judge(changes)
	places := groupBy(t.Rows, func(r HardwareRow) string { return r.Config.Without(trial.CollectorAxis).Key() })
	t.Reversals, t.Unranked = t.reversals(places), t.unranked(places)
	return t
}

func (e HardwareEntry) usable() bool { return e.Estimate.N > 0 && e.Cell.sound() }

// Gap says why the entry has no figure that counts. It is empty if it has one.
func (e HardwareEntry) Gap() string {
	switch {
	case e.Cell == nil:
		return "not run"
	case !e.Cell.Completed():
		return e.Cell.Outcome()
	case e.Flaw == "" && e.Estimate.N == 0:
		return "not measured"
	}
	return e.Flaw
}

// unranked finds the gaps in the classes' orders, those of leaders first.
func (t *HardwareTable) unranked(places [][]HardwareRow) (found []Unranked) {
	for _, rows := range places {
		leads := make([][]string, len(rows))
		for class, name := range t.Classes {
			var ran []int
			for i, row := range rows {
				if row.Entries[class].usable() {
					ran = append(ran, i)
				}
			}
			if len(ran) > 1 {
				i := t.leader(rows, ran, class)
				leads[i] = append(leads[i], name)
			}
		}
		for i, row := range rows {
			if !slices.ContainsFunc(row.Entries, HardwareEntry.usable) {
				continue
			}
			for class, e := range row.Entries {
				if !e.usable() {
					found = append(found, Unranked{row.Config, t.Classes[class], e.Gap(), leads[i], e.Cell})
				}
			}
		}
	}
	slices.SortStableFunc(found, func(a, b Unranked) int { return cmp.Compare(len(b.Leads), len(a.Leads)) })
	return found
}

// leader returns that of some rows which has the best median on a class.
func (t *HardwareTable) leader(rows []HardwareRow, among []int, class int) int {
	badness := func(i int) float64 { return t.Metric.badness(rows[i].Entries[class].Estimate.Median) }
	return slices.MinFunc(among, func(a, b int) int { return cmp.Compare(badness(a), badness(b)) })
}

// reversals compares the first class's order of collectors with each other's.
// Every pair counts in the correction, not only those that happened to flip.
func (t *HardwareTable) reversals(places [][]HardwareRow) []Reversal {
	var found []Reversal
	var family []*Change
	for _, rows := range places {
		tested := map[[3]int]*Change{}
		order := func(pair [2]int, class int) *Change {
			key, a, b := [3]int{pair[0], pair[1], class}, rows[pair[0]].Entries[class], rows[pair[1]].Entries[class]
			if tested[key] == nil {
				change := Between(a.Cell, b.Cell, t.Metric)
				if len(rows) > maxAllPairs && !t.Metric.Exact {
					// The leaders were picked by their trials, so each pair stands for many.
					change.P = min(1, change.P*float64(len(rows))/4)
				}
				tested[key], family = change, append(family, change)
			}
			return tested[key]
		}
		for class := 1; class < len(t.Classes); class++ {
			for _, pair := range t.pairs(rows, class) {
				here, there := order(pair, 0), order(pair, class)
				if t.Pairs++; here.worsening*there.worsening >= 0 {
					continue
				}
				a, b := rows[pair[0]].Config, rows[pair[1]].Config
				if here.worsening < 0 {
					a, b = b, a
				}
				found = append(found, Reversal{
					Where: a.Without(trial.CollectorAxis), Classes: [2]string{t.Classes[0], t.Classes[class]},
					Collectors: [2]trial.Cell{a, b}, changes: [2]*Change{here, there},
				})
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

// pairs returns the rows of one place whose order is compared between the first
// class and another: all pairs of a few, and of many those with either class's leader.
func (t *HardwareTable) pairs(rows []HardwareRow, class int) (pairs [][2]int) {
	var ran []int
	for i, row := range rows {
		if row.Entries[0].usable() && row.Entries[class].usable() {
			ran = append(ran, i)
		}
	}
	firsts := ran
	if len(rows) > maxAllPairs && len(ran) > 0 {
		firsts = slices.Compact([]int{t.leader(rows, ran, 0), t.leader(rows, ran, class)})
	}
	for n, i := range firsts {
		for _, j := range ran {
			if !slices.Contains(firsts[:n+1], j) {
				pairs = append(pairs, [2]int{min(i, j), max(i, j)})
			}
		}
	}
	return pairs
}
