package cycler

import (
	"cmp"
	"sync"
	"sync/atomic"
	"time"

	"github.com/gcfarm/gcfarm/gcengine/internal/director"
	"github.com/gcfarm/gcfarm/gcengine/internal/gang"
	"github.com/gcfarm/gcfarm/gcengine/internal/mem"
	"github.com/gcfarm/gcfarm/gcengine/internal/page"
	"github.com/gcfarm/gcfarm/gcengine/internal/vm"
)

// The causes of a cycle beyond the director's.
const (
	requested director.Cause = "request"
	stalled   director.Cause = "stall"
)

// Driver runs the daemon that collects, and is where mutators wait for it.
//
// It tells a run from a cycle. A run is one call of the collector, which meets a
// demand. A cycle is the work that the director times. Without generations a run
// is one cycle. With them a cycle is a young one, and a run that also collects
// the old generation has as many as fall due meanwhile.
type Driver struct {
	// Thread is the daemon. Only it and its workers may use the field.
	Thread *vm.Thread
	// Generational says that a cycle is worth trying before a whole collection.
	Generational bool

	heap  *vm.Heap
	space *page.Space
	run   func(Demand) (finished bool)
	once  sync.Once
	wake  chan struct{}

	// waiting counts the mutators that wait for a cycle. Their CPUs are idle,
	// so while there are any, the cycle uses the threads meant for pauses.
	waiting atomic.Int32
	boosted bool
	// favoured, if set, is the only mutator that is given memory.
	favoured atomic.Pointer[Allocator]
	// announced counts the events that a waiting mutator may care about, and
	// due says that cycles has a cause. They change under mu.
	announced atomic.Uint64
	due       atomic.Bool

	mu           sync.Mutex
	changed      sync.Cond
	director     director.Director
	runs, cycles series
	// demand is that of the next run, and served the cause of the current one
	// until its first cycle has counted it.
	demand Demand
	served director.Cause
	// unfinished says that the last run with a demand left pages for another.
	unfinished bool
	// waited says that a mutator has waited for the current cycle.
	waited  bool
	stopped bool

	causes map[director.Cause]*atomic.Int64
}

// series counts runs or cycles.
type series struct {
	// cause is why the next is wanted, if it is.
	cause        director.Cause
	begun, ended int64
}

// NewDriver returns the driver of a heap. The daemon calls run, which calls
// Cycle at least once, and returns false if its tables had no room for all the
// pages that the demand covers.
func NewDriver(h *vm.Heap, space *page.Space, run func(Demand) (finished bool)) *Driver {
	d := &Driver{
		heap: h, space: space, run: run, wake: make(chan struct{}, 1), causes: map[director.Cause]*atomic.Int64{},
		director: director.Director{
			Heap: space.Size(), SpikeTolerance: h.Options.Float("spike-tolerance"), Interval: h.Options.Duration("cycle-interval"),
		},
	}
	d.changed.L = &d.mu
	for _, cause := range []director.Cause{director.WarmUp, director.AllocationRate, director.LowMemory, director.Timer, requested, stalled} {
		d.causes[cause] = d.Counter("cause." + string(cause))
	}
	return d
}

// Counter returns one of the collector's counters.
func (d *Driver) Counter(name string) *atomic.Int64 {
	return d.heap.Counters.Get(d.heap.Plan.Name + "." + name)
}

// Break passes one of the collector's breakpoints, on the daemon.
func (d *Driver) Break(name string) {
	if d.heap.OnBreakpoint != nil {
		d.Thread.Break(d.heap.Plan.Name + "." + name)
	}
}

// start starts the daemon with the first mutator, by when the heap has its clock
// and breakpoints.
func (d *Driver) start() {
	d.once.Do(func() {
		d.director.Start(d.read())
		d.heap.Daemon(d.heap.Plan.Name, d.serve)
	})
}

func (d *Driver) serve(t *vm.Thread) {
	d.Thread = t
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
		finished := d.run(demand)
		d.mu.Lock()
		if d.runs.ended++; demand.Has(Compacting) {
			d.unfinished = !finished
		}
		d.mu.Unlock()
		d.Announce()
	}
}

