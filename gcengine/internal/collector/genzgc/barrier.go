package genzgc

import (
	"github.com/gcfarm/gcfarm/gcengine/internal/mem"
	"github.com/gcfarm/gcfarm/gcengine/internal/page"
	"github.com/gcfarm/gcfarm/gcengine/internal/vm"
)

// bufferSize is the entries of a store buffer. Each change of colour and each mark
// end empties all buffers.
const bufferSize = 32

// storeBuffer holds what a thread's barriers have yet to tell the collector.
type storeBuffer struct {
	n       int
	entries [bufferSize]entry
}

// entry is a slot to remember and a word whose object to keep. Either may be 0.
type entry struct {
	slot mem.Addr
	word uint64
}

// Heal implements vm.LoadBarrier. The slot stays as it is if it no longer holds
// word: whoever changed it wrote a good one.
func (m *mutator) Heal(slot mem.Addr, word uint64) mem.Addr {
	obj := m.relocated(word)
	m.t.BreakRunning("genzgc.heal")
	if m.t.Memory.CompareAndSwap(slot, word, m.c.healedWord(obj)) {
		m.healed++
	}
	return obj
}

// relocated returns the final address for a word.
func (m *mutator) relocated(word uint64) mem.Addr {
	switch f, old := m.c.forwarding(word); {
	case f == nil:
		return address(word)
	case old:
		return m.oldCopier.Relocate(f, address(word))
	default:
		return m.youngCopier.Relocate(f, address(word))
	}
}

// WillWrite implements vm.PreWriteBarrier. It remembers an old slot whatever is
// stored there, since later stores of this cycle will not come here. Of racing
// stores, at least one sees the word that the cycle began with.
func (m *mutator) WillWrite(obj, slot mem.Addr, old uint64) {
	c := m.c
	if c.isStored(old) {
		return
	}
	if obj == 0 || c.space.StampAt(obj).Generation() == page.Young {
		slot = 0
	}
	if address(old) == 0 || !c.isMarking() {
		old = 0
	}
	if slot != 0 || old != 0 {
		m.note(entry{slot, old})
	}
}

// keep has the markings under way keep an object, which may be nil.
func (m *mutator) keep(obj mem.Addr) mem.Addr {
	if obj != 0 && m.c.isMarking() {
		m.note(entry{word: uint64(obj)})
	}
	return obj
}

func (m *mutator) note(e entry) {
	b := &m.buffer
	b.entries[b.n] = e
	if b.n++; b.n == bufferSize {
		m.flush()
	}
}

// flush empties the buffer, on the thread or in a pause. An object that is still
// to be relocated is young, and no marking is waiting for those then.
func (m *mutator) flush() {
	c, entries := m.c, m.buffer.entries[:m.buffer.n]
	m.buffer.n = 0
	var young, old [bufferSize]mem.Addr
	toYoung, toOld, remembered := young[:0], old[:0], int64(0)
	for _, e := range entries {
		if e.slot != 0 && c.filling.add(e.slot) {
			remembered++
		}
		if e.word == 0 {
			continue
		}
		if obj := c.remap(e.word); c.young.misses(obj) {
			toYoung = append(toYoung, obj)
		} else if c.old.misses(obj) {
			toOld = append(toOld, obj)
		}
	}
	c.young.log.add(c.spill, toYoung)
	c.old.log.add(c.spill, toOld)
	if remembered > 0 {
		c.remembered.Add(remembered)
	}
}

// Resume implements vm.StackBarrier.
func (m *mutator) Resume() { m.Uncover(m.t.TopChunk()) }

// Uncover implements vm.StackBarrier.
func (m *mutator) Uncover(chunk *vm.Chunk) {
	if chunk.Epoch.Load() != m.t.Good {
		m.stack.Update(chunk, func(word uint64) mem.Addr { return m.keep(m.relocated(word)) }, m.relocated)
	}
}
