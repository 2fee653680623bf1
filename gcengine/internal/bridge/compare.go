package bridge

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/gcfarm/gcfarm/gcengine/internal/mem"
)

// pair is two addresses. A component is named by that of its lowest object.
type pair struct{ first, second mem.Addr }

func (p pair) compare(q pair) int {
	return cmp.Or(cmp.Compare(p.first, q.first), cmp.Compare(p.second, q.second))
}

// canonical is a result in a form that depends on neither numbering nor hubs.
type canonical struct {
	// members pairs each object with its component, and xrefs two components.
	// Both are sorted.
	members, xrefs mem.Vector[pair]
}

// compare checks that two results are each well formed, and say the same.
func compare(account *mem.Account, names [2]string, results [2]*result) error {
	var forms [2]canonical
	defer func() {
		for i := range forms {
			forms[i].members.Free()
			forms[i].xrefs.Free()
		}
	}()
	for i, r := range results {
		forms[i] = canonical{mem.NewVector[pair](account), mem.NewVector[pair](account)}
		if err := forms[i].fill(account, r); err != nil {
			return fmt.Errorf("in the result of %s, %w", names[i], err)
		}
	}
	if p, side, differ := firstDifference(forms[0].members.Items, forms[1].members.Items); differ {
		return fmt.Errorf("%s puts the object at %#x in the component of %#x, and %s does not", names[side], p.first, p.second, names[1-side])
	}
	if p, side, differ := firstDifference(forms[0].xrefs.Items, forms[1].xrefs.Items); differ {
		return fmt.Errorf("%s has a cross-reference from the component of %#x to that of %#x, and %s does not", names[side], p.first, p.second, names[1-side])
	}
	return nil
}

// firstDifference returns a pair that only one of two sorted lists holds, and
// which: 0 for a, 1 for b.
func firstDifference(a, b []pair) (p pair, side int, differ bool) {
	for len(a) > 0 && len(b) > 0 && a[0] == b[0] {
		a, b = a[1:], b[1:]
	}
	switch {
	case len(a) > 0 && (len(b) == 0 || a[0].compare(b[0]) < 0):
		return a[0], 0, true
	case len(b) > 0:
		return b[0], 1, true
	}
	return pair{}, 0, false
}

func (c *canonical) fill(account *mem.Account, r *result) error {
	// A hub keeps the name 0.
	names := mem.Alloc[mem.Addr](account, len(r.components))
	defer mem.Free(account, names)
	for i, component := range r.components {
		if len(component.Objects) > 0 {
			names[i] = slices.Min(component.Objects)
		}
		for _, obj := range component.Objects {
			c.members.Push(pair{obj, names[i]})
		}
	}
	members := c.members.Items
	slices.SortFunc(members, pair.compare)
	for i := 1; i < len(members); i++ {
		if members[i].first == members[i-1].first {
			return fmt.Errorf("the object at %#x is in two components, or twice in one", members[i].first)
		}
	}

	successors, err := successorsOf(account, r)
	if err != nil {
		return err
	}
	defer successors.free(account)
	return c.expand(account, names, successors)
}

// successorsOf checks the cross-references as they stand, and lists them by source.
func successorsOf(account *mem.Account, r *result) (adjacency, error) {
	edges := mem.Alloc[edge](account, r.xrefs.Len())
	defer mem.Free(account, edges)
	for i, x := range r.xrefs.Items {
		if min(x.From, x.To) < 0 || max(x.From, x.To) >= len(r.components) {
			return adjacency{}, fmt.Errorf("the cross-reference from %d to %d is not among the %d components", x.From, x.To, len(r.components))
		}
		if x.From == x.To {
			return adjacency{}, fmt.Errorf("component %d refers to itself", x.From)
		}
		edges[i] = edge{uint32(x.From), uint32(x.To)}
	}
	slices.SortFunc(edges, func(a, b edge) int { return cmp.Or(cmp.Compare(a.from, b.from), cmp.Compare(a.to, b.to)) })
	for i := 1; i < len(edges); i++ {
		if edges[i] == edges[i-1] {
			return adjacency{}, fmt.Errorf("the cross-reference from %d to %d is a duplicate", edges[i].from, edges[i].to)
		}
	}
	return newAdjacency(account, len(r.components), edges, false), nil
}

// expand lists the cross-references between named components, through any hubs.
func (c *canonical) expand(account *mem.Account, names []mem.Addr, successors adjacency) error {
	seenFrom := mem.Alloc[mem.Addr](account, len(names))
	defer mem.Free(account, seenFrom)
	work := mem.NewVector[uint32](account)
	defer work.Free()
	for from, name := range names {
		if name == 0 {
			continue
		}
		for work.Push(uint32(from)); work.Len() > 0; {
			for _, to := range successors.of(work.Pop()) {
				switch {
				case int(to) == from:
					return fmt.Errorf("component %d refers to itself through a hub", from)
				case seenFrom[to] == name:
				case names[to] == 0:
					work.Push(to)
				default:
					c.xrefs.Push(pair{name, names[to]})
				}
				seenFrom[to] = name
			}
		}
	}
	slices.SortFunc(c.xrefs.Items, pair.compare)
	return nil
}
