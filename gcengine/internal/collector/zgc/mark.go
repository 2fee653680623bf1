package zgc

import (
	"github.com/gcfarm/gcfarm/gcengine/internal/cycler"
	"github.com/gcfarm/gcfarm/gcengine/internal/gang"
	"github.com/gcfarm/gcfarm/gcengine/internal/mem"
	"github.com/gcfarm/gcfarm/gcengine/internal/object"
	"github.com/gcfarm/gcfarm/gcengine/internal/page"
	"github.com/gcfarm/gcfarm/gcengine/internal/pin"
	"github.com/gcfarm/gcfarm/gcengine/internal/refs"
	"github.com/gcfarm/gcfarm/gcengine/internal/trace"
)

// openRounds is how often the mutators' logs are emptied in one run before mark
// end. Until then they can go on reviving objects.
const openRounds = 4

// marker marks the old pages and heals the slots that it passes. Its gray
// entries are marked objects and slices of slots. It implements refs.Tracer.
//
// It skips good words. A bad one was written before mark start, so its object
// lies on an old page, and the inner loop need not look at pages at all.
type marker struct {
	c       *collector
	memory  mem.Memory
	gang    *gang.Gang
	refs    *refs.Processor
	workers []markWorker
	logs    *mem.Account
	spill   *cycler.Spill

	// old are the pages born before this cycle, in address order.
	old      mem.Vector[*page.Page]
	pinned   []pin.Entry
	mutators []*mutator
	roots    []mem.Range
	taken    mem.Vector[mem.Addr]
}

type markWorker struct {
	probes int64
	_      [120]byte // keeps the next worker off this cache line
}

func newMarker(c *collector) *marker {
	h := c.heap
	env, pages := h.TraceEnv(), h.Meta.Account("pages")
	k := &marker{c: c, memory: h.Memory, workers: make([]markWorker, env.Threads), logs: h.Meta.Account("mark-logs")}
	k.old, k.taken = mem.NewVector[*page.Page](pages), mem.NewVector[mem.Addr](k.logs)
	k.spill = cycler.NewSpill(h, k.logs)
	k.gang = gang.New(env.Env.Env, k.drain)
	k.gang.Interrupt = c.driver.Interrupted
	k.refs = refs.NewProcessor(env.Env, k)
	return k
}

// mark does all the marking that can be done before mark end.
func (k *marker) mark(clearSoft bool) {
	c, leader := k.c, k.gang.Workers[0]
	c.space.Gather(&k.old, page.Young, c.cycle)
	k.refs.Begin(clearSoft)
	for _, pinned := range k.pinned {
		k.keep(leader, pinned.Object)
	}
	k.mutators, k.roots = c.snapshot(k.mutators), c.heap.RootTables(k.roots[:0])
	k.Run(gang.Job{Name: "stacks", Parts: len(k.mutators), Do: k.scanStack}, trace.RangesJob("roots", k.roots, k.scan))
	k.refs.Ephemerons()
	for !k.refs.Preclean(leader, c.driver.Thread.StopRequested) {
		c.driver.Thread.Poll()
	}
}

// processReferences completes the marking after mark end, and leaves each old
// page its live bytes.
func (k *marker) processReferences() {
	c := k.c
	k.Run()
	k.refs.Ephemerons()
	c.enter(clearing)
	c.driver.Break("clearing")
	k.refs.ClearWeak()
	c.enter(finalizing)
	c.driver.Break("finalizing")
	k.refs.Finalize()
	k.refs.Finish()
	c.enter(selecting)
	// Every slot that a mutator can reach is good now. Once each has been seen
	// outside its barrier, none uses the last cycle's forwarding tables.
	k.takeLogs()
	c.space.Seal(k.old.Items)
	for i := range k.workers {
		c.probes.Add(k.workers[i].probes)
		k.workers[i].probes = 0
	}
}

func (k *marker) scanStack(w *gang.Worker, part int) {
	k.mutators[part].stack.Scan(func(word uint64) mem.Addr {
		obj := k.c.remap(word, &k.workers[w.ID].probes)
		k.keep(w, obj)
		return obj
	})
}

// Run implements refs.Tracer. After mark end it is exact. A mutator can log an
// unmarked object only while it holds one that is gray or logged, so if nothing
// is gray and then no log has an unmarked object, none ever will.
func (k *marker) Run(jobs ...gang.Job) {
	for round := 0; ; round++ {
		k.trace(jobs...)
		jobs = nil
		if round == openRounds && k.c.inPhase() == marking || !k.takeLogs() {
			return
		}
	}
}

