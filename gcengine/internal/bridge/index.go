package bridge

import (
	"math/bits"

	"github.com/gcfarm/gcfarm/gcengine/internal/mem"
)

// index numbers objects from 0, in the order they are added. It is a hash table
// with open addressing that is never more than half full.
type index struct {
	account *mem.Account
	objects mem.Vector[mem.Addr]
	// A bucket holds 1 + a number, or 0.
	buckets []uint32
}

func newIndex(account *mem.Account) index {
	return index{account: account, objects: mem.NewVector[mem.Addr](account)}
}

// reset empties the index. Its table shrinks too, so that one large collection
// does not make every later one clear a large table.
func (x *index) reset(expected int) {
	x.objects.Clear()
	x.resize(expected)
}

func (x *index) resize(objects int) {
	mem.Free(x.account, x.buckets)
	x.buckets = mem.Alloc[uint32](x.account, 2<<bits.Len(uint(objects|63)))
	for i, obj := range x.objects.Items {
		*x.bucket(obj) = uint32(i + 1)
	}
}

// bucket returns the bucket that holds obj, or the empty one where it belongs.
func (x *index) bucket(obj mem.Addr) *uint32 {
	mask := uint64(len(x.buckets) - 1)
	for i := uint64(obj) * 0x9e3779b97f4a7c15 >> bits.LeadingZeros64(mask); ; i = (i + 1) & mask {
		if b := &x.buckets[i]; *b == 0 || x.objects.Items[*b-1] == obj {
			return b
		}
	}
}

// add returns the number of obj, and whether it has only now been given.
func (x *index) add(obj mem.Addr) (number uint32, added bool) {
	b := x.bucket(obj)
	if *b != 0 {
		return *b - 1, false
	}
	x.objects.Push(obj)
	n := x.objects.Len()
	if *b = uint32(n); 2*n > len(x.buckets) {
		x.resize(n)
	}
	return uint32(n - 1), true
}

// edge joins two numbered nodes.
type edge struct{ from, to uint32 }

// adjacency lists the neighbours of each node of a numbered graph.
type adjacency struct {
	// The neighbours of n are targets[starts[n]:starts[n+1]].
	starts, targets []uint32
}

// newAdjacency sorts edges by their source, or if reversed by their target.
func newAdjacency(account *mem.Account, nodes int, edges []edge, reversed bool) adjacency {
	a := adjacency{mem.Alloc[uint32](account, nodes+1), mem.Alloc[uint32](account, len(edges))}
	ends := func(e edge) (uint32, uint32) {
		if reversed {
			return e.to, e.from
		}
		return e.from, e.to
	}
	for _, e := range edges {
		from, _ := ends(e)
		a.starts[from]++
	}
	for n := range nodes {
		a.starts[n+1] += a.starts[n]
	}
	for _, e := range edges {
		from, to := ends(e)
		a.starts[from]--
		a.targets[a.starts[from]] = to
	}
	return a
}

func (a adjacency) of(node uint32) []uint32 { return a.targets[a.starts[node]:a.starts[node+1]] }

func (a adjacency) free(account *mem.Account) {
	mem.Free(account, a.starts)
	mem.Free(account, a.targets)
}
