package workload

import (
	"fmt"

	"github.com/gcfarm/gcfarm/gcengine"
	"github.com/gcfarm/gcfarm/gcengine/internal/option"
)

func bridge() Workload {
	return Workload{
		Name:    "bridge",
		Summary: "Fans, chains, cycles and toggle references that span the heap and a foreign, reference-counted one",
		Params: []gcengine.Option{
			{Name: "graphs", Kind: option.Int, Default: "25000", Min: 1, Max: 1e8, Help: "Graphs built, each with a toggled object beside it"},
			{Name: "window", Kind: option.Int, Default: "100", Min: 1, Max: 1e5, Help: "Graphs that the foreign heap holds at once"},
			{Name: "size", Kind: option.Int, Default: "16", Min: 2, Max: 1e6, Help: "Bridged objects in a graph"},
			{Name: "payload", Kind: option.Int, Default: "512", Min: 8, Max: 1 << 20, Help: "Bytes that each such object holds"},
		},
		DefaultHeap: 256 * mib,
		Run:         runBridge,
		Checksum: perThread(func(params Params) (uint64, bool) {
			n := uint64(params.Int("graphs")) * uint64(params.Int("size")+1)
			return (n+1)/2*(n|1) + n, true // 1 + … + n, modulo 2⁶⁴, and n
		}),
	}
}

// The slots of a peer, bridged or toggled, and of the tag on a weak reference to
// a toggled one.
const (
	peerLinks, peerPayload, peerNode = 0, 1, 2
	tagNode                          = 0
)

// The slots of a bridger's frame.
const (
	// bridgeHandles holds a weak reference to the peer of each of the thread's
	// nodes: the foreign heap's only way into this one.
	bridgeHandles = iota
	// bridgeBuilding holds the peers of the graph that is being built.
	bridgeBuilding
	// bridgeQueue receives the handles of toggled objects that have died.
	bridgeQueue
	bridgeSlots
)

// runBridge numbers all peers, and sums the numbers as each graph is read back
// before the foreign heap lets it go. It adds the foreign nodes freed, which in
// the end must be all.
func runBridge(r *Round) error {
	const roomForGarbage, mostNodes = 4, 1 << 26
	perPool := roomForGarbage * (r.Params.Int("window") + 1) * (r.Params.Int("size") + 1)
	threads := r.Params.Int(threadsParam)
	if threads*perPool > mostNodes {
		return fmt.Errorf("%w: the foreign heap would need %d nodes, and has at most %d; lower window, size or threads",
			gcengine.ErrUnsupported, threads*perPool, mostNodes)
	}
	foreign := newForeignHeap(threads, perPool)
	err := r.Heap.Run(func(m *gcengine.Mutator) error {
		m.SetBridge(foreign.collectCycles)
		m.SetToggler(foreign.toggle)
		return nil
	})
	if err != nil {
		return err
	}
	return r.Parallel(func(t *Thread) error { return newBridger(t, foreign).run() })
}

// bridger is one thread of the bridge workload.
type bridger struct {
	*Thread
	foreign                               *foreignHeap
	pool                                  *foreignPool
	bridged, toggled, links, payload, tag gcengine.Type
	frame                                 gcengine.Frame
	size, payloadBytes                    int
	numbered                              uint64
	// nodes holds those of the graph that is being built or read.
	nodes []nodeID
}

