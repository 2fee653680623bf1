package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"sync"
	"time"

	"github.com/gcfarm/gcfarm/cmd/gcfarm/internal/client"
	"github.com/gcfarm/gcfarm/coordinator"
	"github.com/gcfarm/gcfarm/internal/measure"
	"github.com/gcfarm/gcfarm/internal/report/analysis"
	"github.com/gcfarm/gcfarm/internal/tune"
	"github.com/gcfarm/gcfarm/store/trial"
)

// tuning runs the rounds of a plan for each hardware class, side by side.
type tuning struct {
	id     string
	start  time.Time
	budget time.Duration
	// output, if set, gets each record as its round ends.
	output io.Writer

	mu      sync.Mutex
	records []trial.Record
	display *progress
	// standings has a few words on each class.
	standings []string
}

// run returns once every class has an answer, has failed, or has been interrupted.
func (t *tuning) run(ctx context.Context, log io.Writer, farm tuningFarm, plans []tune.Plan) error {
	t.display, t.standings = newProgress(log), make([]string, len(plans))
	defer t.display.close()
	errs := make([]error, len(plans))
	var classes sync.WaitGroup
	for i, p := range plans {
		classes.Go(func() {
			if errs[i] = t.runClass(ctx, farm, p, i); errs[i] != nil && len(plans) > 1 {
				errs[i] = fmt.Errorf("on %s: %w", p.Space.Base.Hardware, errs[i])
			}
		})
	}
	classes.Wait()
	return errors.Join(append(errs, ctx.Err())...)
}

func (t *tuning) runClass(ctx context.Context, farm tuningFarm, p tune.Plan, class int) error {
	var steps []tune.Step
	var leader string
	for last := t.start; ctx.Err() == nil; {
		round, err := p.Next(steps)
		if round == nil {
			return err
		}
		source, err := p.Sweep(t.id, len(steps), round)
		if err != nil {
			return err
		}
		doing := map[tune.Phase]string{tune.Probe: "measuring the baseline", tune.Race: "racing", tune.Simplify: "simplifying", tune.Prove: "proving"}[round.Phase]
		records, err := t.runRound(ctx, farm, source, last.Add(round.Limit), func(s coordinator.SweepStatus) { t.show(class, s, doing+leader) })
		if err != nil {
			return err
		}
		now := time.Now()
		steps, last = append(steps, tune.Step{Phase: round.Phase, Records: records, Took: now.Sub(last)}), now
		if r := tune.Judge(p.Goal, steps); r != nil && r.Best != nil && round.Phase != tune.Probe {
			leader = fmt.Sprintf("; after %s, %s leads", analysis.Plural(r.Trials, "trial"), r.Best.Name())
		}
	}
	return nil
}

// runRound runs one sweep, and cancels it at the deadline or on an interrupt. Either
// way it returns the trials.
func (t *tuning) runRound(ctx context.Context, farm tuningFarm, source []byte, deadline time.Time, show func(coordinator.SweepStatus)) ([]trial.Record, error) {
	// A request outlives an interrupt, so that no sweep is left running unknown.
	const grace, slowestPoll = 15 * time.Second, 100 * time.Millisecond
	patient, stop := context.WithCancel(context.WithoutCancel(ctx))
	defer stop()
	waiting, stopWaiting := context.WithDeadline(ctx, deadline)
	defer stopWaiting()
	defer context.AfterFunc(waiting, func() { time.AfterFunc(grace, stop) })()

	status, err := farm.Submit(patient, source)
	if err != nil {
		return nil, err
	}
	id, place := status.ID, tune.Place(status.Labels)
	for wait := 5 * time.Millisecond; status.State == coordinator.Running; wait = min(2*wait, slowestPoll) {
		show(status)
		ask := farm.Sweep
		if time.Sleep(wait); waiting.Err() != nil {
			ask = farm.Cancel
		}
		switch next, err := ask(patient, id); {
		case err == nil:
			status = next
		case !client.Temporary(err) || patient.Err() != nil:
			return nil, fmt.Errorf("sweep %s may still run, and 'gcfarm cancel %s' stops it: %w", id, id, err)
		}
	}
	var records []trial.Record
	for record, err := range farm.Trials(patient, id) {
		if record.Tuning = place; err == nil {
			err = t.keep(&record)
		}
		if err != nil {
			return nil, err
		}
		records = append(records, record)
	}
	if status.State == coordinator.Cancelled && waiting.Err() == nil {
		return nil, fmt.Errorf("sweep %s was cancelled on the farm, which ends the tuning", id)
	}
	return records, nil
}

// keep writes a record out, and leaves of it what the search reads.
func (t *tuning) keep(record *trial.Record) (err error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.output != nil {
		err = printJSON(t.output, record)
	}
	*record = measure.WithoutHistograms(*record)
	record.Timeline, record.Retainers = nil, nil
	t.records = append(t.records, *record)
	return err
}

func (t *tuning) show(class int, s coordinator.SweepStatus, standing string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, wait := range s.Waiting {
		t.display.note("waiting for " + wait.Reason)
	}
	if t.standings[class] = standing; len(t.standings) > 1 {
		t.standings[class] = strings.Join(s.Hardware, "") + ": " + standing
	}
	spent := min(time.Since(t.start), t.budget)
	caption := fmt.Sprintf("%s left, %s", (t.budget - spent).Round(time.Second), strings.Join(t.standings, " | "))
	t.display.show(plain(caption), spent.Milliseconds(), t.budget.Milliseconds())
}
