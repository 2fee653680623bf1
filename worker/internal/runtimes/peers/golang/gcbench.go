package main

const arrayLength = 500_000

type node struct {
	left, right *node
	_           [2]int32
}

// builder counts the nodes that it allocates.
type builder struct{ allocated int }

// gcBench builds trees top-down and bottom-up beside a kept tree and a large array.
func gcBench(p params, _ *clock) (uint64, int) {
	depth, verify := p["depth"], p["verify"] != 0
	drop := func(root *node, d int) {
		if verify {
			checkSize(d, root.count())
		}
	}
	var b builder
	drop(b.bottomUp(depth+2), depth+2)
	kept := b.topDown(depth)
	array := make([]float64, arrayLength)
	for i := 1; i < arrayLength/2; i++ {
		array[i] = 1 / float64(i)
	}
	for d := 4; d <= depth; d += 2 {
		trees := 2 * treeSize(depth+2) / treeSize(d)
		for range trees {
			drop(b.topDown(d), d)
		}
		for range trees {
			drop(b.bottomUp(d), d)
		}
	}
	checksum := b.allocated + kept.count()
	for i := 1; i < arrayLength/2; i++ {
		if array[i] == 1/float64(i) {
			checksum++
		}
	}
	return uint64(checksum), b.allocated
}

func (b *builder) bottomUp(depth int) *node {
	if depth == 1 {
		b.allocated += 3
		left, right := &node{}, &node{}
		return &node{left: left, right: right}
	}
	b.allocated++
	left, right := b.bottomUp(depth-1), b.bottomUp(depth-1)
	return &node{left: left, right: right}
}

// topDown is not inlined, or the root of a dropped tree would live on the stack.
//
//go:noinline
func (b *builder) topDown(depth int) *node {
	b.allocated++
	root := &node{}
	b.populate(root, depth)
	return root
}

func (b *builder) populate(parent *node, depth int) {
	b.allocated += 2
	parent.left, parent.right = &node{}, &node{}
	if depth > 1 {
		b.populate(parent.left, depth-1)
		b.populate(parent.right, depth-1)
	}
}

func (n *node) count() int {
	found := 1
	for ; n.left != nil; n = n.right {
		found += 1 + n.left.count()
	}
	return found
}
