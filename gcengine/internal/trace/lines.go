package trace

import (
	"github.com/gcfarm/gcfarm/gcengine/internal/gang"
	"github.com/gcfarm/gcfarm/gcengine/internal/mem"
	"github.com/gcfarm/gcfarm/gcengine/internal/object"
)

// The geometry of a mark-region space: blocks of lines.
const (
	LineShift  = 8
	BlockShift = 15
	// MaxLined is the largest object that lies in a block.
	MaxLined mem.Size = 1 << BlockShift / 2
)

// Lines is what a trace records for a mark-region space about the objects that it
// leaves in place, so that the sweep need not read them again.
type Lines struct {
	// Marks has a byte for each line, which is 1 if a live object touches it.
	// Workers may race to store the same value.
	Marks []uint8
	// Bytes has a table for each worker, with the live bytes of each block.
	Bytes [][]uint32
	// Tag is added to the header of each live object.
	Tag object.Header

	memory mem.Memory
}

// NewLines returns tables with nothing marked.
func NewLines(env Env, tag object.Header) *Lines {
	account, blocks := env.Meta.Account("line-marks"), int(env.End>>BlockShift)+1
	l := &Lines{Marks: mem.Alloc[uint8](account, blocks<<(BlockShift-LineShift)), Tag: tag, memory: env.Memory}
	for range env.Threads {
		l.Bytes = append(l.Bytes, mem.Alloc[uint32](account, blocks))
	}
	return l
}

// note records a live object. Only the worker that has claimed it may call it.
func (l *Lines) note(w *gang.Worker, obj mem.Addr, h object.Header) {
	l.noteAll(w, []mem.Addr{obj}, []object.Header{h})
}

// noteAll is note for each object whose header is not 0.
func (l *Lines) noteAll(w *gang.Worker, objs []mem.Addr, headers []object.Header) {
	marks, bytes, tag := l.Marks, l.Bytes[w.ID], l.Tag
	for i, h := range headers {
		if h == 0 {
			continue
		}
		obj, size := objs[i], h.Size()
		if tag&^h != 0 {
			l.memory.Store(obj, uint64(h|tag))
		}
		if size > MaxLined {
			continue
		}
		bytes[obj>>BlockShift] += uint32(size)
		first, last := obj>>LineShift, (obj.Plus(size)-1)>>LineShift
		// Most objects touch one line or two, and take no branch for either.
		mem.Flag(&marks[first])
		mem.Flag(&marks[last])
		for line := first + 1; line < last; line++ {
			mem.Flag(&marks[line])
		}
	}
}

// MarkCopies treats a run of copies as if they had been marked in place. They are
// the worker's own, and lie in a block that no other worker uses.
func (c *Copier) MarkCopies(w *gang.Worker, copies mem.Range) {
	if copies.Size() == 0 {
		return
	}
	m, l := c.env.Memory, c.Lines
	for obj := copies.Start; obj < copies.End; {
		h := object.Load(m, obj)
		m.Store(obj, uint64(h|l.Tag))
		c.Marks.Set(obj)
		obj = obj.Plus(h.Size())
	}
	l.Bytes[w.ID][copies.Start>>BlockShift] += uint32(copies.Size())
	for line := copies.Start >> LineShift; line<<LineShift < copies.End; line++ {
		l.Marks[line] = 1
	}
}

// SettleMarked restores the headers of the objects that stayed in r.
func (c *Copier) SettleMarked(r mem.Range) {
	m := c.env.Memory
	for obj := c.Marks.Next(r.Start, r.End); obj < r.End; obj = c.Marks.Next(obj+mem.Word, r.End) {
		m.Store(obj, m.Load(obj)&^uint64(object.StateMask))
	}
}
