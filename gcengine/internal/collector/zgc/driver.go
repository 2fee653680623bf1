package zgc

import (
	"sync"
	"sync/atomic"
	"time"

	"github.com/gcfarm/gcfarm/gcengine/internal/collector/zgc/director"
	"github.com/gcfarm/gcfarm/gcengine/internal/gang"
	"github.com/gcfarm/gcfarm/gcengine/internal/mem"
	"github.com/gcfarm/gcfarm/gcengine/internal/vm"
)

// The causes of a cycle beyond the director's.
const (
	requested director.Cause = "request"
	stalled   director.Cause = "stall"
)

// driver runs the daemon that runs cycles, and is where mutators wait for it.
type driver struct {
	c      *collector
	once   sync.Once
	thread *vm.Thread
	wake   chan struct{}

	// waiting counts the mutators that wait for a cycle. Their CPUs are idle,
	// so while there are any, the cycle uses the threads meant for pauses.
	waiting atomic.Int32
	boosted bool
	// favoured, if set, is the only mutator that is given memory.
	favoured atomic.Pointer[mutator]
	// announced counts the events that a waiting mutator may care about. It
	// changes under mu.
	announced atomic.Uint64

	mu       sync.Mutex
	changed  sync.Cond
	director director.Director
	// cause and demand describe the cycle that is to start next, if any.
	cause  director.Cause
	demand demand
	// begun and ended count cycles.
	begun, ended int64
	// waited says that a mutator has waited for the current cycle.
	waited  bool
	stopped bool

	cycles *atomic.Int64
	causes map[director.Cause]*atomic.Int64
}

func newDriver(c *collector) *driver {
	h := c.heap
	d := &driver{
		c: c, wake: make(chan struct{}, 1), cycles: h.Counters.Get("zgc.cycles"), causes: map[director.Cause]*atomic.Int64{},
		director: director.Director{
			Heap: c.space.Size(), SpikeTolerance: h.Options.Float("spike-tolerance"), Interval: h.Options.Duration("cycle-interval"),
		},
	}
	d.changed.L = &d.mu
	for _, cause := range []director.Cause{director.WarmUp, director.AllocationRate, director.LowMemory, director.Timer, requested, stalled} {
		d.causes[cause] = h.Counters.Get("zgc.cause." + string(cause))
	}
	return d
}

// start starts the daemon with the first mutator, by when the heap has its clock
// and breakpoints.
func (d *driver) start() {
	d.once.Do(func() {
		d.director.Start(d.read())
		d.c.heap.Daemon("zgc", d.serve)
	})
}

func (d *driver) serve(t *vm.Thread) {
	d.thread = t
	defer func() {
		d.mu.Lock()
		d.stopped = true
		d.mu.Unlock()
		d.changed.Broadcast()
	}()
	for {
		demand, ok := d.begin()
		if !ok {
			t.Block(d.sleep)
			d.consider()
			continue
		}
		d.c.runCycle(t, demand)
		d.end()
	}
}

// sleep returns when a cycle may be due, or the heap is done.
func (d *driver) sleep() {
	var timer <-chan time.Time
	if d.director.Interval > 0 {
		d.mu.Lock()
		timer = time.After(d.director.UntilTimer(d.c.heap.Clock()))
		d.mu.Unlock()
	}
	select {
	case <-d.wake:
	case <-timer:
	case <-d.c.heap.Done():
	}
}

func (d *driver) read() director.Reading {
	h, space := d.c.heap, d.c.space
	return director.Reading{Now: h.Clock(), Allocated: mem.Size(h.Allocated()), Free: space.Size() - space.Used()}
}

func (d *driver) begin() (demand, bool) {
	d.mu.Lock()
	defer d.mu.Unlock()
	cause, demand := d.cause, d.demand
	if cause == director.None {
		return routine, false
	}
	d.causes[cause].Add(1)
	d.cause, d.demand, d.waited = director.None, routine, d.waiting.Load() > 0
	d.begun++
	d.director.Begin(d.read())
	return demand, true
}

func (d *driver) end() {
	d.cycles.Add(1)
	d.mu.Lock()
	d.ended++
	d.director.End(d.read(), d.waited)
	d.mu.Unlock()
	d.announce()
}

// consider starts a cycle if none is running and the director wants one.
func (d *driver) consider() {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.begun == d.ended && d.cause == director.None {
		if cause := d.director.Decide(d.read()); cause != director.None {
			d.schedule(cause, routine)
		}
	}
}

// request has a cycle start after the call, and returns its number.
func (d *driver) request(cause director.Cause, demand demand) int64 {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.schedule(cause, demand)
	return d.begun + 1
}

func (d *driver) schedule(cause director.Cause, demand demand) {
	d.cause, d.demand = cause, d.demand|demand
	select {
	case d.wake <- struct{}{}:
	default:
	}
}

// current returns the number of the last cycle that has begun.
func (d *driver) current() int64 {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.begun
}

// pool returns the threads for the daemon's next run.
func (d *driver) pool() *gang.Pool {
	h := d.c.heap
	if d.boosted = d.wantsBoost(); d.boosted {
		return h.Pool
	}
	return h.ConcurrentPool
}

func (d *driver) wantsBoost() bool {
	return d.waiting.Load() > 0 && d.c.heap.Pool.Size() > d.c.heap.ConcurrentPool.Size()
}

// interrupted reports whether workers should end their run, for another thread's
// pause or a change of pool.
func (d *driver) interrupted() bool { return d.thread.StopRequested() || d.boosted != d.wantsBoost() }

// announce wakes the waiting mutators: memory is free, or a phase has ended.
func (d *driver) announce() {
	d.mu.Lock()
	d.announced.Add(1)
	d.mu.Unlock()
	d.changed.Broadcast()
}

// news returns a mark for awaitNews. Take it before testing what to wait for.
func (d *driver) news() uint64 { return d.announced.Load() }

// awaitNews blocks t until something is announced after seen was taken. It
// unwinds if the daemon has ended, which it does only when the heap is done.
func (d *driver) awaitNews(t *vm.Thread, seen uint64) {
	t.Block(func() {
		d.mu.Lock()
		defer d.mu.Unlock()
		for d.announced.Load() == seen && !d.stopped {
			d.changed.Wait()
		}
	})
}
