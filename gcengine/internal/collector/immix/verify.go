package immix

import (
	"cmp"
	"errors"
	"fmt"
	"math/bits"

	"github.com/gcfarm/gcfarm/gcengine/internal/mem"
	"github.com/gcfarm/gcfarm/gcengine/internal/object"
	"github.com/gcfarm/gcfarm/gcengine/internal/trace"
)

// Verify implements vm.Collector.
func (c *collector) Verify(mem.Bitmap) error {
	var slack mem.Size
	for b := range c.blocks.all {
		if err := c.blocks.verify(b); err != nil {
			return fmt.Errorf("the block at %#x: %w", b.start, err)
		}
		slack += b.free.size()
	}
	if counted := c.blocks.holeBytes(); slack != counted {
		return fmt.Errorf("the holes have %d bytes, but are counted as %d", slack, counted)
	}
	var err error
	if c.log != nil {
		c.Walk(func(obj mem.Addr) { err = cmp.Or(err, c.verifyLogged(obj)) })
	}
	return cmp.Or(err, c.large.Verify())
}

// verify checks that a block's marked objects, line marks and holes agree.
func (s *blocks) verify(b *block) error {
	var covered lineSet
	var live mem.Size
	s.eachMarked(b.bounds(), func(obj mem.Addr) {
		offset, size := mem.Size(obj-b.start), object.Load(s.heap.Memory, obj).Size()
		covered = covered.or(linesOf(int(offset/lineSize), int((offset+size).AlignUp(lineSize)/lineSize)))
		live += size
	})
	switch _, longest := b.survey(); {
	case !s.pages.Taken(b.bounds()):
		return errors.New("it lies on free pages")
	case covered != b.marked() || covered != packLines(s.lineMarks(b)):
		return fmt.Errorf("its marked objects cover the lines %x, but it has the marks %x and keeps %x", covered, packLines(s.lineMarks(b)), b.marked())
	case live != mem.Size(b.live):
		return fmt.Errorf("its marked objects have %d bytes, but are counted as %d", live, b.live)
	case int(b.list) != bits.Len(uint(longest)):
		return fmt.Errorf("its longest hole has %d lines, but it is on list %d", longest, b.list)
	case b.fresh != lineSet{} && !b.touched:
		return errors.New("it has fresh lines that no sweep would look at")
	}
	return nil
}

// verifyLogged checks that the barrier will see the next store into an object that
// needs it, and that a young collection would find its slots. Dead objects count,
// since an ambiguous word can revive them.
func (c *collector) verifyLogged(obj mem.Addr) error {
	m := c.heap.Memory
	h, old := object.Load(m, obj), c.marks.Has(obj)
	small := h.Size() <= trace.MaxLined
	if logged := small && c.log.entries.Has(obj); (h&object.Unlogged != 0) != (old && !logged) {
		return fmt.Errorf("the object at %#x has the header %#x, though old is %t and logged is %t", obj, uint64(h), old, logged)
	}
	for slots := h.Slots(obj); old && slots.Size() > 0; slots.Start += mem.Word {
		entry, target := obj, mem.Addr(m.Load(slots.Start))
		if !small {
			entry = slots.Start &^ (stretchSize - 1)
		}
		logged := c.log.entries.Has(entry) && c.log.dirty.Has(bitOf(entry))
		if c.heap.Objects.Contains(target) && !c.marks.Has(target) && !logged {
			return fmt.Errorf("the old object at %#x points to the young one at %#x from a slot that is not logged", obj, target)
		}
	}
	return nil
}
