package trace

import (
	"github.com/gcfarm/gcfarm/gcengine/internal/gang"
	"github.com/gcfarm/gcfarm/gcengine/internal/mem"
	"github.com/gcfarm/gcfarm/gcengine/internal/object"
)

// copyWhole does the common case of batch for a lone thread that evacuates the whole
// heap, with no treatments to look up and no race to win.
func (c *Copier) copyWhole(w *gang.Worker) {
	buffer := &c.workers[w.ID].buffers[Old]
	w.N, buffer.Start = copyRecords(c.env.Memory, w.Stack, w.N, c.Whole, *buffer)
}

// copyRecords takes slots off a stack of height n for as long as they lead to small,
// plain records in from that fit room. It returns the new height, and where the
// copies end. It makes no call, so that its state stays in registers.
func copyRecords(m mem.Memory, stack *[gang.StackSize]uint64, n int, from, room mem.Range) (int, mem.Addr) {
	const kind = object.StateMask | object.LayoutMask | object.Special | object.Awaited
	to, last := room.Start, room.End-min(room.End, mem.Addr(ExactCell))
	for uint(n-1) < gang.StackSize-gang.Headroom && to < last {
		slot := mem.Addr(stack[uint(n-1)%gang.StackSize])
		if slot&tagSlice != 0 {
			break
		}
		obj := mem.Addr(m.Get(slot))
		if !from.Contains(obj) {
			break
		}
		h := object.Header(m.Get(obj))
		if h&kind != object.Record || mem.Size(h>>object.SizeShift) > ExactCell {
			break
		}
		n--
		m.Set(obj, uint64(to)|uint64(object.Forwarded))
		m.Set(slot, uint64(to))
		m.Set(to, uint64(h))
		distance, end := obj-to, to+mem.Addr(h>>object.SizeShift)
		lastRef := to + mem.Addr(uint16(h>>object.LengthShift))*mem.Word
		for to += mem.Word; to <= lastRef; to += mem.Word {
			child := m.Get(to + distance)
			if m.Set(to, child); child != 0 {
				stack[uint(n)%gang.StackSize] = uint64(to)
				n++
			}
		}
		for ; to < end; to += mem.Word {
			m.Set(to, m.Get(to+distance))
		}
	}
	return n, to
}
