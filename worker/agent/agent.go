// Package agent is a worker's side of the farm's protocol: heartbeats, taking one
// job at a time, keeping its lease and delivering its result. It knows nothing
// of how a trial runs. It is importable only so that tests can script a worker,
// and is not promised: any release may change it.
package agent

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"log/slog"
	"strings"
	"sync"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/gcfarm/gcfarm/internal/catalog"
	"github.com/gcfarm/gcfarm/internal/scratch"
	"github.com/gcfarm/gcfarm/internal/wire"
	"github.com/gcfarm/gcfarm/store/trial"
)

const (
	requestTimeout = 5 * time.Second
	retryInterval  = 250 * time.Millisecond
	// partingTimeout bounds what a stopping worker spends on its last messages.
	partingTimeout = 3 * time.Second
)

// Assignment is one trial for Config.Execute.
type Assignment struct {
	Spec trial.Spec
	// ArtifactDir is a folder of its own, if the spec asks for artifacts.
	ArtifactDir string
	// Started may be called with the trial's CPUs.
	Started func(cpus []int)
}

// Config describes a worker.
type Config struct {
	// Worker is announced as it is, with ID, StartedAt and the activity filled in.
	Worker  wire.Worker
	Catalog catalog.Catalog
	// Execute runs a trial. Once ctx ends it returns soon, with trial.Cancelled.
	Execute func(ctx context.Context, a Assignment) trial.Record
	Logger  *slog.Logger
}

// An agent is one worker's presence in a farm.
type agent struct {
	config Config
	log    *slog.Logger
	nc     *nats.Conn
	js     jetstream.JetStream

	// wake asks the job loop to look for work, and beat asks for a heartbeat.
	wake, beat signal

	// Only the job loop uses these.
	inbox  string
	pulled chan *nats.Msg
	turn   int

	mu        sync.Mutex
	orders    wire.Orders
	held      *lease
	completed int
}

// Run takes jobs until ctx ends, hands back the one that it holds, and returns
// nil. It returns an error if the coordinator refuses the worker.
func Run(ctx context.Context, nc *nats.Conn, config Config) error {
	js, err := jetstream.New(nc)
	if err = cmp.Or(err, wire.CheckServer(nc)); err != nil {
		return err
	}
	scratch.RemoveAbandoned()
	config.Worker.ID = strings.ToLower(rand.Text()[:12])
	config.Worker.StartedAt = time.Now().UTC()
	a := &agent{
		config: config, log: config.Logger, nc: nc, js: js,
		wake: make(signal, 1), beat: make(signal, 1), inbox: nc.NewInbox(), pulled: make(chan *nats.Msg, lateAnswers),
	}
	inbox, err := nc.ChanSubscribe(a.inbox, a.pulled)
	if err != nil {
		return err
	}
	defer func() { _ = inbox.Unsubscribe() }() // fails only on a closed connection
	for subject, handler := range map[string]nats.MsgHandler{
		wire.RollCallSubject:                     func(*nats.Msg) { a.beat.raise() },
		wire.WakeSubject(config.Worker.Hardware): a.onWake,
	} {
		sub, err := nc.Subscribe(subject, handler)
		if err != nil {
			return err
		}
		defer func() { _ = sub.Unsubscribe() }()
	}

	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	// Heartbeats outlive ctx, until the last trial has been handed back.
	alive, die := context.WithCancel(context.WithoutCancel(ctx))
	var background sync.WaitGroup
	background.Go(func() { stop(a.keepBeating(alive)) })
	background.Go(func() { a.keepLease(alive) })
	a.takeJobs(ctx)
	die()
	background.Wait()
	a.leave()
	if refusal, ok := errors.AsType[refusedError](context.Cause(ctx)); ok {
		return refusal
	}
	return nil
}

func (a *agent) onWake(msg *nats.Msg) {
	if string(msg.Data) == a.currentOrders().RoutesVersion {
		a.wake.raise()
	} else {
		a.beat.raise() // its answer brings the new routes, and wakes
	}
}

func (a *agent) currentOrders() wire.Orders {
	a.mu.Lock()
	defer a.mu.Unlock()
	return a.orders
}

// interval paces heartbeats, lease extensions and an idle worker's polling.
func (a *agent) interval() time.Duration {
	if lease := a.currentOrders().Lease; lease > 0 {
		return wire.HeartbeatInterval(lease)
	}
	return retryInterval
}

// patience is how long to wait for an answer that takes no work.
func (a *agent) patience() time.Duration {
	return min(requestTimeout, max(time.Second, 3*a.interval()))
}

// ask sends a request to the coordinator and returns the answer.
func (a *agent) ask(ctx context.Context, subject string, request wire.Message) ([]byte, error) {
	data, err := wire.Encode(request)
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, a.patience())
	defer cancel()
	reply, err := a.nc.RequestWithContext(ctx, subject, data)
	if err != nil {
		return nil, err
	}
	return reply.Data, nil
}

// A signal remembers one request, however often it is made.
type signal chan struct{}

func (s signal) raise() {
	select {
	case s <- struct{}{}:
	default:
	}
}

// await waits for the signal or the timeout, and reports whether ctx still lives.
// A nil signal never comes.
func (s signal) await(ctx context.Context, timeout time.Duration) bool {
	timer := time.NewTimer(timeout)
	defer timer.Stop()
	select {
	case <-ctx.Done():
	case <-s:
	case <-timer.C:
	}
	return ctx.Err() == nil
}

func sleep(ctx context.Context, d time.Duration) bool { return signal(nil).await(ctx, d) }
