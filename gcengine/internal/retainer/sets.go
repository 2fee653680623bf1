package retainer

import (
	"slices"
	"strconv"
)

// The labels that name no retainer.
const (
	// System stands for every root that is no retainer.
	System = "SYSTEM"
	// Many stands for the members of a set that is too large to show.
	Many = "MANY"
)

// setID names an interned set of labels, within one census.
type setID uint32

const (
	empty setID = iota
	// many absorbs every set. So an object's set grows only a bounded number of
	// times, which is what makes a census linear.
	many
)

// sets interns sets of labels, and remembers their unions.
type sets struct {
	most    int
	members [][]string
	byKey   map[string]setID
	unions  map[[2]setID]setID
	key     []byte
}

func newSets(most int) *sets {
	return &sets{most: most, byKey: map[string]setID{}, unions: map[[2]setID]setID{}}
}

func (s *sets) reset() {
	s.members = append(s.members[:0], nil, []string{Many})
	clear(s.byKey)
	clear(s.unions)
}

func (s *sets) single(label string) setID { return s.intern([]string{label}) }

// intern takes sorted, distinct labels, and keeps the slice.
func (s *sets) intern(labels []string) setID {
	if len(labels) > s.most {
		return many
	}
	s.key = s.key[:0]
	for _, label := range labels {
		s.key = append(append(strconv.AppendInt(s.key, int64(len(label)), 10), ':'), label...)
	}
	id, ok := s.byKey[string(s.key)]
	if !ok {
		id = setID(len(s.members))
		s.members, s.byKey[string(s.key)] = append(s.members, labels), id
	}
	return id
}

// union joins two sets, of which b is not empty.
func (s *sets) union(a, b setID) setID {
	switch {
	case a == b || a == empty:
		return b
	case a == many || b == many:
		return many
	}
	pair := [2]setID{min(a, b), max(a, b)}
	id, ok := s.unions[pair]
	if !ok {
		labels := slices.Concat(s.members[a], s.members[b])
		slices.Sort(labels)
		id = s.intern(slices.Compact(labels))
		s.unions[pair] = id
	}
	return id
}
