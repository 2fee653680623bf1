package gclog

// numbering follows the numbers of HotSpot's collections, whose lines interleave:
// many minor collections pass during one major.
type numbering struct {
	// seen holds id+1 for recent collections.
	seen               []int64
	count, first, last int64
	// A log can open and end within a long collection, with the short ones that it
	// spans on the other side of the cut. So gaps count only from the first short
	// collection, or the first that is seen to start, to the last.
	from, to int64
	bounded  bool
	// before counts the collections with numbers below from.
	before int64
}

const recentCollections = 1 << 14

// note reports whether the line is the first of its collection.
func (n *numbering) note(id int64, role role) (first bool) {
	if n.seen == nil {
		n.seen, n.first = make([]int64, recentCollections), id
	}
	// On JDK 11 a full collection is logged before the young one that held it, so
	// either end leaves room for that.
	if role.opens() {
		if !n.bounded {
			if n.bounded = true; id > 0 {
				n.from = id + 2
			}
			n.before, n.to = n.countSeen(func(seen int64) bool { return seen < n.from }), n.from-1
		}
		if n.to = max(n.to, id-2); role != fullRole {
			n.to = max(n.to, id)
		}
	}
	slot := &n.seen[id%recentCollections]
	if *slot == id+1 {
		return false
	}
	*slot = id + 1
	n.count, n.first, n.last = n.count+1, min(n.first, id), max(n.last, id)
	if n.bounded && id < n.from {
		n.before++
	}
	return true
}

func (n *numbering) countSeen(counts func(id int64) bool) (count int64) {
	for _, slot := range n.seen {
		if slot > 0 && counts(slot-1) {
			count++
		}
	}
	return count
}

func (n *numbering) missing() int64 {
	if !n.bounded {
		return 0
	}
	later := n.countSeen(func(seen int64) bool { return seen > n.to })
	return max(n.to-n.from+1-(n.count-n.before-later), 0)
}
