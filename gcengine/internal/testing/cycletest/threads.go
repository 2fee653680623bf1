package cycletest

import (
	"github.com/gcfarm/gcfarm/gcengine"
	"github.com/gcfarm/gcfarm/gcengine/internal/testing/heaptest"
)

// deep is enough frames for several stack chunks.
const deep = 1500

// PushFrames fills several stack chunks with lists.
func (f *Fixture) PushFrames(m *gcengine.Mutator) {
	for i := range uint64(deep) {
		m.Push(f.NewList(m, 1+i%3))
	}
}

// PopFrames undoes PushFrames, and checks the lists.
func (f *Fixture) PopFrames(m *gcengine.Mutator) {
	for i := range uint64(deep) {
		f.CheckList(m, m.Pop(), 1+(deep-1-i)%3)
	}
}

// ThreadsComeAndGo has threads with deep stacks end, unwind, start and block while
// the daemon is held where reach has taken it.
func (f *Fixture) ThreadsComeAndGo(m *gcengine.Mutator, reach func() *heaptest.Hold) {
	// Each thread moves a list to where only its log shows the marker.
	from := m.NewHandle(m.NewPair(f.Node, f.NewList(m, 50), gcengine.Nil))
	to := m.NewHandle(gcengine.Nil)
	move := func(m *gcengine.Mutator, from, to gcengine.Root) {
		list := m.Load(m.Get(from), Next)
		m.Store(m.Get(from), Next, gcengine.Nil)
		m.Set(to, m.NewPair(f.Node, list, gcengine.Nil))
	}
	ready, inPhase, after := make(chan struct{}), make(chan struct{}), make(chan struct{})
	exits := f.Spawn(m, func(m *gcengine.Mutator) {
		f.PushFrames(m)
		m.Block(gcengine.Nil, func() { ready <- struct{}{}; <-inPhase })
		move(m, from, to)
	})
	m.Block(gcengine.Nil, func() { <-ready })
	unwinds := f.Spawn(m, func(m *gcengine.Mutator) {
		f.PushFrames(m)
		m.Block(gcengine.Nil, func() { ready <- struct{}{}; <-inPhase })
		f.PopFrames(m)
	})
	m.Block(gcengine.Nil, func() { <-ready })

	daemon := reach()
	close(inPhase)
	exits()
	unwinds()
	startsAndBlocks := f.Spawn(m, func(m *gcengine.Mutator) {
		move(m, to, from)
		f.PushFrames(m)
		f.CheckList(m, m.Block(f.NewList(m, 5), func() { ready <- struct{}{}; <-after }), 5)
		f.PopFrames(m)
	})
	m.Block(gcengine.Nil, func() { <-ready })
	daemon.Release()
	m.Collect()
	m.Collect()
	close(after)
	startsAndBlocks()
	f.CheckList(m, m.Load(m.Get(from), Next), 50)
}
