package g1

import (
	"cmp"
	"slices"
	"sync/atomic"

	"github.com/gcfarm/gcfarm/gcengine/internal/gang"
	"github.com/gcfarm/gcfarm/gcengine/internal/mem"
	"github.com/gcfarm/gcfarm/gcengine/internal/object"
	"github.com/gcfarm/gcfarm/gcengine/internal/pin"
	"github.com/gcfarm/gcfarm/gcengine/internal/space"
	"github.com/gcfarm/gcfarm/gcengine/internal/trace"
)

// copyBufferSize is small enough that a full buffer is still in the cache when it
// is walked.
const copyBufferSize = 32 * mem.KiB

// room is where an evacuation copies to. regions.mu guards it.
type room struct {
	// The regions being filled. The old one is kept from pause to pause.
	survivor, old *region
	survivors     []*region
	// refused says that an object found no room, and exhausted that the reason
	// was a full heap. All others then stay too, without taking the lock.
	refused   bool
	exhausted atomic.Bool
	// refusals is the share of requests to refuse on purpose, and owed what has
	// accrued of the next.
	refusals, owed float64
}

func (r *room) open() {
	r.survivor, r.survivors, r.refused = nil, r.survivors[:0], false
	r.exhausted.Store(false)
}

// Place implements trace.Destination.
func (e *evacuation) Place(w *gang.Worker, buffers *trace.Buffers, which int, size mem.Size) mem.Addr {
	if e.room.exhausted.Load() {
		return 0
	}
	buffer, start := &buffers[which], &e.workers[w.ID].bufferStarts[which]
	bufferSize := min(copyBufferSize, e.regions.size/8)
	if e.room.refusals > 0 || space.KeepsBuffer(*buffer, 4*bufferSize) || size > bufferSize {
		part := e.takeRoom(which, size, size)
		if part.Size() > 0 {
			e.noteAlone(w, part)
		}
		return part.Start
	}
	e.retire(w, buffer, *start)
	*buffer = e.takeRoom(which, size, bufferSize)
	*start = buffer.Start
	return buffer.Take(size)
}

// takeRoom returns from least to want bytes, or an empty range. Once the survivor
// regions are used up, a Young buffer is cut from an old region, so that the
// overflow is promoted on the copier's fast path.
func (e *evacuation) takeRoom(which int, least, want mem.Size) mem.Range {
	t, room := e.regions, &e.room
	t.mu.Lock()
	defer t.mu.Unlock()
	if room.owed += room.refusals; room.owed >= 1 {
		room.owed--
		room.refused = true
		return mem.Range{}
	}
	if which == trace.Young {
		if part := t.cut(room.survivor, least, want); part.Size() > 0 {
			return part
		}
		if len(room.survivors) < e.plan.Survivors && t.count[free] > 0 {
			room.survivor = t.take(survivor)
			room.survivors = append(room.survivors, room.survivor)
			e.copier.Area.Set(room.survivor.Range, asSurvivor)
			return t.cut(room.survivor, least, want)
		}
	}
	if part := t.cut(room.old, least, want); part.Size() > 0 {
		return part
	}
	if t.count[free] == 0 {
		room.refused = true
		room.exhausted.Store(true)
		return mem.Range{}
	}
	room.old = t.take(old)
	return t.cut(room.old, least, want)
}

// noteAlone records an object that is about to be copied outside any buffer. Its
// age is not known here, and is taken to be 1.
func (e *evacuation) noteAlone(w *gang.Worker, obj mem.Range) {
	if worker := &e.workers[w.ID]; e.regions.of(obj.Start).tenured() {
		e.offsets.note(obj.Start, obj.End)
		worker.promoted += obj.Size()
	} else {
		e.heap.Starts.Note(obj.Start)
		worker.ages[1] += obj.Size()
	}
}

// retire gives up a buffer, and records the objects in it from start on.
func (e *evacuation) retire(w *gang.Worker, buffer *mem.Range, start mem.Addr) {
	if buffer.End == 0 {
		return
	}
	m, worker, filled := e.heap.Memory, &e.workers[w.ID], mem.Range{Start: start, End: buffer.Start}
	tenured := e.regions.of(start).tenured()
	if tenured {
		e.offsets.noteAll(m, filled)
		worker.promoted += filled.Size()
	} else {
		e.heap.Starts.Note(start)
		for obj := start; obj < filled.End; {
			h := object.Load(m, obj)
			worker.ages[h.Age()] += h.Size()
			obj = obj.Plus(h.Size())
		}
	}
	if !e.regions.uncut(*buffer) {
		if object.Fill(m, *buffer); tenured {
			e.offsets.note(buffer.Start, buffer.End)
		}
	}
	*buffer = mem.Range{}
}

// closeBuffers ends the copying.
func (e *evacuation) closeBuffers() {
	for _, w := range e.copier.Gang.Workers {
		for which, start := range e.workers[w.ID].bufferStarts {
			e.retire(w, &e.copier.Buffers(w)[which], start)
		}
		e.adders[w.ID].Flush()
	}
	for _, r := range e.room.survivors {
		e.copier.Area.Set(r.Range, asTenured)
	}
}

// Remember implements trace.Destination.
func (e *evacuation) Remember(w *gang.Worker, slot, target mem.Addr) {
	e.remember(w.Thread, e.adders[w.ID], slot, target)
}

// holdsPin reports whether one of the pinned objects starts in r.
func holdsPin(r *region, pinned []pin.Entry) bool {
	i, _ := slices.BinarySearchFunc(pinned, r.Start, func(p pin.Entry, a mem.Addr) int { return cmp.Compare(p.Object, a) })
	return i < len(pinned) && r.Contains(pinned[i].Object)
}
