package bridge

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/gcfarm/gcfarm/gcengine/internal/event"
	"github.com/gcfarm/gcfarm/gcengine/internal/mem"
	"github.com/gcfarm/gcfarm/gcengine/internal/option"
	"github.com/gcfarm/gcfarm/gcengine/internal/vm"
)

var processors = []string{"tarjan", "kosaraju"}

// graph is a dead graph whose node n lies at address(n).
type graph struct {
	bridged []bool
	edges   [][]int
}

func address(n int) mem.Addr { return mem.Addr(n+1) * 24 }

func nodeAt(obj mem.Addr) int { return int(obj/24) - 1 }

func (g *graph) Bridged(obj mem.Addr) bool { return g.bridged[nodeAt(obj)] }

func (g *graph) Edges(obj mem.Addr, visit func(mem.Addr)) {
	for _, n := range g.edges[nodeAt(obj)] {
		visit(address(n))
	}
}

func (g *graph) add(bridged bool, targets ...int) int {
	g.bridged, g.edges = append(g.bridged, bridged), append(g.edges, targets)
	return len(g.edges) - 1
}

func (g *graph) addBridged(n int, targets ...int) []int {
	nodes := make([]int, n)
	for i := range nodes {
		nodes[i] = g.add(true, targets...)
	}
	return nodes
}

func (g *graph) dead() (dead []mem.Addr) {
	for n, bridged := range slices.Backward(g.bridged) {
		if bridged {
			dead = append(dead, address(n))
		}
	}
	return dead
}

func hub(n int) *graph {
	g := &graph{}
	g.addBridged(n, g.add(false, g.addBridged(n)...))
	return g
}

// chain is n objects in a row, of which every so many is bridged.
func chain(n, every int) *graph {
	g := &graph{}
	g.add(true)
	for i := 1; i < n; i++ {
		g.add(i%every == 0 || i == n-1, i-1)
	}
	return g
}

func newAnalyzer(tb testing.TB, processor string, compared bool) *Analyzer {
	tb.Helper()
	options, err := option.Resolve(Options(), map[string]string{"bridge": processor, "bridge-compare": fmt.Sprint(compared)})
	if err != nil {
		tb.Fatal(err)
	}
	meta := mem.NewMetadata()
	tb.Cleanup(meta.Release)
	return New(&vm.Heap{Setup: vm.Setup{Options: options, Meta: meta, Events: event.NewStream()}})
}

func analyze(tb testing.TB, a *Analyzer, g *graph) ([]vm.Component, []vm.CrossReference) {
	tb.Helper()
	components, xrefs, err := a.Analyze(g, g.dead())
	if err != nil {
		tb.Fatal(err)
	}
	return components, xrefs
}

// answer is a result without hubs, as sorted text.
type answer struct{ components, xrefs []string }

func expanded(components []vm.Component, xrefs []vm.CrossReference) (a answer) {
	names, out := make([]string, len(components)), make([][]int, len(components))
	for i, c := range components {
		var nodes []int
		for _, obj := range c.Objects {
			nodes = append(nodes, nodeAt(obj))
		}
		if slices.Sort(nodes); len(nodes) > 0 {
			names[i] = fmt.Sprint(nodes)
		}
	}
	for _, x := range xrefs {
		out[x.From] = append(out[x.From], x.To)
	}
	for from, name := range names {
		if name == "" {
			continue
		}
		a.components = append(a.components, name)
		for to := range reach(out, from, func(n int) bool { return names[n] == "" }) {
			if names[to] != "" {
				a.xrefs = append(a.xrefs, name+names[to])
			}
		}
	}
	slices.Sort(a.components)
	slices.Sort(a.xrefs)
	return a
}

// reach returns the ends of the paths from a node that pass only through nodes
// that through accepts.
func reach(edges [][]int, from int, through func(int) bool) map[int]bool {
	seen := map[int]bool{}
	for work := []int{from}; len(work) > 0; work = work[1:] {
		for _, n := range edges[work[0]] {
			if !seen[n] && through(n) {
				work = append(work, n)
			}
			seen[n] = true
		}
	}
	return seen
}

// bruteForce applies the definitions to the transitive closure.
func bruteForce(g *graph) (a answer) {
	closure := make([]map[int]bool, len(g.edges))
	for n := range closure {
		closure[n] = reach(g.edges, n, func(int) bool { return true })
	}
	names := make([]string, len(g.edges))
	for n := range names {
		var nodes []int
		for other, bridged := range g.bridged {
			if bridged && (other == n || closure[n][other] && closure[other][n]) {
				nodes = append(nodes, other)
			}
		}
		if len(nodes) > 0 {
			names[n] = fmt.Sprint(nodes)
		}
	}
	for from, name := range names {
		if name == "" {
			continue
		}
		a.components = append(a.components, name)
		for to := range reach(g.edges, from, func(n int) bool { return names[n] == "" }) {
			if names[to] != "" && names[to] != name {
				a.xrefs = append(a.xrefs, name+names[to])
			}
		}
	}
	slices.Sort(a.components)
	slices.Sort(a.xrefs)
	return answer{slices.Compact(a.components), slices.Compact(a.xrefs)}
}

