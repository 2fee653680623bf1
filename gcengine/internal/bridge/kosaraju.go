package bridge

import (
	"slices"

	"github.com/gcfarm/gcfarm/gcengine/internal/event"
	"github.com/gcfarm/gcfarm/gcengine/internal/mem"
	"github.com/gcfarm/gcfarm/gcengine/internal/vm"
)

// none marks a group that leads to no bridged object.
const none = -1

// kosaraju copies the dead graph, orders it by a forward search, and finds the
// groups of mutually reachable objects by a backward one. It keeps no hubs, so
// its result can be quadratic in the size of the graph.
type kosaraju struct {
	account *mem.Account
	events  *event.Stream
	index   index
	edges   mem.Vector[edge]
	// source is the node whose edges addEdge is being given.
	source uint32
	visit  func(mem.Addr)

	path mem.Vector[cursor]
	work mem.Vector[uint32]
	// finished lists the nodes as the forward search left them.
	finished mem.Vector[uint32]
	// groups are in topological order: edges lead to later ones.
	groups  mem.Vector[group]
	objects mem.Vector[mem.Addr]
	result  result
}

// cursor is a node of the forward search, and how many edges it has followed.
type cursor struct{ node, followed uint32 }

type group struct {
	// The group's bridged objects are objects[start:end].
	start, end uint32
	// proxy is the group that an edge to this one may lead to instead, or none.
	proxy     int32
	component int32
	// seen is 1 + the last group whose cross-references passed through.
	seen uint32
}

func (g group) bridged() bool { return g.end > g.start }

func newKosaraju(account *mem.Account, events *event.Stream) *kosaraju {
	k := &kosaraju{
		account: account, events: events, index: newIndex(account), edges: mem.NewVector[edge](account),
		path: mem.NewVector[cursor](account), work: mem.NewVector[uint32](account), finished: mem.NewVector[uint32](account),
		groups: mem.NewVector[group](account), objects: mem.NewVector[mem.Addr](account), result: newResult(account),
	}
	k.visit = k.addEdge
	return k
}

func (*kosaraju) name() string { return "kosaraju" }

func (k *kosaraju) process(g Graph, dead []mem.Addr) *result {
	start := k.events.Now()
	k.copyGraph(g, dead)
	start = k.events.Phase("bridge.kosaraju.copy", start)
	k.order()
	start = k.events.Phase("bridge.kosaraju.forward", start)
	k.condense(g)
	start = k.events.Phase("bridge.kosaraju.backward", start)
	k.crossReference()
	k.events.Phase("bridge.kosaraju.xrefs", start)
	return &k.result
}

func (k *kosaraju) nodes() int { return k.index.objects.Len() }

func (k *kosaraju) copyGraph(g Graph, dead []mem.Addr) {
	k.index.reset(len(dead))
	k.edges.Clear()
	for _, obj := range dead {
		k.index.add(obj)
	}
	for k.source = 0; int(k.source) < k.nodes(); k.source++ {
		g.Edges(k.index.objects.Items[k.source], k.visit)
	}
}

func (k *kosaraju) addEdge(target mem.Addr) {
	n, _ := k.index.add(target)
	k.edges.Push(edge{k.source, n})
}

func (k *kosaraju) order() {
	forward := newAdjacency(k.account, k.nodes(), k.edges.Items, false)
	defer forward.free(k.account)
	entered := mem.Alloc[bool](k.account, k.nodes())
	defer mem.Free(k.account, entered)
	enter := func(n uint32) {
		if !entered[n] {
			entered[n] = true
			k.path.Push(cursor{node: n})
		}
	}

	k.finished.Clear()
	for root := range uint32(k.nodes()) {
		for enter(root); k.path.Len() > 0; {
			top := &k.path.Items[k.path.Len()-1]
			if rest := forward.of(top.node)[top.followed:]; len(rest) > 0 {
				top.followed++
				enter(rest[0])
			} else {
				k.finished.Push(k.path.Pop().node)
			}
		}
	}
}

// condense finds the groups, and turns edges into those between groups.
func (k *kosaraju) condense(g Graph) {
	backward := newAdjacency(k.account, k.nodes(), k.edges.Items, true)
	defer backward.free(k.account)
	// groupOf holds 1 + each node's group.
	groupOf := mem.Alloc[uint32](k.account, k.nodes())
	defer mem.Free(k.account, groupOf)

	k.groups.Clear()
	k.objects.Clear()
	k.edges.Clear()
	for _, root := range slices.Backward(k.finished.Items) {
		if groupOf[root] != 0 {
			continue
		}
		id, start := uint32(k.groups.Len()), k.objects.Len()
		groupOf[root] = id + 1
		for k.work.Push(root); k.work.Len() > 0; {
			n := k.work.Pop()
			if obj := k.index.objects.Items[n]; g.Bridged(obj) {
				k.objects.Push(obj)
			}
			for _, source := range backward.of(n) {
				if groupOf[source] == 0 {
					groupOf[source] = id + 1
					k.work.Push(source)
				} else if groupOf[source] != id+1 {
					k.edges.Push(edge{groupOf[source] - 1, id})
				}
			}
		}
		k.groups.Push(group{start: uint32(start), end: uint32(k.objects.Len())})
	}
}

func (k *kosaraju) crossReference() {
	groups := k.groups.Items
	successors := newAdjacency(k.account, len(groups), k.edges.Items, false)
	defer successors.free(k.account)

	k.result.reset(k.objects.Len())
	for i := len(groups) - 1; i >= 0; i-- {
		g := &groups[i]
		if !g.bridged() {
			g.proxy = proxyOf(groups, i, successors.of(uint32(i)))
			continue
		}
		g.proxy, g.component = int32(i), int32(k.result.add(k.objects.Items[g.start:g.end]))
		for k.work.Push(uint32(i)); k.work.Len() > 0; {
			for _, s := range successors.of(k.work.Pop()) {
				next := groups[s].proxy
				if next == none || groups[next].seen == uint32(i+1) {
					continue
				}
				if groups[next].seen = uint32(i + 1); groups[next].bridged() {
					k.result.xrefs.Push(vm.CrossReference{From: int(g.component), To: int(groups[next].component)})
				} else {
					k.work.Push(uint32(next))
				}
			}
		}
	}
}

// proxyOf returns the first group at which the paths from plain group i fork or
// meet a bridged object, so that no search walks a plain chain twice.
func proxyOf(groups []group, i int, successors []uint32) int32 {
	proxy := int32(none)
	for _, s := range successors {
		if next := groups[s].proxy; proxy == none {
			proxy = next
		} else if next != none && next != proxy {
			return int32(i)
		}
	}
	return proxy
}
