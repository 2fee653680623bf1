// Package cycletest steps the collectors that run in concurrent cycles through
// their breakpoints, and holds the tests that they share.
package cycletest

import (
	"testing"
	"time"

	"github.com/gcfarm/gcfarm/gcengine"
	"github.com/gcfarm/gcfarm/gcengine/internal/testing/heaptest"
)

// The slots of a node.
const (
	Next  = 0
	Other = 1
	Value = 2
)

// Fixture is a heap with breakpoints and two types. Its methods name breakpoints
// and counters without the collector's prefix.
type Fixture struct {
	*testing.T
	Heap        *gcengine.Heap
	Breaks      *heaptest.Breakpoints
	Node, Bytes gcengine.Type
	prefix      string
}

// New returns the fixture of a heap on which no mutator has run. It has no types.
func New(t *testing.T, h *gcengine.Heap) *Fixture {
	t.Helper()
	return &Fixture{T: t, Heap: h, Breaks: heaptest.NewBreakpoints(t, h), prefix: heaptest.Core(h).Plan.Name + "."}
}

// Run runs body as the first mutator of a fixture.
func Run(t *testing.T, h *gcengine.Heap, body func(f *Fixture, m *gcengine.Mutator)) *Fixture {
	t.Helper()
	f := New(t, h)
	heaptest.Run(t, h, func(m *gcengine.Mutator) {
		f.Node = m.Define(gcengine.TypeSpec{Name: "node", Refs: 2, Words: 1})
		f.Bytes = m.Define(gcengine.TypeSpec{Name: "bytes", Layout: gcengine.RawArray})
		body(f, m)
	})
	return f
}

// NewNode returns a node with a value.
func (f *Fixture) NewNode(m *gcengine.Mutator, v uint64) gcengine.Ref {
	node := m.New(f.Node)
	m.SetWord(node, Value, v)
	return node
}

// NewList returns a list of the values n down to 1.
func (f *Fixture) NewList(m *gcengine.Mutator, n uint64) gcengine.Ref {
	list := gcengine.Nil
	for v := range n {
		list = m.NewPair(f.Node, list, gcengine.Nil)
		m.SetWord(list, Value, v+1)
	}
	return list
}

// CheckList checks what NewList returned.
func (f *Fixture) CheckList(m *gcengine.Mutator, list gcengine.Ref, n uint64) {
	f.Helper()
	for ; list != gcengine.Nil && m.Word(list, Value) == n; n-- {
		list = m.Load(list, Next)
	}
	if list != gcengine.Nil || n != 0 {
		f.Errorf("the list is broken where the value %d should be", n)
	}
}

// CycleTo starts a cycle, and returns once its daemon is held after a step.
func (f *Fixture) CycleTo(m *gcengine.Mutator, step string) *heaptest.Hold {
	f.Helper()
	hold := f.Breaks.Hold(f.prefix + step)
	m.CollectYoung()
	hold.Await(m)
	return hold
}

// Advance moves the daemon from one hold to a later step.
func (f *Fixture) Advance(m *gcengine.Mutator, from *heaptest.Hold, step string) *heaptest.Hold {
	f.Helper()
	hold := f.Breaks.Hold(f.prefix + step)
	from.Release()
	hold.Await(m)
	return hold
}

// Spawn starts another mutator, and returns a function that waits for it.
func (f *Fixture) Spawn(m *gcengine.Mutator, body func(*gcengine.Mutator)) (join func()) {
	wait := heaptest.Go(f.T, f.Heap, body)
	return func() { m.Block(gcengine.Nil, wait) }
}

// Counter returns one of the collector's own counters.
func (f *Fixture) Counter(name string) int64 {
	f.Helper()
	return heaptest.Counter(f.T, f.Heap, f.prefix+name)
}

// Stalls counts the stalls of a name.
func (f *Fixture) Stalls(name string) int {
	n := 0
	for _, stall := range f.Heap.Stats().Stalls {
		if stall.Name == name {
			n++
		}
	}
	return n
}

// Await blocks until done returns true, or the heap fails.
func (f *Fixture) Await(m *gcengine.Mutator, done func() bool) {
	f.Helper()
	core := heaptest.Core(f.Heap)
	m.Block(gcengine.Nil, func() {
		for deadline := time.Now().Add(time.Minute); !done() && core.Err() == nil && time.Now().Before(deadline); {
			time.Sleep(50 * time.Microsecond)
		}
	})
	if !done() {
		f.Fatal("the condition never came true")
	}
}

// WhileWaiting runs body on another mutator, and calls release once that has
// stopped to wait for a verdict.
func (f *Fixture) WhileWaiting(m *gcengine.Mutator, body func(*gcengine.Mutator), release func()) {
	waiting := f.Breaks.Hold(f.prefix + "await-verdict")
	join := f.Spawn(m, body)
	waiting.Await(m)
	waiting.Release()
	release()
	join()
}
