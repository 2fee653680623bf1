package g1

import (
	"time"

	"github.com/gcfarm/gcfarm/gcengine/internal/collector/g1/policy"
	"github.com/gcfarm/gcfarm/gcengine/internal/gang"
	"github.com/gcfarm/gcfarm/gcengine/internal/mem"
	"github.com/gcfarm/gcfarm/gcengine/internal/object"
	"github.com/gcfarm/gcfarm/gcengine/internal/pin"
	"github.com/gcfarm/gcfarm/gcengine/internal/trace"
)

// The copier's treatment of regions. Between pauses all are treated as tenured.
const (
	asTenured  = trace.Remember
	asSurvivor = trace.Remember | trace.Unrecorded
	asYoung    = asSurvivor | trace.Move | trace.Age
	asMixed    = asTenured | trace.Move
	asSuspect  = asTenured | trace.Mark

	collected = trace.Move | trace.Mark
)

// suspectCards is the largest remembered set of a humongous object that a pause
// scans in the hope of finding the object dead.
const suspectCards = 64

// evacuation runs young and mixed pauses.
type evacuation struct {
	*collector
	copier *trace.Copier
	room   room
	roots  cardRoots
	// set is the collection set: the regions to evacuate, and the first regions
	// of the humongous objects that may be dead.
	set     []*region
	workers []evacuationWorker
	// inPlace is the option promote-in-place.
	inPlace string
	// lastEnd is when the previous pause ended.
	lastEnd time.Duration
}

// evacuationWorker is one thread's part of a pause.
type evacuationWorker struct {
	// bufferStarts are where its Old and Young buffers began.
	bufferStarts [2]mem.Addr

	ages     policy.Ages
	promoted mem.Size
	cards    int
	cardTime time.Duration
	_        [64]byte // keeps the next worker off these cache lines
}

func newEvacuation(c *collector) *evacuation {
	h := c.heap
	area := trace.NewArea(h.Meta.Account("area"), h.Objects.End, c.regions.shift)
	area.Set(h.Objects, asTenured)
	e := &evacuation{
		collector: c, workers: make([]evacuationWorker, len(c.adders)), lastEnd: h.Clock(), inPlace: h.Options.String("promote-in-place"),
		room:  room{refusals: h.Options.Fraction("fail-evacuation")},
		roots: cardRoots{remembered: c.newCardSet(), logged: c.newCardSet()},
	}
	e.copier = trace.NewCopier(h.TraceEnv(), area, e)
	e.copier.Marks = c.marks
	return e
}

// run is a young or mixed pause, after humongous regions have been allocated since
// the last. It returns the pause's name, and false if it ran out of room and left
// too little for another to do better.
func (e *evacuation) run(humongous int) (name string, enough bool) {
	h, copier := e.heap, e.copier
	began := h.Clock()
	e.cycle.finishRootRegions()
	var measured policy.Pause
	if e.wantsInPlace() {
		start := h.Clock()
		measured.InPlace = e.promoteInPlace()
		measured.InPlaceTime = h.Clock() - start
	}
	phase := h.Events.Now()
	pinned := e.pins.Gather(e.objectAt)
	mixed := e.choose(pinned, &measured)

	merging := h.Clock()
	e.mergeCards()
	phase = h.Events.Phase("merge-cards", phase)

	copying := h.Clock()
	e.room.open()
	copier.TenuringAge = e.plan.TenuringAge
	var roots []mem.Range
	if mixed {
		copier.Refs.Begin(false)
		roots = h.Roots()
	} else {
		copier.Refs.BeginYoung()
		roots = h.YoungRoots()
	}
	for _, p := range pinned {
		copier.Keep(p.Object)
	}
	copier.Run(copier.Roots(roots), e.cardsJob())
	h.Events.Phase("evacuate", phase)
	copyTime := h.Clock() - copying
	copier.Refs.Process()

	phase = h.Events.Now()
	e.closeBuffers()
	stayed := e.freeSet()
	h.Events.Phase("free-regions", phase)

	e.tally(&measured, stayed, copyTime)
	measured.CardTime += copying - merging
	measured.OldGrowth += measured.InPlace + mem.Size(humongous)*e.regions.size
	end := h.Clock()
	measured.Total, measured.Interval, e.lastEnd = end-began, end-e.lastEnd, end
	e.policy.RecordPause(measured)
	e.replan()

	if e.room.refused {
		e.counters.failures.Add(1)
	}
	enough = !e.room.exhausted.Load() || e.regions.count[free] > len(e.regions.all)/10
	if mixed {
		e.counters.mixed.Add(1)
		name = "mixed"
	} else {
		e.counters.young.Add(1)
		name = "young"
	}
	switch {
	case !enough:
	case e.cycle.due():
		e.cycle.start()
	case e.cycle.phase != idle && e.policy.Starved(e.regions.count[free]):
		e.cycle.finish()
	}
	return name, enough
}

