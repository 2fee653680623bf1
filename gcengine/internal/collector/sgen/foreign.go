package sgen

import (
	"fmt"
	"sync"
	"sync/atomic"

	"github.com/gcfarm/gcfarm/gcengine/internal/bridge"
	"github.com/gcfarm/gcfarm/gcengine/internal/gang"
	"github.com/gcfarm/gcfarm/gcengine/internal/mem"
	"github.com/gcfarm/gcfarm/gcengine/internal/object"
	"github.com/gcfarm/gcfarm/gcengine/internal/refs"
	"github.com/gcfarm/gcfarm/gcengine/internal/roots"
	"github.com/gcfarm/gcfarm/gcengine/internal/vm"
)

// foreign is the collector's side of a foreign heap: toggle references and the
// bridge. It implements vm.Foreign.
type foreign struct {
	heap     *vm.Heap
	analyzer *bridge.Analyzer
	// table holds the slots that the three lists name. It is no root.
	table *roots.Table

	mu      sync.Mutex
	toggler func(mem.Addr) vm.Toggle
	bridge  func([]vm.Component, []vm.CrossReference)
	// toggles and bridged are weak. Until a trace ends they hold addresses
	// from before it; kept holds the copies that it treats as roots.
	toggles, bridged, kept mem.Vector[entry]
	dead                   mem.Vector[mem.Addr]
	// oldBridged has what ageBridged took out of bridged.
	oldBridged mem.Vector[entry]

	strong, sccs, xrefs *atomic.Int64
}

// entry is a slot of the table. weak is the last verdict on a toggle reference.
type entry struct {
	slot mem.Addr
	weak bool
}

func newForeign(h *vm.Heap) *foreign {
	account := h.Meta.Account("bridge")
	return &foreign{
		heap: h, analyzer: bridge.New(h), table: roots.NewTable(h.RootArea),
		toggles: mem.NewVector[entry](h.Meta.Account("toggles")),
		bridged: mem.NewVector[entry](account), kept: mem.NewVector[entry](account), dead: mem.NewVector[mem.Addr](account),
		oldBridged: mem.NewVector[entry](account),
		strong:     h.Counters.Get("sgen.toggle.strong"),
		sccs:       h.Counters.Get("sgen.bridge.sccs"), xrefs: h.Counters.Get("sgen.bridge.xrefs"),
	}
}

func (f *foreign) SetToggler(decide func(mem.Addr) vm.Toggle) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.toggler = decide
}

func (f *foreign) SetBridge(decide func([]vm.Component, []vm.CrossReference)) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.bridge = decide
}

func (f *foreign) AddToggle(obj mem.Addr) { f.add(&f.toggles, obj) }

func (f *foreign) AddBridged(obj mem.Addr) { f.add(&f.bridged, obj) }

func (f *foreign) add(list *mem.Vector[entry], obj mem.Addr) {
	f.mu.Lock()
	defer f.mu.Unlock()
	list.Push(entry{slot: f.table.Add(uint64(obj))})
}

func (f *foreign) object(e entry) mem.Addr { return mem.Addr(f.heap.Memory.Load(e.slot)) }

// filter compacts a list to the entries for which keep returns true.
func (f *foreign) filter(list *mem.Vector[entry], keep func(*entry) bool) {
	kept := list.Items[:0]
	for i := range list.Items {
		if e := &list.Items[i]; keep(e) {
			kept = append(kept, *e)
		} else {
			f.table.Remove(e.slot)
		}
	}
	list.Items = kept
}

// HeldObjects implements retainer.Holder.
func (f *foreign) HeldObjects(visit func(mem.Addr)) {
	for _, e := range f.toggles.Items {
		if !e.weak {
			visit(f.object(e))
		}
	}
}

// strongToggles asks about each toggle reference, before anything has moved, and
// returns the job that traces the strong ones.
func (f *foreign) strongToggles(tracer refs.Tracer) gang.Job {
	f.filter(&f.toggles, func(e *entry) bool {
		obj, verdict := f.object(*e), vm.ToggleStrong
		if f.toggler != nil {
			verdict = f.toggler(obj)
		}
		if e.weak = verdict != vm.ToggleStrong; !e.weak {
			f.strong.Add(1)
			f.add(&f.kept, obj)
		}
		return verdict != vm.ToggleDrop
	})
	return keepJob(tracer, f.kept.Items)
}

