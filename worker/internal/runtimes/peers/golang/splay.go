package main

import "unsafe"

type entry struct {
	key         uint64
	payload     *pair
	left, right *entry
}

// pair holds two pairs or, at depth 0, a word array and a byte array. Interfaces
// would make it twice the size that it has in the other runtimes.
type pair struct{ first, second unsafe.Pointer }

type splayTree struct {
	root  *entry
	depth int
}

// splay inserts into and removes from a splay tree whose entries carry large payloads.
func splay(p params, c *clock) (uint64, int) {
	t := splayTree{depth: p["depth"]}
	keys := splitmix64(p["seed"])
	for range p["size"] {
		t.insert(keys.next() >> 1)
	}
	c.tick()
	for range p["steps"] {
		key := keys.next() >> 1
		t.insert(key)
		t.remove(t.greatestBelow(key))
		c.tick()
	}
	return t.drain(), p["steps"]
}

type splitmix64 uint64

func (s *splitmix64) next() uint64 {
	*s += 0x9e3779b97f4a7c15
	z := uint64(*s)
	z = (z ^ z>>30) * 0xbf58476d1ce4e5b9
	z = (z ^ z>>27) * 0x94d049bb133111eb
	return z ^ z>>31
}

func newPayload(depth int, key uint64) *pair {
	if depth == 0 {
		words, bytes := &[10]uint64{9: key}, new([32]byte)
		return &pair{unsafe.Pointer(words), unsafe.Pointer(bytes)}
	}
	first, second := newPayload(depth-1, key), newPayload(depth-1, key)
	return &pair{unsafe.Pointer(first), unsafe.Pointer(second)}
}

func (p *pair) sum(depth int) uint64 {
	if depth == 0 {
		return (*[10]uint64)(p.first)[9]
	}
	return (*pair)(p.first).sum(depth-1) + (*pair)(p.second).sum(depth-1)
}

func (t *splayTree) insert(key uint64) {
	if t.root != nil {
		if t.root = t.root.splay(key); t.root.key == key {
			return
		}
	}
	payload := newPayload(t.depth, key)
	e := &entry{key: key, payload: payload}
	switch old := t.root; {
	case old == nil:
	case key > old.key:
		e.left, e.right, old.right = old, old.right, nil
	default:
		e.right, e.left, old.left = old, old.left, nil
	}
	t.root = e
}

func (t *splayTree) remove(key uint64) {
	removed := t.root.splay(key)
	if removed.left == nil {
		t.root = removed.right
		return
	}
	t.root = removed.left.splay(key)
	t.root.right = removed.right
}

// greatestBelow returns the greatest smaller key, or key if there is none.
func (t *splayTree) greatestBelow(key uint64) uint64 {
	found := key
	for e := t.root; e != nil; {
		if e.key < key {
			found, e = e.key, e.right
		} else {
			e = e.left
		}
	}
	return found
}

// splay works top-down: entries passed on the way gather in a smaller and a
// larger tree. It returns the new top.
func (e *entry) splay(key uint64) *entry {
	var smaller, larger *entry
	smallerEnd, largerEnd := &smaller, &larger
	for key != e.key {
		if key < e.key {
			if child := e.left; child != nil && key < child.key {
				e.left, child.right = child.right, e
				e = child
			}
			if e.left == nil {
				break
			}
			*largerEnd = e
			largerEnd, e = &e.left, e.left
		} else {
			if child := e.right; child != nil && key > child.key {
				e.right, child.left = child.left, e
				e = child
			}
			if e.right == nil {
				break
			}
			*smallerEnd = e
			smallerEnd, e = &e.right, e.right
		}
	}
	*smallerEnd, *largerEnd = e.left, e.right
	e.left, e.right = smaller, larger
	return e
}

// drain sums the entries in order, rotating instead of recursing: a splay tree can be deep.
func (t *splayTree) drain() uint64 {
	var checksum uint64
	for e := t.root; e != nil; {
		if child := e.left; child != nil {
			e.left, child.right = child.right, e
			e = child
		} else {
			checksum += e.key + e.payload.sum(t.depth)
			e = e.right
		}
	}
	return checksum
}
