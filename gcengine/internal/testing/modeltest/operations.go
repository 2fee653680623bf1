package modeltest

import (
	"math/rand/v2"
	"runtime"
	"slices"

	"github.com/gcfarm/gcfarm/gcengine"
)

type operation struct {
	name   string
	weight int
	do     func(*thread)
}

func operations() []operation {
	return []operation{
		{"new record", 200, func(t *thread) { t.place(t.newRecord(t.random.IntN(len(t.shapes)))) }},
		{"new pair", 50, (*thread).newPair},
		{"new two", 40, (*thread).newTwo},
		{"new array", 70, func(t *thread) { t.place(t.newArray(t.random.IntN(2 << t.random.IntN(9)))) }},
		{"new large array", 12, (*thread).newLargeArray},
		{"new reference", 100, (*thread).newReference},
		{"new ephemeron", 30, (*thread).newEphemeron},
		{"ephemeron chain", 8, (*thread).newChain},
		{"store", 120, func(t *thread) { t.place(t.pick()) }},
		{"store nil", 15, func(t *thread) { t.place(gcengine.Nil, nil) }},
		{"move", 60, (*thread).move},
		{"write data", 50, (*thread).writeData},
		{"copy", 25, (*thread).copySlots},
		{"fill", 10, (*thread).fillSlots},
		{"compare and swap", 30, (*thread).compareAndSwap},
		{"clear", 25, (*thread).clearReference},
		{"enter", 30, (*thread).enter},
		{"leave", 24, (*thread).leave},
		{"handle", 20, (*thread).toggleHandle},
		{"pin", 20, (*thread).togglePin},
		{"ambiguous word", 20, (*thread).toggleAmbiguous},
		{"stray word", 4, (*thread).strayWords},
		{"block", 15, (*thread).block},
		{"drain", 10, func(t *thread) { t.drain() }},
		{"compare", 10, (*thread).compare},
		{"young collection", 16, (*thread).collectYoung},
		{"settle", 2, (*thread).settle},
		{"full collection", 2, (*thread).collectOnce},
		{"exhaust", 1, (*thread).exhaust},
	}
}

func choose(operations []operation, random *rand.Rand) operation {
	total := 0
	for _, op := range operations {
		total += op.weight
	}
	i := 0
	for n := random.IntN(total); n >= operations[i].weight; i++ {
		n -= operations[i].weight
	}
	return operations[i]
}

func (t *thread) top() frame { return t.frames[len(t.frames)-1] }

// pick returns an object at the end of a random path from a root, or nil. It is
// a safepoint.
func (t *thread) pick() (gcengine.Ref, *node) {
	obj, n := t.pickRoot()
	for t.match(obj, n); n != nil && t.random.IntN(5) != 0; t.match(obj, n) {
		if n.kind >= soft && n.kind != phantom && t.random.IntN(3) == 0 {
			t.doubt(t.roots())
			target, value := t.readWeak(obj, n)
			if n.value != nil {
				return value, n.value
			}
			obj, n = target, n.target
			continue
		}
		i := t.usedSlot(n.slots)
		if i < 0 {
			break
		}
		obj, n = t.child(obj, n, i), n.slots[i]
	}
	return obj, n
}

func (t *thread) pickRoot() (gcengine.Ref, *node) {
	switch choice := t.random.IntN(10); {
	case choice == 0 && len(t.pins) > 0:
		p := t.pins[t.random.IntN(len(t.pins))]
		return p.ref, p.node
	case choice < 3:
		if i := t.usedSlot(t.top().nodes); i >= 0 {
			return t.top().Get(scratch + i), t.top().nodes[i]
		}
	}
	h := t.handles[t.random.IntN(len(t.handles))]
	return t.m.Get(h.root), h.node
}

// usedSlot returns the index of a random slot that is not nil, or -1.
func (t *thread) usedSlot(slots []*node) int {
	start := t.random.IntN(len(slots) + 1)
	for k := range slots {
		if i := (start + k) % len(slots); slots[i] != nil {
			return i
		}
	}
	return -1
}

// anySlot returns one of n indexes, and favours the last.
func (t *thread) anySlot(n int) int { return min(t.random.IntN(n+n/4), n-1) }

// pickInto puts an object that suits in a scratch slot, and returns its node, or
// nil if it found none.
func (t *thread) pickInto(slot int, suits func(*node) bool) *node {
	for range 4 {
		if obj, n := t.pick(); n != nil && suits(n) {
			t.top().Set(slot, obj)
			return n
		}
	}
	t.top().Set(slot, gcengine.Nil)
	return nil
}