func newBridger(t *Thread, foreign *foreignHeap) *bridger {
	m := t.Mutator
	b := &bridger{
		Thread: t, foreign: foreign, pool: &foreign.pools[t.Index],
		size: t.Params.Int("size"), payloadBytes: t.Params.Int("payload"),
		bridged: m.Define(gcengine.TypeSpec{Name: "bridge.Peer", Refs: 2, Words: 1, Bridged: true}),
		toggled: m.Define(gcengine.TypeSpec{Name: "bridge.Toggled", Refs: 2, Words: 1}),
		links:   m.Define(gcengine.TypeSpec{Name: "bridge.Links", Layout: gcengine.RefArray}),
		payload: m.Define(gcengine.TypeSpec{Name: "bridge.Payload", Layout: gcengine.RawArray, Opaque: true}),
		tag:     m.Define(gcengine.TypeSpec{Name: "bridge.Tag", Words: 1}),
		frame:   m.Enter(bridgeSlots),
	}
	b.frame.Set(bridgeHandles, m.NewArray(m.Define(gcengine.TypeSpec{Name: "bridge.Handles", Layout: gcengine.RefArray, Retainer: true}), foreign.perPool))
	b.frame.Set(bridgeBuilding, m.NewArray(b.links, b.size))
	b.frame.Set(bridgeQueue, m.NewQueue())
	return b
}

func (b *bridger) run() error {
	shapes := [...]func(){b.fan, b.family, b.hub, b.chain, b.cycle}
	graphs := b.Params.Int("graphs")
	// held is the foreign heap's roots: a graph and a toggled object each.
	held := make([][2]nodeID, b.Params.Int("window"))
	for i := range graphs + len(held) {
		roots := &held[i%len(held)]
		for _, root := range roots {
			if err := b.retire(root); err != nil {
				return err
			}
		}
		if *roots = [2]nodeID{}; i >= graphs {
			continue
		}
		if err := b.makeRoom(b.size + 1); err != nil {
			return err
		}
		roots[0], roots[1] = b.build(shapes[i%len(shapes)]), b.newToggled(i%4 == 0)
		b.Operations++
	}
	err := b.makeRoom(b.foreign.perPool)
	b.Checksum += uint64(b.pool.freed)
	return err
}

// makeRoom collects, as a foreign heap must when its table of handles is full,
// until so many nodes are free.
func (b *bridger) makeRoom(nodes int) error {
	free := func() int {
		for {
			handle := b.Mutator.Dequeue(b.frame.Get(bridgeQueue))
			if handle == gcengine.Nil {
				return b.foreign.perPool - b.pool.used
			}
			b.foreign.release(nodeID(b.Mutator.Word(b.Mutator.Attachment(handle), tagNode)))
		}
	}
	if free() >= nodes {
		return nil
	}
	if b.Mutator.CollectYoung(); free() >= max(nodes, b.foreign.perPool/4) {
		return nil
	}
	if b.Mutator.Collect(); free() < nodes {
		return fmt.Errorf("%w: a full collection left %d foreign nodes, more than can be reached", ErrWrongContent, b.pool.used)
	}
	return nil
}

// newPeer allocates a node and its peer, which it leaves on the root stack.
func (b *bridger) newPeer(t gcengine.Type) nodeID {
	m := b.Mutator
	m.Push(m.NewArray(b.payload, b.payloadBytes))
	b.numbered++
	m.SetWord(m.Peek(), 0, b.numbered)
	peer, id := m.New(t), b.foreign.take(b.pool)
	m.SetWord(peer, peerNode, uint64(id))
	m.Store(peer, peerPayload, m.Pop())
	m.Push(peer)
	return id
}

func (b *bridger) handleSlot(id nodeID) int { return int(id-1) % b.foreign.perPool }

// newToggled returns a held node whose peer only a toggle reference keeps alive.
func (b *bridger) newToggled(detached bool) nodeID {
	m := b.Mutator
	id := b.foreign.retain(b.newPeer(b.toggled))
	b.foreign.nodes[id].detached = detached
	m.AddToggle(m.Peek())
	tag := m.New(b.tag)
	m.SetWord(tag, tagNode, uint64(id))
	peer := m.Pop()
	handle := m.NewReference(gcengine.Weak, peer, b.frame.Get(bridgeQueue), tag)
	m.Store(b.frame.Get(bridgeHandles), b.handleSlot(id), handle)
	return id
}

