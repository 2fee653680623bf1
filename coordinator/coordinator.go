package coordinator

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/gcfarm/gcfarm/internal/wire"
	"github.com/gcfarm/gcfarm/store"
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
//     A large one stays with its worker, from which it is fetched as a parcel.
//  5. Recovery compares the tasks with NATS, and dispatches again what is neither
//     queued nor running nor on its way back.
type Coordinator struct {
	config  Config
	log     *slog.Logger
	file    *store.Store
	store   *tables.DB
	nc      *nats.Conn
	roster  *roster
	queues  *queues
	metrics *metrics

	health  *health
	rivalry *rivalry
	parcels *parcels

	// work asks for a change that only schedules, and deleted for space to be given back.
	work, deleted chan struct{}
	// life ends with Close, or with the reason why the coordinator cannot go on.
	life context.Context
	stop context.CancelCauseFunc

	// mu guards the fields below, and is held across each change's commit.
	mu sync.Mutex
	// runs holds the sweeps that have not ended, unless stale is set.
	runs  map[string]*run
	stale bool
	// turns counts dispatches, so that sweeps can take turns.
	turns uint64
	// setAside holds the damaged sweeps that have been logged.
	setAside map[string]bool

	subscriptions []*nats.Subscription
	loops         sync.WaitGroup
}

// Start resumes the sweeps in a store, and schedules them over a connection to a
// NATS server with JetStream, which need not be up yet. Connect with
// nats.MaxReconnects(-1) and nats.ReconnectBufSize(-1), so that the farm outlasts
// an outage and no message arrives late. A NATS account holds one farm, and Start
// fails if another coordinator answers there, or if the server is older than 2.10.
//
// The caller closes the coordinator first, and the connection and the store after it.
func Start(s *store.Store, nc *nats.Conn, config Config) (*Coordinator, error) {
	if err := cmp.Or(config.complete(), wire.CheckServer(nc)); err != nil {
		return nil, err
	}
	js, err := jetstream.New(nc, jetstream.WithPublishAsyncTimeout(requestTimeout))
	if err != nil {
		return nil, err
	}
	c := &Coordinator{
		config: config, log: config.Logger, file: s, store: s.Tables(), nc: nc, health: newHealth(), parcels: newParcels(),
		work: make(chan struct{}, 1), deleted: make(chan struct{}, 1), setAside: map[string]bool{},
	}
	if c.rivalry, err = newRivalry(nc); err != nil {
		return nil, err
	}
	c.queues = newQueues(js, config)
	c.metrics = newMetrics(c)
	if err := c.load(); err != nil {
		return nil, err
	}
	_, err = c.find("latest")
	c.roster = newRoster(config.Lease, err == nil)

	ctx, stop := context.WithCancelCause(context.Background())
	c.life, c.stop = ctx, stop
	for subject, handler := range map[string]nats.MsgHandler{
		wire.HeartbeatSubject:   c.ifLeading(c.onHeartbeat),
		wire.ClaimSubject:       c.ifLeading(c.onClaim),
		wire.ParcelSubject:      c.ifLeading(c.onParcel),
		wire.CoordinatorSubject: c.onRival,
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
	c.loops.Go(func() { c.parcelLoop(ctx) })
	c.loops.Go(func() { c.tidyLoop(ctx) })
	return c, nil
}

// Close stops scheduling. Trials that are running go on, and the next
// coordinator of this store collects them.
func (c *Coordinator) Close() {
	for _, sub := range c.subscriptions {
		_ = sub.Unsubscribe() // fails only on a closed connection
	}
	c.stop(errClosed)
	c.loops.Wait()
}

var errClosed = errors.New("the coordinator is closed")

// Life returns a context that ends when the coordinator is closed, or when it has
// met a rival or a NATS that is too old. Its cause says which. It is not promised.
func (c *Coordinator) Life() context.Context { return c.life }

// tidyLoop gives back the space of deleted sweeps, also of those before the start.
func (c *Coordinator) tidyLoop(ctx context.Context) {
	for {
		if shrunk, err := c.file.Tidy(ctx); err != nil && ctx.Err() == nil {
			c.log.Warn("cannot compact the store", "error", err)
		} else if shrunk > 0 {
			c.log.Info("compacted the store", "freed_bytes", shrunk)
		}
		for tidy := false; !tidy; {
			select {
			case <-ctx.Done():
				return
			case <-c.deleted:
				tidy = true
			case <-time.After(time.Minute):
			}
			c.file.KeepReserve()
		}
	}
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
		c.health.forgetUnless(c.awaited)
	}
}

func (c *Coordinator) scheduleSoon() { raise(c.work) }

// raise leaves a request in a channel with room for one.
func raise(signal chan<- struct{}) {
	select {
	case signal <- struct{}{}:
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
