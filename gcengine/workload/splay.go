package workload

import (
	"fmt"

	"github.com/gcfarm/gcfarm/gcengine"
	"github.com/gcfarm/gcfarm/gcengine/internal/option"
)

// The slots of an entry beyond left and right, and the shape of a payload's leaf.
const (
	payloadSlot = 2
	keySlot     = 3

	leafWords = 10
	leafBytes = 32
)

func splay() Workload {
	return Workload{
		Name:    "splay",
		Summary: "A splay tree whose large payloads are replaced at random: old objects that change and die",
		Params: []gcengine.Option{
			{Name: "size", Kind: option.Int, Default: "8000", Min: 1, Max: 1e8, Help: "Entries in the tree"},
			{Name: "steps", Kind: option.Int, Default: "100000", Max: 1e8, Help: "Timed requests, an insertion and a removal each"},
			{Name: "depth", Kind: option.Int, Default: "5", Max: 20, Help: "Depth of an entry's payload"},
			{Name: "seed", Kind: option.Int, Default: "1", Help: "Seed of the keys"},
		},
		DefaultHeap: 256 * mib,
		Portable:    true,
		Run:         copies(runSplay),
		Requests:    func(params Params) int { return params.Int("steps") },
		Checksum: perThread(func(params Params) (uint64, bool) {
			sum, ok := map[[4]int]uint64{
				{8000, 100000, 5, 1}: 13840195273770712346,
				{500, 5000, 5, 1}:    14748108565146460737,
			}[[4]int{params.Int("size"), params.Int("steps"), params.Int("depth"), params.Int("seed")}]
			return sum, ok
		}),
	}
}

// splayTree keeps its root on top of the root stack.
type splayTree struct {
	m                         *gcengine.Mutator
	entry, pair, words, bytes gcengine.Type
	depth                     int
	keys                      splitmix
}

func runSplay(t *Thread) error {
	m := t.Mutator
	s := &splayTree{
		m: m, depth: t.Params.Int("depth"), keys: splitmix(t.Params.Int("seed")),
		entry: m.Define(gcengine.TypeSpec{Name: "splay.Entry", Refs: 3, Words: 1}),
		pair:  m.Define(gcengine.TypeSpec{Name: "splay.Pair", Refs: 2}),
		words: m.Define(gcengine.TypeSpec{Name: "splay.Words", Layout: gcengine.RawArray}),
		bytes: m.Define(gcengine.TypeSpec{Name: "splay.Bytes", Layout: gcengine.RawArray}),
	}
	m.Push(gcengine.Nil)
	for range t.Params.Int("size") {
		s.insert(s.keys.next() >> 1)
	}
	start := t.Now()
	for range t.Params.Int("steps") {
		key := s.keys.next() >> 1
		s.insert(key)
		s.remove(s.greatestBelow(key))
		start = t.Finish(start)
	}
	return s.sum(t)
}

// splay returns the tree under root with key, or a neighbour of it, on top. It
// reaches no safepoint.
func (s *splayTree) splay(root gcengine.Ref, key uint64) gcengine.Ref {
	m := s.m
	// The trees of smaller and of greater keys, and where each grows next.
	var smaller, greater, smallerEnd, greaterEnd gcengine.Ref
	for {
		if at := m.Word(root, keySlot); key < at {
			child := m.Load(root, left)
			if child != gcengine.Nil && key < m.Word(child, keySlot) {
				m.Store(root, left, m.Load(child, right))
				m.Store(child, right, root)
				root, child = child, m.Load(child, left)
			}
			if child == gcengine.Nil {
				break
			}
			if greater == gcengine.Nil {
				greater = root
			} else {
				m.Store(greaterEnd, left, root)
			}
			greaterEnd, root = root, child
		} else if key > at {
			child := m.Load(root, right)
			if child != gcengine.Nil && key > m.Word(child, keySlot) {
				m.Store(root, right, m.Load(child, left))
				m.Store(child, left, root)
				root, child = child, m.Load(child, right)
			}
			if child == gcengine.Nil {
				break
			}
			if smaller == gcengine.Nil {
				smaller = root
			} else {
				m.Store(smallerEnd, right, root)
			}
			smallerEnd, root = root, child
		} else {
			break
		}
	}
	if smaller != gcengine.Nil {
		m.Store(smallerEnd, right, m.Load(root, left))
		m.Store(root, left, smaller)
	}
	if greater != gcengine.Nil {
		m.Store(greaterEnd, left, m.Load(root, right))
		m.Store(root, right, greater)
	}
	return root
}

