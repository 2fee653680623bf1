package retainer_test

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/gcfarm/gcfarm/gcengine"
	"github.com/gcfarm/gcfarm/gcengine/internal/mem"
	"github.com/gcfarm/gcfarm/gcengine/internal/retainer"
	"github.com/gcfarm/gcfarm/gcengine/internal/testing/heaptest"
)

const (
	nodeSlots = 3
	nodeBytes = 8 + 8*nodeSlots
	none      = -1
)

// node is an object of a random graph. Each has a type of its own, so a census
// tells the set of each.
type node struct {
	name                  string
	retainer, finalizable bool
	edges                 [nodeSlots]int
	// The last slot may hold a weak reference or an ephemeron instead of an edge.
	weak, key, value int
}

type rootKind int

const (
	onStack rootKind = iota
	inGlobal
	inHandle
	pinned
	inStaticWord
	inStackWord
	rootKinds
)

type root struct {
	kind  rootKind
	label string
	node  int
}

type graph struct {
	nodes []node
	roots []root
}

func randomGraph(seed uint64, thread string, pins bool) *graph {
	r, g := rand.New(rand.NewPCG(seed, 1)), &graph{}
	n, density := 1+r.IntN(60), 0.15+0.5*r.Float64()
	for i := range n {
		x := node{name: fmt.Sprint("n", i), retainer: r.IntN(5) == 0, finalizable: r.IntN(25) == 0, weak: none, key: none}
		for slot := range x.edges {
			if x.edges[slot] = none; r.Float64() < density {
				x.edges[slot] = r.IntN(n)
			}
		}
		switch r.IntN(6) {
		case 0:
			x.edges[nodeSlots-1], x.weak = none, r.IntN(n)
		case 1:
			x.edges[nodeSlots-1], x.key, x.value = none, r.IntN(n), r.IntN(n)
		}
		g.nodes = append(g.nodes, x)
	}
	for range 1 + r.IntN(6) {
		kind := rootKind(r.IntN(int(rootKinds)))
		if !pins {
			kind %= pinned
		}
		label := retainer.System
		switch kind {
		case onStack, inStackWord:
			label = thread
		case inGlobal:
			label = fmt.Sprint("global g", len(g.roots))
		}
		g.roots = append(g.roots, root{kind, label, r.IntN(n)})
	}
	return g
}

// bruteForce applies the definition to every node until nothing changes, and
// returns the set of each node that has one.
func (g *graph) bruteForce(most int) map[string]string {
	sets := make([]map[string]bool, len(g.nodes))
	for i := range sets {
		sets[i] = map[string]bool{}
	}
	changed := true
	give := func(to int, labels map[string]bool) {
		if to != none {
			before := len(sets[to])
			maps.Copy(sets[to], labels)
			changed = changed || len(sets[to]) > before
		}
	}
	settle := func() {
		for changed {
			changed = false
			for i, x := range g.nodes {
				if len(sets[i]) == 0 {
					continue
				}
				passed := sets[i]
				if x.retainer {
					passed = map[string]bool{x.name: true}
				}
				for _, to := range x.edges {
					give(to, passed)
				}
				if x.key != none {
					give(x.value, sets[x.key])
				}
			}
		}
	}
	for _, r := range g.roots {
		give(r.node, map[string]bool{r.label: true})
	}
	settle()
	for i, x := range g.nodes {
		if x.finalizable && len(sets[i]) == 0 {
			give(i, map[string]bool{retainer.System: true})
		}
	}
	settle()

	want := map[string]string{}
	for i, set := range sets {
		if len(set) > most {
			want[g.nodes[i].name] = retainer.Many
		} else if len(set) > 0 {
			want[g.nodes[i].name] = strings.Join(slices.Sorted(maps.Keys(set)), ",")
		}
	}
	return want
}

