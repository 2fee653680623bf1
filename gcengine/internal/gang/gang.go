package gang

import (
	"fmt"
	"runtime"
	"sync"
	"sync/atomic"
	"time"

	"github.com/gcfarm/gcfarm/gcengine/internal/event"
	"github.com/gcfarm/gcfarm/gcengine/internal/mem"
)

const (
	// soloTime is how long a run lasts before it calls the pool.
	soloTime = 60 * time.Microsecond
	// spinTime is how long an idle worker looks for work before it sleeps.
	spinTime = 100 * time.Microsecond
)

// Job is work in independent parts, such as a root set or a card table.
type Job struct {
	Name  string
	Parts int
	Do    func(w *Worker, part int)
	// Eager calls the pool at once, for a job of few, long parts.
	Eager bool
}

// Env is what a gang needs from its heap.
type Env struct {
	// Threads is the size of the largest pool that the gang will run on.
	Threads  int
	Events   *event.Stream
	Counters *event.Counters
	Meta     *mem.Metadata
}

// Gang is the gray set of one trace and the workers that hold it. It outlives a
// run, so a concurrent trace can be interrupted and finished on another pool.
type Gang struct {
	Workers []*Worker
	// Interrupt, if set, is polled while draining. Once it returns true the
	// run finishes the parts of its jobs and returns with gray entries left.
	Interrupt func() bool

	drain   func(*Worker)
	events  *event.Stream
	account *mem.Account
	spin    bool

	steals, failedSteals, takenBack, waits *atomic.Int64

	// These describe the current run.
	pool        *Pool
	jobs        []Job
	parts       int64
	started     time.Duration
	called      bool
	nextPart    atomic.Int64
	interrupted atomic.Bool

	// mu guards the sections and the changes of the three atomics below, which
	// are atomic so that workers can watch them without it.
	mu       sync.Mutex
	changed  sync.Cond
	donated  *section
	spare    *section
	active   int
	sections atomic.Int32
	idle     atomic.Int32
	done     atomic.Bool
}

// New returns a gang. drain processes a worker's entries until its More returns
// false; it is nil for a gang that only runs jobs.
func New(env Env, drain func(*Worker)) *Gang {
	g := &Gang{
		drain:        drain,
		events:       env.Events,
		account:      env.Meta.Account("gray"),
		spin:         env.Threads <= runtime.NumCPU(),
		steals:       env.Counters.Get("gc.steals"),
		failedSteals: env.Counters.Get("gc.failed_steals"),
		takenBack:    env.Counters.Get("gc.sections_taken_back"),
		waits:        env.Counters.Get("gc.waits"),
	}
	g.changed.L = &g.mu
	for id := range env.Threads {
		g.Workers = append(g.Workers, &Worker{
			ID:       id,
			Thread:   env.Events.NewThread(),
			Stack:    &mem.Alloc[[StackSize]uint64](g.account, 1)[0],
			gang:     g,
			busyTime: env.Counters.Get(fmt.Sprintf("gc.thread.%d.busy_ns", id)),
			idleTime: env.Counters.Get(fmt.Sprintf("gc.thread.%d.idle_ns", id)),
		})
	}
	return g
}

// Run does the jobs and drains the gray set, on the caller and as much of the
// pool as is worth waking. It returns false if it was interrupted.
func (g *Gang) Run(pool *Pool, jobs ...Job) bool {
	g.pool, g.jobs, g.parts = pool, append(g.jobs[:0], jobs...), 0
	eager := false
	for _, job := range jobs {
		g.parts += int64(job.Parts)
		eager = eager || job.Eager && job.Parts > 1
	}
	for _, w := range g.Workers[1:] {
		w.publishAll()
	}
	g.nextPart.Store(0)
	g.interrupted.Store(false)
	g.done.Store(false)
	g.active, g.called, g.started = 1, false, g.events.Now()

	leader := g.Workers[0]
	leader.Solo = true
	if eager {
		g.callPool()
	}
	g.work(leader, g.started)
	if g.called {
		pool.dismiss()
	}
	leader.Solo = false
	return !g.interrupted.Load()
}

// callPool is the leader's, at a point where it holds no half-done entry.
func (g *Gang) callPool() {
	if helpers := min(g.pool.size, len(g.Workers)) - 1; helpers > 0 {
		g.Workers[0].Solo, g.called = false, true
		g.pool.call(g, helpers)
	}
}

func (g *Gang) help(w *Worker) {
	g.mu.Lock()
	late := g.done.Load()
	if !late {
		g.active++
	}
	g.mu.Unlock()
	if !late {
		g.work(w, g.events.Now())
	}
}

func (g *Gang) work(w *Worker, start time.Duration) {
	w.idled = 0
	for {
		if g.drain != nil {
			g.drain(w)
		}
		if !g.doPart(w) && !g.awaitSection(w) {
			break
		}
	}
	w.busyTime.Add(int64(g.events.Now() - start - w.idled))
	w.idleTime.Add(int64(w.idled))
}

func (g *Gang) doPart(w *Worker) bool {
	if g.nextPart.Load() >= g.parts {
		return false
	}
	part := int(g.nextPart.Add(1) - 1)
	for _, job := range g.jobs {
		if part < job.Parts {
			job.Do(w, part)
			w.considerPool()
			return true
		}
		part -= job.Parts
	}
	return false
}

// awaitSection finds w more work, or returns false when the run is over.
// Termination is exact: only an active worker has private entries, and the last
// to go idle has seen, under the lock, that no section is left.
func (g *Gang) awaitSection(w *Worker) bool {
	g.mu.Lock()
	defer g.mu.Unlock()
	for !g.done.Load() {
		if !g.interrupted.Load() && g.steal(w) {
			return true
		}
		if g.active--; g.active == 0 {
			g.done.Store(true)
			g.changed.Broadcast()
			break
		}
		g.failedSteals.Add(1)
		g.rest(w)
		g.active++
	}
	return false
}

// rest waits, holding mu on entry and exit, for a section or the run's end.
func (g *Gang) rest(w *Worker) {
	start := g.events.Now()
	news := func() bool { return g.done.Load() || g.sections.Load() > 0 && !g.interrupted.Load() }
	g.idle.Add(1)
	if g.spin {
		g.mu.Unlock()
		for !news() && g.events.Now()-start < spinTime {
			continue
		}
		g.mu.Lock()
	}
	for !news() {
		g.waits.Add(1)
		g.changed.Wait()
	}
	g.idle.Add(-1)
	w.idled += g.events.Now() - start
}
