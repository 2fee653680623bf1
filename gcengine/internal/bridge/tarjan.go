package bridge

import (
	"math"

	"github.com/gcfarm/gcfarm/gcengine/internal/event"
	"github.com/gcfarm/gcfarm/gcengine/internal/mem"
	"github.com/gcfarm/gcfarm/gcengine/internal/vm"
)

// smallHub is the most cross-references that a shared hub may be expanded into.
// Being constant, it keeps the result linear in the size of the graph.
const smallHub = 8

// closed is the low link of a node whose component is complete.
const closed = math.MaxUint32

// tarjan finds components in one depth-first search, and gives each a colour as
// it closes. A bridged component gets a new colour. A plain one gets none if it
// reaches none, the colour that it reaches if that is only one, and otherwise a
// new colour: a hub. Time and result are linear in the size of the graph.
type tarjan struct {
	events *event.Stream
	graph  Graph
	// index numbers objects in the order of the search, and nodes follows it.
	index index
	nodes mem.Vector[node]
	// path is the search's stack, and pending the edges it has yet to follow.
	path    mem.Vector[frame]
	pending mem.Vector[mem.Addr]
	push    func(mem.Addr)
	// open holds the nodes of incomplete components, and reached their colours.
	open, reached mem.Vector[uint32]

	// colours[0] stands for no colour. A colour's successors come before it.
	colours    mem.Vector[colour]
	successors mem.Vector[uint32]
	objects    mem.Vector[mem.Addr]
	result     result
}

type node struct{ low, colour uint32 }

// frame is a node on the path, with the lengths of the other stacks at its entry.
type frame struct{ node, pending, reached uint32 }

type colour struct {
	// The colour's objects and successors end here, and start where those of
	// the colour before it end.
	objectsEnd, successorsEnd uint32
	predecessors              uint32
	// width is how many cross-references an edge to the colour turns into.
	width uint32
	// component is the colour's index in the result, or -1 if it is expanded.
	component int32
	// seen is the last pass over successors that met the colour.
	seen uint32
}

func newTarjan(account *mem.Account, events *event.Stream) *tarjan {
	t := &tarjan{
		events: events, index: newIndex(account), nodes: mem.NewVector[node](account),
		path: mem.NewVector[frame](account), pending: mem.NewVector[mem.Addr](account),
		open: mem.NewVector[uint32](account), reached: mem.NewVector[uint32](account),
		colours: mem.NewVector[colour](account), successors: mem.NewVector[uint32](account),
		objects: mem.NewVector[mem.Addr](account), result: newResult(account),
	}
	t.push = t.pending.Push
	return t
}

func (*tarjan) name() string { return "tarjan" }

func (t *tarjan) process(g Graph, dead []mem.Addr) *result {
	start := t.events.Now()
	t.graph = g
	t.index.reset(len(dead))
	t.nodes.Clear()
	t.successors.Clear()
	t.objects.Clear()
	t.colours.Clear()
	t.colours.Push(colour{})
	for _, obj := range dead {
		t.search(obj)
	}
	start = t.events.Phase("bridge.tarjan.search", start)
	t.chooseComponents()
	start = t.events.Phase("bridge.tarjan.components", start)
	t.crossReference()
	t.events.Phase("bridge.tarjan.xrefs", start)
	return &t.result
}

func (t *tarjan) search(root mem.Addr) {
	if n, added := t.index.add(root); added {
		t.enter(root, n)
	}
	for t.path.Len() > 0 {
		top := t.path.Items[t.path.Len()-1]
		if t.pending.Len() > int(top.pending) {
			obj := t.pending.Pop()
			if n, added := t.index.add(obj); added {
				t.enter(obj, n)
			} else {
				t.link(top.node, n)
			}
			continue
		}
		t.path.Pop()
		if t.nodes.Items[top.node].low == top.node {
			t.close(top)
		}
		if t.path.Len() > 0 {
			t.link(t.path.Items[t.path.Len()-1].node, top.node)
		}
	}
}

func (t *tarjan) enter(obj mem.Addr, n uint32) {
	t.nodes.Push(node{low: n})
	t.open.Push(n)
	t.path.Push(frame{n, uint32(t.pending.Len()), uint32(t.reached.Len())})
	t.graph.Edges(obj, t.push)
}

// link accounts for an edge to a node that the search has entered.
func (t *tarjan) link(from, to uint32) {
	if target := t.nodes.Items[to]; target.low != closed {
		source := &t.nodes.Items[from]
		source.low = min(source.low, target.low)
	} else if target.colour != 0 {
		t.reached.Push(target.colour)
	}
}

// close completes the component whose first node is that of root.
func (t *tarjan) close(root frame) {
	first := t.open.Len() - 1
	for t.open.Items[first] != root.node {
		first--
	}
	members, objects, successors := t.open.Items[first:], t.objects.Len(), t.successors.Len()
	for _, n := range members {
		if obj := t.index.objects.Items[n]; t.graph.Bridged(obj) {
			t.objects.Push(obj)
		}
	}
	for t.reached.Len() > int(root.reached) {
		if c := t.reached.Pop(); t.colours.Items[c].seen != root.node+1 {
			t.colours.Items[c].seen = root.node + 1
			t.successors.Push(c)
		}
	}

	var c uint32
	if distinct := t.successors.Len() - successors; t.objects.Len() > objects || distinct > 1 {
		for _, s := range t.successors.Items[successors:] {
			t.colours.Items[s].predecessors++
		}
		c = uint32(t.colours.Len())
		t.colours.Push(colour{objectsEnd: uint32(t.objects.Len()), successorsEnd: uint32(t.successors.Len())})
	} else if distinct == 1 {
		c = t.successors.Pop()
	}
	for _, n := range members {
		t.nodes.Items[n] = node{low: closed, colour: c}
	}
	t.open.Items = t.open.Items[:first]
}

func (t *tarjan) successorsOf(c uint32) []uint32 {
	return t.successors.Items[t.colours.Items[c-1].successorsEnd:t.colours.Items[c].successorsEnd]
}

// chooseComponents makes a component of each bridged colour, and of each hub
// that expanding would make too many cross-references of.
func (t *tarjan) chooseComponents() {
	colours := t.colours.Items
	t.result.reset(len(colours))
	for i := 1; i < len(colours); i++ {
		c := &colours[i]
		c.seen = 0
		for _, s := range t.successorsOf(uint32(i)) {
			c.width = min(c.width+colours[s].width, smallHub+1)
		}
		objects := t.objects.Items[colours[i-1].objectsEnd:c.objectsEnd]
		if len(objects) == 0 && (c.predecessors == 1 || c.width <= smallHub) {
			c.component = -1
		} else {
			c.component, c.width = int32(t.result.add(objects)), 1
		}
	}
}

func (t *tarjan) crossReference() {
	colours, work := t.colours.Items, &t.reached
	for i := uint32(1); int(i) < len(colours); i++ {
		from := colours[i].component
		if from < 0 {
			continue
		}
		for work.Push(i); work.Len() > 0; {
			for _, s := range t.successorsOf(work.Pop()) {
				c := &colours[s]
				if c.seen == i {
					continue
				}
				if c.seen = i; c.component < 0 {
					work.Push(s)
				} else {
					t.result.xrefs.Push(vm.CrossReference{From: int(from), To: int(c.component)})
				}
			}
		}
	}
}