func randomGraph(seed uint64) *graph {
	r, g := rand.New(rand.NewPCG(seed, 0)), &graph{}
	n, bridged, backward, degree := r.IntN(80), r.Float64(), r.Float64()*r.Float64()*r.Float64(), 2+r.IntN(5)
	for i := range n {
		from := g.add(r.Float64() < bridged)
		edges := r.IntN(degree)
		if r.IntN(12) == 0 {
			edges += 15
		}
		for range edges {
			if r.Float64() < backward {
				g.edges[from] = append(g.edges[from], r.IntN(n))
			} else {
				g.edges[from] = append(g.edges[from], i+r.IntN(n-i))
			}
		}
	}
	return g
}

func TestRandomGraphsMatchBruteForce(t *testing.T) {
	analyzers := []*Analyzer{newAnalyzer(t, "tarjan", true), newAnalyzer(t, "kosaraju", true)}
	hubs := 0
	for seed := range uint64(1000) {
		g := randomGraph(seed)
		want := bruteForce(g)
		for _, a := range analyzers {
			components, xrefs := analyze(t, a, g)
			got := expanded(components, xrefs)
			if !slices.Equal(got.components, want.components) || !slices.Equal(got.xrefs, want.xrefs) {
				t.Fatalf("seed %d, %s:\n got %v\nwant %v", seed, a.chosen.name(), got, want)
			}
			hubs += len(components) - len(got.components)
		}
	}
	if hubs == 0 {
		t.Error("no graph had a hub")
	}
}

func TestKnownShapes(t *testing.T) {
	const n = 40
	list := &graph{}
	next := list.add(false)
	for range n {
		next = list.add(false, list.add(true), next)
	}
	list.add(true, next)
	for _, c := range []struct {
		name              string
		graph             *graph
		components, xrefs int
	}{
		{"nothing", &graph{}, 0, 0},
		{"cycle", &graph{[]bool{true, true}, [][]int{{1}, {0}}}, 1, 0},
		{"through plain", &graph{[]bool{true, false, true}, [][]int{{1}, {2}, nil}}, 2, 1},
		{"through opaque", &graph{[]bool{true, false, true}, [][]int{{1}, nil, nil}}, 2, 0},
		{"chain", chain(3, 1), 3, 2},
		{"list", list, n + 1, n},
		{"hub", hub(n), 2 * n, n * n},
	} {
		for _, processor := range processors {
			got := expanded(analyze(t, newAnalyzer(t, processor, true), c.graph))
			if len(got.components) != c.components || len(got.xrefs) != c.xrefs {
				t.Errorf("%s, %s: %d components and %d cross-references, want %d and %d",
					c.name, processor, len(got.components), len(got.xrefs), c.components, c.xrefs)
			}
		}
	}
}

func TestLongChains(t *testing.T) {
	n := 1_000_000
	if mem.Race {
		n = 50_000
	}
	for every, want := range map[int]int{1: n, n: 2} {
		g := chain(n, every)
		for _, processor := range processors {
			if components, xrefs := analyze(t, newAnalyzer(t, processor, false), g); len(components) != want || len(xrefs) != want-1 {
				t.Errorf("%s: %d components and %d cross-references, want %d and %d", processor, len(components), len(xrefs), want, want-1)
			}
		}
		g.edges[0] = []int{n - 1}
		if components, _ := analyze(t, newAnalyzer(t, "tarjan", true), g); len(components) != 1 || len(components[0].Objects) != want {
			t.Errorf("a ring has %d components, want one of %d objects", len(components), want)
		}
	}
}

func TestTarjanStaysLinear(t *testing.T) {
	const n = 50_000
	if components, xrefs := analyze(t, newAnalyzer(t, "tarjan", false), hub(n)); len(components) != 2*n+1 || len(xrefs) != 2*n {
		t.Errorf("a hub gives %d components and %d cross-references, want %d and %d", len(components), len(xrefs), 2*n+1, 2*n)
	}
	// Each rung of this ladder reaches all those below it.
	ladder := &graph{}
	rung := ladder.add(false)
	for range n {
		rung = ladder.add(false, rung, ladder.add(true))
		ladder.add(true, rung)
	}
	if _, xrefs := analyze(t, newAnalyzer(t, "tarjan", false), ladder); len(xrefs) > 3*n*smallHub {
		t.Errorf("a ladder of %d rungs gives %d cross-references", n, len(xrefs))
	}
}

