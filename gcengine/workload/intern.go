package workload

import (
	"fmt"

	"github.com/gcfarm/gcfarm/gcengine"
	"github.com/gcfarm/gcfarm/gcengine/internal/option"
)

// A symbol is numbered at both ends, and keeps its identity hash in between.
const symbolHash = 1

func intern() Workload {
	return Workload{
		Name:    "intern",
		Summary: "A table of symbols that weak references hold and identity hashes tell apart",
		Params: []gcengine.Option{
			{Name: "names", Kind: option.Int, Default: "400000", Min: 1, Max: 1e9, Help: "Names that can be interned"},
			{Name: "held", Kind: option.Int, Default: "100000", Min: 1, Max: 1e9, Help: "Requests for which a symbol stays in use"},
			{Name: "size", Kind: option.Size, Default: "512B", Min: 24, Max: 1 << 30, Help: "Size of a symbol"},
			{Name: "requests", Kind: option.Int, Default: "1000000", Min: 1, Max: 1e8, Help: "Timed requests, a look-up each"},
			{Name: "garbage", Kind: option.Size, Default: "1KiB", Max: mostListBytes, Help: "Temporary objects of a request"},
			{Name: "collect-every", Kind: option.Int, Default: "0", Max: 1e8, Help: "Requests between two calls for a full collection; 0 makes none"},
		},
		DefaultHeap: engineHeap,
		Run:         copies(runIntern),
		Requests:    func(params Params) int { return params.Int("requests") },
		Checksum: perThread(func(params Params) (sum uint64, _ bool) {
			random, names, requests := splitmix(1), params.Int("names"), params.Int("requests")
			for range requests {
				sum += uint64(random.below(names) + 1)
			}
			return sum + uint64(requests)*sumTo(int(params.Size("garbage"))/cellBytes), true
		}),
	}
}

// symbols is one thread's table. It holds a weak reference for each name that has
// a symbol, which joins the queue once the symbol has died.
type symbols struct {
	m      *gcengine.Mutator
	byName table
	queue  gcengine.Root
	symbol gcengine.Type
	// tag is attached to a weak reference, and holds its name.
	tag  gcengine.Type
	size int
}

func runIntern(t *Thread) error {
	m, random := t.Mutator, splitmix(1)
	cells, collectEvery := int(t.Params.Size("garbage"))/cellBytes, t.Params.Int("collect-every")
	held, cell := newTable(m, "intern.Held", t.Params.Int("held")), defineCell(m, "intern.Cell")
	s := symbols{
		m: m, byName: newTable(m, "intern.Table", t.Params.Int("names")), queue: m.NewHandle(m.NewQueue()),
		symbol: m.Define(gcengine.TypeSpec{Name: "intern.Symbol", Layout: gcengine.RawArray}),
		tag:    m.Define(gcengine.TypeSpec{Name: "intern.Tag", Words: 1}), size: int(t.Params.Size("size")),
	}

	start := t.Now()
	for n := range t.Params.Int("requests") {
		s.forgetOne()
		slot := n % held.size
		held.swap(m, slot, s.intern(random.below(s.byName.size)))
		if hash := m.IdentityHash(held.get(m, slot)); uint64(hash) != m.Word(held.get(m, slot), symbolHash) {
			return fmt.Errorf("%w: the identity hash of a symbol has changed", ErrWrongContent)
		}
		t.Checksum += numberOf(m, held.get(m, slot))
		t.Checksum += sumList(m, newList(m, cell, 0, cells))
		if collectEvery > 0 && (n+1)%collectEvery == 0 {
			m.Collect()
		}
		start = t.Finish(start)
	}
	return nil
}

func (s *symbols) intern(name int) gcengine.Ref {
	m := s.m
	if ref := s.byName.get(m, name); ref != gcengine.Nil {
		if symbol := m.Referent(ref); symbol != gcengine.Nil {
			return symbol
		}
	}
	m.Push(newNumbered(m, s.symbol, s.size, uint64(name+1)))
	hash := m.IdentityHash(m.Peek())
	m.SetWord(m.Peek(), symbolHash, uint64(hash))
	tag := m.New(s.tag)
	m.SetWord(tag, 0, uint64(name))
	s.byName.swap(m, name, m.NewReference(gcengine.Weak, m.Peek(), m.Get(s.queue), tag))
	return m.Pop()
}

// forgetOne drops a cleared reference, unless its name has a new one by now. A
// request makes at most one, so that keeps up.
func (s *symbols) forgetOne() {
	m := s.m
	if ref := m.Dequeue(m.Get(s.queue)); ref != gcengine.Nil {
		if name := int(m.Word(m.Attachment(ref), 0)); s.byName.get(m, name) == ref {
			s.byName.swap(m, name, gcengine.Nil)
		}
	}
}
