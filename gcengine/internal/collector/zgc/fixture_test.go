package zgc_test

import (
	"strings"
	"testing"

	"github.com/gcfarm/gcfarm/gcengine"
	"github.com/gcfarm/gcfarm/gcengine/internal/testing/heaptest"
)

// The slots of a node.
const (
	next  = 0
	other = 1
	value = 2
)

// steps are the breakpoints at which the daemon can be held, in a cycle's order.
func steps() []string {
	return strings.Fields("mark-start mark mark-end clearing finalizing references select relocate-start relocate")
}

// fixture is a verified heap with breakpoints and a type of node.
type fixture struct {
	*testing.T
	heap   *gcengine.Heap
	breaks *heaptest.Breakpoints
	node   gcengine.Type
	bytes  gcengine.Type
}

// run runs body as the first mutator of a fixture.
func run(t *testing.T, options string, body func(f *fixture, m *gcengine.Mutator)) *fixture {
	t.Helper()
	return runOn(t, heaptest.New(t, "zgc", options), body)
}

func runOn(t *testing.T, h *gcengine.Heap, body func(f *fixture, m *gcengine.Mutator)) *fixture {
	t.Helper()
	f := &fixture{T: t, heap: h, breaks: heaptest.NewBreakpoints(t, h)}
	heaptest.Run(t, h, func(m *gcengine.Mutator) {
		f.node = m.Define(gcengine.TypeSpec{Name: "node", Refs: 2, Words: 1})
		f.bytes = m.Define(gcengine.TypeSpec{Name: "bytes", Layout: gcengine.RawArray})
		body(f, m)
	})
	return f
}

func (f *fixture) newNode(m *gcengine.Mutator, v uint64) gcengine.Ref {
	node := m.New(f.node)
	m.SetWord(node, value, v)
	return node
}

// newList returns a list of the values n down to 1.
func (f *fixture) newList(m *gcengine.Mutator, n uint64) gcengine.Ref {
	list := gcengine.Nil
	for v := range n {
		list = m.NewPair(f.node, list, gcengine.Nil)
		m.SetWord(list, value, v+1)
	}
	return list
}

func (f *fixture) checkList(m *gcengine.Mutator, list gcengine.Ref, n uint64) {
	f.Helper()
	for ; list != gcengine.Nil && m.Word(list, value) == n; n-- {
		list = m.Load(list, next)
	}
	if list != gcengine.Nil || n != 0 {
		f.Errorf("the list is broken where the value %d should be", n)
	}
}

// cycleTo starts a cycle, and returns once its daemon is held after a step.
func (f *fixture) cycleTo(m *gcengine.Mutator, step string) *heaptest.Hold {
	f.Helper()
	hold := f.breaks.Hold("zgc." + step)
	m.CollectYoung()
	hold.Await(m)
	return hold
}

// advance moves the daemon from one hold to a later step.
func (f *fixture) advance(m *gcengine.Mutator, from *heaptest.Hold, step string) *heaptest.Hold {
	f.Helper()
	hold := f.breaks.Hold("zgc." + step)
	from.Release()
	hold.Await(m)
	return hold
}

// spawn starts another mutator, and returns a function that waits for it.
func (f *fixture) spawn(m *gcengine.Mutator, body func(*gcengine.Mutator)) (join func()) {
	wait := heaptest.Go(f.T, f.heap, body)
	return func() { m.Block(gcengine.Nil, wait) }
}

func (f *fixture) counter(name string) int64 {
	f.Helper()
	return heaptest.Counter(f.T, f.heap, "zgc."+name)
}

func (f *fixture) stalls(name string) int {
	n := 0
	for _, stall := range f.heap.Stats().Stalls {
		if stall.Name == name {
			n++
		}
	}
	return n
}
