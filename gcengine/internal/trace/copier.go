package trace

import (
	"runtime"

	"github.com/gcfarm/gcfarm/gcengine/internal/event"
	"github.com/gcfarm/gcfarm/gcengine/internal/gang"
	"github.com/gcfarm/gcfarm/gcengine/internal/mem"
	"github.com/gcfarm/gcfarm/gcengine/internal/object"
	"github.com/gcfarm/gcfarm/gcengine/internal/refs"
)

// Buffers are one thread's allocation buffers. With cells, buffer i holds free
// cells of i words, up to ExactCell, and the rest belong to the space.
// Otherwise only Old and Young are used.
type Buffers [64]mem.Range

// The indexes of the two plain buffers, and the largest cell that is exactly
// the size of its objects.
const (
	Old   = 0
	Young = 1

	ExactCell mem.Size = 256
)

// Destination is where a collector has its objects evacuated to.
type Destination interface {
	// Place finds room for an object that does not fit the worker's buffer,
	// which it may replace. buffer is Old or Young. It returns 0 if there is
	// no room, and the object then stays.
	Place(w *gang.Worker, buffers *Buffers, buffer int, size mem.Size) mem.Addr
	// Remember is told of a heap slot whose final target lies in another
	// granule, treated with Remember.
	Remember(w *gang.Worker, slot, target mem.Addr)
}

// Copier evacuates the reachable objects of the granules that its area treats
// with Move, and marks those treated with Mark. It runs only in pauses. Its
// gray entries are slots; queueing one twice is harmless.
//
// A thread forwards an object before it copies it. Others need only the new
// address, and the loser of a race has nothing to undo.
type Copier struct {
	Gang *gang.Gang
	Refs *refs.Processor
	Area Area
	// Marks is needed only if the area uses Mark.
	Marks mem.Bitmap
	// Lines, if set, is told of each object that does not move. Those that stay in
	// Move granules are then marked too, and need SettleMarked in place of Settle.
	Lines *Lines
	// Cells says that the destination has size classes.
	Cells bool
	// TenuringAge is the age from which an object under Age goes to Old.
	TenuringAge int
	// Whole, if set, holds every object, and is treated with Move alone.
	Whole mem.Range

	env     Env
	to      Destination
	workers []copyWorker
}

type copyWorker struct {
	buffers Buffers
	stayed  mem.Vector[mem.Addr]
	_       [96]byte // keeps the next worker off these cache lines
}

// NewCopier returns a copier. Call Refs.Begin before each trace, and Settle
// after it.
func NewCopier(env Env, area Area, to Destination) *Copier {
	c := &Copier{Area: area, env: env, to: to, workers: make([]copyWorker, env.Threads)}
	for i := range c.workers {
		c.workers[i].stayed = mem.NewVector[mem.Addr](env.Meta.Account("stayed"))
	}
	c.Gang = gang.New(env.Env.Env, c.drain)
	c.Refs = refs.NewProcessor(env.Env, c)
	return c
}

// Buffers returns a worker's buffers, which the collector retires.
func (c *Copier) Buffers(w *gang.Worker) *Buffers { return &c.workers[w.ID].buffers }

// Target implements refs.Tracer.
func (*Copier) Target(word uint64) mem.Addr { return mem.Addr(word) }

// Word implements refs.Tracer.
func (*Copier) Word(obj mem.Addr) uint64 { return uint64(obj) }

// Live implements refs.Tracer.
func (c *Copier) Live(obj mem.Addr) bool {
	switch t := c.Area.Of(obj); {
	case t&Move != 0:
		return object.Load(c.env.Memory, obj)&object.StateMask != 0
	case t&Mark != 0:
		return c.Marks.Has(obj)
	}
	return true
}

// Run implements refs.Tracer.
func (c *Copier) Run(jobs ...gang.Job) { c.Gang.Run(c.env.Pool, jobs...) }

// Visit implements refs.Tracer.
func (*Copier) Visit(w *gang.Worker, slot mem.Addr) { w.Push(uint64(slot)) }

// Scan visits a range of slots.
func (c *Copier) Scan(w *gang.Worker, slots mem.Range) {
	// Last to first, so that the first is traced first.
	m, area := c.env.Memory, c.Area
	for slot := slots.End - mem.Word; slot >= slots.Start; slot -= mem.Word {
		if area.Of(mem.Addr(m.Load(slot)))&interesting != 0 {
			w.Push(uint64(slot))
		}
	}
}

// Roots returns a job that scans ranges of root slots.
func (c *Copier) Roots(ranges []mem.Range) gang.Job { return RangesJob("roots", ranges, c.Scan) }

