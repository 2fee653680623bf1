package roots

import (
	"sync"

	"github.com/gcfarm/gcfarm/gcengine/internal/mem"
)

// Queue is a table whose slots are taken in the order they were put.
type Queue struct {
	*Table
	mu    sync.Mutex
	order mem.Vector[mem.Addr]
	head  int
}

// NewQueue returns an empty queue.
func NewQueue(area *Area) *Queue {
	return &Queue{Table: NewTable(area), order: mem.NewVector[mem.Addr](area.account)}
}

// Put appends references, with their colours, in one step.
func (q *Queue) Put(words []uint64) {
	q.mu.Lock()
	defer q.mu.Unlock()
	if q.head > q.order.Len()/2 {
		q.order.Items = q.order.Items[:copy(q.order.Items, q.order.Items[q.head:])]
		q.head = 0
	}
	for _, word := range words {
		q.order.Push(q.Add(word))
	}
}

// Take returns the oldest slot, or 0. The caller reads it and removes it.
func (q *Queue) Take() mem.Addr {
	q.mu.Lock()
	defer q.mu.Unlock()
	if q.head == q.order.Len() {
		return 0
	}
	q.head++
	return q.order.Items[q.head-1]
}
