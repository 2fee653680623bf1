package workload

import (
	"fmt"
	"math"

	"github.com/gcfarm/gcfarm/gcengine"
	"github.com/gcfarm/gcfarm/gcengine/internal/option"
)

const (
	gcbenchArray = 500_000
	// pollElements is how many array elements are handled between safepoints.
	pollElements = 4096
)

func gcbench() Workload {
	return Workload{
		Name:    "gcbench",
		Summary: "Trees built top-down and bottom-up, after Ellis, Kovac and Boehm: allocation and the write barrier",
		Params: []gcengine.Option{
			{Name: "depth", Kind: option.Int, Default: "16", Min: minTreeDepth, Max: 28, Help: "Depth of the long-lived tree"},
		},
		DefaultHeap: 128 * mib,
		Portable:    true,
		Run:         copies(runGCBench),
		Checksum: perThread(func(params Params) (uint64, bool) {
			depth := params.Int("depth")
			sum := treeSize(depth+2) + 2*treeSize(depth) + gcbenchArray/2 - 1
			for d := minTreeDepth; d <= depth; d += 2 {
				sum += 2 * gcbenchTrees(depth, d) * treeSize(d)
			}
			return sum, true
		}),
	}
}

// gcbenchTrees returns how many trees of depth d are built in each direction.
func gcbenchTrees(depth, d int) uint64 { return 2 * treeSize(depth+2) / treeSize(d) }

type treeBuilder struct {
	m     *gcengine.Mutator
	node  gcengine.Type
	nodes uint64
}

func runGCBench(t *Thread) error {
	m, depth := t.Mutator, t.Params.Int("depth")
	b := &treeBuilder{m: m, node: m.Define(gcengine.TypeSpec{Name: "gcbench.Node", Refs: 2, Words: 1})}
	var err error
	drop := func(tree gcengine.Ref, d int) {
		if t.Thorough && countTree(m, tree, d) != treeSize(d) {
			err = fmt.Errorf("%w: a tree of depth %d has lost or gained nodes", ErrWrongContent, d)
		}
	}

	drop(b.bottomUp(depth+2), depth+2)
	m.Push(b.topDown(depth))
	m.Push(m.NewArray(m.Define(gcengine.TypeSpec{Name: "gcbench.Floats", Layout: gcengine.RawArray}), 8*gcbenchArray))
	for i := 1; i < gcbenchArray/2; i++ {
		m.SetWord(m.Peek(), i, math.Float64bits(1/float64(i)))
		if i%pollElements == 0 {
			m.Poll()
		}
	}
	for d := minTreeDepth; d <= depth; d += 2 {
		for range gcbenchTrees(depth, d) {
			drop(b.topDown(d), d)
		}
		for range gcbenchTrees(depth, d) {
			drop(b.bottomUp(d), d)
		}
	}

	sum := b.nodes
	for i := 1; i < gcbenchArray/2; i++ {
		if math.Float64frombits(m.Word(m.Peek(), i)) == 1/float64(i) {
			sum++
		}
		if i%pollElements == 0 {
			m.Poll()
		}
	}
	m.Pop()
	t.Checksum, t.Operations = sum+countTree(m, m.Pop(), depth), int64(b.nodes)
	return err
}

func (b *treeBuilder) bottomUp(depth int) gcengine.Ref {
	m := b.m
	if depth == 1 {
		b.nodes += 3
		l, r, _ := m.NewTwo(b.node, gcengine.Nil)
		return m.NewPair(b.node, l, r)
	}
	b.nodes++
	m.Push(b.bottomUp(depth - 1))
	r := b.bottomUp(depth - 1)
	return m.NewPair(b.node, m.Pop(), r)
}

func (b *treeBuilder) topDown(depth int) gcengine.Ref {
	b.nodes++
	root := b.m.New(b.node)
	b.m.Push(root)
	b.populate(root, depth)
	return b.m.Pop()
}

// populate gives parent descendants to a depth of at least 1.
func (b *treeBuilder) populate(parent gcengine.Ref, depth int) {
	m := b.m
	b.nodes += 2
	l, r, parent := m.NewTwo(b.node, parent)
	m.Store(parent, left, l)
	m.Store(parent, right, r)
	if depth > 1 {
		m.Push(r)
		b.populate(l, depth-1)
		b.populate(m.Pop(), depth-1)
	}
}
