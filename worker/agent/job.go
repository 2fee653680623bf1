package agent

import (
	"context"
	"errors"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/gcfarm/gcfarm/internal/scratch"
	"github.com/gcfarm/gcfarm/internal/wire"
	"github.com/gcfarm/gcfarm/store/trial"
)

// announceAfter is how long a trial runs before it is worth a heartbeat.
const announceAfter = 20 * time.Millisecond

// A lease is the job that the worker holds. The agent's mutex guards it.
type lease struct {
	msg       *nats.Msg
	activity  wire.Activity
	stop      context.CancelCauseFunc
	announced bool
}

func (a *agent) takeJobs(ctx context.Context) {
	for ctx.Err() == nil {
		if msg := a.fetch(ctx); msg != nil {
			a.handle(ctx, msg)
		} else {
			a.wake.await(ctx, a.interval())
		}
	}
}

func (a *agent) handle(ctx context.Context, msg *nats.Msg) {
	var job wire.Job
	if err := wire.Decode(msg.Data, &job); err != nil {
		err = errors.Join(err, wire.SetAside(a.nc, msg.Subject, msg.Data, err), msg.Term())
		a.log.Warn("set aside an unreadable job", "subject", msg.Subject, "error", err)
		return
	}
	verdict := wire.VerdictRun
	meta, err := msg.Metadata()
	if redelivered := err != nil || meta.NumDelivered > 1; redelivered || job.Confirm {
		ruling := a.claim(ctx, job.Ticket, redelivered)
		verdict, job.Attempt = ruling.Verdict, ruling.Attempt
	}
	if verdict == wire.VerdictDrop || verdict == wire.VerdictRun && a.run(ctx, msg, &job) {
		// Should this be lost, the job comes back and is dropped.
		_ = msg.Ack()
	}
}

// claim asks whether to run a job. With no answer, the job waits.
func (a *agent) claim(ctx context.Context, ticket wire.Ticket, redelivered bool) wire.Ruling {
	var ruling wire.Ruling
	answer, err := a.ask(ctx, wire.ClaimSubject, &wire.Claim{Ticket: ticket, WorkerID: a.config.Worker.ID, Redelivered: redelivered})
	if err != nil || wire.Decode(answer, &ruling) != nil {
		return wire.Ruling{Verdict: wire.VerdictWait}
	}
	return ruling
}

// run runs a job and reports whether the coordinator has all that it needs of it.
func (a *agent) run(workerCtx context.Context, msg *nats.Msg, job *wire.Job) bool {
	// wanted ends on the coordinator's word, and ctx also when the worker stops.
	wanted, stop := context.WithCancelCause(context.WithoutCancel(workerCtx))
	defer stop(nil)
	ctx, cancel := context.WithCancel(workerCtx)
	defer cancel()
	defer context.AfterFunc(wanted, cancel)()
	held := &lease{msg: msg, stop: stop, activity: wire.Activity{
		ID: job.Trial, Sweep: job.Sweep, Spec: job.Spec, Build: job.Spec.Build, Probe: job.Probe, Since: time.Now().UTC(),
	}}
	defer a.hold(held)()

	assignment := Assignment{Spec: job.Spec, Started: func(cpus []int) { a.place(held, cpus) }}
	var dirErr error
	if len(job.Spec.Artifacts) > 0 {
		var remove func()
		if assignment.ArtifactDir, remove, dirErr = scratch.New("artifacts"); dirErr == nil {
			defer remove()
		} else {
			assignment.Spec.Artifacts = nil
		}
	}
	record := a.config.Execute(ctx, assignment)
	record.Worker, record.Attempt = a.config.Worker.Name, job.Attempt
	if dirErr != nil {
		record.Warnings = append(record.Warnings, artifactLost("the artifacts", dirErr))
	}

	// A stopping worker still gets a moment to deliver, and one to hand back.
	moment := func() (context.Context, func()) {
		ctx, giveUp := context.WithCancel(wanted)
		stop := context.AfterFunc(workerCtx, func() { time.AfterFunc(partingTimeout, giveUp) })
		return ctx, func() { stop(); giveUp() }
	}
	// The signal that stops the worker may have reached the trial first.
	if stopped := workerCtx.Err() != nil && (record.Status == trial.Cancelled || record.Status == trial.Crashed); !stopped && wanted.Err() == nil {
		parting, release := moment()
		defer release()
		if a.deliver(parting, held, job, &record, assignment.ArtifactDir) {
			a.log.Info("trial finished", "trial", job.Trial, "collector", job.Spec.Collector, "workload", job.Spec.Workload,
				"status", record.Status, "took", time.Since(held.activity.Since).Round(time.Millisecond))
			a.mu.Lock()
			defer a.mu.Unlock()
			a.completed++
			return true
		}
	}
	if wanted.Err() != nil {
		a.log.Info("stopped a trial that is no longer wanted", "trial", job.Trial)
		return true
	}
	a.log.Info("handing the trial back", "trial", job.Trial)
	parting, release := moment()
	defer release()
	return a.send(parting, held, &wire.Result{Ticket: job.Ticket, HandedBack: true}) == nil
}

// hold makes heartbeats name a lease until release is called.
func (a *agent) hold(l *lease) (release func()) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.held = l
	timer := time.AfterFunc(announceAfter, a.beat.raise)
	return func() {
		timer.Stop()
		a.mu.Lock()
		defer a.mu.Unlock()
		if a.held = nil; l.announced {
			a.beat.raise()
		}
	}
}

func (a *agent) place(l *lease, cpus []int) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if l.activity.CPUList = cpus; l.announced {
		a.beat.raise()
	}
}

// keepLease extends the lease on its own goroutine, since a heartbeat can wait
// long for a coordinator that is not there.
func (a *agent) keepLease(ctx context.Context) {
	for sleep(ctx, a.interval()) {
		a.mu.Lock()
		held := a.held
		a.mu.Unlock()
		if held != nil {
			// If this fails the job is redelivered, and the heartbeat defends it.
			_ = held.msg.InProgress()
		}
	}
}