// build returns the held first node of a graph that only the bridge keeps alive.
func (b *bridger) build(shape func()) nodeID {
	m := b.Mutator
	b.nodes = b.nodes[:0]
	for i := range b.size {
		id := b.newPeer(b.bridged)
		peer := m.Pop()
		m.Store(b.frame.Get(bridgeBuilding), i, peer)
		handle := m.NewReference(gcengine.Weak, peer, gcengine.Nil, gcengine.Nil)
		m.Store(b.frame.Get(bridgeHandles), b.handleSlot(id), handle)
		b.nodes = append(b.nodes, id)
	}
	shape()
	root := b.foreign.retain(b.nodes[0])
	m.Fill(b.frame.Get(bridgeBuilding), 0, b.size, gcengine.Nil)
	return root
}

// link makes one run of peers refer to another, through one plain array.
func (b *bridger) link(first, n, target, targets int) {
	m := b.Mutator
	links := m.NewArray(b.links, targets)
	building := b.frame.Get(bridgeBuilding)
	m.Copy(links, 0, building, target, targets)
	for i := first; i < first+n; i++ {
		m.Store(m.Load(building, i), peerLinks, links)
	}
}

// linkForeign makes one node of the graph count on another.
func (b *bridger) linkForeign(from, edge, to int) {
	b.foreign.nodes[b.nodes[from]].edges[edge] = b.foreign.retain(b.nodes[to])
}

// fan is one peer that refers to all others.
func (b *bridger) fan() { b.link(0, 1, 1, b.size-1) }

// family is a fan whose leaves refer back: a single component.
func (b *bridger) family() {
	b.fan()
	b.link(1, b.size-1, 0, 1)
}

// hub is a foreign tree, whose peers all share one array of further peers.
func (b *bridger) hub() {
	half := b.size / 2
	for i := 1; i < half; i++ {
		b.linkForeign((i-1)/2, (i-1)%2, i)
	}
	b.link(0, half, half, b.size-half)
}

// chain changes heaps at every step.
func (b *bridger) chain() {
	for i := range b.size - 1 {
		if i%2 == 0 {
			b.link(i, 1, i+1, 1)
		} else {
			b.linkForeign(i, 0, i+1)
		}
	}
}

// cycle is a closed chain, which neither heap can free alone.
func (b *bridger) cycle() {
	b.chain()
	b.linkForeign(b.size-1, 0, 0)
}

// retire reads all that a held node reaches in both heaps, and lets the node go.
func (b *bridger) retire(root nodeID) error {
	m, nodes := b.Mutator, b.foreign.nodes
	b.nodes = b.nodes[:0]
	reach := func(id nodeID) {
		if id != 0 && !nodes[id].visited {
			nodes[id].visited, b.nodes = true, append(b.nodes, id)
		}
	}
	reach(root)
	for i := 0; i < len(b.nodes); i++ { //nolint:intrange // the list grows meanwhile
		id := b.nodes[i]
		peer := m.Referent(m.Load(b.frame.Get(bridgeHandles), b.handleSlot(id)))
		if peer == gcengine.Nil || nodeID(m.Word(peer, peerNode)) != id || nodes[id].count <= 0 {
			return fmt.Errorf("%w: foreign node %d is reachable, but it or its peer was freed", ErrWrongContent, id)
		}
		b.Checksum += m.Word(m.Load(peer, peerPayload), 0)
		reach(nodes[id].edges[0])
		reach(nodes[id].edges[1])
		// No peer is in two arrays, so one whose last peer is known has been read.
		if links := m.Load(peer, peerLinks); links != gcengine.Nil && !nodes[m.Word(m.Load(links, m.Len(links)-1), peerNode)].visited {
			for j := range m.Len(links) {
				reach(nodeID(m.Word(m.Load(links, j), peerNode)))
			}
		}
		m.Poll()
	}
	for _, id := range b.nodes {
		nodes[id].visited = false
	}
	b.foreign.release(root)
	return nil
}
