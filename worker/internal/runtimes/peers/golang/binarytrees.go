package main

import "log"

type tree struct{ left, right *tree }

// binaryTrees builds and counts many short-lived trees beside one that is kept.
func binaryTrees(p params, _ *clock) (uint64, int) {
	depth, verify := p["depth"], p["verify"] != 0
	buildAndCount := func(d int) int {
		found := buildTree(d).count()
		if verify {
			checkSize(d, found)
		}
		return found
	}
	nodes := buildAndCount(depth + 1)
	kept := buildTree(depth)
	for d := 4; d <= depth; d += 2 {
		for range 1 << (depth - d + 4) {
			nodes += buildAndCount(d)
		}
	}
	nodes += kept.count()
	return uint64(nodes), nodes
}

func buildTree(depth int) *tree {
	if depth == 1 {
		left, right := &tree{}, &tree{}
		return &tree{left, right}
	}
	left, right := buildTree(depth-1), buildTree(depth-1)
	return &tree{left, right}
}

func (t *tree) count() int {
	found := 1
	for ; t.left != nil; t = t.right {
		found += 1 + t.left.count()
	}
	return found
}

func treeSize(depth int) int { return 2<<depth - 1 }

func checkSize(depth, found int) {
	if found != treeSize(depth) {
		log.Fatalf("a tree of depth %d has %d nodes", depth, found)
	}
}
