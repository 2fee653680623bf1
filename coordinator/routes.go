package coordinator

import (
	"context"
	"crypto/rand"
	"errors"
	"maps"
	"slices"
	"strings"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/gcfarm/gcfarm/internal/wire"
)

// A route is the consumer through which workers take the jobs of one need. A server
// allows only so many, and an idle worker asks each in turn. So a need gets its route
// with its first job, and may lose it whenever it has none.
const (
	// spareRoutes is how many routes are added before those without jobs are removed.
	spareRoutes = 32
	// maxPulls is how many workers can ask one queue at the same moment.
	maxPulls = 1 << 16
)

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

func (q *queues) routeName(need wire.Need) string { return q.epoch + "-" + need.Token() }

// route gives a need its consumer, and reports false if the server allows no more.
func (q *queues) route(ctx context.Context, need wire.Need) (bool, error) {
	if q.routes[need] != "" {
		return true, nil
	}
	_, err := q.work.CreateOrUpdateConsumer(ctx, jetstream.ConsumerConfig{
		Durable: q.routeName(need), Description: need.String(), FilterSubject: wire.WorkSubject(need.Token(), "*", "*"),
		AckPolicy: jetstream.AckExplicitPolicy, AckWait: q.config.Lease,
		MaxDeliver: -1, MaxAckPending: -1, MaxWaiting: maxPulls,
	})
	if errors.Is(err, jetstream.ErrMaximumConsumersLimit) {
		return false, nil
	}
	if err == nil {
		q.editRoutes(func(routes map[wire.Need]string) { routes[need] = q.routeName(need) })
		q.added++
	}
	return err == nil, err
}

// adopt takes over the consumers that are still in use, which remember which of
// their jobs have been delivered, and removes the rest.
func (q *queues) adopt(ctx context.Context, d dispatchedTasks) error {
	needs := map[string]wire.Need{}
	for _, t := range d.tasks {
		needs[q.routeName(t.need)] = t.need
	}
	if err := deleteConsumers(ctx, q.work, slices.Collect(maps.Keys(needs))); err != nil {
		return err
	}
	for _, need := range needs {
		routed, err := q.route(ctx, need)
		if err == nil && !routed {
			err = q.dropJobs(ctx, need)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// dropJobs is for a need without a route. Recovery dispatches its jobs again.
func (q *queues) dropJobs(ctx context.Context, need wire.Need) error {
	return q.work.Purge(ctx, jetstream.WithPurgeSubject(wire.WorkSubject(need.Token(), "*", "*")))
}

// routeOnly removes the routes of all other needs, so that workers poll no queue of
// a sweep that has ended.
func (q *queues) routeOnly(ctx context.Context, needs map[wire.Need]bool) error {
	for need := range q.routes {
		if !needs[need] {
			q.editRoutes(func(routes map[wire.Need]string) { delete(routes, need) })
		}
	}
	return deleteConsumers(ctx, q.work, slices.Collect(maps.Values(q.routes)))
}

// makeRoom removes the routes that have no job, and those whose jobs nobody could take.
func (q *queues) makeRoom(ctx context.Context, deserted func(wire.Need) bool) error {
	info, err := q.work.Info(ctx, jetstream.WithSubjectFilter(wire.WorkSubjects))
	if err != nil {
		return err
	}
	queued := map[string]bool{}
	for subject := range info.State.Subjects {
		token, _, _ := strings.Cut(strings.TrimPrefix(subject, strings.TrimSuffix(wire.WorkSubjects, ">")), ".")
		queued[token] = true
	}
	keep := map[wire.Need]bool{}
	for need := range q.routes {
		if keep[need] = queued[need.Token()]; keep[need] && deserted(need) {
			if keep[need], err = false, q.dropJobs(ctx, need); err != nil {
				return err
			}
		}
	}
	q.added = 0
	return q.routeOnly(ctx, keep)
}
