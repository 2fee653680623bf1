package event

import (
	"sync"
	"sync/atomic"
)

// Counters is a set of named totals. Look a counter up once and keep it.
type Counters struct {
	mu     sync.Mutex
	byName map[string]*atomic.Int64
}

// Get returns a counter, which is reported from now on, even at 0.
func (c *Counters) Get(name string) *atomic.Int64 {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.byName == nil {
		c.byName = map[string]*atomic.Int64{}
	}
	if c.byName[name] == nil {
		c.byName[name] = new(atomic.Int64)
	}
	return c.byName[name]
}

// Snapshot returns the value of every counter.
func (c *Counters) Snapshot() map[string]int64 {
	c.mu.Lock()
	defer c.mu.Unlock()
	values := make(map[string]int64, len(c.byName))
	for name, counter := range c.byName {
		values[name] = counter.Load()
	}
	return values
}
