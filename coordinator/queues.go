package coordinator

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/gcfarm/gcfarm/internal/wire"
)

const (
	requestTimeout = 5 * time.Second
	epochKey       = "gcfarm.epoch"
	// resultBatch is the most results that one commit stores.
	resultBatch = 512
	// objectAge clears the objects of results that never arrived.
	objectAge = 7 * 24 * time.Hour
	// maxPulls is how many workers can ask one queue at the same moment.
	maxPulls = 1 << 16
)

type outgoing struct {
	need wire.Need
	job  wire.Job
}

// queues is the farm's presence in JetStream. Only the transport loop changes it.
type queues struct {
	js     jetstream.JetStream
	config Config
	// results receives what workers deliver.
	results chan jetstream.Msg
	// posted says that the outbox is not empty.
	posted chan struct{}
	// fault is why the streams are not known to be in order, or nil.
	fault atomic.Pointer[error]

	work, resultStream jetstream.Stream
	// epoch is new with the work stream, and part of its consumers' names. A new
	// stream counts from 1 again, so a late acknowledgement to a consumer of the
	// same name would remove some other trial.
	epoch     string
	consuming jetstream.ConsumeContext

	mu      sync.Mutex
	outbox  []outgoing
	routes  map[wire.Need]string
	version string
}

func newQueues(js jetstream.JetStream, config Config) *queues {
	q := &queues{
		js: js, config: config, routes: map[wire.Need]string{},
		results: make(chan jetstream.Msg, resultBatch), posted: make(chan struct{}, 1),
	}
	q.fault.Store(new(errors.New("the queues are not set up yet")))
	return q
}

// post hands committed jobs to the transport loop.
func (q *queues) post(jobs []outgoing) {
	if len(jobs) == 0 {
		return
	}
	q.mu.Lock()
	defer q.mu.Unlock()
	q.outbox = append(q.outbox, jobs...)
	select {
	case q.posted <- struct{}{}:
	default:
	}
}

// routesFor returns the consumers whose needs an offer meets.
func (q *queues) routesFor(offer wire.Offer) (consumers []string, version string) {
	q.mu.Lock()
	defer q.mu.Unlock()
	for need, consumer := range q.routes {
		if offer.Meets(need) {
			consumers = append(consumers, consumer)
		}
	}
	slices.Sort(consumers)
	return consumers, q.version
}

func (q *queues) editRoutes(edit func(map[wire.Need]string)) {
	q.mu.Lock()
	defer q.mu.Unlock()
	edit(q.routes)
	q.version = rand.Text()[:8]
}

// setUp creates whatever is missing of the streams, and starts to take results.
// Results keep coming for as long as life lasts.
func (q *queues) setUp(ctx, life context.Context) (err error) {
	q.stopConsuming()
	if err := q.setUpWork(ctx); err != nil {
		return err
	}
	if q.resultStream, err = q.js.CreateOrUpdateStream(ctx, jetstream.StreamConfig{
		Name: wire.ResultStream, Subjects: []string{wire.ResultSubject}, Retention: jetstream.WorkQueuePolicy, Replicas: q.config.Replicas,
	}); err != nil {
		return err
	}
	if _, err := q.js.CreateOrUpdateStream(ctx, jetstream.StreamConfig{
		Name: wire.RejectedStream, Subjects: []string{wire.RejectedSubject}, MaxMsgs: 100, Replicas: q.config.Replicas,
	}); err != nil {
		return err
	}
	if _, err := q.js.CreateOrUpdateObjectStore(ctx, jetstream.ObjectStoreConfig{
		Bucket: wire.ObjectBucket, TTL: objectAge, Replicas: q.config.Replicas,
	}); err != nil {
		return err
	}
	// A new consumer delivers at once what its predecessor left unacknowledged.
	if err := deleteConsumers(ctx, q.resultStream, nil); err != nil {
		return err
	}
	consumer, err := q.resultStream.CreateConsumer(ctx, jetstream.ConsumerConfig{
		Durable: "coordinator-" + rand.Text()[:8], AckPolicy: jetstream.AckExplicitPolicy,
		AckWait: min(q.config.Lease, maxGrace), MaxAckPending: 4 * resultBatch,
	})
	if err != nil {
		return err
	}
	q.consuming, err = consumer.Consume(func(msg jetstream.Msg) {
		select {
		case q.results <- msg:
		case <-life.Done():
		}
	}, jetstream.PullMaxMessages(resultBatch), jetstream.PullExpiry(requestTimeout), jetstream.PullHeartbeat(requestTimeout/2))
	return err
}