func anyNode(*node) bool    { return true }
func hasSlots(n *node) bool { return n.kind <= refArray && len(n.slots) > 0 }

// anyHandle returns a global or handle that may be overwritten.
func (t *thread) anyHandle() int { return anchorCount + t.random.IntN(len(t.handles)-anchorCount) }

func (t *thread) setHandle(i int, obj gcengine.Ref, n *node) {
	t.m.Set(t.handles[i].root, obj)
	t.handles[i].node = n
}

// place stores obj in a random object or root. It uses scratch slots 0 and 1.
func (t *thread) place(obj gcengine.Ref, n *node) {
	f := t.top()
	f.Set(0, obj)
	choice := t.random.IntN(16)
	anchor := t.handles[t.random.IntN(anchorCount)]
	var holder *node
	switch {
	case choice == 0:
		t.setHandle(t.anyHandle(), obj, n)
		return
	case choice < 3:
		i := t.anySlot(len(f.nodes))
		f.Set(scratch+i, obj)
		f.nodes[i] = n
		return
	case choice > 6:
		holder = t.pickInto(1, hasSlots)
	}
	if holder == nil {
		holder = anchor.node
		f.Set(1, t.m.Get(anchor.root))
	}
	i := t.anySlot(len(holder.slots))
	t.m.Store(f.Get(1), i, f.Get(0))
	holder.slots[i] = n
}

// adopt gives a new object its node, its ID and its data.
func (t *thread) adopt(obj gcengine.Ref, n *node) (gcengine.Ref, *node) {
	t.lastID++
	n.id = t.lastID
	t.bytes += n.size
	if n.finalizable || n.kind >= soft {
		t.byID[n.id] = n
	}
	t.eachWord(n, func(i int, value uint64) {
		if t.m.Word(obj, i) != 0 {
			failf("word %d of the new %v is not zero", i, n)
		}
		t.m.SetWord(obj, i, value)
	})
	return obj, n
}

func (t *thread) recordNode(shape int) *node {
	s := t.shapes[shape]
	return &node{kind: record, shape: shape, slots: make([]*node, s.refs), size: 8 * (s.refs + s.words), finalizable: s.finalizable}
}

func (t *thread) newRecord(shape int) (gcengine.Ref, *node) {
	return t.adopt(t.m.New(t.records[shape]), t.recordNode(shape))
}

// pairShape picks a shape with at least two references.
func (t *thread) pairShape() int {
	if shape := t.random.IntN(len(t.shapes)); t.shapes[shape].refs >= 2 {
		return shape
	}
	return 0
}

// newTwo makes the first record refer to the second, and to the object kept.
func (t *thread) newTwo() {
	shape, kept := t.pairShape(), t.pickInto(0, anyNode)
	a, b, keptRef := t.m.NewTwo(t.records[shape], t.top().Get(0))
	_, first := t.adopt(a, t.recordNode(shape))
	_, second := t.adopt(b, t.recordNode(shape))
	first.slots[0], first.slots[1] = second, kept
	t.m.Store(a, 0, b)
	t.m.Store(a, 1, keptRef)
	t.place(a, first)
}

func (t *thread) newPair() {
	shape := t.pairShape()
	n := t.recordNode(shape)
	n.slots[0], n.slots[1] = t.pickInto(0, anyNode), t.pickInto(1, anyNode)
	t.place(t.adopt(t.m.NewPair(t.records[shape], t.top().Get(0), t.top().Get(1)), n))
}

// newArray makes either kind of array, of about size bytes.
func (t *thread) newArray(size int) (gcengine.Ref, *node) {
	if t.random.IntN(2) == 0 {
		return t.adopt(t.m.NewArray(t.rawArray, size), &node{kind: rawArray, size: size})
	}
	return t.newRefArray(min(size/8, 1<<14))
}

func (t *thread) newRefArray(slots int) (gcengine.Ref, *node) {
	return t.adopt(t.m.NewArray(t.refArray, slots), &node{kind: refArray, slots: make([]*node, slots), size: 8 * slots})
}

// newLargeArray keeps the graph within an eighth of the heap, so that no
// collector runs short and has a reason to clear soft references.
func (t *thread) newLargeArray() {
	heap := int(t.core.Objects.Size())
	size := 2048 + t.random.IntN(max(heap/12>>t.random.IntN(8), 1))
	if t.bytes+size < heap/8 {
		t.place(t.newArray(size))
	}
}

