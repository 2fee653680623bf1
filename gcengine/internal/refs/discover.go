package refs

import (
	"sync/atomic"
	"time"

	"github.com/gcfarm/gcfarm/gcengine/internal/event"
	"github.com/gcfarm/gcfarm/gcengine/internal/gang"
	"github.com/gcfarm/gcfarm/gcengine/internal/mem"
	"github.com/gcfarm/gcfarm/gcengine/internal/object"
	"github.com/gcfarm/gcfarm/gcengine/internal/roots"
)

// Tracer is what reference processing needs from a trace. A word is the content
// of a slot, colour included.
type Tracer interface {
	// Target returns the object that a word refers to, at the address where
	// the trace finds it (before any copy that it makes), or 0 for nil.
	Target(word uint64) mem.Addr
	// Live reports whether the object at a Target is known to survive. One
	// outside the collected area does.
	Live(obj mem.Addr) bool
	// Visit keeps what a slot refers to alive, and brings the slot up to date.
	// What that object reaches is traced by the current or the next Run.
	Visit(w *gang.Worker, slot mem.Addr)
	// Word returns the word that stores a reference to a traced object.
	Word(obj mem.Addr) uint64
	// Run does the jobs and traces until nothing is gray.
	Run(jobs ...gang.Job)
}

// Env is what a processor needs from its heap.
type Env struct {
	gang.Env
	Memory   mem.Memory
	Registry *Registry
	// Clock drives the soft policy.
	Clock func() time.Duration
}

// kind holds the discovered objects of one built-in type, a list to a thread.
type kind struct {
	lists               []list
	turn                int
	discovered, cleared *atomic.Int64
	phase               string
}

type list struct {
	mem.Vector[mem.Addr]
	_ [32]byte // one list to a cache line
}

func (k *kind) total() int {
	n := 0
	for i := range k.lists {
		n += k.lists[i].Len()
	}
	return n
}

// Processor processes the references that one tracer discovers. The objects on
// its lists must not move until it is done, except by that tracer.
type Processor struct {
	env    Env
	tracer Tracer

	// cycle is unique in the heap, so a claim needs no clearing afterwards.
	cycle       uint64
	clearSoft   bool
	young       bool
	discovering bool
	kinds       [object.Ephemeron + 1]kind
	waiters     waiters

	// Each thread's results: cleared references that have a queue, and the
	// slots of dead finalizable objects.
	cleared, dying []list
	words          mem.Vector[uint64]
	ranges         []mem.Range

	precleaned, finalDiscovered, finalEnqueued, rootSlots *atomic.Int64
}

// NewProcessor returns a processor for a tracer.
func NewProcessor(env Env, tracer Tracer) *Processor {
	account := env.Meta.Account("references")
	newLists := func() []list {
		lists := make([]list, env.Threads)
		for i := range lists {
			lists[i].Vector = mem.NewVector[mem.Addr](account)
		}
		return lists
	}
	newKind := func(name, outcome string) kind {
		return kind{
			lists: newLists(), phase: "refs." + name,
			discovered: env.Counters.Get("refs." + name + ".discovered"),
			cleared:    env.Counters.Get("refs." + name + "." + outcome),
		}
	}
	p := &Processor{
		env: env, tracer: tracer,
		waiters: waiters{account: account, entries: mem.NewVector[waiter](account)},
		cleared: newLists(), dying: newLists(), words: mem.NewVector[uint64](account),
		rootSlots:       env.Counters.Get(roots.SlotsCounter),
		precleaned:      env.Counters.Get("refs.precleaned"),
		finalDiscovered: env.Counters.Get("refs.final.discovered"),
		finalEnqueued:   env.Counters.Get("refs.final.enqueued"),
	}
	p.kinds[object.Soft] = newKind("soft", "cleared")
	p.kinds[object.Weak] = newKind("weak", "cleared")
	p.kinds[object.Phantom] = newKind("phantom", "enqueued")
	p.kinds[object.Ephemeron] = newKind("ephemeron", "cleared")
	return p
}

// Begin starts discovery for a new trace. clearSoft overrides the soft policy.
func (p *Processor) Begin(clearSoft bool) {
	p.cycle = p.env.Registry.cycles.Add(1)
	p.clearSoft, p.discovering, p.young = clearSoft, true, false
}

// BeginYoung is Begin for a trace that frees and moves only the objects that are
// young to roots.Table.Age. It leaves the rest of the weak tables alone.
func (p *Processor) BeginYoung() {
	p.Begin(false)
	p.young = true
}

// Discover is offered a Special object, at its final address, and returns how
// many of its first slots the tracer must skip. Offering one twice is harmless.
func (p *Processor) Discover(w *gang.Worker, obj mem.Addr, h object.Header) int {
	m, id := p.env.Memory, h.Type()
	if !p.discovering && id != object.Ephemeron || p.alive(obj) {
		return 0
	}
	if id == object.Soft && !p.clearSoft && p.env.Registry.keepsSoft(m.Load(obj.Slot(object.StampSlot))) {
		return 0
	}
	claim := h.ClaimWord(obj)
	if old := m.Load(claim); old != p.cycle && m.CompareAndSwap(claim, old, p.cycle) {
		k, i := &p.kinds[id], w.ID
		if w.Solo {
			// Dealing in turn spares the balancing later.
			k.turn = (k.turn + 1) % len(k.lists)
			i = k.turn
		}
		k.lists[i].Push(obj)
	}
	return h.WeakSlots()
}

// alive reports whether the referent or key of obj is nil or known to survive.
func (p *Processor) alive(obj mem.Addr) bool {
	target := p.tracer.Target(p.env.Memory.Load(obj.Slot(object.ReferentSlot)))
	return target == 0 || p.tracer.Live(target)
}

// Preclean drops the references whose referent has been marked or cleared since
// their discovery, to shorten the final pause. It runs between the tracer's
// runs, on the first worker, and returns false as soon as yield returns true.
func (p *Processor) Preclean(w *gang.Worker, yield func() bool) bool {
	for id := object.Soft; id <= object.Phantom; id++ {
		k := &p.kinds[id]
		for i := range k.lists {
			l := &k.lists[i]
			for j := l.Len() - 1; j >= 0; j-- {
				if j%gang.Batch == 0 && yield() {
					return false
				}
				if ref := l.Items[j]; p.alive(ref) {
					p.tracer.Visit(w, ref.Slot(object.ReferentSlot))
					l.Items[j] = l.Items[l.Len()-1]
					l.Pop()
					k.discovered.Add(1)
					p.precleaned.Add(1)
				}
			}
		}
	}
	return true
}

// Abandon forgets a trace that is given up before ClearWeak. It must come
// before any other trace moves or frees the discovered objects.
func (p *Processor) Abandon() {
	for id := range p.kinds {
		for i := range p.kinds[id].lists {
			p.kinds[id].lists[i].Clear()
		}
	}
	m := p.env.Memory
	for _, e := range p.waiters.entries.Items {
		m.Store(e.key, m.Load(e.key)&^uint64(object.Awaited))
	}
	p.waiters.clear()
	p.discovering = false
}

// clear sets the referent or key of a dead reference or ephemeron to nil.
func (p *Processor) clear(thread uint32, obj mem.Addr, id object.TypeID) {
	slot := obj.Slot(object.ReferentSlot)
	if events := p.env.Events; events.Objects {
		target := p.tracer.Target(p.env.Memory.Load(slot))
		events.Send(event.Event{Kind: event.Cleared, Thread: thread, A: uint64(obj), B: uint64(target), C: uint64(id)})
	}
	p.env.Memory.Store(slot, 0)
}