// build makes the graph on the heap, and names its globals.
func (g *graph) build(m *gcengine.Mutator, globals map[mem.Addr]string) {
	all := m.NewHandle(m.NewArray(m.Define(gcengine.TypeSpec{Name: "all", Layout: gcengine.RefArray}), len(g.nodes)))
	at := func(i int) gcengine.Ref { return m.Load(m.Get(all), i) }
	for i, x := range g.nodes {
		spec := gcengine.TypeSpec{Name: x.name, Refs: nodeSlots, Retainer: x.retainer}
		if x.finalizable {
			spec.Finalizer = func(*gcengine.Mutator, gcengine.Ref) {}
		}
		t := m.Define(spec)
		m.New(m.Define(gcengine.TypeSpec{Name: "garbage", Words: 20}))
		obj := m.New(t)
		m.Store(m.Get(all), i, obj)
	}
	for i, x := range g.nodes {
		for slot, to := range x.edges {
			if to != none {
				m.Store(at(i), slot, at(to))
			}
		}
		if x.weak != none {
			ref := m.NewReference(gcengine.Weak, at(x.weak), gcengine.Nil, gcengine.Nil)
			m.Store(at(i), nodeSlots-1, ref)
		} else if x.key != none {
			ref := m.NewEphemeron(at(x.key), at(x.value))
			m.Store(at(i), nodeSlots-1, ref)
		}
	}
	for _, r := range g.roots {
		switch obj := at(r.node); r.kind {
		case onStack:
			m.Push(obj)
		case inGlobal:
			m.NewGlobal("unused", obj)
			tables := heaptest.Thread(m).Heap.Globals.Ranges(nil)
			globals[tables[len(tables)-1].End-mem.Word] = strings.TrimPrefix(r.label, "global ")
		case inHandle:
			m.NewHandle(obj)
		case pinned:
			m.Pin(obj)
		case inStaticWord:
			m.PinAmbiguous(uint64(obj) + nodeBytes - 1)
		case inStackWord:
			m.PushAmbiguous(uint64(obj) + 11)
		}
	}
	m.Release(all)
}

// setsOfNodes returns the set of each node in a census.
func setsOfNodes(t *testing.T, census retainer.Census) map[string]string {
	got := map[string]string{}
	for _, set := range census.Sets {
		for _, share := range set.Types {
			if share.Type == "WeakReference" || share.Type == "Ephemeron" {
				continue
			}
			if got[share.Type] != "" || share.Objects != 1 || share.Bytes != nodeBytes {
				t.Errorf("%s is counted twice or with the wrong size: %+v", share.Type, share)
			}
			got[share.Type] = strings.Join(set.Labels, ",")
		}
	}
	return got
}

func TestRandomGraphsMatchBruteForce(t *testing.T) {
	eachCollector(t, func(t *testing.T, collector string) {
		for most, seeds := range map[int]int{2: 40, 8: 80} {
			h := heaptest.New(t, collector, fmt.Sprint("retainer-set-max=", most))
			for seed := range uint64(heaptest.Scale(seeds)) {
				if err := h.Reset(); err != nil {
					t.Fatal(err)
				}
				globals := map[mem.Addr]string{}
				p := retainer.New(heaptest.Core(h), func(slot mem.Addr) string { return globals[slot] })
				heaptest.Run(t, h, func(m *gcengine.Mutator) {
					thread := heaptest.Thread(m)
					g := randomGraph(seed, thread.Name, thread.Heap.Plan.Pins)
					g.build(m, globals)
					// The last census may fall within a concurrent cycle.
					for i, step := range []func(){func() {}, m.CollectYoung, m.Collect, m.CollectYoung} {
						step()
						if got, want := setsOfNodes(t, p.Take(thread)), g.bruteForce(most); !maps.Equal(got, want) {
							t.Fatalf("seed %d, step %d, retainer-set-max=%d:\n got %v\nwant %v", seed, i, most, got, want)
						}
					}
				})
			}
		}
	})
}