// pickOrNew fills a scratch slot, often with an object that nothing else holds.
func (t *thread) pickOrNew(slot int) *node {
	if t.random.IntN(4) != 0 {
		if n := t.pickInto(slot, anyNode); n != nil {
			return n
		}
	}
	obj, n := t.newRecord(t.random.IntN(len(t.shapes)))
	t.top().Set(slot, obj)
	return n
}

func (t *thread) newReference() {
	strength := t.random.IntN(3)
	n := &node{kind: soft + kind(strength), target: t.pickOrNew(0), queue: t.random.IntN(queueCount + 1)}
	if n.kind == phantom {
		n.queue = max(n.queue, 1) // nothing else shows that it was cleared
	}
	attachment, attached := t.newRecord(0)
	n.slots = []*node{attached}
	queue := gcengine.Nil
	if n.queue != 0 {
		queue = t.m.Get(t.queues[n.queue-1])
	}
	t.place(t.adopt(t.m.NewReference(gcengine.Strength(strength), t.top().Get(0), queue, attachment), n))
}

func (t *thread) newEphemeron() {
	n := &node{kind: ephemeron, target: t.pickOrNew(0), value: t.pickOrNew(1)}
	t.place(t.adopt(t.m.NewEphemeron(t.top().Get(0), t.top().Get(1)), n))
}

// newChain makes a table, in random order, of ephemerons whose values are the
// keys of the next.
func (t *thread) newChain() {
	f, order := t.top(), t.random.Perm(2+t.random.IntN(10))
	obj, table := t.newRefArray(len(order))
	f.Set(2, obj)
	key := t.pickOrNew(0)
	for _, i := range order {
		obj, value := t.newRecord(t.random.IntN(len(t.shapes)))
		f.Set(1, obj)
		obj, table.slots[i] = t.adopt(t.m.NewEphemeron(f.Get(0), f.Get(1)), &node{kind: ephemeron, target: key, value: value})
		t.m.Store(f.Get(2), i, obj)
		f.Set(0, f.Get(1))
		key = value
	}
	t.place(f.Get(2), table)
}

// move takes an edge out of one object and puts it elsewhere, which hides it from
// a concurrent marker that has no barrier.
func (t *thread) move() {
	if from := t.pickInto(0, hasSlots); from != nil {
		if i := t.usedSlot(from.slots); i >= 0 {
			obj, n := t.m.Load(t.top().Get(0), i), from.slots[i]
			t.m.Store(t.top().Get(0), i, gcengine.Nil)
			from.slots[i] = nil
			t.place(obj, n)
		}
	}
}

func (t *thread) writeData() {
	if obj, n := t.pick(); n != nil {
		n.version++
		t.eachWord(n, func(i int, value uint64) { t.m.SetWord(obj, i, value) })
	}
}

func (t *thread) copySlots() {
	f, dst := t.top(), t.pickInto(0, hasSlots)
	src := t.pickInto(1, hasSlots)
	if dst == nil {
		return
	}
	if src == nil || t.random.IntN(3) == 0 {
		src = dst
		f.Set(1, f.Get(0))
	}
	i, j := t.random.IntN(len(dst.slots)), t.random.IntN(len(src.slots))
	n := t.random.IntN(min(len(dst.slots)-i, len(src.slots)-j) + 1)
	t.m.Copy(f.Get(0), i, f.Get(1), j, n)
	copy(dst.slots[i:i+n], src.slots[j:])
}

func (t *thread) fillSlots() {
	dst, value := t.pickInto(0, hasSlots), t.pickInto(1, anyNode)
	if dst != nil {
		i := t.random.IntN(len(dst.slots))
		n := t.random.IntN(min(len(dst.slots)-i, 200) + 1)
		t.m.Fill(t.top().Get(0), i, n, t.top().Get(1))
		for k := range n {
			dst.slots[i+k] = value
		}
	}
}

func (t *thread) compareAndSwap() {
	f, holder := t.top(), t.pickInto(0, hasSlots)
	if holder == nil {
		return
	}
	i, value, old := t.anySlot(len(holder.slots)), t.pickInto(1, anyNode), t.pickInto(2, anyNode)
	if t.random.IntN(2) == 0 {
		old = holder.slots[i]
		f.Set(2, t.m.Load(f.Get(0), i))
		t.m.Poll()
	}
	swapped := t.m.CompareAndSwap(f.Get(0), i, f.Get(2), f.Get(1))
	if swapped != (old == holder.slots[i]) {
		failf("CompareAndSwap of %v in a slot that holds %v gave %t", old, holder.slots[i], swapped)
	}
	if swapped {
		holder.slots[i] = value
	}
}

