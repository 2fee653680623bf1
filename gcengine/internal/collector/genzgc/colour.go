package genzgc

import (
	"github.com/gcfarm/gcfarm/gcengine/internal/mem"
	"github.com/gcfarm/gcfarm/gcengine/internal/page"
	"github.com/gcfarm/gcfarm/gcengine/internal/relocate"
	"github.com/gcfarm/gcfarm/gcengine/internal/vm"
)

// The colours of a word.
const (
	youngRemapped0 uint64 = 1 << (mem.HighColourShift + iota)
	youngRemapped1
	oldRemapped0
	oldRemapped1
	// The stored colour is a multiple of firstStored, and never 0.
	firstStored

	youngColours  = youngRemapped0 | youngRemapped1
	oldColours    = oldRemapped0 | oldRemapped1
	storedColours = 15 * firstStored
)

func address(word uint64) mem.Addr { return mem.Addr(word &^ mem.ColourMask) }

func (c *collector) setColours(good uint64) { c.good, c.bad = good, (youngColours|oldColours)&^good }

// isStored reports whether a word has been stored in this cycle.
func (c *collector) isStored(word uint64) bool { return (word^c.good)&storedColours == 0 }

// nextStored returns the good colours of the next young cycle.
func (c *collector) nextStored() uint64 {
	return c.good&^storedColours | (c.good&storedColours%storedColours + firstStored)
}

// recolour changes the good colours, in a pause. The threads' buffers hold words
// and slots that mean something only before.
func (c *collector) recolour(good uint64) {
	c.eachMutator((*mutator).flush)
	c.setColours(good)
	c.eachMutator(func(m *mutator) { m.t.SetColours(c.good, c.bad) })
}

// healedWord returns the word for an object that is at its final address.
func (c *collector) healedWord(obj mem.Addr) uint64 {
	switch {
	case obj == 0:
		return 0
	case c.space.StampAt(obj).Generation() == page.Old:
		return uint64(obj) | c.good&oldColours
	}
	return uint64(obj) | c.good&^storedColours
}

// forwarding returns the forwarding that a word's address is subject to, or nil,
// and whether that is an old one.
//
// An address can lie in both sets, once a page has been freed and used again. The
// old one then comes first. Its pages were old throughout their cycle, whose first
// young marking remapped all earlier words, so no word from before its relocation
// can mean a young object there.
func (c *collector) forwarding(word uint64) (f *relocate.Forwarding, old bool) {
	if word&c.bad&oldColours != 0 {
		if f := c.old.set.At(address(word)); f != nil {
			return f, true
		}
	}
	if word&c.bad&youngColours != 0 {
		f = c.young.set.At(address(word))
	}
	return f, false
}

// remap returns where the object that a word refers to is now. That is its old
// address if it is still to be relocated.
func (c *collector) remap(word uint64) mem.Addr {
	if f, _ := c.forwarding(word); f != nil {
		if to := f.Find(address(word)); to != 0 {
			return to
		}
	}
	return address(word)
}

// Resolve implements vm.Cycler.
func (c *collector) Resolve(word uint64) mem.Addr {
	if obj := address(word); !c.heap.Objects.Contains(obj) {
		return obj // nil, or damage for the verifier to report
	}
	return c.remap(word)
}

// ResolveLocal implements vm.Cycler.
func (c *collector) ResolveLocal(chunk *vm.Chunk, word uint64) mem.Addr {
	return c.Resolve(word | chunk.Epoch.Load())
}
