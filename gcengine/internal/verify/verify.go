// Package verify checks a heap with a tracer of its own, which is simple,
// serial, and shares no code with the collectors' tracers.
package verify

import (
	"errors"
	"fmt"

	"github.com/gcfarm/gcfarm/gcengine/internal/mem"
	"github.com/gcfarm/gcfarm/gcengine/internal/object"
	"github.com/gcfarm/gcfarm/gcengine/internal/vm"
)

// Checker verifies that the heap can be walked, that every reachable slot holds
// nil or an object, that the collector's tables agree, and that a pause changed
// neither the strongly reachable graph nor the place of a pinned object.
type Checker struct {
	heap            *vm.Heap
	starts, reached mem.Bitmap
	gray, weak      mem.Vector[mem.Addr]
	// shape is a hash of the graph in the order of the trace, which does not
	// depend on addresses.
	shape, before uint64
	pinned        []mem.Addr
	err           error
}

// New returns a checker for h.
func New(h *vm.Heap) vm.Checker {
	account := h.Meta.Account("verifier")
	return &Checker{
		heap:   h,
		starts: mem.NewBitmap(account, h.Objects.End), reached: mem.NewBitmap(account, h.Objects.End),
		gray: mem.NewVector[mem.Addr](account), weak: mem.NewVector[mem.Addr](account),
	}
}

// Before implements vm.Checker.
func (c *Checker) Before() error {
	if c.findObjects(); c.err != nil {
		return c.err
	}
	c.pinned = c.pinned[:0]
	c.heap.EachPin(func(word mem.Addr, _ vm.PinCause) {
		obj := c.starts.Previous(word, c.heap.Objects.Start)
		if obj != 0 && word < obj.Plus(object.Load(c.heap.Memory, obj).Size()) {
			c.pinned = append(c.pinned, obj)
		}
	})
	err := c.check()
	c.before = c.shape
	return err
}

// After implements vm.Checker.
func (c *Checker) After() error {
	if c.findObjects(); c.err != nil {
		return c.err
	}
	for _, obj := range c.pinned {
		if !c.starts.Has(obj) {
			return fmt.Errorf("the pinned object at %#x has moved or been freed", obj)
		}
	}
	if err := c.check(); err != nil {
		return err
	}
	if c.shape != c.before {
		return errors.New("the strongly reachable objects differ in shape or content from those before the pause")
	}
	return nil
}

// findObjects walks the heap and notes where each object starts.
func (c *Checker) findObjects() {
	h := c.heap
	all := mem.Range{End: h.Objects.End&^(mem.BitmapSpan-1) + mem.BitmapSpan}
	c.starts.Clear(all)
	c.reached.Clear(all)
	h.Collector.Walk(func(obj mem.Addr) {
		if c.err != nil {
			return
		}
		header := object.Load(h.Memory, obj)
		if !h.Types.Valid(header) || obj.Plus(header.Size()) > h.Objects.End {
			c.err = fmt.Errorf("the heap walk met the invalid header %#x at %#x", uint64(header), obj)
		}
		c.starts.Set(obj)
	})
}

func (c *Checker) check() error {
	h := c.heap
	c.shape = 0
	for _, obj := range c.pinned {
		c.reach(obj, 0)
	}
	for _, t := range h.Mutators() {
		for chunk := t.TopChunk(); chunk != nil; chunk = chunk.Below {
			for slots := t.Slots(chunk); slots.Size() > 0; slots.Start += mem.Word {
				c.reach(h.ResolveLocal(chunk, h.Memory.Load(slots.Start)), slots.Start)
			}
		}
	}
	for _, slots := range h.Handles.Ranges(h.Globals.Ranges(nil)) {
		c.scan(slots)
	}
	c.drain()
	strong := c.shape

	// A collection may change what follows, but what it leaves must be sound.
	for _, slots := range h.Refs.WeakTables(h.RootTables(nil)) {
		c.scan(slots)
	}
	for c.drain(); c.weak.Len() > 0; c.drain() {
		slot := c.weak.Pop()
		c.scan(mem.Range{Start: slot, End: slot + mem.Word})
	}
	c.shape = strong
	if c.err != nil {
		return c.err
	}
	return h.Collector.Verify(c.reached)
}

func (c *Checker) scan(slots mem.Range) {
	for slot := slots.Start; slot < slots.End; slot += mem.Word {
		c.reach(c.heap.Resolve(c.heap.Memory.Load(slot)), slot)
	}
}

func (c *Checker) reach(obj, slot mem.Addr) {
	switch {
	case obj == 0:
		c.mix(0)
	case obj%mem.Word != 0 || !c.heap.Objects.Contains(obj) || !c.starts.Has(obj):
		if c.err == nil {
			c.err = fmt.Errorf("%s holds %#x, which is no object", c.describe(slot), obj)
		}
	case c.reached.Has(obj):
		c.mix(1)
	default:
		c.mix(2)
		c.reached.Set(obj)
		c.gray.Push(obj)
	}
}

func (c *Checker) drain() {
	m := c.heap.Memory
	for c.gray.Len() > 0 {
		obj := c.gray.Pop()
		header := object.Load(m, obj)
		c.mix(uint64(header &^ (object.AgeMask | object.Awaited)))
		for i := range header.WeakSlots() {
			c.weak.Push(obj.Slot(i))
		}
		slots := header.Slots(obj)
		c.scan(mem.Range{Start: obj.Slot(header.WeakSlots()), End: slots.End})
		if header&object.Special == 0 { // whose data is the collector's
			for _, word := range m.Words(mem.Range{Start: slots.End, End: obj.Plus(header.Size())}) {
				c.mix(word)
			}
		}
	}
}

func (c *Checker) mix(word uint64) {
	c.shape = (c.shape<<5 | c.shape>>59 ^ word + 1) * 0x9e3779b97f4a7c15
}

func (c *Checker) describe(slot mem.Addr) string {
	h := c.heap
	if !h.Objects.Contains(slot) {
		return "a root"
	}
	obj := c.starts.Previous(slot, h.Objects.Start)
	return fmt.Sprintf("slot %d of the %s at %#x", (slot-obj)/mem.Word-1, h.Types.Of(object.Load(h.Memory, obj)).Name, obj)
}
