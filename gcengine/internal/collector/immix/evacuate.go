package immix

import (
	"cmp"
	"slices"
	"sync/atomic"

	"github.com/gcfarm/gcfarm/gcengine/internal/gang"
	"github.com/gcfarm/gcfarm/gcengine/internal/mem"
	"github.com/gcfarm/gcfarm/gcengine/internal/pin"
	"github.com/gcfarm/gcfarm/gcengine/internal/trace"
)

// evacuation runs the traces that have candidates. The copier's area has a granule
// for each line, so that young objects can leave a block in which old ones stay. It
// is untreated between traces.
type evacuation struct {
	*collector
	copier     *trace.Copier
	sparse     mem.Vector[*block]
	candidates mem.Vector[mem.Range]
	// exhausted says that no free block is left.
	exhausted atomic.Bool
}

// overflow is the buffer for the copies that do not fit the copier's own.
const overflow = trace.Young

func newEvacuation(c *collector, lines *trace.Lines) *evacuation {
	h := c.heap
	account := h.Meta.Account("blocks")
	e := &evacuation{collector: c, sparse: mem.NewVector[*block](account), candidates: mem.NewVector[mem.Range](account)}
	e.copier = trace.NewCopier(h.TraceEnv(), trace.NewArea(h.Meta.Account("area"), h.Objects.End, trace.LineShift), e)
	e.copier.Marks, e.copier.Lines = c.marks, lines
	return e
}

// demand bounds the live bytes of a block.
func demand(b *block) mem.Size { return mem.Size(b.live) + b.fresh.size() }

func bySparseness(a, b *block) int {
	return cmp.Or(cmp.Compare(demand(a), demand(b)), cmp.Compare(b.start, a.start))
}

func byHoles(a, b *block) int { return cmp.Or(cmp.Compare(b.holes, a.holes), bySparseness(a, b)) }

// chooseSparse makes candidates of the blocks whose demand is below a size, in order,
// as many as the free blocks can take. It returns the memory that this should win.
//
// The room must not run out: the trace would leave some of every candidate behind,
// and so spend the headroom without freeing a block.
func (e *evacuation) chooseSparse(below mem.Size, order func(a, b *block) int) (gain mem.Size) {
	if below == 0 {
		return 0
	}
	e.sparse.Clear()
	for b := range e.blocks.all {
		if demand(b) < below {
			e.sparse.Push(b)
		}
	}
	slices.SortFunc(e.sparse.Items, order)
	// Copies leave up to a third of their blocks unused.
	room := (e.pages.Free() - e.pages.Stranded(blockSize)) / 3 * 2
	for _, b := range e.sparse.Items {
		if demand(b) <= room {
			room, gain = room-demand(b), gain+blockSize-demand(b)
			e.candidates.Push(b.bounds())
		}
	}
	return gain
}

// chooseYoung makes candidates of all fresh lines.
func (e *evacuation) chooseYoung() {
	for _, b := range e.blocks.touched.Items {
		b.eachFresh(e.candidates.Push)
	}
	for _, obj := range e.youngLarge.Items {
		e.copier.Area.Set(headerOf(obj), trace.Mark)
	}
}

func headerOf(obj mem.Addr) mem.Range { return mem.Range{Start: obj, End: obj + mem.Word} }

// run traces, and leaves each survivor marked.
func (e *evacuation) run(pinned []pin.Entry, roots ...gang.Job) {
	start, copier := e.heap.Events.Now(), e.copier
	e.exhausted.Store(false)
	for _, r := range e.candidates.Items {
		copier.Area.Set(r, trace.Move)
	}
	for _, p := range pinned {
		copier.Keep(p.Object)
	}
	copier.Run(roots...)
	e.heap.Events.Phase("evacuate", start)
	copier.Refs.Process()

	for _, w := range copier.Gang.Workers {
		e.retire(w, &copier.Buffers(w)[trace.Old])
		e.retire(w, &copier.Buffers(w)[overflow])
	}
	for _, r := range e.candidates.Items {
		if len(pinned) > 0 || e.exhausted.Load() {
			copier.SettleMarked(r)
		}
		copier.Area.Set(r, 0)
	}
	e.candidates.Clear()
}

// Place implements trace.Destination.
func (e *evacuation) Place(w *gang.Worker, buffers *trace.Buffers, _ int, size mem.Size) mem.Addr {
	buffer := &buffers[trace.Old]
	if buffer.Size() >= lineSize {
		buffer = &buffers[overflow]
	}
	if buffer.Size() < size && !e.exhausted.Load() {
		if free := e.blocks.takeFree(); free.Size() > 0 {
			e.retire(w, buffer)
			// No slot points here yet. One that comes to must not have its target traced again.
			e.copier.Area.Set(free, 0)
			*buffer = free
		} else {
			e.exhausted.Store(true)
		}
	}
	return buffer.Take(size)
}

// Remember implements trace.Destination. No line asks for it.
func (*evacuation) Remember(*gang.Worker, mem.Addr, mem.Addr) {}

// retire marks the copies in a buffer, which is a block, while they are in the cache.
func (e *evacuation) retire(w *gang.Worker, buffer *mem.Range) {
	if buffer.End == 0 {
		return
	}
	copies := mem.Range{Start: buffer.End - mem.Addr(blockSize), End: buffer.Start}
	e.copier.MarkCopies(w, copies)
	e.counters.evacuated.Add(int64(copies.Size()))
	*buffer = mem.Range{}
}
