package genzgc

import (
	"sync"

	"github.com/gcfarm/gcfarm/gcengine/internal/collector/genzgc/policy"
	"github.com/gcfarm/gcfarm/gcengine/internal/cycler"
	"github.com/gcfarm/gcfarm/gcengine/internal/gang"
	"github.com/gcfarm/gcfarm/gcengine/internal/mem"
	"github.com/gcfarm/gcfarm/gcengine/internal/object"
	"github.com/gcfarm/gcfarm/gcengine/internal/page"
	"github.com/gcfarm/gcfarm/gcengine/internal/relocate"
	"github.com/gcfarm/gcfarm/gcengine/internal/trace"
)

// openRounds is how often the log is emptied before a mark end is tried. Reading
// weak slots could keep it from ever being empty.
const openRounds = 4

// generation is the marker and the relocation set of one generation. Its gray
// entries are marked objects and slices of slots. The old one implements
// refs.Tracer.
type generation struct {
	c    *collector
	kind page.Stamp
	// marking and since change only in pauses. The last marking began in the
	// cycle since, and covers the pages born before.
	marking bool
	since   page.Cycle
	// joint is page.Old during a joint marking, to which all pages look old. It
	// is set in a pause, and cleared once no mutator asks what is covered.
	joint page.Stamp

	gang  *gang.Gang
	log   markLog
	pages mem.Vector[*page.Page]
	set   *relocate.Set
}

// markLog holds the objects that mutators have found unmarked.
type markLog struct {
	mu             sync.Mutex
	objects, taken mem.Vector[mem.Addr]
}

