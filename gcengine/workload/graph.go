package workload

import (
	"github.com/gcfarm/gcfarm/gcengine"
	"github.com/gcfarm/gcfarm/gcengine/internal/option"
)

// A vertex has its edges, a payload and its number.
const (
	graphEdges    = 3
	vertexPayload = graphEdges
	vertexNumber  = graphEdges + 1
)

func graph() Workload {
	return Workload{
		Name:    "graph",
		Summary: "A large old graph, rewired at random: pointers between regions, and old garbage",
		Params: []gcengine.Option{
			{Name: "nodes", Kind: option.Int, Default: "160000", Min: 1, Max: 1e9, Help: "Vertices, with three edges each"},
			{Name: "steps", Kind: option.Int, Default: "1500000", Max: 1e12, Help: "Steps, each of which replaces one payload"},
			{Name: "payload", Kind: option.Size, Default: "440B", Min: 8, Max: 1 << 30, Help: "Data of a vertex"},
			{Name: "rewire", Kind: option.Percent, Default: "25%", Max: 100, Help: "Steps that also exchange the targets of two edges"},
		},
		DefaultHeap: engineHeap,
		Run:         copies(runGraph),
		Checksum: perThread(func(params Params) (uint64, bool) {
			return (graphEdges+1)*sumTo(params.Int("nodes")) + uint64(params.Int("steps")), true
		}),
	}
}

// runGraph only ever exchanges edges, so each vertex stays the target of three.
func runGraph(t *Thread) error {
	m, size, random := t.Mutator, int(t.Params.Size("payload")), splitmix(1)
	vertex := m.Define(gcengine.TypeSpec{Name: "graph.Vertex", Refs: graphEdges + 1, Words: 1})
	payload := m.Define(gcengine.TypeSpec{Name: "graph.Payload", Layout: gcengine.RawArray})
	vertices := newTable(m, "graph.Vertices", t.Params.Int("nodes"))
	for i := range vertices.size {
		m.Push(newNumbered(m, payload, size, uint64(i+1)))
		v := m.New(vertex)
		m.Store(v, vertexPayload, m.Pop())
		m.SetWord(v, vertexNumber, uint64(i+1))
		m.Fill(v, 0, graphEdges, v)
		vertices.swap(m, i, v)
		// Exchanging each loop with an edge of an earlier vertex shuffles them.
		for edge := range graphEdges {
			swapSlots(m, v, vertices.get(m, random.below(i+1)), edge)
		}
	}

	rewire := t.Params.Fraction("rewire")
	for range t.Params.Int("steps") {
		i := random.below(vertices.size)
		next := newNumbered(m, payload, size, uint64(i+1))
		v := vertices.get(m, i)
		t.Checksum += m.Word(m.Load(v, vertexPayload), 0) - uint64(i)
		m.Store(v, vertexPayload, next)
		if random.fraction() < rewire {
			swapSlots(m, v, vertices.get(m, random.below(vertices.size)), random.below(graphEdges))
		}
		t.Operations++
	}

	vertices.each(m, func(_ int, v gcengine.Ref) {
		t.Checksum += numberOf(m, m.Load(v, vertexPayload))
		for edge := range graphEdges {
			t.Checksum += m.Word(m.Load(v, edge), vertexNumber)
		}
	})
	return nil
}
