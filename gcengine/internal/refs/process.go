package refs

import (
	"github.com/gcfarm/gcfarm/gcengine/internal/gang"
	"github.com/gcfarm/gcfarm/gcengine/internal/mem"
	"github.com/gcfarm/gcfarm/gcengine/internal/object"
	"github.com/gcfarm/gcfarm/gcengine/internal/roots"
)

// Process runs all steps, for a collector that has none of its own.
func (p *Processor) Process() {
	p.Ephemerons()
	p.ClearWeak()
	p.Finalize()
	p.Finish()
}

// ClearWeak ends discovery and clears soft and weak references to dead objects.
func (p *Processor) ClearWeak() {
	p.discovering = false
	p.clearDead(object.Soft)
	p.env.Registry.advance(p.env.Clock())
	p.clearDead(object.Weak)
}

// Finalize keeps the dead finalizable objects and all that they reach.
func (p *Processor) Finalize() {
	if p.choose(p.env.Registry.Finalizable); len(p.ranges) == 0 {
		return
	}
	start := p.env.Events.Now()
	// All verdicts come before any tracing, or an object that only another
	// finalizable one reaches would seem alive.
	p.tracer.Run(gang.Job{Name: "refs.final", Parts: len(p.ranges), Do: p.findDying})
	p.tracer.Run(gang.Job{Name: "refs.final", Parts: len(p.dying), Do: func(w *gang.Worker, part int) {
		p.finalDiscovered.Add(int64(p.dying[part].Len()))
		for _, slot := range p.dying[part].Items {
			p.tracer.Visit(w, slot)
		}
	}})
	p.env.Events.Phase("refs.final", start)
	p.Ephemerons()
}

// choose sets ranges to the slots of a weak table that the trace must look at.
func (p *Processor) choose(table *roots.Table) {
	if p.young {
		p.ranges = table.YoungRanges(p.ranges[:0])
	} else {
		p.ranges = table.Ranges(p.ranges[:0])
	}
	p.rootSlots.Add(roots.Count(p.ranges))
}

func (p *Processor) findDying(w *gang.Worker, part int) {
	for slot := p.ranges[part].Start; slot < p.ranges[part].End; slot += mem.Word {
		switch obj := p.tracer.Target(p.env.Memory.Load(slot)); {
		case obj == 0:
		case p.tracer.Live(obj):
			p.tracer.Visit(w, slot)
		default:
			p.dying[w.ID].Push(slot)
		}
	}
}

// Finish clears the phantom references and ephemerons whose objects are still
// dead, and hands cleared references and finalizable objects to the mutators.
func (p *Processor) Finish() {
	p.clearDead(object.Phantom)
	p.clearEphemerons()

	registry := p.env.Registry
	for i := range p.cleared {
		for _, ref := range p.cleared[i].Items {
			p.words.Push(p.tracer.Word(ref))
		}
		p.cleared[i].Clear()
	}
	registry.Pending.Put(p.words.Items)
	p.words.Clear()

	for i := range p.dying {
		for _, slot := range p.dying[i].Items {
			p.words.Push(p.env.Memory.Load(slot))
			registry.Finalizable.Remove(slot)
		}
		p.dying[i].Clear()
	}
	registry.Ready.Put(p.words.Items)
	p.finalEnqueued.Add(int64(p.words.Len()))
	p.words.Clear()
	p.sweepHashed()
}

// clearDead clears the discovered references of one kind whose referents are
// dead, and updates the others.
func (p *Processor) clearDead(id object.TypeID) {
	k := &p.kinds[id]
	total := k.total()
	if total == 0 {
		return
	}
	start := p.env.Events.Now()
	k.discovered.Add(int64(total))
	threads := phaseThreads(total, p.env.Registry.perThread, len(k.lists))
	balance(k.lists, threads, total, p.env.Registry.balance)
	p.tracer.Run(gang.Job{Name: k.phase, Parts: threads, Eager: true, Do: func(w *gang.Worker, part int) {
		cleared := int64(0)
		for _, ref := range k.lists[part].Items {
			if p.alive(ref) {
				p.tracer.Visit(w, ref.Slot(object.ReferentSlot))
				continue
			}
			p.clear(w.Thread, ref, id)
			cleared++
			if p.env.Memory.Load(ref.Slot(object.QueueSlot))&^mem.ColourMask != 0 {
				p.cleared[w.ID].Push(ref)
			}
		}
		k.lists[part].Clear()
		k.cleared.Add(cleared)
	}})
	p.env.Events.Phase(k.phase, start)
}

// phaseThreads returns how many threads so many references justify.
func phaseThreads(references, perThread, threads int) int {
	if perThread == 0 {
		return threads
	}
	return min(1+references/perThread, threads)
}

// balance moves all entries to the first threads lists. If even is set, none of
// those ends up longer than total/threads + 1.
func balance(lists []list, threads, total int, even bool) {
	most, to := total/threads+1, 0
	for from := range lists {
		keep := 0
		if from < threads {
			if !even {
				continue
			}
			keep = most
		}
		for lists[from].Len() > keep {
			for lists[to].Len() >= most {
				to++
			}
			lists[to].Push(lists[from].Pop())
		}
	}
}