// tampered is a processor whose result is spoiled.
type tampered struct {
	processor
	spoil func(*result)
}

func (t tampered) process(g Graph, dead []mem.Addr) *result {
	r := t.processor.process(g, dead)
	t.spoil(r)
	return r
}

func TestComparisonCatchesWrongResults(t *testing.T) {
	// The components are {0, 1} → {2} → {3}.
	g := &graph{[]bool{true, true, true, true}, [][]int{{1}, {0, 2}, {3}, nil}}
	of := func(r *result, n int) int {
		return slices.IndexFunc(r.components, func(c vm.Component) bool { return slices.Contains(c.Objects, address(n)) })
	}
	refer := func(r *result, from, to int) { r.xrefs.Push(vm.CrossReference{From: from, To: to}) }
	for _, c := range []struct {
		want  string
		spoil func(*result)
	}{
		{"has a cross-reference", func(r *result) { r.xrefs.Pop() }},
		{"has a cross-reference", func(r *result) { refer(r, of(r, 0), of(r, 3)) }},
		{"has a cross-reference", func(r *result) { x := r.xrefs.Pop(); refer(r, x.To, x.From) }},
		{"duplicate", func(r *result) { r.xrefs.Push(r.xrefs.Items[0]) }},
		{"refers to itself", func(r *result) { refer(r, 1, 1) }},
		{"itself through a hub", func(r *result) { h := r.add(nil); refer(r, 0, h); refer(r, h, 0) }},
		{"not among", func(r *result) { refer(r, 0, 7) }},
		{"in two components", func(r *result) { r.add([]mem.Addr{address(2)}) }},
		{"puts the object", func(r *result) { r.add([]mem.Addr{address(9)}) }},
		{"puts the object", func(r *result) {
			c := &r.components[of(r, 0)]
			split := c.Objects[1:]
			c.Objects = c.Objects[:1]
			r.add(split)
		}},
	} {
		for _, processor := range processors {
			for _, spoilChosen := range []bool{true, false} {
				a := newAnalyzer(t, processor, true)
				if spoilChosen {
					a.chosen = tampered{a.chosen, c.spoil}
				} else {
					a.other = tampered{a.other, c.spoil}
				}
				if _, _, err := a.Analyze(g, g.dead()); err == nil || !strings.Contains(err.Error(), c.want) {
					t.Errorf("%s: got %v, want an error with %q", processor, err, c.want)
				}
			}
		}
	}
}

func TestRepeatedAnalysisReusesMemory(t *testing.T) {
	g := hub(50)
	dead := g.dead()
	for _, processor := range processors {
		a := newAnalyzer(t, processor, true)
		components, _ := analyze(t, a, g)
		components[0].Keep = true
		account := a.heap.Meta.Account("bridge")
		used := account.Used()
		allocations := testing.AllocsPerRun(10, func() { components, _, _ = a.Analyze(g, dead) })
		if allocations > 0 || used == 0 || account.Used() != used || components[0].Keep {
			t.Errorf("%s: %v allocations, metadata went from %d to %d bytes, Keep is %v", processor, allocations, used, account.Used(), components[0].Keep)
		}
	}
}

func TestPhasesAreTimed(t *testing.T) {
	a, recorder := newAnalyzer(t, "tarjan", true), &event.Recorder{}
	a.heap.Events.Add(recorder)
	a.heap.Events.Send(event.Event{Kind: event.Round})
	analyze(t, a, hub(3))
	timings, _ := recorder.Timings()
	for _, phase := range []string{"tarjan.search", "tarjan.components", "tarjan.xrefs", "kosaraju.copy", "kosaraju.forward", "kosaraju.backward", "kosaraju.xrefs", "compare"} {
		if _, ok := timings.Phases["bridge."+phase]; !ok {
			t.Errorf("no phase bridge.%s in %v", phase, timings.Phases)
		}
	}
}

func BenchmarkAnalyze(b *testing.B) {
	for _, n := range []int{100_000, 1_000_000} {
		for _, c := range []struct {
			shape, processor string
			graph            *graph
		}{{"hub", "tarjan", hub(n / 2)}, {"chain", "tarjan", chain(n, 1)}, {"chain", "kosaraju", chain(n, 1)}} {
			b.Run(fmt.Sprintf("%s/%s/%d", c.shape, c.processor, n), func(b *testing.B) {
				a, dead := newAnalyzer(b, c.processor, false), c.graph.dead()
				for b.Loop() {
					if _, _, err := a.Analyze(c.graph, dead); err != nil {
						b.Fatal(err)
					}
				}
			})
		}
	}
}
