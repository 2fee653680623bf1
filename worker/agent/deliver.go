package agent

import (
	"context"
	"errors"
	"fmt"

	"github.com/gcfarm/gcfarm/internal/wire"
	"github.com/gcfarm/gcfarm/store/trial"
)

// maxMessage keeps a result that goes in one message from blocking a slow link.
const maxMessage = 128 << 10

var errTooLarge = errors.New("the result is too large for a message")

// deliver tries until the result is safe or ctx ends, and reports which.
func (a *agent) deliver(ctx context.Context, held *lease, job *wire.Job, record *trial.Record, dir string) bool {
	p := pack(record, dir, job.ArtifactLimit)
	if len(record.Artifacts) == 0 {
		if err := a.send(ctx, held, &wire.Result{Ticket: job.Ticket, Record: record}); !errors.Is(err, errTooLarge) {
			return err == nil
		}
	}
	return a.persist(ctx, held, func() error { return a.offer(ctx, held, job.Ticket, p) }) == nil
}

// send puts a result into the stream of results.
func (a *agent) send(ctx context.Context, held *lease, result *wire.Result) error {
	data, err := wire.Encode(result)
	return a.persist(ctx, held, func() error {
		if err != nil {
			return err
		}
		// The limit is that of whichever server the worker has reached by now.
		if int64(len(data)) > min(maxMessage, wire.MaxBody(a.nc)) {
			return errTooLarge
		}
		ctx, cancel := context.WithTimeout(ctx, requestTimeout)
		defer cancel()
		_, err := a.js.Publish(ctx, wire.ResultSubject, data)
		return err
	})
}

// persist repeats try until it succeeds, cannot, or ctx ends.
func (a *agent) persist(ctx context.Context, held *lease, try func() error) error {
	for {
		err := try()
		if err == nil || errors.Is(err, errTooLarge) || ctx.Err() != nil {
			return err
		}
		if a.complain(held, err.Error()); !sleep(ctx, retryInterval) {
			return err
		}
	}
}

// complain has the heartbeats say why a result is not delivered, or "" if it is under way.
func (a *agent) complain(held *lease, why string) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if held.activity.Undelivered == "" && why != "" {
		a.log.Warn("cannot deliver a result yet; keeping it", "trial", held.activity.ID, "error", why)
		a.beat.raise()
	}
	held.activity.Undelivered = why
}

func artifactLost(what string, err error) trial.Warning {
	return trial.Warning{Code: "artifact-lost", Message: fmt.Sprintf("the worker could not keep %s: %v", what, err)}
}
