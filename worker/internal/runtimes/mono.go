package runtimes

import (
	"cmp"
	"context"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/gcfarm/gcfarm/gcengine"
	"github.com/gcfarm/gcfarm/internal/catalog"
	"github.com/gcfarm/gcfarm/internal/gclog"
	"github.com/gcfarm/gcfarm/store/trial"
)

// monoAdapter runs Mono. Its log has no times, but shares standard output with
// the markers of a round: stamping each line as it is read keeps their order.
type monoAdapter struct {
	plan    *plan
	parser  *gclog.Mono
	events  []gclog.Event
	now     int64
	dumping bool
}

const (
	// monoNursery is the nursery of a Mono that is given none.
	monoNursery = 4 * mib
	// monoParallelNursery is the smallest that it collects in parallel.
	monoParallelNursery = 16 * mib
)

// monoAbort matches the ways in which Mono aborts when small objects fill the
// heap: it has no room for the exception, or its collector has none to work in.
var monoAbort = regexp.MustCompile(`^(\* Assertion at .*(Could not allocate \d+ bytes|!sgen_concurrent_collection_in_progress)|` +
	`Memory shouldn't run out in worker thread)`)

func newMonoAdapter() *monoAdapter {
	m := &monoAdapter{}
	m.parser = gclog.NewMono(func(e gclog.Event) {
		// A summary places a pause by its middle, and the line's place is all that is known.
		e.End = m.now + e.Duration/2
		m.events = append(m.events, e)
	})
	return m
}

func (m *monoAdapter) configure(_ context.Context, p *plan) (catalog.Settings, error) {
	m.plan = p
	s := p.choice().Settings()
	s.Env = append(s.Env, "MONO_LOG_LEVEL=debug", "MONO_LOG_MASK=gc",
		// An abort would otherwise start a debugger, and leave a report in the program's folder.
		"MONO_DEBUG=no-gdb-backtrace", "MONO_CRASH_NOFILE=1")
	nursery, minor, major := cmp.Or(p.size("nursery-size"), monoNursery), p.options["minor"], p.options["major"]
	// Mono cannot be asked what took effect, so these are the cases in which it is known to differ.
	switch {
	case p.spec.HeapBytes < 4*nursery:
		return s, failf(trial.OutOfMemory, "Mono needs a heap of four times its nursery of %s, and would quietly take more than %s",
			gcengine.FormatSize(nursery), gcengine.FormatSize(p.spec.HeapBytes))
	case minor == "simple-par" && p.spec.CPUs == 1:
		return s, changed("minor", minor, "Mono", "simple on one CPU")
	case minor == "simple-par" && nursery < monoParallelNursery:
		return s, changed("minor", minor, "Mono", "simple with a nursery-size under "+gcengine.FormatSize(monoParallelNursery))
	case major == "marksweep-conc-par" && p.spec.CPUs == 1:
		return s, changed("major", major, "Mono", "marksweep-conc on one CPU")
	}
	return s, nil
}

func (m *monoAdapter) deliver(s catalog.Settings) (catalog.Settings, error) {
	if len(m.plan.program.Command) > 0 && len(s.Flags) > 0 {
		s = catalog.Settings{Env: append(s.Env, "MONO_ENV_OPTIONS="+joinOptions(s.Flags))}
	}
	return s, nil
}

func (m *monoAdapter) logFile() string { return m.plan.printedLog() }

func (m *monoAdapter) attribute(w work, _ *trial.Record) (*member, error) {
	worker, err := soleWorker(w, len(m.plan.program.Command) == 0, m.plan.choice().Settings().Env[:1])
	if err == nil && worker.executable != "" && len(m.plan.program.Command) > 0 && !strings.HasPrefix(filepath.Base(worker.executable), "mono") {
		err = failf(trial.Unsupported, "the command's work was done by %s, and not by Mono", filepath.Base(worker.executable))
	}
	return worker, err
}

func (m *monoAdapter) observe(line []byte, at int64) (bool, error) {
	m.now = at
	switch {
	case m.parser.Line(line):
		return true, nil
	case containsAny(line, "In environment variable `MONO_GC_PARAMS'"):
		return false, refusal{failf(trial.Unsupported, "Mono would ignore an option: %s", line)}
	case containsAny(line, "System.OutOfMemoryException", "Garbage collector could not allocate"):
		return false, failf(trial.OutOfMemory, "%s", line)
	case monoAbort.Match(line):
		return false, failf(trial.OutOfMemory, "Mono aborted at its heap limit: %s", line)
	case containsAny(line, "Native stacktrace:"), m.dumping:
		// The addresses that follow would push the cause out of a crash's message.
		m.dumping = true
		return true, nil
	}
	return false, nil
}

func (m *monoAdapter) measure(window gclog.Window, record *trial.Record) error {
	summary := gclog.NewSummary(gclog.Pause, &window)
	for _, e := range m.events {
		summary.Add(e)
	}
	summary.Fill(record, m.parser.Finish())
	return nil
}