func keepJob(tracer refs.Tracer, entries []entry) gang.Job {
	return gang.Job{Name: "foreign", Parts: min(len(entries), 1), Do: func(w *gang.Worker, _ int) {
		for _, e := range entries {
			tracer.Visit(w, e.slot)
		}
	}}
}

// ageBridged sets the old bridged objects aside, where minor collections do not look.
func (f *foreign) ageBridged(isYoung func(mem.Addr) bool) {
	young := f.bridged.Items[:0]
	for _, e := range f.bridged.Items {
		if isYoung(f.object(e)) {
			young = append(young, e)
		} else {
			f.oldBridged.Push(e)
		}
	}
	f.bridged.Items = young
}

// processWeak is processYoungWeak for a trace of the whole heap.
func (f *foreign) processWeak(tracer refs.Tracer, p *refs.Processor) {
	for f.oldBridged.Len() > 0 {
		f.bridged.Push(f.oldBridged.Pop())
	}
	f.processYoungWeak(tracer, p)
}

// processYoungWeak follows the strong trace, in the order that references need.
func (f *foreign) processYoungWeak(tracer refs.Tracer, p *refs.Processor) {
	f.heap.Counters.Get(roots.SlotsCounter).Add(int64(f.bridged.Len()))
	p.Ephemerons()
	f.runBridge(tracer, p)
	p.Ephemerons()
	p.ClearWeak()
	p.Finalize()
	f.filter(&f.kept, func(*entry) bool { return false })
	for _, list := range [...]*mem.Vector[entry]{&f.toggles, &f.bridged} {
		if f.filter(list, func(e *entry) bool { return tracer.Live(f.object(*e)) }); list.Len() > 0 {
			tracer.Run(keepJob(tracer, list.Items))
		}
	}
	p.Finish()
}

// runBridge lets the foreign heap choose among the dead bridged objects, and
// traces those that it keeps.
func (f *foreign) runBridge(tracer refs.Tracer, p *refs.Processor) {
	if f.bridge == nil {
		return
	}
	h := f.heap
	start := h.Events.Now()
	f.dead.Clear()
	for _, e := range f.bridged.Items {
		if obj := f.object(e); !tracer.Live(obj) {
			f.dead.Push(obj)
		}
	}
	if h.Events.Phase("bridge.gather", start); f.dead.Len() == 0 {
		return
	}
	components, xrefs, err := f.analyzer.Analyze(deadGraph{h, tracer, p}, f.dead.Items)
	if err != nil {
		h.Fail(fmt.Errorf("%w: %w", vm.ErrCorrupt, err))
	}
	f.sccs.Add(int64(len(components)))
	f.xrefs.Add(int64(len(xrefs)))

	start = h.Events.Now()
	f.bridge(components, xrefs)
	start = h.Events.Phase("bridge.callback", start)
	traced := f.kept.Len()
	for _, c := range components {
		for _, obj := range c.Objects {
			if c.Keep {
				f.add(&f.kept, obj)
			}
		}
	}
	tracer.Run(keepJob(tracer, f.kept.Items[traced:]))
	h.Events.Phase("bridge.trace", start)
}

// deadGraph is the objects that a trace has not reached. It implements
// bridge.Graph.
type deadGraph struct {
	heap   *vm.Heap
	tracer refs.Tracer
	refs   *refs.Processor
}

func (g deadGraph) flags(obj mem.Addr) object.Flags {
	return g.heap.Types.Of(object.Load(g.heap.Memory, obj)).Flags
}

func (g deadGraph) Bridged(obj mem.Addr) bool { return g.flags(obj)&object.Bridged != 0 }

func (g deadGraph) Edges(obj mem.Addr, visit func(mem.Addr)) {
	if g.flags(obj)&object.Opaque != 0 {
		return
	}
	edge := func(slot mem.Addr) {
		if target := mem.Addr(g.heap.Memory.Load(slot)); target != 0 && !g.tracer.Live(target) {
			visit(target)
		}
	}
	h := object.Load(g.heap.Memory, obj)
	for i := h.WeakSlots(); i < h.Refs(); i++ {
		edge(obj.Slot(i))
	}
	if h&object.Awaited != 0 {
		g.refs.ValuesOf(obj, edge)
	}
}
