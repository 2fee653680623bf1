package gcengine

// These are the paths that every mutator spends its time in. Each must fit the
// compiler's inlining budget with no profile, which a test checks.
//
// A call to a named function takes 57 of the budget's 80, but a call to a
// parameter only 17. So each exported method passes its slow path to a twin that
// holds the body. For the same reason they address memory themselves, not through
// mem.Memory: Refs and stack addresses are offsets into the heap's one mapping.
// Where mem.PlainSlots holds they avoid atomic loads, which take more
// instructions; the branch not taken costs no budget.

import (
	"sync/atomic"
	"unsafe"

	"github.com/gcfarm/gcfarm/gcengine/internal/mem"
	"github.com/gcfarm/gcfarm/gcengine/internal/object"
)

// New allocates a record, with all slots nil or 0. It is a safepoint.
func (m *Mutator) New(t Type) Ref { return m.new(t, (*Mutator).newSlow) }

func (m *Mutator) new(t Type, slow func(*Mutator, Type) Ref) Ref {
	obj := m.t.Cursor
	end := obj + mem.Addr(t.header>>object.SizeShift)
	if mem.PlainSlots && uint64(end) > m.t.Limit || !mem.PlainSlots && uint64(end) > atomic.LoadUint64(&m.t.Limit) {
		return slow(m, t)
	}
	m.t.Cursor = end
	*(*uint64)(unsafe.Add(m.t.Memory.Base, obj)) = t.header
	return Ref(obj)
}

// NewPair allocates a record of at least two references, with a and b in the
// first two slots. It is a safepoint, across which it keeps a and b alive.
func (m *Mutator) NewPair(t Type, a, b Ref) Ref { return m.newPair(t, a, b, (*Mutator).newPairSlow) }

// newPair moves the cursor before it checks it, which saves just enough of the
// budget. The slow path moves it back.
func (m *Mutator) newPair(t Type, a, b Ref, slow func(*Mutator, Type, Ref, Ref) Ref) (obj Ref) {
	obj = Ref(m.t.Cursor)
	m.t.Cursor += mem.Addr(t.header >> object.SizeShift)
	if mem.PlainSlots && uint64(m.t.Cursor) > m.t.Limit || !mem.PlainSlots && uint64(m.t.Cursor) > atomic.LoadUint64(&m.t.Limit) {
		return slow(m, t, a, b)
	}
	// No other thread can see the object yet, so it needs no barrier.
	*(*pair)(unsafe.Add(m.t.Memory.Base, obj)) = pair{t.header, uint64(a) | m.t.Good, uint64(b) | m.t.Good}
	return
}

type pair struct{ header, a, b uint64 }

// NewTwo allocates two records with one check for room. It is a safepoint, across
// which it keeps the object keep, which may be Nil, alive: kept is a valid Ref to it.
func (m *Mutator) NewTwo(t Type, keep Ref) (a, b, kept Ref) {
	return m.newTwo(t, keep, (*Mutator).bumpTwo)
}

// newTwo is one step more than the others take, since its results alone use up
// much of the budget.
func (m *Mutator) newTwo(t Type, keep Ref, bump func(*Mutator, Type, Ref, takeTwoFunc, newTwoFunc) (Ref, Ref, Ref)) (a, b, kept Ref) {
	return bump(m, t, keep, (*Mutator).takeTwo, (*Mutator).newTwoSlow)
}

type (
	takeTwoFunc = func(m *Mutator, t Type) (a, b Ref)
	newTwoFunc  = func(m *Mutator, t Type, keep Ref) (a, b, kept Ref)
)

func (m *Mutator) bumpTwo(t Type, keep Ref, take takeTwoFunc, slow newTwoFunc) (a, b, kept Ref) {
	end := uint64(m.t.Cursor) + t.header>>object.SizeShift*2
	if mem.PlainSlots && end > m.t.Limit || !mem.PlainSlots && end > atomic.LoadUint64(&m.t.Limit) {
		a, b, keep = slow(m, t, keep)
	} else {
		a, b = take(m, t)
	}
	return a, b, keep
}

func (m *Mutator) takeTwo(t Type) (a, b Ref) {
	a, base := Ref(m.t.Cursor), m.t.Memory.Base
	b = a + Ref(t.header>>object.SizeShift)
	m.t.Cursor += mem.Addr(t.header >> object.SizeShift * 2)
	*(*uint64)(unsafe.Add(base, a)) = t.header
	*(*uint64)(unsafe.Add(base, b)) = t.header
	return a, b
}

// Load returns the reference in slot i of a record or reference array.
func (m *Mutator) Load(obj Ref, i int) Ref { return m.load(obj, i, (*Mutator).loadSlow) }

func (m *Mutator) load(obj Ref, i int, slow func(*Mutator, Ref, int) Ref) (word Ref) {
	if mem.PlainSlots {
		word = *(*Ref)(unsafe.Add(m.t.Memory.Base, int(obj)+i*mem.Word+mem.Word))
	} else {
		word = Ref(atomic.LoadUint64((*uint64)(unsafe.Add(m.t.Memory.Base, int(obj)+i*mem.Word+mem.Word))))
	}
	if !mem.LoadBarrier {
		return word
	}
	if uint64(word)&m.t.Bad != 0 {
		word = slow(m, obj, i)
	}
	return word &^ mem.ColourMask
}

