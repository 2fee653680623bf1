package gclog

import "strings"

// tally sums figures by name. A log has few names, and a search among them is
// several times faster than a map, which would be hashed for every line.
type tally []namedSum

type namedSum struct {
	name string
	sum  int64
}

// at returns a name's sum, which stays in place until the next call.
func (t *tally) at(name string) *int64 {
	for i := range *t {
		if (*t)[i].name == name {
			return &(*t)[i].sum
		}
	}
	*t = append(*t, namedSum{name: name})
	return &(*t)[len(*t)-1].sum
}

// byName returns the sums under names such as pause-young, or nil if there are none.
func (t *tally) byName() map[string]int64 {
	if len(*t) == 0 {
		return nil
	}
	sums := make(map[string]int64, len(*t))
	for _, entry := range *t {
		sums[strings.ToLower(strings.ReplaceAll(entry.name, " ", "-"))] += entry.sum
	}
	return sums
}