// Keep makes an object a root that does not move, unless it has been reached
// already. Call it between runs.
func (c *Copier) Keep(obj mem.Addr) {
	if c.Live(obj) {
		return
	}
	w, h := c.Gang.Workers[0], object.Load(c.env.Memory, obj)
	if c.Area.Of(obj)&Move != 0 {
		c.stay(w, obj, h)
	} else {
		c.Marks.Set(obj)
		c.note(w, obj, h)
	}
	c.scanObject(w, obj, obj, h)
}

// Settle restores the headers of the objects that stayed in Move granules, and
// reports each to stayed.
func (c *Copier) Settle(stayed func(obj mem.Addr)) {
	m := c.env.Memory
	for i := range c.workers {
		list := &c.workers[i].stayed
		for _, obj := range list.Items {
			m.Store(obj, m.Load(obj)&^uint64(object.StateMask))
			stayed(obj)
		}
		list.Clear()
	}
}

func (c *Copier) drain(w *gang.Worker) {
	for w.More() {
		if w.Solo && c.Whole.Size() > 0 && !c.env.Events.Objects {
			c.copyWhole(w)
		}
		c.batch(w)
	}
}

// batch is the inner loop: a small, plain object that fits the buffer is
// forwarded, copied and scanned here. All else goes to unusual.
func (c *Copier) batch(w *gang.Worker) {
	m, stack, n, buffers := c.env.Memory, w.Stack, w.N, &c.workers[w.ID].buffers
	for budget := gang.Batch; budget > 0 && n > 0; budget-- {
		n--
		slot := mem.Addr(stack[uint(n)%gang.StackSize])
		if slot&tagSlice == 0 {
			from := mem.Addr(m.Load(slot))
			if t := c.Area.Of(from); t&Move != 0 {
				h := object.Load(m, from)
				size, refs := mem.Size(h>>object.SizeShift), mem.Addr(uint16(h>>object.LengthShift))
				switch h & (object.StateMask | object.LayoutMask | object.Special | object.Awaited) {
				case object.Record:
				case object.RawArray:
					size, refs = mem.Size(h>>object.LengthShift+2*mem.Word-1)&^(mem.Word-1), 0
				default:
					size = ExactCell + 1
				}
				i, aged := uint(Old), h
				if c.Cells {
					i = uint(size / mem.Word)
				} else if t&Age != 0 && h.Age() < c.TenuringAge {
					i, aged = Young, h+object.AgeUnit
				}
				buffer := &buffers[i%uint(len(buffers))]
				to := buffer.Start
				if size <= ExactCell && to.Plus(size) <= buffer.End && n <= gang.StackSize-gang.Headroom && !c.env.Events.Objects {
					if w.Solo {
						m.Store(from, uint64(to)|uint64(object.Forwarded))
					} else if !m.CompareAndSwap(from, uint64(h), uint64(to)|uint64(object.Forwarded)) {
						n++ // another thread won; look at the slot again
						continue
					}
					buffer.Start = to.Plus(size)
					m.Store(slot, uint64(to))
					m.Set(to, uint64(aged))
					at := mem.Addr(mem.Word)
					for end := refs * mem.Word; at <= end; at += mem.Word {
						child := m.Get(from + at)
						m.Set(to+at, child)
						if c.Area.Of(mem.Addr(child))&interesting != 0 {
							stack[uint(n)%gang.StackSize] = uint64(to + at)
							n++
						}
					}
					for ; at+mem.Word < mem.Addr(size); at += 2 * mem.Word {
						m.Copy16(to+at, from+at)
					}
					if at < mem.Addr(size) {
						m.Set(to+at, m.Get(from+at))
					}
					if c.Area.Of(to)&Remember != 0 && slot < c.env.End && c.Area.Of(slot)&Unrecorded == 0 {
						c.remember(w, slot, to)
					}
					continue
				}
			} else if t == Mark && n <= gang.StackSize-gang.Headroom {
				n = c.markInPlace(w, from, n)
				continue
			}
		}
		w.N = n
		c.unusual(w, slot)
		n = w.N
	}
	w.N = n
}