func (s *splayTree) insert(key uint64) {
	m := s.m
	if m.Peek() != gcengine.Nil {
		m.Push(s.splay(m.Pop(), key))
		if m.Word(m.Peek(), keySlot) == key {
			return
		}
	}
	m.Push(s.payload(s.depth, key))
	entry := m.New(s.entry)
	m.Store(entry, payloadSlot, m.Pop())
	m.SetWord(entry, keySlot, key)
	if root := m.Pop(); root != gcengine.Nil {
		near, far := left, right
		if key < m.Word(root, keySlot) {
			near, far = right, left
		}
		m.Store(entry, near, root)
		m.Store(entry, far, m.Load(root, far))
		m.Store(root, far, gcengine.Nil)
	}
	m.Push(entry)
}

func (s *splayTree) payload(depth int, key uint64) gcengine.Ref {
	m := s.m
	var second gcengine.Ref
	if depth == 0 {
		words := m.NewArray(s.words, 8*leafWords)
		m.SetWord(words, leafWords-1, key)
		m.Push(words)
		second = m.NewArray(s.bytes, leafBytes)
	} else {
		m.Push(s.payload(depth-1, key))
		second = s.payload(depth-1, key)
	}
	return m.NewPair(s.pair, m.Pop(), second)
}

// greatestBelow returns the greatest key below key, or key if there is none.
func (s *splayTree) greatestBelow(key uint64) uint64 {
	m, best := s.m, key
	for entry := m.Peek(); entry != gcengine.Nil; {
		if at := m.Word(entry, keySlot); at < key {
			best, entry = at, m.Load(entry, right)
		} else {
			entry = m.Load(entry, left)
		}
	}
	return best
}

// remove removes a key that is in the tree.
func (s *splayTree) remove(key uint64) {
	m := s.m
	root := s.splay(m.Pop(), key)
	joined := m.Load(root, right)
	if smaller := m.Load(root, left); smaller != gcengine.Nil {
		smaller = s.splay(smaller, key)
		m.Store(smaller, right, joined)
		joined = smaller
	}
	m.Push(joined)
}

// sum adds the entries to the checksum, using the root stack for the walk.
func (s *splayTree) sum(t *Thread) error {
	m := s.m
	for pending := 1; pending > 0; pending-- {
		m.Poll()
		entry := m.Pop()
		if entry == gcengine.Nil {
			continue
		}
		key := m.Word(entry, keySlot)
		m.Push(m.Load(entry, left))
		m.Push(m.Load(entry, right))
		pending += 2
		sum := s.sumPayload(m.Load(entry, payloadSlot), s.depth)
		if t.Thorough && sum != key<<s.depth {
			return fmt.Errorf("%w: the payload of key %d", ErrWrongContent, key)
		}
		t.Checksum += key + sum
	}
	return nil
}

func (s *splayTree) sumPayload(payload gcengine.Ref, depth int) uint64 {
	m := s.m
	if depth == 0 {
		return m.Word(m.Load(payload, left), leafWords-1)
	}
	m.Push(payload)
	m.Poll()
	sum := s.sumPayload(m.Load(m.Peek(), left), depth-1)
	return sum + s.sumPayload(m.Load(m.Pop(), right), depth-1)
}
