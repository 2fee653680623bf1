package runtimes

import (
	"cmp"
	"maps"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/gcfarm/gcfarm/gcengine"
	"github.com/gcfarm/gcfarm/internal/gclog"
	"github.com/gcfarm/gcfarm/store/trial"
)

// monoAdapter runs Mono. Its log has no times, but shares standard output with
// the markers of a round: stamping each line as it is read keeps their order.
type monoAdapter struct {
	parser  *gclog.Mono
	events  []gclog.Event
	now     int64
	dumping bool
}

// monoNursery is the nursery of a Mono that is given none.
const monoNursery = 4 * mib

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

func (m *monoAdapter) configure(p *plan) (flags, env []string, err error) {
	// Mono ignores a size with a unit such as MiB, and rounds others up to a page.
	heap := p.spec.HeapBytes &^ int64(os.Getpagesize()-1)
	options := p.tuning()
	nursery, _ := strconv.ParseInt(options["nursery-size"], 10, 64)
	if nursery = cmp.Or(nursery, monoNursery); heap < 4*nursery {
		return nil, nil, failf(trial.OutOfMemory, "Mono needs a heap of four times its nursery of %s, and would quietly take more than %s",
			gcengine.FormatSize(nursery), gcengine.FormatSize(p.spec.HeapBytes))
	}
	params := []string{"max-heap-size=" + strconv.FormatInt(heap, 10)}
	for _, name := range slices.Sorted(maps.Keys(options)) {
		params = append(params, name+"="+options[name])
	}
	return nil, []string{
		"MONO_GC_PARAMS=" + strings.Join(params, ","), "MONO_LOG_LEVEL=debug", "MONO_LOG_MASK=gc",
		// An abort would otherwise start a debugger, and leave a report in the program's folder.
		"MONO_DEBUG=no-gdb-backtrace", "MONO_CRASH_NOFILE=1",
	}, nil
}

func (m *monoAdapter) observe(line []byte, at int64) (bool, error) {
	m.now = at
	switch {
	case m.parser.Line(line):
		return true, nil
	case containsAny(line, "In environment variable `MONO_GC_PARAMS'"):
		return false, failf(trial.Unsupported, "Mono would ignore an option: %s", line)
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
