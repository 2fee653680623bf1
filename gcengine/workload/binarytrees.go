package workload

import (
	"github.com/gcfarm/gcfarm/gcengine"
	"github.com/gcfarm/gcfarm/gcengine/internal/option"
)

// The slots of a tree node.
const (
	left  = 0
	right = 1
)

// minTreeDepth is that of the smallest short-lived trees.
const minTreeDepth = 4

func binaryTrees() Workload {
	return Workload{
		Name:    "binary-trees",
		Summary: "Many short-lived trees beside one long-lived tree: the cost of allocation",
		Params: []gcengine.Option{
			{Name: "depth", Kind: option.Int, Default: "18", Min: minTreeDepth, Max: 30, Help: "Depth of the long-lived tree"},
		},
		DefaultHeap: 128 * mib,
		Portable:    true,
		Run:         copies(runBinaryTrees),
		Checksum: perThread(func(params Params) (uint64, bool) {
			depth := params.Int("depth")
			sum := treeSize(depth+1) + treeSize(depth)
			for d := minTreeDepth; d <= depth; d += 2 {
				sum += treeSize(d) << (depth - d + minTreeDepth)
			}
			return sum, true
		}),
	}
}

func treeSize(depth int) uint64 { return 1<<(depth+1) - 1 }

func runBinaryTrees(t *Thread) error {
	m, depth := t.Mutator, t.Params.Int("depth")
	node := m.Define(gcengine.TypeSpec{Name: "trees.Node", Refs: 2})

	sum := countTree(m, buildTree(m, node, depth+1), depth+1)
	m.Push(buildTree(m, node, depth))
	for d := minTreeDepth; d <= depth; d += 2 {
		for range 1 << (depth - d + minTreeDepth) {
			sum += countTree(m, buildTree(m, node, d), d)
		}
	}
	sum += countTree(m, m.Pop(), depth)
	t.Checksum, t.Operations = sum, int64(sum)
	return nil
}

// buildTree needs a depth of at least 1.
func buildTree(m *gcengine.Mutator, node gcengine.Type, depth int) gcengine.Ref {
	if depth == 1 {
		l, r, _ := m.NewTwo(node, gcengine.Nil)
		return m.NewPair(node, l, r)
	}
	m.Push(buildTree(m, node, depth-1))
	r := buildTree(m, node, depth-1)
	return m.NewPair(node, m.Pop(), r)
}

// pollDepth is that of the largest tree that is walked without a safepoint. That
// takes under 50 µs even if every load meets the load barrier.
const pollDepth = 7

// countTree counts the nodes that it finds. It uses the depth that the tree
// should have only to poll often enough.
func countTree(m *gcengine.Mutator, tree gcengine.Ref, depth int) uint64 {
	if depth <= pollDepth || m.Load(tree, left) == gcengine.Nil {
		return countNodes(m, tree)
	}
	m.Push(tree)
	m.Poll()
	n := countTree(m, m.Load(m.Peek(), left), depth-1)
	return 1 + n + countTree(m, m.Load(m.Pop(), right), depth-1)
}

func countNodes(m *gcengine.Mutator, tree gcengine.Ref) uint64 {
	n := uint64(1)
	for l := m.Load(tree, left); l != gcengine.Nil; l = m.Load(tree, left) {
		n += 1 + countNodes(m, l)
		tree = m.Load(tree, right)
	}
	return n
}
