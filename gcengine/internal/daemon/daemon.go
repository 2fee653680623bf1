// Package daemon drives the concurrent cycles of a collector that otherwise stops
// the world. A pause begins a cycle, and one thread takes it through its phases. At
// any of that thread's safepoints another's pause may finish the cycle, abandon it,
// and even begin the next. So every step reports whether the cycle is still on.
package daemon

import (
	"github.com/gcfarm/gcfarm/gcengine/internal/event"
	"github.com/gcfarm/gcfarm/gcengine/internal/vm"
)

// Driver runs cycles on a thread of its own. Its state changes only in pauses.
type Driver struct {
	name string
	// number is odd while a cycle is on.
	number uint64
	wake   chan struct{}
}

// Start starts the thread, which calls run for each cycle. The names of the thread
// and of its breakpoints begin with name.
func Start(h *vm.Heap, name string, run func(Cycle)) *Driver {
	d := &Driver{name: name, wake: make(chan struct{}, 1)}
	wait := func() {
		select {
		case <-d.wake:
		case <-h.Done():
		}
	}
	h.Daemon(name+"-marker", func(t *vm.Thread) {
		for {
			if t.Block(wait); d.On() {
				run(Cycle{Thread: t, driver: d, number: d.number})
				t.Break(name + ".cycle-end")
			}
		}
	})
	return d
}

// On reports whether a cycle is on.
func (d *Driver) On() bool { return d.number%2 == 1 }

// Begin begins a cycle, in a pause.
func (d *Driver) Begin() {
	d.number++
	select {
	case d.wake <- struct{}{}:
	default:
	}
}

// End ends the cycle, in a pause of any thread.
func (d *Driver) End() { d.number++ }

// Cycle is one cycle, as the driver's thread sees it.
type Cycle struct {
	Thread *vm.Thread
	driver *Driver
	number uint64
}

// On reports whether no pause has ended the cycle.
func (c Cycle) On() bool { return c.driver.number == c.number }

// Break is a breakpoint for tests.
func (c Cycle) Break(name string) (on bool) {
	c.Thread.Break(c.driver.name + "." + name)
	return c.On()
}

// Concurrently repeats step until it is done. A step must return soon after a stop
// is requested. Each stretch between pauses is reported as the phase.
func (c Cycle) Concurrently(phase string, step func() (done bool)) (on bool) {
	t, events := c.Thread, c.Thread.Heap.Events
	for done := false; !done && c.On(); t.Poll() {
		start := events.Now()
		for done = step(); !done && !t.StopRequested(); {
			done = step()
		}
		events.Span(event.Concurrent, t.ID, phase, start)
	}
	return c.On()
}

// Pause does work in a pause, whose name it returns. If another thread's pause comes
// first and ends the cycle, there is none.
func (c Cycle) Pause(work func() (name string)) (on bool) {
	if pause, ok := c.Thread.StopIf(c.wantsPause); ok {
		pause.Resume(work())
	}
	return c.On()
}

func (c Cycle) wantsPause() bool {
	on := c.On()
	c.Thread.BreakRunning(c.driver.name + ".stop")
	return on
}