// trace runs until nothing is gray.
func (k *marker) trace(jobs ...gang.Job) {
	for driver := k.c.driver; !k.gang.Run(driver.Pool(), jobs...); jobs = nil {
		driver.Thread.Poll()
	}
}

// takeSpill marks the spilled objects, and reports whether any was unmarked.
func (k *marker) takeSpill() (found bool) {
	for obj := range k.spill.Take(func(mem.Addr) bool { return true }, func() { k.trace() }) {
		if !k.c.space.Marks.Has(obj) {
			k.keep(k.gang.Workers[0], obj)
			found = true
		}
	}
	return found
}

// takeLogs marks the objects in the mutators' logs, between runs, and reports
// whether any was unmarked.
func (k *marker) takeLogs() bool {
	full := false
	k.mutators = k.c.snapshot(k.mutators)
	for _, m := range k.mutators {
		m.log.mu.Lock()
		if m.log.objects.Len() > 0 {
			m.log.objects, k.taken = k.taken, m.log.objects
			if m.log.ended {
				m.log.objects.Free()
				k.c.forget(m)
			}
		}
		m.log.mu.Unlock()
		for _, obj := range k.taken.Items {
			k.keep(k.gang.Workers[0], obj)
		}
		full = full || k.taken.Len() == k.spill.Limit
		k.taken.Clear()
	}
	found := !k.gang.Empty()
	return full && k.takeSpill() || found
}

// Target implements refs.Tracer.
func (k *marker) Target(word uint64) mem.Addr { return k.c.Resolve(word) }

// Word implements refs.Tracer.
func (k *marker) Word(obj mem.Addr) uint64 { return colour(obj, k.c.good) }

// Live implements refs.Tracer.
func (k *marker) Live(obj mem.Addr) bool {
	return k.c.space.Marks.Has(obj) || !k.c.space.StampAt(obj).Before(page.Young, k.c.cycle)
}

// Visit implements refs.Tracer.
func (k *marker) Visit(w *gang.Worker, slot mem.Addr) {
	k.scan(w, mem.Range{Start: slot, End: slot + mem.Word})
}

func (k *marker) scan(w *gang.Worker, slots mem.Range) {
	c, probes := k.c, &k.workers[w.ID].probes
	for slot := slots.Start; slot < slots.End; slot += mem.Word {
		if word := k.memory.Load(slot); word&c.bad() != 0 {
			obj := c.remap(word, probes)
			k.memory.CompareAndSwap(slot, word, colour(obj, c.good))
			if obj != 0 {
				k.keep(w, obj)
			}
		}
	}
}

// keep marks an object of an old page, and queues it if it was unmarked.
func (k *marker) keep(w *gang.Worker, obj mem.Addr) {
	if k.c.space.Mark(obj, w.Solo) {
		w.Push(uint64(obj))
	}
}

func (k *marker) drain(w *gang.Worker) {
	for w.More() {
		k.batch(w)
	}
}

// batch is the inner loop. It scans plain records itself, with the stack's
// height in a register, and leaves all else to unusual.
func (k *marker) batch(w *gang.Worker) {
	c, m, stack, n := k.c, k.memory, w.Stack, w.N
	state, good, stale := &k.workers[w.ID], c.good, c.stale
	live, marks, shift := c.space.Tallies[w.ID], c.space.Marks, c.space.Shift&63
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
				k.unusual(w, obj, h)
				n, budget = w.N, budget-4
			}
			continue
		}
		for slot, end := obj+mem.Word, obj+slots*mem.Word; slot <= end; slot += mem.Word {
			word := m.Load(slot)
			if word&colours&^good == 0 {
				continue
			}
			child := mem.Addr(word &^ colours)
			if child == 0 {
				m.CompareAndSwap(slot, word, 0)
				continue
			}
			if word&stale != 0 && c.set.At(child) != nil {
				child = c.remap(word, &state.probes)
			}
			// If this fails, a mutator has healed the slot or stored a good word.
			m.CompareAndSwap(slot, word, uint64(child)|good)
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

func (k *marker) unusual(w *gang.Worker, entry mem.Addr, h object.Header) {
	if trace.IsSlice(uint64(entry)) {
		k.scan(w, trace.TakeSlice(w, uint64(entry)))
	} else {
		k.scan(w, trace.Enter(k.refs, w, entry, entry, h))
	}
}
