package gclog

import (
	"cmp"
	"slices"
	"strings"

	"github.com/gcfarm/gcfarm/store/trial"
)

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

// causeTally sums pauses by their cause.
type causeTally []trial.CausePauses

func (t *causeTally) add(cause string, ns int64) {
	cause = cmp.Or(cause, "Not logged")
	if len(*t) >= maxNames {
		cause = "other"
	}
	i := 0
	for i < len(*t) && (*t)[i].Cause != cause {
		i++
	}
	if i == len(*t) {
		*t = append(*t, trial.CausePauses{Cause: cause})
	}
	c := &(*t)[i]
	c.Count, c.TotalNS, c.MaxNS = c.Count+1, c.TotalNS+ns, max(c.MaxNS, ns)
}

func (t *causeTally) sorted() []trial.CausePauses {
	slices.SortStableFunc(*t, func(a, b trial.CausePauses) int { return cmp.Compare(b.TotalNS, a.TotalNS) })
	return *t
}
