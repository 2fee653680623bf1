// Package gang runs collector work in parallel: a pool of persistent threads,
// and the gray queues that they steal from.
//
// A run starts on the calling thread alone. Waking a thread costs tens of
// microseconds and makes every mark and forwarding atomic, so the pool is
// called in only once the work has proved long enough.
package gang

import "sync"

// Pool is a set of threads that serve one run at a time. The caller of a run is
// one of them, so a pool of n has n-1 goroutines.
type Pool struct {
	size int

	mu      sync.Mutex
	called  sync.Cond
	left    sync.Cond
	gang    *Gang
	tickets int // helpers still wanted
	joined  int // helpers inside the run
	closed  bool
	exited  sync.WaitGroup
}

// NewPool starts a pool of size threads.
func NewPool(size int) *Pool {
	p := &Pool{size: size}
	p.called.L, p.left.L = &p.mu, &p.mu
	for range size - 1 {
		p.exited.Go(p.serve)
	}
	return p
}

// Size returns the number of threads, the caller included.
func (p *Pool) Size() int { return p.size }

// Close ends the threads. No run may be in progress.
func (p *Pool) Close() {
	p.mu.Lock()
	p.closed = true
	p.mu.Unlock()
	p.called.Broadcast()
	p.exited.Wait()
}

func (p *Pool) serve() {
	p.mu.Lock()
	defer p.mu.Unlock()
	for !p.closed {
		if p.tickets == 0 {
			p.called.Wait()
			continue
		}
		g, id := p.gang, p.tickets
		p.tickets--
		p.joined++
		p.mu.Unlock()
		g.help(g.Workers[id])
		p.mu.Lock()
		if p.joined--; p.joined == 0 {
			p.left.Signal()
		}
	}
}

// call asks for helpers to join g's run.
func (p *Pool) call(g *Gang, helpers int) {
	p.mu.Lock()
	p.gang, p.tickets = g, helpers
	p.mu.Unlock()
	p.called.Broadcast()
}

// dismiss waits for the helpers that joined. One that has not woken yet is no
// longer wanted, so a slow wake-up never lengthens a pause.
func (p *Pool) dismiss() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.tickets = 0
	for p.joined > 0 {
		p.left.Wait()
	}
}
