package runtimes

import (
	"context"
	"slices"
	"strings"

	"github.com/gcfarm/gcfarm/internal/catalog"
	"github.com/gcfarm/gcfarm/internal/gclog"
	"github.com/gcfarm/gcfarm/store/trial"
)

// An adapter knows one kind of runtime, for the length of one trial.
type adapter interface {
	// configure returns the trial's settings, with what sets its CPUs and its log. It
	// fails if an option would not take effect.
	configure(ctx context.Context, p *plan) (catalog.Settings, error)
	// deliver returns the arguments and variables that take those to the runtime.
	deliver(s catalog.Settings) (catalog.Settings, error)
	// observe sees each line of output, at a time by which it had been written. It reports
	// whether the line was the runtime's log, and returns an error if the line
	// shows that the trial has failed.
	observe(line []byte, at int64) (logged bool, err error)
	// attribute returns the process that did the work, which is then the one that the
	// other methods describe, and an error if the trial's figures cannot be its own or
	// it did not run as it was asked to. The program has ended by then.
	attribute(w work, record *trial.Record) (*member, error)
	// measure fills a record with what the collector did within a window of the
	// monotonic clock.
	measure(window gclog.Window, record *trial.Record) error
	// logFile returns the path of the collector's log.
	logFile() string
}

func newAdapter(kind catalog.Kind) adapter {
	switch kind {
	case catalog.JVM:
		return &jvmAdapter{}
	case catalog.Mono:
		return newMonoAdapter()
	default:
		return newGoAdapter()
	}
}

// soleWorker attributes the work of a runtime that logs to the output, where nothing
// tells one process's lines from another's. So one process must have done most of
// the work: the first, if direct says that it is the runtime's own. It must also
// have had the variables of want.
func soleWorker(w work, direct bool, want []string) (*member, error) {
	m := w.tree.root
	if !direct {
		m = w.busiest()
	}
	if share := w.share(m); share < 0.5 {
		return m, failf(trial.Unsupported, "the program left %.0f%% of its CPU time to other processes, whose collections cannot be "+
			"told apart; run the one that does the work", 100*(1-share))
	}
	for _, entry := range want {
		name, value, _ := strings.Cut(entry, "=")
		if m.environ != nil && !slices.Contains(m.environ, entry) {
			return m, failf(trial.Unsupported, "the launcher's own %s=%s wins over the trial's %s; remove it from the launcher", name, m.variable(name), value)
		}
	}
	return m, nil
}

// changed is the failure of an option that a runtime does not take as it was given.
func changed(option, asked, runtime, effective string) error {
	return failf(trial.Unsupported, "%s=%s was asked for, and %s makes it %s", option, asked, runtime, effective)
}
