package immix

import (
	"github.com/gcfarm/gcfarm/gcengine/internal/gang"
	"github.com/gcfarm/gcfarm/gcengine/internal/mem"
	"github.com/gcfarm/gcfarm/gcengine/internal/object"
	"github.com/gcfarm/gcfarm/gcengine/internal/trace"
	"github.com/gcfarm/gcfarm/gcengine/internal/vm"
)

// stretchSize is how much of a large object one entry of the log stands for.
const stretchSize = 512

// log holds the old objects that have been stored into since the last collection.
// As a bitmap it has a fixed size, and is scanned in the order of addresses.
type log struct {
	// entries has the bit of each logged small object, and of the start of each
	// logged stretch of a large one.
	entries mem.Bitmap
	// dirty has the bitOf each block-sized span that holds an entry, and taken lists
	// those spans during a collection.
	dirty mem.Bitmap
	taken mem.Vector[mem.Addr]
}

func newLog(h *vm.Heap) *log {
	account := h.Meta.Account("log")
	end := h.Objects.End.Plus(blockSize)
	return &log{entries: mem.NewBitmap(account, end), dirty: mem.NewBitmap(account, bitOf(end)), taken: mem.NewVector[mem.Addr](account)}
}

func (l *log) add(entry mem.Addr) {
	if l.entries.Claim(entry) {
		l.dirty.Claim(bitOf(entry))
	}
}

// Wrote implements vm.PostWriteBarrier. Threads that race here write the same
// header and the same entry. One that finds the bit cleared goes on at once: the
// thread that cleared it logs the object before it reaches a safepoint.
func (m *mutator) Wrote(obj, slot, target mem.Addr) {
	if obj == 0 {
		return
	}
	switch h := object.Load(m.thread.Memory, obj); {
	case h&object.Unlogged == 0:
	case h.Size() <= trace.MaxLined:
		m.thread.Memory.Store(obj, uint64(h&^object.Unlogged))
		m.thread.BreakRunning("immix.log")
		m.log.add(obj)
	case target != 0 && !m.log.entries.Has(slot&^(stretchSize-1)) && !m.marks.Has(target):
		m.log.add(slot &^ (stretchSize - 1))
	}
}

// take starts emptying the log, in a pause. Each of the spans that it returns must
// then have its entries cleared.
func (l *log) take(end mem.Addr) []mem.Addr {
	l.taken.Clear()
	end = bitOf(end) + mem.Word
	for bit := l.dirty.Next(0, end); bit < end; bit = l.dirty.Next(bit, end) {
		l.dirty.Unset(bit)
		l.taken.Push(blockAt(bit))
	}
	return l.taken.Items
}

func spanAt(start mem.Addr) mem.Range { return mem.Range{Start: start, End: start.Plus(blockSize)} }

// clear empties the log for a full collection, whose trace tags every live object.
func (l *log) clear(end mem.Addr) {
	for _, start := range l.take(end) {
		l.entries.Clear(spanAt(start))
	}
}

// logJob returns the job that empties the log and scans its slots. The weak slots of
// an old object need no care: they are never written, and so point to old objects.
func (c *collector) logJob(scan func(*gang.Worker, mem.Range)) gang.Job {
	m, entries, spans := c.heap.Memory, c.log.entries, c.log.take(c.heap.Objects.End)
	return gang.Job{Name: "log", Parts: len(spans), Do: func(w *gang.Worker, part int) {
		span, logged := spanAt(spans[part]), int64(0)
		small := c.blocks.of(span.Start).start != 0
		for entry := entries.Next(span.Start, span.End); entry < span.End; entry = entries.Next(entry+mem.Word, span.End) {
			if logged++; small {
				h := object.Load(m, entry)
				m.Store(entry, uint64(h|object.Unlogged))
				scan(w, h.Slots(entry))
				continue
			}
			obj := c.large.ObjectAt(entry)
			slots := object.Load(m, obj).Slots(obj)
			scan(w, mem.Range{Start: max(slots.Start, entry), End: min(slots.End, entry+stretchSize)})
		}
		entries.Clear(span)
		c.counters.logged.Add(logged)
	}}
}
