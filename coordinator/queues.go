package coordinator

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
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
)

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
	epoch          string
	resultConsumer string
	consuming      jetstream.ConsumeContext
	// added counts the routes that were made since those without jobs were removed.
	added int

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
	// A new consumer delivers at once what its predecessor left unacknowledged.
	if err := deleteConsumers(ctx, q.resultStream, nil); err != nil {
		return err
	}
	consumer, err := q.resultStream.CreateConsumer(ctx, jetstream.ConsumerConfig{
		Durable: "coordinator-" + rand.Text()[:8], AckPolicy: jetstream.AckExplicitPolicy,
		AckWait: min(q.config.Lease, maxGrace),
	})
	if err != nil {
		return err
	}
	// The server has put its own limits into what was left open.
	q.resultConsumer = consumer.CachedInfo().Name
	batch := min(resultBatch, cmp.Or(consumer.CachedInfo().Config.MaxRequestBatch, resultBatch))
	q.consuming, err = consumer.Consume(func(msg jetstream.Msg) {
		select {
		case q.results <- msg:
		case <-life.Done():
		}
	}, jetstream.PullMaxMessages(batch), jetstream.PullExpiry(requestTimeout), jetstream.PullHeartbeat(requestTimeout/2))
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