func (t *thread) clearReference() {
	n := t.pickInto(0, (*node).isReference)
	if n == nil || n.target == nil {
		return
	}
	if t.doubt(t.roots()); !t.mayBeCleared(n) {
		t.m.Clear(t.top().Get(0))
		n.target, n.queue = nil, 0
	}
}

// enter favours wide frames, so that a few of them span stack chunks.
func (t *thread) enter() {
	sizes := [...]int{scratch + 1, 8, 33, 65, 200, 256, 256}
	size := sizes[t.random.IntN(len(sizes))]
	t.frames = append(t.frames, frame{t.m.Enter(size), make([]*node, size-scratch)})
}

func (t *thread) leave() {
	if len(t.frames) > 1 {
		t.m.Leave(t.top().Frame)
		t.frames = t.frames[:len(t.frames)-1]
		for i, n := range t.top().nodes {
			t.match(t.top().Get(scratch+i), n)
		}
	}
}

func (t *thread) toggleHandle() {
	if i := globalCount + t.random.IntN(16); i < len(t.handles) {
		t.m.Release(t.handles[i].root)
		t.handles = slices.Delete(t.handles, i, i+1)
	} else {
		obj, n := t.pick()
		t.handles = append(t.handles, handle{t.m.NewHandle(obj), n})
	}
}

// pickToPin returns an object, often a new one, and an address inside it.
func (t *thread) pickToPin() (p pinned, interior uint64) {
	n := t.pickOrNew(0)
	obj := t.top().Get(0)
	return pinned{ref: obj, node: n}, uint64(obj) + t.random.Uint64N(uint64(8+n.size))
}

func (t *thread) togglePin() {
	if !t.core.Plan.Pins {
		return
	}
	if i := t.random.IntN(8); i < len(t.pins) {
		t.match(t.pins[i].ref, t.pins[i].node)
		t.m.Unpin(t.pins[i].pin)
		t.pins = slices.Delete(t.pins, i, i+1)
		return
	}
	p, interior := t.pickToPin()
	if t.random.IntN(2) == 0 {
		p.pin = t.m.Pin(p.ref)
	} else {
		p.pin = t.m.PinAmbiguous(interior)
	}
	t.pins = append(t.pins, p)
}

func (t *thread) toggleAmbiguous() {
	if !t.core.Plan.Pins {
		return
	}
	if last := len(t.ambiguous) - 1; t.random.IntN(4) <= last {
		t.match(t.ambiguous[last].ref, t.ambiguous[last].node)
		t.m.PopAmbiguous()
		t.ambiguous = t.ambiguous[:last]
		return
	}
	p, interior := t.pickToPin()
	t.m.PushAmbiguous(interior)
	t.ambiguous = append(t.ambiguous, p)
}

// strayWords collects with words on the stack that point at no known object.
func (t *thread) strayWords() {
	if !t.core.Plan.Pins {
		return
	}
	heap := t.core.Objects
	words := []uint64{0, 1, uint64(heap.Start) - 1, uint64(heap.End), ^uint64(0)}
	for i := 0; i < 16 && t.config.StrayWords; i++ {
		words = append(words, uint64(heap.Start)+t.random.Uint64N(uint64(heap.Size())))
	}
	for _, word := range words {
		t.m.PushAmbiguous(word)
	}
	t.m.CollectYoung()
	for range words {
		t.m.PopAmbiguous()
	}
}

// block waits on a new object while, sometimes, a short-lived thread collects.
func (t *thread) block() {
	obj, n := t.newRecord(0)
	collect := t.random.IntN(4) == 0
	var err error
	obj = t.m.Block(obj, func() {
		runtime.Gosched()
		if collect {
			err = t.heap.Run(func(m *gcengine.Mutator) error { m.CollectYoung(); return nil })
		}
	})
	if err != nil {
		failf("%w", err)
	}
	t.match(obj, n)
	t.place(obj, n)
}

func (t *thread) collectYoung() {
	if t.m.CollectYoung(); t.random.IntN(2) == 0 {
		t.compare()
	}
}
