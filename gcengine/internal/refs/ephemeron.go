package refs

import (
	"math/bits"

	"github.com/gcfarm/gcfarm/gcengine/internal/gang"
	"github.com/gcfarm/gcfarm/gcengine/internal/mem"
	"github.com/gcfarm/gcfarm/gcengine/internal/object"
)

// waiter is an ephemeron whose key was not live when it was looked at.
type waiter struct {
	key, ephemeron mem.Addr
	next           uint32 // 1 + the index of the next in the bucket
	woken          bool
}

// waiters finds the ephemerons that wait for a key. With it each ephemeron is
// handled once, so a chain in any order takes linear time. It grows only
// between the tracer's runs, so workers read it without a lock.
type waiters struct {
	account *mem.Account
	entries mem.Vector[waiter]
	buckets []uint32
}

// bucket keeps neighbouring keys in neighbouring buckets, for the cache, and
// folds in the high bits, so that keys at a regular stride spread out.
func (t *waiters) bucket(key mem.Addr) *uint32 {
	i := uint64(key) >> 4
	i += (i >> bits.TrailingZeros(uint(len(t.buckets)))) * 0x9e3779b1
	return &t.buckets[i&uint64(len(t.buckets)-1)]
}

// reserve makes room for n more entries.
func (t *waiters) reserve(n int) {
	if n += t.entries.Len(); n > len(t.buckets) {
		mem.Free(t.account, t.buckets)
		t.buckets = mem.Alloc[uint32](t.account, 1<<bits.Len(uint(n+255)))
		for i := range t.entries.Items {
			t.link(i)
		}
	}
}

func (t *waiters) link(i int) {
	e := &t.entries.Items[i]
	head := t.bucket(e.key)
	e.next, *head = *head, uint32(i+1)
}

func (t *waiters) each(key mem.Addr, visit func(*waiter)) {
	if len(t.buckets) == 0 {
		return
	}
	for i := *t.bucket(key); i != 0; {
		e := &t.entries.Items[i-1]
		if e.key == key {
			visit(e)
		}
		i = e.next
	}
}

func (t *waiters) clear() {
	mem.Free(t.account, t.buckets)
	t.buckets = nil
	t.entries.Clear()
}

// Ephemerons traces the values of ephemerons with live keys, to a fixed point.
func (p *Processor) Ephemerons() {
	k := &p.kinds[object.Ephemeron]
	if k.total() == 0 {
		return
	}
	start := p.env.Events.Now()
	job := gang.Job{Name: k.phase, Parts: 1, Do: p.sortEphemerons}
	for k.total() > 0 {
		// Whatever is still gray is traced first, so that the one part has the
		// lists and the table to itself.
		p.tracer.Run()
		p.tracer.Run(job)
	}
	p.env.Events.Phase(k.phase, start)
}

// sortEphemerons makes each newly discovered ephemeron wait for its key, and
// only then traces those whose key lives, since tracing may wake the others.
func (p *Processor) sortEphemerons(w *gang.Worker, _ int) {
	m, k := p.env.Memory, &p.kinds[object.Ephemeron]
	k.discovered.Add(int64(k.total()))
	p.waiters.reserve(k.total())
	ready := &p.cleared[0]
	before := ready.Len()
	for i := range k.lists {
		for _, e := range k.lists[i].Items {
			key := p.tracer.Target(m.Load(e.Slot(object.KeySlot)))
			if key == 0 || p.tracer.Live(key) {
				ready.Push(e)
				continue
			}
			m.Or(key, uint64(object.Awaited))
			p.waiters.entries.Push(waiter{key: key, ephemeron: e})
			p.waiters.link(p.waiters.entries.Len() - 1)
		}
		k.lists[i].Clear()
	}
	for ready.Len() > before {
		p.keep(w, ready.Pop())
	}
}

func (p *Processor) keep(w *gang.Worker, ephemeron mem.Addr) {
	p.tracer.Visit(w, ephemeron.Slot(object.KeySlot))
	p.tracer.Visit(w, ephemeron.Slot(object.ValueSlot))
}

// Wake is told that the tracer has reached an Awaited object, which was at key
// and is now at obj.
func (p *Processor) Wake(w *gang.Worker, key, obj mem.Addr) {
	m := p.env.Memory
	m.Store(obj, m.Load(obj)&^uint64(object.Awaited))
	p.waiters.each(key, func(e *waiter) {
		e.woken = true
		p.keep(w, e.ephemeron)
	})
}

// ValuesOf calls visit with the value slot of each live ephemeron that waits
// for a dead key.
func (p *Processor) ValuesOf(key mem.Addr, visit func(slot mem.Addr)) {
	p.waiters.each(key, func(e *waiter) { visit(e.ephemeron.Slot(object.ValueSlot)) })
}

func (p *Processor) clearEphemerons() {
	cleared := int64(0)
	for _, e := range p.waiters.entries.Items {
		if !e.woken {
			p.clear(0, e.ephemeron, object.Ephemeron)
			p.env.Memory.Store(e.ephemeron.Slot(object.ValueSlot), 0)
			cleared++
		}
	}
	p.kinds[object.Ephemeron].cleared.Add(cleared)
	p.waiters.clear()
}