// markInPlace marks and scans an object that does not move. n is the height of
// the stack, which has its headroom; the result is the new height.
func (c *Copier) markInPlace(w *gang.Worker, obj mem.Addr, n int) int {
	if c.Marks.Has(obj) {
		return n
	}
	m := c.env.Memory
	h := object.Load(m, obj)
	if w.Solo {
		c.Marks.Set(obj)
	} else if !c.Marks.Claim(obj) {
		return n
	}
	c.note(w, obj, h)
	slots := h.Slots(obj)
	if h&(object.Special|object.Awaited) != 0 || slots.Size() > gang.Headroom*mem.Word {
		w.N = n
		c.scanObject(w, obj, obj, h)
		return w.N
	}
	for slot := slots.Start; slot < slots.End; slot += mem.Word {
		if m.Load(slot) != 0 {
			w.Stack[uint(n)%gang.StackSize] = uint64(slot)
			n++
		}
	}
	return n
}

func (c *Copier) unusual(w *gang.Worker, slot mem.Addr) {
	if slot&tagSlice != 0 {
		c.Scan(w, TakeSlice(w, uint64(slot)))
		return
	}
	m := c.env.Memory
	obj := mem.Addr(m.Load(slot))
	switch t := c.Area.Of(obj); {
	case t&Move != 0:
		obj = c.evacuate(w, obj, t)
		m.Store(slot, uint64(obj))
	case t&Mark != 0 && c.Marks.Claim(obj):
		h := object.Load(m, obj)
		c.note(w, obj, h)
		c.scanObject(w, obj, obj, h)
	}
	if c.Area.Of(obj)&Remember != 0 && slot < c.env.End && c.Area.Of(slot)&Unrecorded == 0 {
		c.remember(w, slot, obj)
	}
}

func (c *Copier) remember(w *gang.Worker, slot, target mem.Addr) {
	if (slot^target)>>(c.Area.shift&63) != 0 {
		c.to.Remember(w, slot, target)
	}
}

// evacuate returns an object's final address. It marks the object Busy before
// it asks for room, so no room is ever taken in vain.
func (c *Copier) evacuate(w *gang.Worker, from mem.Addr, t Treatment) mem.Addr {
	m := c.env.Memory
	h := object.Load(m, from)
	for ; ; h = object.Load(m, from) {
		switch h & object.StateMask {
		case object.Forwarded:
			return h.Forwardee()
		case object.Stays:
			return from
		case object.Busy:
			runtime.Gosched()
			continue
		}
		if w.Solo || m.CompareAndSwap(from, uint64(h), uint64(h|object.Busy)) {
			break
		}
	}
	size, buffers, i, aged := h.Size(), c.Buffers(w), Old, h
	if t&Age != 0 && h.Age() < c.TenuringAge {
		i, aged = Young, h+object.AgeUnit
	}
	var to mem.Addr
	if !c.Cells {
		to = buffers[i].Take(size)
	}
	if to == 0 {
		to = c.to.Place(w, buffers, i, size)
	}
	if to == 0 {
		c.stay(w, from, h)
		c.scanObject(w, from, from, h)
		return from
	}
	m.Store(from, uint64(to)|uint64(object.Forwarded))
	if size > ExactCell {
		c.prefetchNext(w, to, size)
	}
	m.Set(to, uint64(aged))
	m.Copy(to+mem.Word, from+mem.Word, size-mem.Word)
	if c.env.Events.Objects {
		c.env.Events.Send(event.Event{Kind: event.Copy, Thread: w.Thread, A: uint64(from), B: uint64(size), C: uint64(to)})
	}
	c.scanObject(w, from, to, h)
	return to
}

// prefetchNext guesses that the next object is like the one now copied to to, as
// the elements of an array tend to be, and prefetches both ends of its move.
func (c *Copier) prefetchNext(w *gang.Worker, to mem.Addr, size mem.Size) {
	const most = 2 * mem.KiB
	if w.N == 0 || IsSlice(w.Stack[w.N-1]) {
		return
	}
	m := c.env.Memory
	m.Prefetch(mem.Addr(m.Load(mem.Addr(w.Stack[w.N-1]))), min(size, most))
	m.Prefetch(to.Plus(size), min(size, most))
}

func (c *Copier) stay(w *gang.Worker, obj mem.Addr, h object.Header) {
	c.env.Memory.Store(obj, uint64(h|object.Stays))
	if c.Lines == nil {
		c.workers[w.ID].stayed.Push(obj)
		return
	}
	c.Marks.Claim(obj)
	c.Lines.note(w, obj, h|object.Stays)
}

func (c *Copier) note(w *gang.Worker, obj mem.Addr, h object.Header) {
	if c.Lines != nil {
		c.Lines.note(w, obj, h)
	}
}

func (c *Copier) scanObject(w *gang.Worker, from, obj mem.Addr, h object.Header) {
	c.Scan(w, Enter(c.Refs, w, from, obj, h))
}
