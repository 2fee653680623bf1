package workload

import (
	"fmt"

	"github.com/gcfarm/gcfarm/gcengine"
	"github.com/gcfarm/gcfarm/gcengine/internal/option"
)

const (
	// activeClients is how many clients are strongly held at a time.
	activeClients = 64
	// clientRequests is how many requests pass between two new clients.
	clientRequests = 16
	// A client's one slot holds its finalizable connection.
	clientConnection = 0
)

func cache() Workload {
	return Workload{
		Name:    "cache",
		Summary: "Soft values far larger than the heap, a weak-keyed table, finalizers and phantom clean-up",
		Params: []gcengine.Option{
			{Name: "entries", Kind: option.Int, Default: "200000", Min: 1, Max: 1e9, Help: "Keys of the cache"},
			{Name: "size", Kind: option.Size, Default: "4KiB", Min: 8, Max: 1 << 30, Help: "Size of a cached value"},
			{Name: "requests", Kind: option.Int, Default: "150000", Min: 1, Max: 1e8, Help: "Timed requests, a look-up each"},
		},
		DefaultHeap: engineHeap,
		Run:         copies(runCache),
		Requests:    func(params Params) int { return params.Int("requests") },
		Checksum: perThread(func(params Params) (sum uint64, _ bool) {
			keys, entries, requests := splitmix(1), params.Int("entries"), params.Int("requests")
			for n := range requests {
				sum += uint64(cacheKey(&keys, entries)+1) + uint64(clientOf(n)+1)
			}
			return sum + 2*sumTo(clientCount(requests)), true
		}),
	}
}

// cacheKey favours low keys.
func cacheKey(keys *splitmix, entries int) int {
	f := keys.fraction()
	return int(f * f * float64(entries))
}

func clientCount(requests int) int { return (requests + clientRequests - 1) / clientRequests }

// clientOf returns which of the active clients sends request n.
func clientOf(n int) int { return max(n/clientRequests-n*7%activeClients, 0) }

// cacheState is one thread's cache and clients. Each client has a connection,
// which its finalizer closes, and a ticket, which a phantom reference's clean-up
// returns. The end of the round returns the tickets that are left, so each counts
// exactly once, whenever the collector finds its client dead.
type cacheState struct {
	*Thread
	value, client, connection, note gcengine.Type
	// values holds soft references by key. By client, notes holds ephemerons,
	// tickets phantom references, and connections a cell that the finalizer marks.
	values, notes, tickets, connections table
	active                              table
	queue                               gcengine.Root
	size                                int
}

func runCache(t *Thread) error {
	m, requests, keys := t.Mutator, t.Params.Int("requests"), splitmix(1)
	clients := clientCount(requests)
	c := &cacheState{
		Thread: t, size: int(t.Params.Size("size")), queue: m.NewHandle(m.NewQueue()),
		value:  m.Define(gcengine.TypeSpec{Name: "cache.Value", Layout: gcengine.RawArray}),
		client: m.Define(gcengine.TypeSpec{Name: "cache.Client", Refs: 1}),
		note:   defineCell(m, "cache.Note"),
		values: newTable(m, "cache.Values", t.Params.Int("entries")), notes: newTable(m, "cache.Notes", clients),
		tickets: newTable(m, "cache.Tickets", clients), connections: newTable(m, "cache.Connections", clients),
		active: newTable(m, "cache.Clients", activeClients),
	}
	c.connection = m.Define(gcengine.TypeSpec{Name: "cache.Connection", Words: 1, Finalizer: c.finalize})

	start := t.Now()
	for n := range requests {
		if n%clientRequests == 0 {
			c.cleanUp()
			c.connect(n / clientRequests)
		}
		if err := c.greet(clientOf(n)); err != nil {
			return err
		}
		t.Checksum += c.lookUp(cacheKey(&keys, c.values.size))
		start = t.Finish(start)
	}

	c.tickets.each(m, func(_ int, ticket gcengine.Ref) { t.Checksum += m.Word(m.Attachment(ticket), cellValue) })
	c.connections.each(m, func(_ int, cell gcengine.Ref) { t.Checksum += m.Word(cell, cellValue) })
	return nil
}

func (c *cacheState) lookUp(key int) uint64 {
	m := c.Mutator
	if ref := c.values.get(m, key); ref != gcengine.Nil {
		if value := m.Referent(ref); value != gcengine.Nil {
			return numberOf(m, value)
		}
	}
	m.Push(newNumbered(m, c.value, c.size, uint64(key+1)))
	c.values.swap(m, key, m.NewReference(gcengine.Soft, m.Peek(), gcengine.Nil, gcengine.Nil))
	return numberOf(m, m.Pop())
}

func (c *cacheState) connect(id int) {
	m := c.Mutator
	c.connections.swap(m, id, newList(m, c.note, uint64(id), 1))
	m.Push(m.New(c.connection))
	m.SetWord(m.Peek(), 0, uint64(id))
	client := m.New(c.client)
	m.Store(client, clientConnection, m.Pop())
	m.Push(client)
	c.active.swap(m, id%activeClients, client)

	// The note refers to its key, which only an ephemeron allows.
	note := m.NewPair(c.note, gcengine.Nil, client)
	m.SetWord(note, cellValue, uint64(id+1))
	c.notes.swap(m, id, m.NewEphemeron(m.Peek(), note))

	ticket := newList(m, c.note, uint64(id), 1)
	c.tickets.swap(m, id, m.NewReference(gcengine.Phantom, m.Pop(), m.Get(c.queue), ticket))
}

// greet looks an active client up in the weak-keyed table.
func (c *cacheState) greet(id int) error {
	m := c.Mutator
	entry := c.notes.get(m, id)
	if entry != gcengine.Nil && m.Load(c.connections.get(m, id), cellNext) == gcengine.Nil {
		if client, note := m.Ephemeron(entry); client == c.active.get(m, id%activeClients) {
			c.Checksum += m.Word(note, cellValue)
			return nil
		}
	}
	return fmt.Errorf("%w: client %d was cleaned up while it was active", ErrWrongContent, id)
}

// finalize may run on any thread of the round, even after its owner has ended, so
// it only marks the connection as closed.
func (c *cacheState) finalize(m *gcengine.Mutator, connection gcengine.Ref) {
	cell := c.connections.get(m, int(m.Word(connection, 0)))
	m.Store(cell, cellNext, cell)
}

func (c *cacheState) cleanUp() {
	m := c.Mutator
	m.RunFinalizers()
	for ticket := m.Dequeue(m.Get(c.queue)); ticket != gcengine.Nil; ticket = m.Dequeue(m.Get(c.queue)) {
		number := m.Word(m.Attachment(ticket), cellValue)
		c.Checksum += number
		c.tickets.swap(m, int(number-1), gcengine.Nil)
		c.notes.swap(m, int(number-1), gcengine.Nil)
	}
}
