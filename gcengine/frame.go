package gcengine

import (
	"unsafe"

	"github.com/gcfarm/gcfarm/gcengine/internal/mem"
	"github.com/gcfarm/gcfarm/gcengine/internal/vm"
)

// checkedFrame is what a Frame points to under Config.Verify. The pointer then has
// frameTag added, so that a Frame stays one word and the fast paths test no other.
type checkedFrame struct {
	m     *Mutator
	slots mem.Range
	left  bool
}

const frameTag = 1

// newCheckedFrame returns a Frame for the top n slots.
//
//go:noinline
func (m *Mutator) newCheckedFrame(n int) Frame {
	c := &checkedFrame{m: m, slots: mem.Range{Start: m.t.SP - mem.Addr(n)*mem.Word, End: m.t.SP}}
	return Frame{unsafe.Add(unsafe.Pointer(c), frameTag)}
}

// onTop ends the mutator unless a checked frame may be used. A collector may not
// have brought the slots of one that is covered up to date.
func (f Frame) onTop() *checkedFrame {
	c := (*checkedFrame)(unsafe.Add(f.slots, -frameTag))
	switch {
	case c.left:
		vm.Abort("gcengine: use of a Frame after its Leave")
	case c.m.t.SP != c.slots.End:
		vm.Abort("gcengine: use of a Frame that is not on top of the root stack; Leave or Pop what came after it first")
	}
	return c
}

func (c *checkedFrame) slot(i int) mem.Addr {
	if n := int(c.slots.Size() / mem.Word); i < 0 || i >= n {
		vm.Abort("gcengine: slot %d is not among the %d of its Frame", i, n)
	}
	return c.slots.Start + mem.Addr(i)*mem.Word
}

//go:noinline
func (f Frame) getChecked(i int) Ref {
	c := f.onTop()
	return Ref(c.m.t.Memory.Get(c.slot(i)))
}

//go:noinline
func (f Frame) setChecked(i int, obj Ref) {
	c := f.onTop()
	c.m.checkRef(obj)
	c.m.t.Memory.Set(c.slot(i), uint64(obj))
}

// leaveSlow leaves a frame that is checked, or the first of its chunk.
//
//go:noinline
func (m *Mutator) leaveSlow(f Frame) {
	start := m.t.StackFloor
	if m.t.Checked {
		c := f.onTop()
		c.left, start = true, c.slots.Start
	}
	if m.t.SP = start; start == m.t.StackFloor {
		m.t.ShrinkStack()
	}
}
