// Package trace holds the two parallel tracers that collectors share: Marker,
// which marks in place and may run beside the mutators, and Copier, which
// evacuates in a pause. A collector steers them with data, an Area, so their
// inner loops make no indirect calls. Neither recurses on the object graph.
package trace

import (
	"github.com/gcfarm/gcfarm/gcengine/internal/gang"
	"github.com/gcfarm/gcfarm/gcengine/internal/mem"
	"github.com/gcfarm/gcfarm/gcengine/internal/object"
	"github.com/gcfarm/gcfarm/gcengine/internal/refs"
)

// Env is what a tracer needs from its heap.
type Env struct {
	refs.Env
	// End is the end of the objects; root slots lie above it.
	End mem.Addr
	// Pool runs the tracer's jobs in pauses.
	Pool *gang.Pool
}

// A gray entry is an address with a tag in its low bits. A slice of an array
// also has its number of slots in the high bits.
const (
	tagSlice     = 1
	tagCandidate = 2
	countShift   = 44
	maxSlice     = 1<<(64-countShift) - 1
	// sliceSlots is the most slots that are scanned without a chance to share.
	sliceSlots = 256
)

// PushSlots queues a range of slots, to be scanned in slices.
func PushSlots(w *gang.Worker, r mem.Range) {
	for r.Size() > 0 {
		n := min(r.Size()/mem.Word, maxSlice)
		w.Push(uint64(r.Take(n*mem.Word)) | uint64(n)<<countShift | tagSlice)
	}
}

// IsSlice reports whether an entry came from PushSlots.
func IsSlice(entry uint64) bool { return entry&tagSlice != 0 }

// TakeSlice returns the first slots of a slice entry and queues the rest again,
// in halves, so that another worker can take much of it at once.
func TakeSlice(w *gang.Worker, entry uint64) mem.Range {
	start, n := mem.Addr(entry&(1<<countShift-mem.Word)), entry>>countShift
	for n > sliceSlots {
		half := n / 2
		w.Push(uint64(start) + half*mem.Word | (n-half)<<countShift | tagSlice)
		n = half
	}
	return mem.Range{Start: start, End: start + mem.Addr(n*mem.Word)}
}

// Enter returns the slots to scan now of an object that a trace has just reached
// at from, and that lies at obj. If they are many, it queues them instead. It
// also does what reference processing needs done at that moment.
func Enter(p *refs.Processor, w *gang.Worker, from, obj mem.Addr, h object.Header) mem.Range {
	slots := h.Slots(obj)
	if h&object.Awaited != 0 {
		p.Wake(w, from, obj)
	}
	if h&object.Special != 0 {
		slots.Start = obj.Slot(p.Discover(w, obj, h))
	}
	if slots.Size() > sliceSlots*mem.Word {
		PushSlots(w, slots)
		slots.End = slots.Start
	}
	return slots
}

// RangesJob returns a job that scans each range of slots as one part.
func RangesJob(name string, ranges []mem.Range, scan func(*gang.Worker, mem.Range)) gang.Job {
	return gang.Job{Name: name, Parts: len(ranges), Do: func(w *gang.Worker, part int) { scan(w, ranges[part]) }}
}
