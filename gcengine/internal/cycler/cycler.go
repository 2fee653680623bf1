// Package cycler is what collectors that run in concurrent cycles share: the
// daemon that runs the cycles, allocation from pages, the stalls of mutators that
// find no memory, and the lazy scanning of stacks.
package cycler

import (
	"time"

	"github.com/gcfarm/gcfarm/gcengine/internal/event"
	"github.com/gcfarm/gcfarm/gcengine/internal/mem"
	"github.com/gcfarm/gcfarm/gcengine/internal/option"
	"github.com/gcfarm/gcfarm/gcengine/internal/page"
)

// Options are the settings of when a cycle starts and what it relocates.
func Options() []option.Option {
	return []option.Option{
		{Name: "fragmentation-limit", Kind: option.Percent, Default: "25%", Max: 100,
			Help: "A page is relocated once more than this share of it is garbage"},
		{Name: "spike-tolerance", Kind: option.Float, Default: "2", Max: 100,
			Help: "How many times the predicted allocation a cycle leaves room for; more gives fewer stalls and more cycles"},
		{Name: "cycle-interval", Kind: option.Duration, Default: "off", Choices: []string{"off"}, Min: 1e3,
			Help: "Start a cycle when none has run for this long"},
	}
}

// Align is the vm.Plan.Align of a heap of pages.
func Align(limit mem.Size, _ option.Values) mem.Size { return page.NewGeometry(limit).Granule() }

// Demand is what a collection is asked to do beyond a routine one.
type Demand uint8

// Routine is no demand.
const Routine Demand = 0

const (
	// Whole finds all that was dead at the request. Every other demand has it.
	Whole Demand = 1 << iota
	// Compacting relocates all pages with garbage, whatever the options say.
	Compacting
	// Sliding moves all pages down, large ones too, for a long free run.
	Sliding
	// ClearingSoft overrides the soft policy.
	ClearingSoft
)

// Has reports whether d includes part.
func (d Demand) Has(part Demand) bool { return d&part != 0 }

// Steps reports the steps of one cycle, which runs on the daemon. After each it
// passes a breakpoint of the step's name.
type Steps struct {
	d     *Driver
	start time.Duration
}

// Steps returns the reporter for a cycle.
func (d *Driver) Steps() *Steps { return &Steps{d: d, start: d.heap.Events.Now()} }

// Pause does work in a pause.
func (s *Steps) Pause(name string, work func()) {
	h := s.d.heap
	s.d.Thread.InPause(name, func() {
		h.CheckBefore()
		work()
		h.CheckAfter()
	})
	s.d.Break(name)
	s.Restart()
}

// Done reports the concurrent work since the last step.
func (s *Steps) Done(name string) {
	s.Report(name)
	s.d.Break(name)
	s.Restart()
}

// Report reports the concurrent work so far, when other work is to come between.
func (s *Steps) Report(name string) {
	s.d.heap.Events.Span(event.Concurrent, s.d.Thread.ID, name, s.start)
}

// Restart has the current step count from now.
func (s *Steps) Restart() { s.start = s.d.heap.Events.Now() }