func (l *markLog) add(spill *cycler.Spill, objects []mem.Addr) {
	if len(objects) == 0 {
		return
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, obj := range objects {
		spill.Log(&l.objects, obj)
	}
}

// take empties the log. The result is valid until the next call.
func (l *markLog) take() []mem.Addr {
	l.taken.Clear()
	l.mu.Lock()
	defer l.mu.Unlock()
	l.objects, l.taken = l.taken, l.objects
	return l.taken.Items
}

func newGeneration(c *collector, kind page.Stamp, moves relocate.Policy) *generation {
	h, logs := c.heap, c.heap.Meta.Account("mark-logs")
	g := &generation{c: c, kind: kind, pages: mem.NewVector[*page.Page](h.Meta.Account("pages"))}
	g.log.objects, g.log.taken = mem.NewVector[mem.Addr](logs), mem.NewVector[mem.Addr](logs)
	g.set = relocate.NewSet(h, c.space, c.driver, moves)
	g.gang = gang.New(h.TraceEnv().Env.Env, g.drain)
	g.gang.Interrupt = c.driver.Interrupted
	return g
}

func (c *collector) isMarking() bool { return c.young.marking || c.old.marking }

// covers reports whether the generation's last marking is the one to decide
// whether an object lives.
func (g *generation) covers(obj mem.Addr) bool {
	return (g.c.space.StampAt(obj) | g.joint).Before(g.kind, g.since)
}

// misses reports whether a marking is under way that has yet to reach an object.
func (g *generation) misses(obj mem.Addr) bool {
	return g.marking && g.covers(obj) && !g.c.space.Marks.Has(obj)
}

// Run implements refs.Tracer.
func (g *generation) Run(jobs ...gang.Job) {
	d := g.c.driver
	for !g.gang.Run(d.Pool(), jobs...) {
		jobs = nil
		if d.Thread.Poll(); g.kind == page.Old {
			g.c.yield()
		}
	}
}

// catchUp traces from what mutators have logged.
func (g *generation) catchUp() {
	for round := 0; round < openRounds && g.takeLog(); round++ {
		g.Run()
	}
}

// takeLog marks the objects in the log, between runs, and reports whether
// anything is gray.
func (g *generation) takeLog() bool {
	logged, spill := g.log.take(), g.c.spill
	for _, obj := range logged {
		g.mark(g.gang.Workers[0], obj)
	}
	if len(logged) == spill.Limit {
		for obj := range spill.Take(g.covers, func() { g.Run() }) {
			g.mark(g.gang.Workers[0], obj)
		}
	}
	return !g.gang.Empty()
}

// tryEnd ends the marking, in a pause, unless the threads still hold something
// unmarked. A long log, and so any spill, is left for after the pause.
func (g *generation) tryEnd() {
	g.c.eachMutator((*mutator).flush)
	g.marking = g.log.objects.Len() >= cycler.LeastLogLimit || g.takeLog()
}

// seal ends the marking of the generation's pages, and adds what has survived of
// each age to cohorts.
func (g *generation) seal(cohorts *policy.Cohorts) {
	space := g.c.space
	space.Gather(&g.pages, g.kind, g.since)
	for _, p := range g.pages.Items {
		if p.Marked {
			cohorts[p.Age].Before += p.Live
		} else {
			cohorts[p.Age].Before += mem.Size(p.Top - p.Start)
		}
	}
	space.Seal(g.pages.Items)
	for _, p := range g.pages.Items {
		cohorts[p.Age].After += p.Live
	}
}

// mark marks an object if the generation covers it, and queues it if it was
// unmarked. w may be of the other generation's gang, while this one is idle.
func (g *generation) mark(w *gang.Worker, obj mem.Addr) {
	if g.covers(obj) && g.c.space.Mark(obj, w.Solo) {
		g.gang.Workers[w.ID].Push(uint64(obj))
	}
}

// keep marks an object that this generation's marking has reached, for whichever
// generation needs to know.
func (g *generation) keep(w *gang.Worker, obj mem.Addr) {
	if g.mark(w, obj); g.kind == page.Young && g.c.seeding {
		g.c.old.mark(w, obj)
	}
}

// visit heals a slot and returns its object. It returns 0 for nil, and for a word
// that was stored in this cycle: the barrier has seen to that slot.
func (c *collector) visit(slot mem.Addr) mem.Addr {
	m := c.heap.Memory
	word := m.Load(slot)
	if word == 0 || c.isStored(word) {
		return 0
	}
	obj := c.remap(word)
	// If this fails, a mutator has healed the slot or stored a good word.
	if healed := c.healedWord(obj); healed != word {
		m.CompareAndSwap(slot, word, healed)
	}
	return obj
}

// scan keeps the objects of some slots.
func (g *generation) scan(w *gang.Worker, slots mem.Range) {
	for slot := slots.Start; slot < slots.End; slot += mem.Word {
		if obj := g.c.visit(slot); obj != 0 {
			g.keep(w, obj)
		}
	}
}

// Target implements refs.Tracer.
func (g *generation) Target(word uint64) mem.Addr { return g.c.Resolve(word) }

// Word implements refs.Tracer.
func (g *generation) Word(obj mem.Addr) uint64 { return g.c.healedWord(obj) }

// Live implements refs.Tracer.
func (g *generation) Live(obj mem.Addr) bool { return !g.covers(obj) || g.c.space.Marks.Has(obj) }

// Visit implements refs.Tracer.
func (g *generation) Visit(w *gang.Worker, slot mem.Addr) {
	g.scan(w, mem.Range{Start: slot, End: slot + mem.Word})
}

func (g *generation) drain(w *gang.Worker) {
	for w.More() {
		g.batch(w)
	}
}

// batch is the inner loop, and does for plain records what scan does, with the
// stack's height in a register. It leaves all else to unusual. It heals only what a
// load would, so it writes to few of the objects that are new since the last cycle.
func (g *generation) batch(w *gang.Worker) {
	c, stack, n := g.c, w.Stack, w.N
	m, live, marks, stamps, shift := c.heap.Memory, c.space.Tallies[w.ID], c.space.Marks, c.space.Stamps, c.space.Shift&63
	for budget := gang.Batch; budget > 0 && n > 0; budget-- {
		n--
		obj := mem.Addr(stack[uint(n)%gang.StackSize])
		var h object.Header
		if !trace.IsSlice(uint64(obj)) {
			h = object.Load(m, obj)
			live[obj>>shift] += h.Size()
		}
		slots := mem.Addr(uint16(h >> object.LengthShift))
		if shape := h & (object.LayoutMask | object.Special | object.Awaited); shape != object.Record || slots > gang.Headroom || n > gang.StackSize-gang.Headroom {
			if shape != object.RawArray {
				w.N = n
				g.unusual(w, obj, h)
				n, budget = w.N, budget-4
			}
			continue
		}
		for slot, end := obj+mem.Word, obj+slots*mem.Word; slot <= end; slot += mem.Word {
			word := m.Load(slot)
			child := address(word)
			if child == 0 || c.isStored(word) {
				continue
			}
			if word&c.bad != 0 {
				if c.young.set.At(child) != nil || c.old.set.At(child) != nil {
					child = c.remap(word)
				}
				m.CompareAndSwap(slot, word, c.healedWord(child))
			}
			if !(page.Stamp(stamps[child>>shift].Load()) | g.joint).Before(g.kind, g.since) {
				if c.seeding {
					c.old.mark(w, child)
				}
				continue
			}
			if marks.Has(child) {
				continue
			}
			if w.Solo && mem.PlainSlots {
				marks.Set(child)
			} else if !marks.Claim(child) {
				continue
			}
			stack[uint(n)%gang.StackSize] = uint64(child)
			n++
		}
	}
	w.N = n
}

func (g *generation) unusual(w *gang.Worker, entry mem.Addr, h object.Header) {
	c := g.c
	if !trace.IsSlice(uint64(entry)) {
		if g.kind == page.Young {
			h &^= object.Special // so that its weak slots are scanned with the rest
		}
		g.scan(w, trace.Enter(c.refs, w, entry, entry, h))
	} else if slots := trace.TakeSlice(w, uint64(entry)); g.kind == page.Old || c.space.StampAt(slots.Start).Generation() == page.Young {
		g.scan(w, slots)
	} else {
		c.scanOld(w, slots)
	}
}