// Store puts a reference in slot i of a record or reference array.
func (m *Mutator) Store(obj Ref, i int, value Ref) { m.store(obj, i, value, (*Mutator).storeFiltered) }

func (m *Mutator) store(obj Ref, i int, value Ref, filtered func(*Mutator, Ref, int, Ref)) {
	if uint64(obj)-m.t.PlainStart >= m.t.PlainSize {
		filtered(m, obj, i, value)
		return
	}
	if mem.PlainSlots {
		*(*uint64)(unsafe.Add(m.t.Memory.Base, int(obj)+i*mem.Word+mem.Word)) = uint64(value) | m.t.Good
	} else {
		atomic.StoreUint64((*uint64)(unsafe.Add(m.t.Memory.Base, int(obj)+i*mem.Word+mem.Word)), uint64(value)|m.t.Good)
	}
}

// Word returns the data in slot i of a record, or the ith 8 bytes of a raw array.
func (m *Mutator) Word(obj Ref, i int) uint64 { return *m.word(obj, i, (*Mutator).checkWord) }

// SetWord sets what [Mutator.Word] returns.
func (m *Mutator) SetWord(obj Ref, i int, value uint64) {
	*m.word(obj, i, (*Mutator).checkWord) = value
}

func (m *Mutator) word(obj Ref, i int, check func(*Mutator, Ref, int)) *uint64 {
	if m.t.Checked {
		check(m, obj, i)
	}
	return (*uint64)(unsafe.Add(m.t.Memory.Base, int(obj)+i*mem.Word+mem.Word))
}

// Poll is a safepoint, and does nothing else. Call it at least every 50 µs in
// work that does not allocate.
func (m *Mutator) Poll() { m.poll((*Mutator).pollSlow) }

func (m *Mutator) poll(slow func(*Mutator)) {
	if atomic.LoadUint32(&m.t.Pending) != 0 {
		slow(m)
	}
}

// Push puts obj on the root stack, as a frame of one slot.
func (m *Mutator) Push(obj Ref) { m.push(obj, (*Mutator).growStack) }

func (m *Mutator) push(obj Ref, grow func(*Mutator)) {
	if m.t.SP == m.t.StackEnd {
		grow(m)
	}
	m.t.SP += mem.Word
	*(*Ref)(unsafe.Add(m.t.Memory.Base, m.t.SP-mem.Word)) = obj
}

// Peek returns the object that [Mutator.Pop] would.
func (m *Mutator) Peek() Ref { return *(*Ref)(unsafe.Add(m.t.Memory.Base, m.t.SP-mem.Word)) }

// Pop undoes the last [Mutator.Push], and returns a valid Ref to its object.
func (m *Mutator) Pop() Ref { return m.pop((*Mutator).shrinkStack) }

func (m *Mutator) pop(shrink func(*Mutator)) (obj Ref) {
	m.t.SP -= mem.Word
	obj = *(*Ref)(unsafe.Add(m.t.Memory.Base, m.t.SP))
	if m.t.SP == m.t.StackFloor {
		shrink(m)
	}
	return obj
}

// Frame is a group of slots on the root stack. It may be used only while it is
// on top: not between a later Enter and its Leave, or a later Push and its Pop.
type Frame struct{ slots unsafe.Pointer }

// Enter puts a frame of n nil slots on the root stack. n is from 1 to 256.
func (m *Mutator) Enter(n int) Frame {
	if uint(n-1) >= maxFrame || m.t.SP+mem.Addr(n)*mem.Word > m.t.StackEnd {
		m.makeRoom(n)
	}
	f := Frame{unsafe.Add(m.t.Memory.Base, m.t.SP)}
	m.t.SP += mem.Addr(n) * mem.Word
	for i := range n {
		*(*Ref)(unsafe.Add(f.slots, i*mem.Word)) = Nil
	}
	if m.t.Checked {
		return m.newCheckedFrame(n)
	}
	return f
}

// Leave takes f, the top frame, off the root stack.
func (m *Mutator) Leave(f Frame) { m.leave(f, (*Mutator).leaveSlow) }

func (m *Mutator) leave(f Frame, slow func(*Mutator, Frame)) {
	sp := mem.Addr(uintptr(f.slots) - uintptr(m.t.Memory.Base))
	if sp == m.t.StackFloor || sp&frameTag != 0 {
		slow(m, f)
		return
	}
	m.t.SP = sp
}

// Get returns a valid Ref to the object in slot i.
func (f Frame) Get(i int) Ref { return f.get(i, Frame.getChecked) }

func (f Frame) get(i int, checked func(Frame, int) Ref) Ref {
	if uintptr(f.slots)&frameTag != 0 {
		return checked(f, i)
	}
	return *(*Ref)(unsafe.Add(f.slots, i*mem.Word))
}

// Set puts obj in slot i.
func (f Frame) Set(i int, obj Ref) { f.set(i, obj, Frame.setChecked) }

func (f Frame) set(i int, obj Ref, checked func(Frame, int, Ref)) {
	if uintptr(f.slots)&frameTag != 0 {
		checked(f, i, obj)
		return
	}
	*(*Ref)(unsafe.Add(f.slots, i*mem.Word)) = obj
}
