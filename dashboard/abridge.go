package dashboard

import (
	"slices"

	"github.com/gcfarm/gcfarm/internal/report/analysis"
)

// allParam names the lists that a page shows whole.
const allParam = "all"

// abridge returns the first of a list's items, and a link to the page with all of
// them if there are more. id is that of the element which holds the list.
func abridge[T any](a address, id string, items []T, most int) ([]T, link) {
	if len(items) <= most || a.showsAll(id) {
		return items, link{}
	}
	whole := a.with(allParam, append(slices.Clone(a.query[allParam]), id)...)
	return items[:most], link{Label: "and " + analysis.GroupDigits(int64(len(items)-most)) + " more", Href: whole.String() + "#" + id}
}

func (a address) showsAll(id string) bool { return slices.Contains(a.query[allParam], id) }
