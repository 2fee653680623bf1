package modeltest

import (
	"errors"

	"github.com/gcfarm/gcfarm/gcengine"
)

// datum is what data word i of n holds. It looks like an address in the heap,
// to tempt a collector that scans too much.
func (t *thread) datum(n *node, i int) uint64 {
	return uint64(t.core.Objects.Start) + (n.id*7919+n.version*104729+uint64(i)*31)%(1<<14)*8
}

// eachWord visits the data words of n, or a sample of them, with their values.
func (t *thread) eachWord(n *node, visit func(i int, value uint64)) {
	first, end := len(n.slots), n.size/8
	if n.kind == refArray || n.kind > rawArray || first == end {
		return
	}
	visit(first, n.id)
	for i := end - 1; i > first; i -= 1 + (end-first)/128 {
		visit(i, t.datum(n, i))
	}
}

// match compares one object with its node, without following any edge.
func (t *thread) match(obj gcengine.Ref, n *node) {
	m := t.m
	if (obj == gcengine.Nil) != (n == nil) {
		failf("the heap has %#x where the model has %v", obj, n)
	}
	same := true
	switch {
	case n == nil:
		return
	case n.kind == record:
		same = m.Is(obj, t.records[n.shape])
	case n.kind == refArray:
		same = m.Is(obj, t.refArray) && m.Len(obj) == len(n.slots)
	case n.kind == rawArray:
		same = m.Is(obj, t.rawArray) && m.Len(obj) == n.size
	case n.isReference():
		same = t.ownerOf(obj) == n.id
	}
	if !same {
		failf("the object at %#x is not %v", obj, n)
	}
	t.eachWord(n, func(i int, want uint64) {
		if got := m.Word(obj, i); got != want {
			failf("word %d of %v at %#x is %#x, not %#x", i, n, obj, got, want)
		}
	})
}

// ownerOf returns the ID of a reference, which follows that of its attachment.
func (t *thread) ownerOf(ref gcengine.Ref) uint64 {
	return t.m.Word(t.m.Attachment(ref), t.shapes[0].refs) + 1
}

func (t *thread) child(obj gcengine.Ref, n *node, i int) gcengine.Ref {
	if n.isReference() {
		return t.m.Attachment(obj)
	}
	return t.m.Load(obj, i)
}

// readWeak reads the weak edges of n, after a call of doubt, and brings the model
// up to date. It is a safepoint.
func (t *thread) readWeak(obj gcengine.Ref, n *node) (target, value gcengine.Ref) {
	if n.kind == ephemeron {
		target, value = t.m.Ephemeron(obj)
	} else {
		target = t.m.Referent(obj)
	}
	switch {
	case target == gcengine.Nil:
		t.foundCleared(n)
	case n.target == nil:
		failf("%v should have been cleared, but holds %#x", n, target)
	default:
		n.doubtful = false
	}
	t.match(target, n.target)
	t.match(value, n.value)
	return target, value
}

// comparison walks heap and model side by side.
type comparison struct {
	*thread
	seen set
	// address holds the objects met since the last safepoint, to catch one
	// that has two copies in use.
	address map[*node]gcengine.Ref
	gray    []*node
	// unread are the nodes with weak edges, whose objects are on the stack.
	unread []*node
}

func (t *thread) newComparison() *comparison {
	return &comparison{thread: t, seen: t.newSet(), address: map[*node]gcengine.Ref{}}
}

func (c *comparison) add(obj gcengine.Ref, n *node) {
	if known, ok := c.address[n]; ok {
		if known != obj {
			failf("%v is both at %#x and at %#x", n, known, obj)
		}
		return
	}
	c.match(obj, n)
	if c.address[n] = obj; c.seen.add(n) {
		c.gray = append(c.gray, n)
	}
}

func (c *comparison) run() {
	for {
		for len(c.gray) > 0 {
			n := c.gray[len(c.gray)-1]
			c.gray = c.gray[:len(c.gray)-1]
			obj := c.address[n]
			for i, want := range n.slots {
				if got := c.child(obj, n, i); got != gcengine.Nil || want != nil {
					c.add(got, want)
				}
			}
			if n.kind >= soft && n.kind != phantom {
				c.m.Push(obj)
				c.unread = append(c.unread, n)
			}
		}
		if len(c.unread) == 0 {
			return
		}
		n := c.unread[len(c.unread)-1]
		c.unread = c.unread[:len(c.unread)-1]
		c.address = map[*node]gcengine.Ref{}
		target, value := c.readWeak(c.m.Pop(), n)
		c.add(target, n.target)
		c.add(value, n.value)
	}
}

// compare checks all that this thread can reach, by any kind of edge.
func (t *thread) compare() {
	t.doubt(t.roots())
	c := t.newComparison()
	for _, h := range t.handles {
		c.add(t.m.Get(h.root), h.node)
	}
	for _, pins := range [][]pinned{t.pins, t.ambiguous} {
		for _, p := range pins {
			c.add(p.ref, p.node)
		}
	}
	for i, n := range t.top().nodes {
		c.add(t.top().Get(scratch+i), n)
	}
	c.run()
}

