// Package bridge tells a foreign heap how its dead peers refer to each other.
//
// The dead bridged objects are grouped into the strongly connected components of
// the graph of dead objects, with a cross-reference from one component to
// another when it reaches that one through no third. The foreign heap can then
// decide which components it needs without seeing a plain object.
//
// Two processors compute this by different algorithms, and share only their
// containers, so that each can check the other. Neither recurses.
package bridge

import (
	"fmt"
	"unsafe"

	"github.com/gcfarm/gcfarm/gcengine/internal/mem"
	"github.com/gcfarm/gcfarm/gcengine/internal/option"
	"github.com/gcfarm/gcfarm/gcengine/internal/vm"
)

// Options are the settings of the bridge.
func Options() []option.Option {
	return []option.Option{
		{Name: "bridge", Kind: option.Choice, Default: "tarjan", Choices: []string{"tarjan", "kosaraju"},
			Help: "The algorithm that groups dead bridged objects"},
		{Name: "bridge-compare", Kind: option.Bool, Default: "false",
			Help: "Run both bridge processors, and fail if they differ"},
	}
}

// Graph is the dead objects of one collection.
type Graph interface {
	Bridged(obj mem.Addr) bool
	// Edges visits the dead objects that obj refers to; none if it is opaque.
	Edges(obj mem.Addr, visit func(mem.Addr))
}

// processor is one algorithm. Its result is valid until its next call.
type processor interface {
	name() string
	process(g Graph, dead []mem.Addr) *result
}

// Analyzer runs the processors that a heap's options ask for.
type Analyzer struct {
	heap *vm.Heap
	// other is nil unless results are compared.
	chosen, other processor
}

// New returns an analyzer for a heap whose collector has the bridge's Options.
func New(h *vm.Heap) *Analyzer {
	account := h.Meta.Account("bridge")
	a := &Analyzer{heap: h, chosen: newTarjan(account, h.Events), other: newKosaraju(account, h.Events)}
	if h.Options.String("bridge") == a.other.name() {
		a.chosen, a.other = a.other, a.chosen
	}
	if !h.Options.Bool("bridge-compare") {
		a.other = nil
	}
	return a
}

// Analyze groups the dead bridged objects. A component without objects is a hub:
// plain objects that join many components to many others. The results are valid
// until the next call. An error says that the two processors disagree.
func (a *Analyzer) Analyze(g Graph, dead []mem.Addr) ([]vm.Component, []vm.CrossReference, error) {
	r := a.chosen.process(g, dead)
	if a.other != nil {
		second := a.other.process(g, dead)
		start := a.heap.Events.Now()
		err := compare(a.heap.Meta.Account("bridge"), [2]string{a.chosen.name(), a.other.name()}, [2]*result{r, second})
		a.heap.Events.Phase("bridge.compare", start)
		if err != nil {
			return nil, nil, fmt.Errorf("bridge-compare: %w", err)
		}
	}
	return r.components, r.xrefs.Items, nil
}

// result is what a processor found.
type result struct {
	account *mem.Account
	// components holds slices, so it lives on Go's heap, and is charged by hand.
	components []vm.Component
	xrefs      mem.Vector[vm.CrossReference]
}

func newResult(account *mem.Account) result {
	return result{account: account, xrefs: mem.NewVector[vm.CrossReference](account)}
}

// reset empties the result, and makes room for so many components.
func (r *result) reset(components int) {
	if before := cap(r.components); components > before {
		r.components = make([]vm.Component, 0, max(components, 2*before))
		r.account.Charge(int64(cap(r.components)-before) * int64(unsafe.Sizeof(vm.Component{})))
	}
	r.components = r.components[:0]
	r.xrefs.Clear()
}

// add appends a component and returns its index.
func (r *result) add(objects []mem.Addr) int {
	r.components = append(r.components, vm.Component{Objects: objects[:len(objects):len(objects)]})
	return len(r.components) - 1
}
