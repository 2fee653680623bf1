package runtimes

import (
	"context"
	"debug/buildinfo"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/gcfarm/gcfarm/gcengine"
	"github.com/gcfarm/gcfarm/internal/catalog"
	"github.com/gcfarm/gcfarm/internal/gclog"
	"github.com/gcfarm/gcfarm/store/trial"
)

// goAdapter runs a Go program. Its trace comes on standard error, on a clock
// that starts with the program.
type goAdapter struct {
	plan   *plan
	parser *gclog.GoTrace
	events []gclog.Event
	limit  int64
	// traces counts the processes that printed a first cycle.
	traces int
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

func (g *goAdapter) configure(_ context.Context, p *plan) (catalog.Settings, error) {
	g.plan, g.limit = p, p.spec.HeapBytes
	env := p.choice().Settings().Env
	debug := slices.DeleteFunc([]string{p.program.Env["GODEBUG"], lookup(env, "GODEBUG"), "gctrace=1"}, func(s string) bool { return s == "" })
	env = slices.DeleteFunc(env, func(entry string) bool { return strings.HasPrefix(entry, "GODEBUG=") })
	return catalog.Settings{Env: append(env, "GOMAXPROCS="+strconv.Itoa(p.spec.CPUs), "GODEBUG="+strings.Join(debug, ","))}, nil
}

func (*goAdapter) deliver(s catalog.Settings) (catalog.Settings, error) { return s, nil }

func (g *goAdapter) logFile() string { return g.plan.printedLog() }

// goVersionOf returns the Go release that built an executable, or "" for any other file.
func goVersionOf(path string) string {
	info, err := buildinfo.ReadFile(path)
	if err != nil {
		return ""
	}
	return strings.TrimPrefix(info.GoVersion, "go")
}

// goExecutable returns the file that was started, or the Go program that it launched.
func (p *plan) goExecutable(worker *member) string {
	if goVersionOf(worker.executable) != "" {
		return worker.executable
	}
	return p.launcherPath
}

func (g *goAdapter) attribute(w work, record *trial.Record) (*member, error) {
	direct := goVersionOf(g.plan.launcherPath) != ""
	worker, err := soleWorker(w, direct, g.plan.choice().Settings().Env[:2])
	if !g.plan.portable {
		record.Runtime.Version = goVersionOf(g.plan.goExecutable(worker))
	}
	if err == nil && g.traces > 1 {
		err = failf(trial.Unsupported, "%d processes printed GC traces, which cannot be told apart; run the one that does the work", g.traces)
	}
	return worker, err
}

// excess says how far the heap went over its limit among some events, and what was live.
func (g *goAdapter) excess(events []gclog.Event) (message string, live int64) {
	var peak int64
	for _, e := range events {
		switch e.Kind {
		case gclog.Occupancy:
			peak = max(peak, e.Bytes)
		case gclog.Live:
			live = max(live, e.Bytes)
		default:
		}
	}
	if peak <= g.limit {
		return "", live
	}
	return fmt.Sprintf("the heap went %s over its limit of %s, and %s was live",
		gcengine.FormatSize(peak-g.limit), gcengine.FormatSize(g.limit), gcengine.FormatSize(live)), live
}

func (g *goAdapter) observe(line []byte, at int64) (bool, error) {
	known := len(g.events)
	if !g.parser.Line(line) {
		if containsAny(line, "fatal error: runtime: out of memory", "fatal error: out of memory") {
			return false, failf(trial.OutOfMemory, "%s", line)
		}
		return false, nil
	}
	if containsAny(line, "gc 1 @") {
		g.traces++
	}
	for _, e := range g.events[known:] {
		g.origin = min(g.origin, at-e.End)
	}
	// Go carries on above its limit, and would beat collectors that keep to theirs.
	if message, live := g.excess(g.events[known:]); live > g.limit {
		return true, failf(trial.OutOfMemory, "%s", message)
	}
	return true, nil
}

func (g *goAdapter) measure(window gclog.Window, record *trial.Record) error {
	summary := gclog.NewSummary(gclog.Pause, &window)
	var within []gclog.Event
	for _, e := range g.events {
		e.End += g.origin
		summary.Add(e)
		if window.Start <= e.End && e.End <= window.End {
			within = append(within, e)
		}
	}
	facts := g.parser.Finish()
	if facts.Lines == 0 && record.Runtime.Version == "" {
		warn(record, "no-pauses", "the program printed no GC trace and is not a Go executable, so its collections are unknown")
		return nil
	}
	facts.Timed = true // Even a program that never collected has an MMU.
	summary.Fill(record, facts)
	warn(record, "soft-heap-limit", "Go's heap limit is GOMEMLIMIT, which is soft and also covers stacks and the runtime's own memory")
	if message, _ := g.excess(within); message != "" {
		warn(record, "over-heap-limit", message)
	}
	return nil
}