func (q *queues) setUpWork(ctx context.Context) error {
	epoch := rand.Text()[:8]
	existing, err := q.js.Stream(ctx, wire.WorkStream)
	if err == nil {
		if kept := existing.CachedInfo().Config.Metadata[epochKey]; kept != "" {
			epoch = kept
		}
	} else if !errors.Is(err, jetstream.ErrStreamNotFound) {
		return err
	}
	work, err := q.js.CreateOrUpdateStream(ctx, jetstream.StreamConfig{
		Name: wire.WorkStream, Subjects: []string{wire.WorkSubjects}, Retention: jetstream.WorkQueuePolicy,
		Replicas: q.config.Replicas, Metadata: map[string]string{epochKey: epoch},
	})
	if err != nil {
		return err
	}
	q.work, q.epoch = work, epoch
	q.editRoutes(func(routes map[wire.Need]string) { clear(routes) })
	return nil
}

func (q *queues) stopConsuming() {
	if q.consuming != nil {
		q.consuming.Stop()
		q.consuming = nil
	}
}

// deleteConsumers deletes a stream's consumers, but for those to keep.
func deleteConsumers(ctx context.Context, stream jetstream.Stream, keep []string) error {
	lister := stream.ConsumerNames(ctx)
	var names []string
	for name := range lister.Name() {
		names = append(names, name)
	}
	if err := lister.Err(); err != nil {
		return err
	}
	for _, name := range names {
		if !slices.Contains(keep, name) {
			if err := stream.DeleteConsumer(ctx, name); err != nil && !errors.Is(err, jetstream.ErrConsumerNotFound) {
				return err
			}
		}
	}
	return nil
}

// route makes sure that a need has its consumer.
func (q *queues) route(ctx context.Context, need wire.Need) error {
	if q.routes[need] != "" {
		return nil
	}
	name := q.epoch + "-" + need.Token()
	_, err := q.work.CreateOrUpdateConsumer(ctx, jetstream.ConsumerConfig{
		Durable: name, Description: need.String(), FilterSubject: wire.WorkSubject(need.Token(), "*", "*"),
		AckPolicy: jetstream.AckExplicitPolicy, AckWait: q.config.Lease,
		MaxDeliver: -1, MaxAckPending: -1, MaxWaiting: maxPulls,
	})
	if err == nil {
		q.editRoutes(func(routes map[wire.Need]string) { routes[need] = name })
	}
	return err
}

// routeOnly gives exactly these needs a consumer, so that workers poll no queue
// of a sweep that has ended.
func (q *queues) routeOnly(ctx context.Context, needs map[wire.Need]bool) error {
	for need := range q.routes {
		if !needs[need] {
			q.editRoutes(func(routes map[wire.Need]string) { delete(routes, need) })
		}
	}
	return deleteConsumers(ctx, q.work, slices.Collect(maps.Values(q.routes)))
}

// flush publishes the outbox and wakes the workers. A job that does not arrive is
// found by recovery.
func (q *queues) flush(ctx context.Context) error {
	q.mu.Lock()
	jobs := q.outbox
	q.outbox = nil
	q.mu.Unlock()
	classes := map[string]bool{}
	acks := make([]jetstream.PubAckFuture, 0, len(jobs))
	for i := range jobs {
		need, job := jobs[i].need, &jobs[i].job
		if err := q.route(ctx, need); err != nil {
			return err
		}
		data, err := wire.Encode(job)
		if err != nil {
			return err
		}
		ack, err := q.js.PublishAsync(wire.WorkSubject(need.Token(), job.Sweep, job.Trial), data)
		if err != nil {
			return err
		}
		acks, classes[need.Hardware] = append(acks, ack), true
	}
	for _, ack := range acks {
		select {
		case <-ack.Ok():
		case err := <-ack.Err():
			return fmt.Errorf("queue a trial: %w", err)
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	for hardware := range classes {
		if err := q.js.Conn().Publish(wire.WakeSubject(hardware), []byte(q.version)); err != nil {
			return err
		}
	}
	return nil
}
