package modeltest

import (
	"fmt"
	"maps"
	"slices"
)

type kind uint8

const (
	record kind = iota
	refArray
	rawArray
	soft
	weak
	phantom
	ephemeron
)

// node is the model of one object.
type node struct {
	id   uint64
	kind kind
	// shape indexes the record types.
	shape int
	// slots are the strong edges. A reference has one, its attachment.
	slots []*node
	// size is in bytes, without the header. version changes with the data.
	size    int
	version uint64

	// target is the referent or key, and nil once it is known to be cleared.
	target, value *node
	// queue counts from 1. It is 0 if the reference has none, or is done with
	// it.
	queue int
	// finalizable holds until the finalizer has run.
	finalizable bool
	// doubtful says that the collector has had the right to clear this soft or
	// weak reference, or to queue this object's finalizer.
	doubtful bool
}

func (n *node) String() string {
	if n == nil {
		return "nil"
	}
	return fmt.Sprintf("%s %d", [...]string{"record", "array", "raw array", "soft reference", "weak reference", "phantom reference", "ephemeron"}[n.kind], n.id)
}

func (n *node) isReference() bool { return n.kind >= soft && n.kind <= phantom }

// graph is the model, and the oracle over it.
type graph struct {
	keepsSoft bool
	lastID    uint64
	// byID holds the references, ephemerons and finalizable objects.
	byID map[uint64]*node
	// strong and kept are what doubt found reachable: from roots, and from
	// roots and unfinalized objects.
	strong, kept set
}

// set is a set of nodes.
type set struct {
	byID []bool
	// ephemerons lists the members of that kind, and bytes is the size of all.
	ephemerons []*node
	bytes      int
}

func (g *graph) newSet() set { return set{byID: make([]bool, g.lastID+1)} }

func (s *set) has(n *node) bool { return n != nil && n.id < uint64(len(s.byID)) && s.byID[n.id] }

// add reports whether n is a new member.
func (s *set) add(n *node) bool {
	if n == nil || s.byID[n.id] {
		return false
	}
	s.byID[n.id] = true
	s.bytes += n.size
	if n.kind == ephemeron {
		s.ephemerons = append(s.ephemerons, n)
	}
	return true
}

// reach returns from, with all that is reachable from seeds. It follows strong
// edges, the values of reached keys, and the references that pass follow.
func reach(from set, seeds []*node, follow func(*node) bool) set {
	reached := set{slices.Clone(from.byID), slices.Clone(from.ephemerons), from.bytes}
	var gray []*node
	visit := func(n *node) {
		if reached.add(n) {
			gray = append(gray, n)
		}
	}
	for _, n := range seeds {
		visit(n)
	}
	for len(gray) > 0 {
		for len(gray) > 0 {
			n := gray[len(gray)-1]
			gray = gray[:len(gray)-1]
			for _, child := range n.slots {
				visit(child)
			}
			if n.isReference() && follow(n) {
				visit(n.target)
			}
		}
		for _, e := range reached.ephemerons {
			if reached.has(e.target) {
				visit(e.value)
			}
		}
	}
	return reached
}

// surelyHolds and mayHold say whether a reference keeps its referent alive.
func (g *graph) surelyHolds(n *node) bool { return g.mayHold(n) && !n.doubtful }
func (g *graph) mayHold(n *node) bool     { return g.keepsSoft && n.kind == soft }

func (g *graph) where(test func(*node) bool) []*node {
	var nodes []*node
	for _, n := range g.byID {
		if test(n) {
			nodes = append(nodes, n)
		}
	}
	return nodes
}

func (g *graph) unfinalized() []*node { return g.where(func(n *node) bool { return n.finalizable }) }

// doubt notes what a collection could clear or finalize now.
func (g *graph) doubt(roots []*node) {
	g.strong = reach(g.newSet(), roots, g.surelyHolds)
	for _, n := range g.byID {
		switch {
		case n.finalizable:
			n.doubtful = n.doubtful || !g.strong.has(n)
		case n.kind == weak, n.kind == soft && !g.keepsSoft:
			n.doubtful = n.doubtful || !g.strong.has(n.target)
		}
	}
	g.kept = reach(g.strong, g.unfinalized(), g.surelyHolds)
}

// mayBeCleared reports whether the collector has had the right to clear n. The
// object of a cleared phantom or ephemeron can never come back, so those need no
// memory of the past.
func (g *graph) mayBeCleared(n *node) bool {
	if n.kind >= phantom {
		return !g.kept.has(n.target)
	}
	return n.doubtful
}

// foundCleared records that the heap has cleared n.
func (g *graph) foundCleared(n *node) {
	if n.target != nil && !g.mayBeCleared(n) {
		failf("%v was cleared while %v was reachable", n, n.target)
	}
	n.target, n.value = nil, nil
}

// collect does to the model what a full collection must have done to the heap,
// and returns the objects whose finalizers it must have queued. hidden are the
// objects that the collector's own queues may have held when it began.
func (g *graph) collect(roots, hidden []*node) (dying []*node) {
	g.doubt(roots)
	live := reach(g.newSet(), append(hidden, roots...), g.mayHold)
	// A reference that is first met from a finalizable object counts as strong,
	// and any may be that roots do not surely reach.
	kept := reach(g.newSet(), slices.Concat(roots, hidden, g.unfinalized()), func(n *node) bool { return g.mayHold(n) || !g.strong.has(n) })
	for _, n := range g.byID {
		switch {
		case n.finalizable && !live.has(n):
			dying = append(dying, n)
		case !g.strong.has(n):
		case n.kind >= phantom && !kept.has(n.target), n.kind < phantom && !live.has(n.target):
			n.target, n.value = nil, nil
		}
	}
	return dying
}

// prune forgets the dead, once the collector's queues are known to be empty, and
// returns the bytes that are left.
func (g *graph) prune(roots []*node) int {
	live := reach(g.newSet(), roots, func(*node) bool { return true })
	maps.DeleteFunc(g.byID, func(_ uint64, n *node) bool { return !live.has(n) })
	for _, n := range g.byID {
		if n.finalizable && g.strong.has(n) {
			n.doubtful = false
		}
	}
	return live.bytes
}
