package workload

import "github.com/gcfarm/gcfarm/gcengine"

// nodeID names a node of the foreign heap. 0 is none.
type nodeID int32

// foreignNode is an object of the foreign heap. Its managed peer holds one count
// on it for as long as the peer lives.
type foreignNode struct {
	count int32
	edges [2]nodeID
	// next links the free nodes of a pool.
	next nodeID

	// These describe the node during one call of the bridge, if it is a suspect.
	// outside is the part of count that no suspect or dead peer accounts for, and
	// component 1 + that of a dead peer.
	outside, component int32
	suspect, needed    bool

	// detached says that the node no longer wants its toggle reference.
	detached bool
	// visited belongs to the thread that owns the node.
	visited bool
}

// foreignPool is the nodes of one thread.
type foreignPool struct {
	free        nodeID
	used, freed int
	dying       []nodeID
	_           [64]byte // one pool to a cache line
}

// foreignHeap is a reference-counted heap, as a GUI toolkit has one. Counting
// alone frees no node that has a managed peer, nor a cycle through such peers.
//
// Only a pool's own thread, or a callback while that thread is stopped, touches
// its nodes, so there is no lock.
type foreignHeap struct {
	nodes   []foreignNode
	pools   []foreignPool
	perPool int

	// The rest is scratch for the bridge's callback.
	suspects, neededNodes []nodeID
	keptComponents        []int32
	kept                  []bool
	// firstXref and nextXref chain, from 1, the cross-references of a component.
	firstXref, nextXref []int32
}

func newForeignHeap(pools, perPool int) *foreignHeap {
	f := &foreignHeap{nodes: make([]foreignNode, 1+pools*perPool), pools: make([]foreignPool, pools), perPool: perPool}
	for id := nodeID(pools * perPool); id > 0; id-- {
		pool := f.poolOf(id)
		f.nodes[id].next, pool.free = pool.free, id
	}
	return f
}

func (f *foreignHeap) poolOf(id nodeID) *foreignPool { return &f.pools[int(id-1)/f.perPool] }

// take returns a node with the count of its peer. The pool must have room.
func (f *foreignHeap) take(pool *foreignPool) nodeID {
	id := pool.free
	pool.free, f.nodes[id] = f.nodes[id].next, foreignNode{count: 1}
	pool.used++
	return id
}

func (f *foreignHeap) retain(id nodeID) nodeID {
	f.nodes[id].count++
	return id
}

// release drops a count, and frees what that leaves without one.
func (f *foreignHeap) release(id nodeID) {
	if id == 0 {
		return
	}
	pool := f.poolOf(id)
	for pool.dying = append(pool.dying, id); len(pool.dying) > 0; {
		id, pool.dying = pool.dying[len(pool.dying)-1], pool.dying[:len(pool.dying)-1]
		n := &f.nodes[id]
		if n.count--; n.count > 0 {
			continue
		}
		for _, target := range n.edges {
			if target != 0 {
				pool.dying = append(pool.dying, target)
			}
		}
		n.next, pool.free = pool.free, id
		pool.used--
		pool.freed++
	}
}

func nodeOfPeer(peer gcengine.Peer) nodeID { return nodeID(peer.Word(peerNode)) }

// toggle keeps a peer alive while anything else holds its node.
func (f *foreignHeap) toggle(peer gcengine.Peer) gcengine.Toggle {
	switch n := &f.nodes[nodeOfPeer(peer)]; {
	case n.count > 1:
		return gcengine.ToggleStrong
	case n.detached:
		return gcengine.ToggleDrop
	}
	return gcengine.ToggleWeak
}

// collectCycles is the bridge's callback. It is trial deletion over both heaps:
// a node is needed if it has a count from outside the dead peers and the nodes
// that they reach, and so is all that it reaches on either side.
func (f *foreignHeap) collectCycles(g gcengine.DeadGraph) {
	f.findSuspects(g)
	f.findNeeded(g)
	for _, id := range f.suspects {
		n := &f.nodes[id]
		garbage := !n.needed
		n.suspect, n.needed, n.component = false, false, 0
		if garbage {
			edges := n.edges
			n.edges = [2]nodeID{}
			f.release(edges[0])
			f.release(edges[1])
			f.release(id) // for its peer, which now dies
		}
	}
}

func (f *foreignHeap) findSuspects(g gcengine.DeadGraph) {
	f.suspects = f.suspects[:0]
	explain := func(id nodeID) *foreignNode {
		n := &f.nodes[id]
		if !n.suspect {
			n.suspect, n.outside = true, n.count
			f.suspects = append(f.suspects, id)
		}
		n.outside--
		return n
	}
	for c := range g.Components() {
		for i := range g.Objects(c) {
			explain(nodeOfPeer(g.Object(c, i))).component = int32(c + 1)
		}
	}
	for i := 0; i < len(f.suspects); i++ { //nolint:intrange // the list grows meanwhile
		for _, target := range f.nodes[f.suspects[i]].edges {
			if target != 0 {
				explain(target)
			}
		}
	}
}

func (f *foreignHeap) findNeeded(g gcengine.DeadGraph) {
	f.kept = append(f.kept[:0], make([]bool, g.Components())...)
	f.firstXref = append(f.firstXref[:0], make([]int32, g.Components())...)
	f.nextXref = f.nextXref[:0]
	for i := range g.CrossReferences() {
		from, _ := g.CrossReference(i)
		f.nextXref, f.firstXref[from] = append(f.nextXref, f.firstXref[from]), int32(i+1)
	}

	for _, id := range f.suspects {
		if f.nodes[id].outside > 0 {
			f.need(id)
		}
	}
	for {
		if last := len(f.neededNodes) - 1; last >= 0 {
			n := &f.nodes[f.neededNodes[last]]
			f.neededNodes = f.neededNodes[:last]
			f.need(n.edges[0])
			f.need(n.edges[1])
			f.keep(n.component - 1)
		} else if last := len(f.keptComponents) - 1; last >= 0 {
			c := int(f.keptComponents[last])
			f.keptComponents = f.keptComponents[:last]
			f.spread(g, c)
		} else {
			return
		}
	}
}

func (f *foreignHeap) need(id nodeID) {
	if id != 0 && !f.nodes[id].needed {
		f.nodes[id].needed, f.neededNodes = true, append(f.neededNodes, id)
	}
}

func (f *foreignHeap) keep(component int32) {
	if component >= 0 && !f.kept[component] {
		f.kept[component], f.keptComponents = true, append(f.keptComponents, component)
	}
}

// spread keeps a component, its peers' nodes and the components that it reaches.
func (f *foreignHeap) spread(g gcengine.DeadGraph, component int) {
	g.Keep(component)
	for i := range g.Objects(component) {
		f.need(nodeOfPeer(g.Object(component, i)))
	}
	for x := f.firstXref[component]; x != 0; x = f.nextXref[x-1] {
		_, to := g.CrossReference(int(x - 1))
		f.keep(int32(to))
	}
}