// revive checks an object that the collector has handed back, and sometimes
// makes it reachable again.
func (t *thread) revive(obj gcengine.Ref, n *node) {
	t.m.Push(obj)
	c := t.newComparison()
	c.add(obj, n)
	c.run()
	if obj = t.m.Pop(); t.random.IntN(3) == 0 {
		t.setHandle(t.anyHandle(), obj, n)
	}
}

func (t *thread) finalize(obj gcengine.Ref) {
	var n *node
	for i, s := range t.shapes {
		if t.m.Is(obj, t.records[i]) {
			n = t.byID[t.m.Word(obj, s.refs)]
		}
	}
	t.doubt(t.roots())
	switch {
	case n == nil || !n.finalizable:
		failf("the object at %#x (%v) was finalized twice", obj, n)
	case !n.doubtful:
		failf("%v was finalized while it was reachable", n)
	}
	t.revive(obj, n)
	n.finalizable = false
}

// drain runs finalizers and empties the queues, and returns how much it found.
func (t *thread) drain() int {
	found := t.m.RunFinalizers()
	for i, queue := range t.queues {
		for ref := t.m.Dequeue(t.m.Get(queue)); ref != gcengine.Nil; ref = t.m.Dequeue(t.m.Get(queue)) {
			n := t.byID[t.ownerOf(ref)]
			if n == nil || n.queue != i+1 {
				failf("queue %d holds reference %d, which is dead, done with or another queue's", i+1, t.ownerOf(ref))
			}
			t.doubt(t.roots())
			t.foundCleared(n)
			n.queue = 0
			t.revive(ref, n)
			found++
		}
	}
	return found
}

// expectHandedBack follows a drain: dying must be finalized, and each of cleared
// must have come through its queue.
func expectHandedBack(dying, cleared []*node) {
	for _, n := range dying {
		if n.finalizable {
			failf("%v is unreachable, but a full collection did not queue its finalizer", n)
		}
	}
	for _, n := range cleared {
		if n.queue != 0 {
			failf("%v is cleared, but is not in its queue", n)
		}
	}
}

func (t *thread) dueInQueues() []*node {
	return t.where(func(n *node) bool { return n.queue != 0 && n.target == nil })
}

// settle collects until a collection hands nothing back. Whatever collections
// came before, the heap must then agree with the model exactly.
func (t *thread) settle() {
	if t.collects {
		t.drain()
		for t.m.Collect(); t.drain() > 0; {
			t.m.Collect()
		}
		dying := t.collect(t.roots(), nil)
		expectHandedBack(dying, t.dueInQueues())
		t.bytes = t.prune(t.roots())
	}
	t.compare()
}

// collectOnce cuts edges of a settled heap and checks the one collection that
// follows, which shows the order of strengths.
func (t *thread) collectOnce() {
	t.m.Block(gcengine.Nil, t.quiet.Lock)
	defer t.quiet.Unlock()
	if t.settle(); !t.collects {
		return
	}
	before := t.core.Collections()
	for range 3 {
		t.setHandle(t.anyHandle(), gcengine.Nil, nil)
		anchor := t.handles[t.random.IntN(anchorCount)]
		if i := t.usedSlot(anchor.node.slots); i >= 0 {
			t.m.Store(t.m.Get(anchor.root), i, gcengine.Nil)
			anchor.node.slots[i] = nil
		}
	}
	t.m.Collect()
	var hidden []*node
	if t.core.Collections() != before+1 {
		hidden = t.mayBeQueued()
	}
	dying := t.collect(t.roots(), hidden)
	cleared := t.dueInQueues()
	t.compare()
	t.drain()
	expectHandedBack(dying, cleared)
}

// mayBeQueued returns all that the collector could be holding for the mutators.
func (t *thread) mayBeQueued() []*node {
	return t.where(func(n *node) bool { return n.finalizable || n.queue != 0 })
}

// exhaust has another thread ask for the whole heap, which must fail, and only
// after all soft references are cleared.
func (t *thread) exhaust() {
	if !t.collects {
		return
	}
	keepsSoft := t.keepsSoft
	t.keepsSoft = false
	var err error
	t.m.Block(gcengine.Nil, func() {
		t.quiet.Lock()
		defer t.quiet.Unlock()
		err = t.heap.Run(func(m *gcengine.Mutator) error {
			m.NewArray(t.rawArray, int(t.core.Objects.Size())-16)
			return nil
		})
	})
	if !errors.Is(err, gcengine.ErrOutOfMemory) {
		failf("allocating the whole heap gave %v", err)
	}
	t.collect(t.roots(), t.mayBeQueued())
	t.keepsSoft = keepsSoft
	t.compare()
}
