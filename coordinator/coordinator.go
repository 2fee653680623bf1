package coordinator

import (
	"cmp"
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
	"github.com/gcfarm/gcfarm/store"
)

// The errors that callers can tell apart with errors.Is.
var (
	ErrNotFound = store.ErrNotFound
	ErrNoSpace  = store.ErrNoSpace
	ErrInvalid  = errors.New("invalid request")
	ErrConflict = errors.New("conflict")
)

// classified gives an error one of the kinds above without changing its text.
type classified struct{ kind, err error }

func (e classified) Error() string   { return e.err.Error() }
func (e classified) Unwrap() []error { return []error{e.kind, e.err} }

// The defaults of Config, and the shortest lease that leaves time for a heartbeat.
const (
	DefaultLease         = 30 * time.Second
	DefaultArtifactLimit = 256 << 20
	MinLease             = 500 * time.Millisecond
)

// Config holds a coordinator's settings. The zero value of each is its default.
type Config struct {
	// Lease is how long a silent worker keeps its trial.
	Lease time.Duration
	// ArtifactLimit bounds the bytes of one trial's artifacts together.
	ArtifactLimit int64
	// Replicas is the number of NATS servers that hold each stream.
	Replicas int
	Logger   *slog.Logger
}

// Coordinator runs a farm. It is safe for concurrent use.
type Coordinator struct {
	config  Config
	log     *slog.Logger
	store   *store.Store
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

// Start resumes the sweeps in a store, and schedules them over a connection that
// reconnects by itself. NATS need not be up yet. The caller closes the
// coordinator first, and the connection and the store after it.
func Start(s *store.Store, nc *nats.Conn, config Config) (*Coordinator, error) {
	config.Lease = cmp.Or(config.Lease, DefaultLease)
	config.ArtifactLimit = cmp.Or(config.ArtifactLimit, DefaultArtifactLimit)
	config.Replicas = cmp.Or(config.Replicas, 1)
	config.Logger = cmp.Or(config.Logger, slog.New(slog.DiscardHandler))
	if config.Lease < MinLease {
		return nil, fmt.Errorf("a lease of %v is too short; the minimum is %v", config.Lease, MinLease)
	}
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

// Ready returns nil if sweeps can make progress, and otherwise the reason.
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
