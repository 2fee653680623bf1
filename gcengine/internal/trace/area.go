// Package trace holds the two parallel tracers that collectors share: Marker,
// which marks in place and may run beside the mutators, and Copier, which
// evacuates in a pause. A collector steers them with data, an Area, so their
// inner loops make no indirect calls. Neither recurses on the object graph.
package trace

import (
	"github.com/gcfarm/gcfarm/gcengine/internal/gang"
	"github.com/gcfarm/gcfarm/gcengine/internal/mem"
	"github.com/gcfarm/gcfarm/gcengine/internal/refs"
)

// Treatment says what a trace does with a stretch of the heap.
type Treatment uint8

// The treatments. With none, objects count as live and are not entered.
const (
	// Mark marks the objects here in place.
	Mark Treatment = 1 << iota
	// Move evacuates the objects here.
	Move
	// Age sends those evacuated from here to the Young buffer, one older,
	// until they reach the tenuring age.
	Age
	// Remember reports each slot elsewhere that ends up pointing here.
	Remember
	// Unrecorded exempts the slots here from Remember.
	Unrecorded

	interesting = Mark | Move | Remember
)

// Area gives a treatment to each granule of the heap.
type Area struct {
	table []Treatment
	shift uint8
}

// NewArea returns an area with granules of 1<<shift bytes, none of them treated,
// for the addresses below end. The granule of nil must stay untreated.
func NewArea(account *mem.Account, end mem.Addr, shift uint8) Area {
	return Area{table: mem.Alloc[Treatment](account, int(end>>shift)+1), shift: shift}
}

// Of returns the treatment at a heap address.
func (a Area) Of(addr mem.Addr) Treatment { return a.table[addr>>(a.shift&63)] }

// Set gives a treatment to the granules that r touches.
func (a Area) Set(r mem.Range, t Treatment) {
	if r.Size() > 0 {
		granules := a.table[r.Start>>a.shift : (r.End-1)>>a.shift+1]
		for i := range granules {
			granules[i] = t
		}
	}
}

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

// RangesJob returns a job that scans each range of slots as one part.
func RangesJob(name string, ranges []mem.Range, scan func(*gang.Worker, mem.Range)) gang.Job {
	return gang.Job{Name: name, Parts: len(ranges), Do: func(w *gang.Worker, part int) { scan(w, ranges[part]) }}
}
