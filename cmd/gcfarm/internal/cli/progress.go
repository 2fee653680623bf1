package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"sync/atomic"
	"time"

	"github.com/vbauerster/mpb/v8"
	"github.com/vbauerster/mpb/v8/decor"

	"github.com/gcfarm/gcfarm/cmd/gcfarm/internal/client"
	"github.com/gcfarm/gcfarm/coordinator"
	"github.com/gcfarm/gcfarm/store/trial"
)

const (
	pollInterval = 250 * time.Millisecond
	// logInterval spaces the lines of progress where there is no terminal.
	logInterval = 10 * time.Second
	// outageLimit is how long a wait outlasts a coordinator that does not answer.
	outageLimit = 10 * time.Minute
)

// followSweep shows a sweep's progress until it ends, and returns its last
// known status. It rides out a restart of the coordinator.
func followSweep(ctx context.Context, log io.Writer, status coordinator.SweepStatus, poll func() (coordinator.SweepStatus, error)) (coordinator.SweepStatus, error) {
	display := newProgress(log)
	defer display.close()
	for answered := time.Now(); ; {
		if display.update(status); status.State != coordinator.Running {
			return status, nil
		}
		select {
		case <-ctx.Done():
			return status, ctx.Err()
		case <-time.After(pollInterval):
		}
		switch next, err := poll(); {
		case err == nil:
			status, answered = next, time.Now()
		case client.Temporary(err) && time.Since(answered) < outageLimit:
			display.note("the coordinator does not answer; still waiting")
		default:
			return status, err
		}
	}
}

// sweepOutcome sums up a sweep that has ended. Running out of memory or time is
// a finding; a crash or a wrong checksum is a failure.
func sweepOutcome(log io.Writer, s coordinator.SweepStatus) error {
	summary := fmt.Sprintf("sweep %s is %s: %s", s.ID, s.State, describeStatuses(s.Statuses))
	if s.State != coordinator.Done || s.Statuses[trial.Crashed]+s.Statuses[trial.WrongChecksum] > 0 {
		return errors.New(summary)
	}
	fmt.Fprintln(log, plain(summary))
	return nil
}

// progress is a bar on a terminal, and a line now and then anywhere else.
type progress struct {
	log io.Writer
	// bars and bar are nil without a terminal.
	bars    *mpb.Progress
	bar     *mpb.Bar
	caption atomic.Pointer[string]
	logged  time.Time
	noted   map[string]bool
}

func newProgress(log io.Writer) *progress {
	p := &progress{log: log, logged: time.Now(), noted: map[string]bool{}}
	if isTerminal(log) {
		p.caption.Store(new(string))
		p.bars = mpb.New(mpb.WithOutput(log), mpb.WithWidth(32))
		p.bar = p.bars.AddBar(0, mpb.AppendDecorators(decor.Any(func(decor.Statistics) string { return *p.caption.Load() })))
		p.log = p.bars // prints above the bar
	}
	return p
}

func (p *progress) update(s coordinator.SweepStatus) {
	for _, note := range sweepNotes(s) {
		p.note(note)
	}
	p.show(describeProgress(s), int64(s.Finished), int64(s.Total))
}

func (p *progress) show(caption string, done, total int64) {
	if p.bar != nil {
		p.caption.Store(&caption)
		p.bar.SetTotal(total, false)
		p.bar.SetCurrent(done)
	} else if time.Since(p.logged) >= logInterval {
		fmt.Fprintln(p.log, caption)
		p.logged = time.Now()
	}
}

// note prints a message once, whatever count of trials follows it in brackets.
func (p *progress) note(message string) {
	key := message
	if i := strings.LastIndex(message, " ("); i >= 0 {
		key = message[:i]
	}
	if !p.noted[key] {
		p.noted[key] = true
		fmt.Fprintln(p.log, plain(message))
	}
}

func (p *progress) close() {
	if p.bar != nil {
		p.bar.Abort(true)
		p.bars.Wait()
	}
}
