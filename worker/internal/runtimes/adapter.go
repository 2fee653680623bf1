package runtimes

import (
	"github.com/gcfarm/gcfarm/internal/catalog"
	"github.com/gcfarm/gcfarm/internal/gclog"
	"github.com/gcfarm/gcfarm/store/trial"
)

// An adapter knows one kind of runtime, for the length of one trial.
type adapter interface {
	// configure turns heap, CPUs and options into flags and environment variables.
	configure(p *plan) (flags, env []string, err error)
	// observe sees each line of output, at the time when it was read. It reports
	// whether the line was the collector's log, and returns an error if the line
	// shows that the trial has failed.
	observe(line []byte, at int64) (logged bool, err error)
	// measure fills a record with what the collector did within a window of the
	// monotonic clock. The process has ended by then.
	measure(window gclog.Window, record *trial.Record) error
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
