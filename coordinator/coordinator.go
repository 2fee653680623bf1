package coordinator

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"sync"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/gcfarm/gcfarm/internal/wire"
	"github.com/gcfarm/gcfarm/store/tables"
)

// Coordinator runs a farm. It is safe for concurrent use. Where a method takes a
// ref, that is a sweep's ID, a unique prefix of one, or "latest".
//
// The store is the truth, and memory and NATS are caches of it:
//
//  1. Submit commits a sweep and its cells before it returns.
//  2. Every change of state is one transaction, which ends by dispatching as many
//     trials as the queues have room for. A dispatched trial is a task in the
//     store first, and a message in NATS afterwards. If the commit fails, memory
//     is loaded anew from the store.
//  3. A worker holds a job's message as a lease, and its heartbeats name the
//     trial. A job that is delivered again runs only if the coordinator grants
//     the claim, which is where attempts are counted.
//  4. Results are committed in batches and acknowledged afterwards. A result is
//     stored only while its task exists, and removes it, so the first one stands.
//  5. Recovery compares the tasks with NATS, and dispatches again what is neither
//     queued nor running nor on its way back.
type Coordinator struct {
	config  Config
	log     *slog.Logger
	store   *tables.DB
	nc      *nats.Conn
	roster  *roster
	queues  *queues
	metrics *metrics

	// work asks for a change that only schedules.
	work chan struct{}
	// storeFault is why the last change failed, until one succeeds.
	storeFault atomic.Pointer[error]

	// mu guards the fields below, and is held across each change's commit.
	mu sync.Mutex
	// runs holds the sweeps that have not ended, unless stale is set.
	runs  map[string]*run
	stale bool
	// turns counts dispatches, so that sweeps can take turns.
	turns uint64

	subscriptions []*nats.Subscription
	stop          context.CancelFunc
	loops         sync.WaitGroup
}

// start takes a config that has its defaults filled in.
func start(s *tables.DB, nc *nats.Conn, config Config) (*Coordinator, error) {
	if rival, err := nc.Request(wire.CoordinatorSubject, nil, time.Second); err == nil {
		return nil, fmt.Errorf("another coordinator, on host %q, uses this NATS already; a farm has one, and each farm needs a NATS account of its own", rival.Data)
	}
	js, err := jetstream.New(nc, jetstream.WithPublishAsyncTimeout(requestTimeout))
	if err != nil {
		return nil, err
	}
	c := &Coordinator{config: config, log: config.Logger, store: s, nc: nc, work: make(chan struct{}, 1)}
	c.queues = newQueues(js, config)
	c.metrics = newMetrics(c)
	if err := c.load(); err != nil {
		return nil, err
	}
	_, err = c.find("latest")
	c.roster = newRoster(config.Lease, err == nil)

	ctx, stop := context.WithCancel(context.Background())
	c.stop = stop
	host, _ := os.Hostname() // only for a rival's error message
	for subject, handler := range map[string]nats.MsgHandler{
		wire.HeartbeatSubject:   c.onHeartbeat,
		wire.ClaimSubject:       c.onClaim,
		wire.CoordinatorSubject: func(msg *nats.Msg) { _ = msg.Respond([]byte(host)) },
	} {
		sub, err := nc.Subscribe(subject, handler)
		if err != nil {
			c.Close()
			return nil, fmt.Errorf("subscribe to %s: %w", subject, err)
		}
		c.subscriptions = append(c.subscriptions, sub)
	}
	c.loops.Go(func() { c.scheduleLoop(ctx) })
	c.loops.Go(func() { c.transportLoop(ctx) })
	c.loops.Go(func() { c.resultLoop(ctx) })
	return c, nil
}

// Close stops scheduling. Trials that are running go on, and the next
// coordinator of this store collects them.
func (c *Coordinator) Close() {
	for _, sub := range c.subscriptions {
		_ = sub.Unsubscribe() // fails only on a closed connection
	}
	c.stop()
	c.loops.Wait()
}

// Ready returns nil if sweeps can make progress, and otherwise the reason, such
// as a lost connection or a full disk.
func (c *Coordinator) Ready() error {
	if fault := c.storeFault.Load(); fault != nil {
		return *fault
	}
	if !c.nc.IsConnected() {
		return errors.New("not connected to NATS")
	}
	if fault := c.queues.fault.Load(); fault != nil {
		return *fault
	}
	return nil
}

// scheduleLoop advances the sweeps when something other than a result may have
// unblocked them: a worker came or went, or time passed.
func (c *Coordinator) scheduleLoop(ctx context.Context) {
	interval := min(wire.HeartbeatInterval(c.config.Lease), 500*time.Millisecond)
	ticker := time.NewTicker(interval)
	defer ticker.Stop()
	for {
		select {
		case <-ctx.Done():
			return
		case <-c.work:
		case <-ticker.C:
		}
		for _, name := range c.roster.expire() {
			c.log.Warn("worker lost", "worker", name)
		}
		// A failure is logged and retried on the next tick.
		_ = c.change(func(*change) error { return nil })
	}
}

func (c *Coordinator) scheduleSoon() {
	select {
	case c.work <- struct{}{}:
	default:
	}
}

// rollCall asks all workers for a heartbeat, which only hastens the next one.
func (c *Coordinator) rollCall() { _ = c.nc.Publish(wire.RollCallSubject, nil) }

func (c *Coordinator) respond(msg *nats.Msg, answer wire.Message) {
	data, err := wire.Encode(answer)
	if err == nil {
		err = msg.Respond(data)
	}
	if err != nil {
		c.log.Debug("a worker got no answer", "subject", msg.Subject, "error", err)
	}
}
