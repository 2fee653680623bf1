package sgen

import (
	"fmt"
	"slices"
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
	toggles, bridged, kept mem.Vector[mem.Addr]
	dead                   mem.Vector[mem.Addr]

	strong, sccs, xrefs *atomic.Int64
}

func newForeign(h *vm.Heap) *foreign {
	account := h.Meta.Account("bridge")
	return &foreign{
		heap: h, analyzer: bridge.New(h), table: roots.NewTable(h.RootArea),
		toggles: mem.NewVector[mem.Addr](h.Meta.Account("toggles")),
		bridged: mem.NewVector[mem.Addr](account), kept: mem.NewVector[mem.Addr](account), dead: mem.NewVector[mem.Addr](account),
		strong: h.Counters.Get("sgen.toggle.strong"),
		sccs:   h.Counters.Get("sgen.bridge.sccs"), xrefs: h.Counters.Get("sgen.bridge.xrefs"),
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

func (f *foreign) add(list *mem.Vector[mem.Addr], obj mem.Addr) {
	f.mu.Lock()
	defer f.mu.Unlock()
	list.Push(f.table.Add(uint64(obj)))
}

// filter removes the entries of a list for whose slot keep returns false.
func (f *foreign) filter(list *mem.Vector[mem.Addr], keep func(slot, obj mem.Addr) bool) {
	list.Items = slices.DeleteFunc(list.Items, func(slot mem.Addr) bool {
		if keep(slot, mem.Addr(f.heap.Memory.Load(slot))) {
			return false
		}
		f.table.Remove(slot)
		return true
	})
}

// strongToggles asks about each toggle reference, before anything has moved, and
// returns the job that traces the strong ones.
func (f *foreign) strongToggles(tracer refs.Tracer) gang.Job {
	f.filter(&f.toggles, func(_, obj mem.Addr) bool {
		verdict := vm.ToggleStrong
		if f.toggler != nil {
			verdict = f.toggler(obj)
		}
		if verdict == vm.ToggleStrong {
			f.strong.Add(1)
			f.add(&f.kept, obj)
		}
		return verdict != vm.ToggleDrop
	})
	return keepJob(tracer, f.kept.Items)
}

func keepJob(tracer refs.Tracer, slots []mem.Addr) gang.Job {
	return gang.Job{Name: "foreign", Parts: min(len(slots), 1), Do: func(w *gang.Worker, _ int) {
		for _, slot := range slots {
			tracer.Visit(w, slot)
		}
	}}
}

// processWeak follows the strong trace, in the order that references need.
func (f *foreign) processWeak(tracer refs.Tracer, p *refs.Processor) {
	p.Ephemerons()
	f.runBridge(tracer, p)
	p.Ephemerons()
	p.ClearWeak()
	p.Finalize()
	f.filter(&f.kept, func(_, _ mem.Addr) bool { return false })
	for _, list := range [...]*mem.Vector[mem.Addr]{&f.toggles, &f.bridged} {
		if f.filter(list, func(_, obj mem.Addr) bool { return tracer.Live(obj) }); list.Len() > 0 {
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
	for _, slot := range f.bridged.Items {
		if obj := mem.Addr(h.Memory.Load(slot)); !tracer.Live(obj) {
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
