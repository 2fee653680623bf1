package modeltest

import (
	"math/rand/v2"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/gcfarm/gcfarm/gcengine"
	"github.com/gcfarm/gcfarm/gcengine/internal/vm"
)

const (
	// The first globals are anchors: arrays that are never replaced, so that
	// the graph grows large and parts of it grow old.
	anchorCount = 8
	globalCount = 24
	queueCount  = 2
	// scratch is how many slots at the start of each frame hold the operands
	// of the current step.
	scratch = 3
)

// shape is a type of record. Its first word is the object's ID.
type shape struct {
	refs, words int
	finalizable bool
}

// The wide ones catch a layout bitmap that was cut to 32 or 64 bits.
func shapes() []shape {
	return []shape{
		{2, 1, false}, {2, 2, false}, {1, 1, false}, {3, 4, false}, {0, 1, false}, {5, 1, false},
		{33, 1, false}, {65, 2, false}, {1, 65, false}, {2, 1, true}, {4, 2, true},
	}
}

// world is what the threads share. Once it is set up, the fields after turn
// belong to the thread whose turn it is.
type world struct {
	config         Config
	heap           *gcengine.Heap
	core           *vm.Heap
	collects       bool
	steps          int
	garbagePerStep int

	shapes                   []shape
	records                  []gcengine.Type
	refArray, rawArray, link gcengine.Type
	queues                   [queueCount]gcengine.Root
	// contended holds a link whose successor all threads replace, and swaps
	// counts how often they have.
	contended gcengine.Root
	swaps     atomic.Uint64
	// quiet is held for reading by threads between their turns.
	quiet sync.RWMutex

	turn sync.Mutex
	graph
	random  *rand.Rand
	step    int
	doing   string
	err     error
	current *thread
	threads []*thread
	// handles starts with the globals.
	handles []handle
	pins    []pinned
	// bytes is no less than the size of the live graph.
	bytes int
}

type handle struct {
	root gcengine.Root
	node *node
}

// pinned is an object whose Ref stays valid.
type pinned struct {
	pin  gcengine.Pin
	ref  gcengine.Ref
	node *node
}

type frame struct {
	gcengine.Frame
	// nodes models the slots after the scratch ones.
	nodes []*node
}

// thread is one life of a mutator.
type thread struct {
	*world
	m         *gcengine.Mutator
	hasTurn   bool
	private   *rand.Rand
	frames    []frame
	ambiguous []pinned
}

func (t *thread) takeTurn() {
	t.m.Lock(&t.turn)
	t.hasTurn, t.current = true, t
}

func (w *world) forget(t *thread) {
	w.threads = slices.DeleteFunc(w.threads, func(other *thread) bool { return other == t })
}

func (w *world) roots() []*node {
	var roots []*node
	for _, h := range w.handles {
		roots = append(roots, h.node)
	}
	for _, p := range w.pins {
		roots = append(roots, p.node)
	}
	for _, t := range w.threads {
		for _, f := range t.frames {
			roots = append(roots, f.nodes...)
		}
		for _, p := range t.ambiguous {
			roots = append(roots, p.node)
		}
	}
	return roots
}

func (t *thread) setUp() {
	m := t.m
	t.shapes = shapes()
	for _, s := range t.shapes {
		spec := gcengine.TypeSpec{Name: "model.Record", Refs: s.refs, Words: s.words}
		if s.finalizable {
			spec.Finalizer = func(_ *gcengine.Mutator, obj gcengine.Ref) { t.current.finalize(obj) }
		}
		t.records = append(t.records, m.Define(spec))
	}
	t.refArray = m.Define(gcengine.TypeSpec{Name: "model.Array", Layout: gcengine.RefArray})
	t.rawArray = m.Define(gcengine.TypeSpec{Name: "model.Bytes", Layout: gcengine.RawArray})
	t.link = m.Define(gcengine.TypeSpec{Name: "model.Link", Refs: 2, Words: 1})
	for i := range t.queues {
		t.queues[i] = m.NewGlobal("model.queue", m.NewQueue())
	}
	t.contended = m.NewGlobal("model.contended", m.NewPair(t.link, m.New(t.link), gcengine.Nil))
	for range globalCount {
		t.handles = append(t.handles, handle{root: m.NewGlobal("model.global", gcengine.Nil)})
	}
	for i := range anchorCount {
		obj, n := t.newRefArray(4 << i)
		t.setHandle(i, obj, n)
	}
}

// work takes steps until the thread exits, with its frames still in place.
func (t *thread) work() {
	t.threads = append(t.threads, t)
	t.enter()
	operations := operations()
	for life := t.random.IntN(t.steps/2+1) + 1; life > 0 && t.step < t.steps && t.err == nil; life-- {
		t.step++
		op := choose(operations, t.random)
		t.doing = op.name
		op.do(t)
		for i := range scratch {
			t.top().Set(i, gcengine.Nil)
		}
		t.hasTurn = false
		t.turn.Unlock()
		t.betweenTurns()
		t.takeTurn()
	}
}

func (t *thread) finish() {
	t.doing = "the last check"
	t.enter()
	t.settle()
	if got := t.m.Word(t.m.Load(t.m.Get(t.contended), 0), 2); got != t.swaps.Load() {
		failf("%d swaps succeeded, but the slot has seen %d", t.swaps.Load(), got)
	}
}

// betweenTurns does what needs no model, beside the other threads.
func (t *thread) betweenTurns() {
	m := t.m
	if !t.quiet.TryRLock() {
		return
	}
	defer t.quiet.RUnlock()

	links := 0
	m.Push(gcengine.Nil)
	for left := t.private.IntN(2*t.garbagePerStep + 1); left > 0; links++ {
		size := t.private.IntN(2 << t.private.IntN(11))
		data := m.NewArray(t.rawArray, size)
		if bytes := m.Bytes(data); size > 0 {
			if bytes[0]|bytes[size/2]|bytes[size-1] != 0 {
				failf("a new array of %d bytes is not zeroed", size)
			}
			bytes[0], bytes[size/2], bytes[size-1] = 0xff, 0xff, 0xff
		}
		link := m.NewPair(t.link, m.Pop(), data)
		m.SetWord(link, 2, uint64(size))
		m.Push(link)
		left -= size + 48
	}
	for link := m.Pop(); link != gcengine.Nil; link, links = m.Load(link, 0), links-1 {
		if size := m.Len(m.Load(link, 1)); uint64(size) != m.Word(link, 2) {
			failf("a private array of %d bytes now has %d", m.Word(link, 2), size)
		}
	}
	if links != 0 {
		failf("a private list has lost %d links", links)
	}

	next := m.New(t.link)
	for holder := m.Get(t.contended); ; {
		old := m.Load(holder, 0)
		m.SetWord(next, 2, m.Word(old, 2)+1)
		if m.CompareAndSwap(holder, 0, old, next) {
			t.swaps.Add(1)
			return
		}
	}
}