// choose makes the collection set, and reports whether it has old regions.
func (e *evacuation) choose(pinned []pin.Entry, measured *policy.Pause) (mixed bool) {
	add := func(r *region, treatment trace.Treatment) {
		e.set = append(e.set, r)
		e.copier.Area.Set(r.Range, treatment)
	}
	e.set, measured.Young = e.set[:0], e.survivorBytes
	for i := range e.regions.all {
		switch r := &e.regions.all[i]; {
		case r.young():
			if add(r, asYoung); r.kind() == eden {
				measured.Young += r.used().Size()
			}
		case e.suspect(r):
			add(r, asSuspect)
		}
	}
	if !e.policy.Mixed() {
		return false
	}
	for _, candidate := range e.policy.TakeOld(measured.InPlaceTime, measured.Young, e.regions.count[free]) {
		if r := &e.regions.table[candidate.Region]; !holdsPin(r, pinned) {
			add(r, asMixed)
			measured.OldLive += candidate.Live
			measured.OldCards += candidate.Cards
			mixed = true
		}
	}
	return mixed
}

// suspect reports whether r starts a humongous object that a pause can cheaply
// prove dead. It must have no slots, which would all be scanned if it lives, and
// lie outside the snapshot, or the marker might hold it.
func (e *evacuation) suspect(r *region) bool {
	return r.object == r.Start && !r.snapshot && object.Load(e.heap.Memory, r.object).Refs() == 0 &&
		e.sets.Occupancy(r.index).Cards() <= suspectCards
}

// mayCollectYoung reports whether a young pause may ever move or free obj.
func (c *collector) mayCollectYoung(obj mem.Addr) bool {
	r := c.regions.of(obj)
	return r.young() || r.object == obj && object.Load(c.heap.Memory, obj).Refs() == 0
}

// freeSet frees the collection set, except where objects stay, and returns their
// size.
func (e *evacuation) freeSet() (stayed mem.Size) {
	h := e.heap
	var retained []*region
	e.survivorBytes = 0
	e.copier.Settle(func(obj mem.Addr) {
		r, size := e.regions.of(obj), object.Load(h.Memory, obj).Size()
		if !r.retained {
			r.retained, r.live, retained = true, 0, append(retained, r)
			h.Starts.Forget(r.Range)
		}
		e.marks.Set(obj)
		h.Starts.Note(obj)
		r.live += size
		stayed += size
	})
	h.Parallel(gang.Job{Name: "retain", Parts: len(retained), Do: func(_ *gang.Worker, part int) { e.fillUnmarked(retained[part], nil) }})

	for _, r := range e.set {
		e.copier.Area.Set(r.Range, asTenured)
		switch {
		case r.retained:
			// A young region stays young, so that the next pause tries again.
			if r.retained = false; r.young() {
				e.regions.setKind(r, survivor)
				e.survivorBytes += r.live
			}
		case r.object == 0:
			e.release(r)
		case e.marks.Has(r.object):
			e.marks.Unset(r.object)
		default:
			e.releaseHumongous(r.object)
			e.counters.reclaimedEarly.Add(1)
		}
	}
	if !e.room.refused {
		e.counters.pinnedRegions.Add(int64(len(retained)))
	}
	return stayed
}

// tally adds up what the workers measured, and resets them.
func (e *evacuation) tally(measured *policy.Pause, stayed mem.Size, copyTime time.Duration) {
	var promoted mem.Size
	for i := range e.workers {
		w := &e.workers[i]
		for age, bytes := range w.ages {
			measured.Ages[age] += bytes
			measured.Survived += bytes
			e.survivorBytes += bytes
		}
		promoted += w.promoted
		measured.Cards += w.cards
		measured.CardTime += w.cardTime / time.Duration(e.heap.Pool.Size())
		*w = evacuationWorker{}
	}
	measured.Survived += promoted + stayed
	measured.CopyTime = max(copyTime-measured.CardTime, 0)
	measured.OldGrowth = promoted - min(measured.OldLive, promoted)
	e.counters.promoted.Add(int64(measured.OldGrowth))
	e.counters.scanned.Add(int64(measured.Cards))
}