// sleep returns when a cycle may be due, or the heap is done.
func (d *Driver) sleep() {
	var timer <-chan time.Time
	if d.director.Interval > 0 {
		d.mu.Lock()
		timer = time.After(d.director.UntilTimer(d.heap.Clock()))
		d.mu.Unlock()
	}
	select {
	case <-d.wake:
	case <-timer:
	case <-d.heap.Done():
	}
}

func (d *Driver) read() director.Reading {
	return director.Reading{Now: d.heap.Clock(), Allocated: mem.Size(d.heap.Allocated()), Free: d.space.Size() - d.space.Used()}
}

func (d *Driver) begin() (Demand, bool) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.runs.cause == director.None && d.cycles.cause == director.None {
		return Routine, false
	}
	demand := d.demand
	d.served, d.runs.cause, d.demand = d.runs.cause, director.None, Routine
	d.runs.begun++
	return demand, true
}

// Due reports whether a cycle is wanted that has not begun.
func (d *Driver) Due() bool { return d.due.Load() }

// Cycle does the work of one cycle, and reports it as a collection of that name.
func (d *Driver) Cycle(name string, work func()) {
	d.mu.Lock()
	if cause := cmp.Or(d.served, d.cycles.cause); cause != director.None {
		d.causes[cause].Add(1)
	}
	d.served, d.cycles.cause, d.waited = director.None, director.None, d.waiting.Load() > 0
	d.due.Store(false)
	d.cycles.begun++
	d.director.Begin(d.read())
	d.mu.Unlock()

	n := d.heap.BeginCollection()
	work()
	d.heap.EndCollection(n, name)

	d.mu.Lock()
	d.cycles.ended++
	d.director.End(d.read(), d.waited)
	d.mu.Unlock()
	d.Announce()
}

// consider starts a cycle if none is running and the director wants one.
func (d *Driver) consider() {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.cycles.begun == d.cycles.ended && d.cycles.cause == director.None {
		if cause := d.director.Decide(d.read()); cause != director.None {
			d.schedule(&d.cycles, cause)
		}
	}
}

// ticket names one run or cycle, to wait for.
type ticket struct {
	series *series
	number int64
}

// request has a run with a demand, or else a cycle, start after the call.
func (d *Driver) request(cause director.Cause, demand Demand) ticket {
	d.mu.Lock()
	defer d.mu.Unlock()
	s := &d.cycles
	if demand != Routine {
		s, d.demand = &d.runs, d.demand|demand|Whole
	}
	d.schedule(s, cause)
	return ticket{s, s.begun + 1}
}

func (d *Driver) schedule(s *series, cause director.Cause) {
	s.cause = cause
	d.due.Store(d.cycles.cause != director.None)
	select {
	case d.wake <- struct{}{}:
	default:
	}
}

// current returns the last of a series that has begun.
func (d *Driver) current(s *series) ticket {
	d.mu.Lock()
	defer d.mu.Unlock()
	return ticket{s, s.begun}
}

// Pool returns the threads for the daemon's next parallel work.
func (d *Driver) Pool() *gang.Pool {
	if d.boosted = d.wantsBoost(); d.boosted {
		return d.heap.Pool
	}
	return d.heap.ConcurrentPool
}

func (d *Driver) wantsBoost() bool {
	return d.waiting.Load() > 0 && d.heap.Pool.Size() > d.heap.ConcurrentPool.Size()
}

// Interrupted reports whether workers should break off, for another thread's
// pause or a change of pool.
func (d *Driver) Interrupted() bool { return d.Thread.StopRequested() || d.boosted != d.wantsBoost() }

// Announce wakes the waiting mutators: memory is free, or a phase has ended.
func (d *Driver) Announce() {
	d.mu.Lock()
	d.announced.Add(1)
	d.mu.Unlock()
	d.changed.Broadcast()
}

// news returns a mark for awaitNews. Take it before testing what to wait for.
func (d *Driver) news() uint64 { return d.announced.Load() }

// awaitNews blocks t until something is announced after seen was taken. It
// unwinds if the daemon has ended, which it does only when the heap is done.
func (d *Driver) awaitNews(t *vm.Thread, seen uint64) {
	t.Block(func() {
		d.mu.Lock()
		defer d.mu.Unlock()
		for d.announced.Load() == seen && !d.stopped {
			d.changed.Wait()
		}
	})
}
