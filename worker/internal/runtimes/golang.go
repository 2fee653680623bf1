package runtimes

import (
	"math"
	"strconv"

	"github.com/gcfarm/gcfarm/gcengine"
	"github.com/gcfarm/gcfarm/internal/gclog"
	"github.com/gcfarm/gcfarm/store/trial"
)

// goAdapter runs a Go program. Its trace comes on standard error, on a clock
// that starts with the program.
type goAdapter struct {
	parser *gclog.GoTrace
	events []gclog.Event
	limit  int64
	// origin is the monotonic time at which the trace's clock read 0. A line is
	// read only after its cycle has ended, so each gives an upper bound, and the
	// lowest of them is within about a millisecond.
	origin int64
}

func newGoAdapter() *goAdapter {
	g := &goAdapter{origin: math.MaxInt64}
	g.parser = gclog.NewGoTrace(func(e gclog.Event) { g.events = append(g.events, e) })
	return g
}

func (g *goAdapter) configure(p *plan) (flags, env []string, err error) {
	g.limit = p.spec.HeapBytes
	debug := "gctrace=1"
	if own := p.program.Env["GODEBUG"]; own != "" {
		debug = own + "," + debug
	}
	env = []string{
		"GOMEMLIMIT=" + strconv.FormatInt(g.limit, 10), "GOMAXPROCS=" + strconv.Itoa(p.spec.CPUs), "GODEBUG=" + debug,
	}
	if value, given := p.tuning()["GOGC"]; given {
		env = append(env, "GOGC="+value)
	}
	return nil, env, nil
}

func (g *goAdapter) observe(line []byte, at int64) (bool, error) {
	known := len(g.events)
	if !g.parser.Line(line) {
		if containsAny(line, "fatal error: runtime: out of memory", "fatal error: out of memory") {
			return false, failf(trial.OutOfMemory, "%s", line)
		}
		return false, nil
	}
	for _, e := range g.events[known:] {
		g.origin = min(g.origin, at-e.End)
		// Go carries on above its limit, and would beat collectors that keep to theirs.
		if e.Kind == gclog.Live && e.Bytes > g.limit {
			return true, failf(trial.OutOfMemory, "the live heap of %s is above the limit of %s",
				gcengine.FormatSize(e.Bytes), gcengine.FormatSize(g.limit))
		}
	}
	return true, nil
}

func (g *goAdapter) measure(window gclog.Window, record *trial.Record) error {
	summary := gclog.NewSummary(gclog.Pause, &window)
	var peak int64
	for _, e := range g.events {
		e.End += g.origin
		summary.Add(e)
		if e.Kind == gclog.Occupancy && window.Start <= e.End && e.End <= window.End {
			peak = max(peak, e.Bytes)
		}
	}
	facts := g.parser.Finish()
	if facts.Lines == 0 && record.Runtime.Version == "" {
		warn(record, "no-pauses", "the program printed no GC trace and is not a Go executable, so its collections are unknown")
		return nil
	}
	facts.Timed = true // Even a program that never collected has an MMU.
	summary.Fill(record, facts)
	message := "Go's heap limit is GOMEMLIMIT, which is soft and also covers stacks and the runtime's own memory"
	if peak > g.limit {
		message += "; the heap passed it, and reached " + gcengine.FormatSize(peak)
	}
	warn(record, "soft-heap-limit", message)
	return nil
}
