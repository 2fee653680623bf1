package trace

import (
	"github.com/gcfarm/gcfarm/gcengine/internal/gang"
	"github.com/gcfarm/gcfarm/gcengine/internal/mem"
	"github.com/gcfarm/gcfarm/gcengine/internal/object"
	"github.com/gcfarm/gcfarm/gcengine/internal/refs"
)

// Marker marks, in a side bitmap, the reachable objects of the granules that
// its area treats with Mark. It never writes a slot. Its gray entries are
// marked objects, which must not move while they are queued.
//
// Only the marker's workers may set its bits during a run; mutators hand it
// objects through Shade.
type Marker struct {
	Gang  *gang.Gang
	Refs  *refs.Processor
	Area  Area
	Marks mem.Bitmap
	// LiveBytes, if set, has a table for each worker, in which the size of each
	// object that it scans is added to the object's granule.
	LiveBytes [][]mem.Size
	// Lines, if set, is told of each object that is scanned.
	Lines *Lines

	memory mem.Memory
	pool   *gang.Pool
}

// NewMarker returns a marker. Call Refs.Begin before each trace.
func NewMarker(env Env, area Area, marks mem.Bitmap) *Marker {
	k := &Marker{pool: env.Pool, Area: area, Marks: marks, memory: env.Memory}
	k.Gang = gang.New(env.Env.Env, k.drain)
	k.Refs = refs.NewProcessor(env.Env, k)
	return k
}

// Target implements refs.Tracer.
func (*Marker) Target(word uint64) mem.Addr { return mem.Addr(word) }

// Word implements refs.Tracer.
func (*Marker) Word(obj mem.Addr) uint64 { return uint64(obj) }

// Live implements refs.Tracer.
func (k *Marker) Live(obj mem.Addr) bool { return k.Area.Of(obj)&Mark == 0 || k.Marks.Has(obj) }

// Run implements refs.Tracer. It is for pauses.
func (k *Marker) Run(jobs ...gang.Job) { k.Gang.Run(k.pool, jobs...) }

// RunUntil does the jobs, and marks until nothing is gray or yield returns true. It
// reports whether nothing was.
func (k *Marker) RunUntil(pool *gang.Pool, yield func() bool, jobs ...gang.Job) bool {
	k.Gang.Interrupt = yield
	defer func() { k.Gang.Interrupt = nil }()
	return k.Gang.Run(pool, jobs...)
}

// Visit implements refs.Tracer.
func (k *Marker) Visit(w *gang.Worker, slot mem.Addr) { k.Keep(w, mem.Addr(k.memory.Load(slot))) }

// Keep marks an object, which may be nil, and queues it if it was unmarked.
func (k *Marker) Keep(w *gang.Worker, obj mem.Addr) {
	if !k.Live(obj) && k.Marks.Claim(obj) {
		w.Push(uint64(obj))
	}
}

// Scan visits a range of slots.
func (k *Marker) Scan(w *gang.Worker, slots mem.Range) {
	for slot := slots.Start; slot < slots.End; slot += mem.Word {
		k.Visit(w, slot)
	}
}

// Roots returns a job that scans ranges of root slots.
func (k *Marker) Roots(ranges []mem.Range) gang.Job { return RangesJob("roots", ranges, k.Scan) }

// Shade hands over objects to be marked, from any thread. It overwrites objs.
func (k *Marker) Shade(objs []uint64) {
	for i := range objs {
		objs[i] |= tagCandidate
	}
	k.Gang.Donate(objs)
}

func (k *Marker) drain(w *gang.Worker) {
	for w.More() {
		k.batch(w)
	}
}

// lookahead is how many objects the inner loop takes at a time.
const lookahead = 16

// batch is the inner loop. Marking waits for memory above all, so it first reads
// the headers of several objects, whose cache misses then overlap, and only then
// scans them. It leaves whatever is rare to unusual.
func (k *Marker) batch(w *gang.Worker) {
	m, stack, n := k.memory, w.Stack, w.N
	var objs [lookahead]mem.Addr
	var headers [lookahead]object.Header
	for budget := gang.Batch; budget > 0 && n > 0; {
		taken := min(n, lookahead)
		n, budget = n-taken, budget-taken
		for i := range taken {
			obj := mem.Addr(stack[uint(n+i)%gang.StackSize])
			objs[i], headers[i] = obj, 0
			if obj&(tagSlice|tagCandidate) == 0 {
				headers[i] = object.Load(m, obj)
			}
		}
		if k.Lines != nil {
			k.Lines.noteAll(w, objs[:taken], headers[:taken])
		}
		for i := range taken {
			obj, h := objs[i], headers[i]
			if k.LiveBytes != nil && h != 0 {
				k.LiveBytes[w.ID][obj>>(k.Area.shift&63)] += h.Size()
			}
			refs := mem.Addr(uint16(h >> object.LengthShift))
			if shape := h & (object.LayoutMask | object.Special | object.Awaited); shape != object.Record || refs > gang.Headroom || n > gang.StackSize-gang.Headroom {
				if shape != object.RawArray {
					w.N = n
					k.unusual(w, obj, h)
					n, budget = w.N, budget-4
				}
				continue
			}
			for slot, end := obj+mem.Word, obj+refs*mem.Word; slot <= end; slot += mem.Word {
				child := mem.Addr(m.Load(slot))
				if k.Area.Of(child)&Mark == 0 || k.Marks.Has(child) {
					continue
				}
				if w.Solo {
					k.Marks.Set(child)
				} else if !k.Marks.Claim(child) {
					continue
				}
				stack[uint(n)%gang.StackSize] = uint64(child)
				n++
			}
		}
	}
	w.N = n
}

func (k *Marker) unusual(w *gang.Worker, entry mem.Addr, h object.Header) {
	switch {
	case entry&tagSlice != 0:
		k.Scan(w, TakeSlice(w, uint64(entry)))
	case entry&tagCandidate != 0:
		k.Keep(w, entry&^tagCandidate)
	default:
		k.Scan(w, Enter(k.Refs, w, entry, entry, h))
	}
}
