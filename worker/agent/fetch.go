package agent

import (
	"context"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/gcfarm/gcfarm/internal/wire"
)

// A worker pulls through JetStream's API directly, into one inbox for its whole
// life. The client library's FetchNoWait subscribes anew each time, which costs a
// fleet's server dearly, and drops a job that comes more than a second late,
// which would cost the trial an attempt.
const (
	pullSubject = jetstream.DefaultAPIPrefix + "CONSUMER.MSG.NEXT." + wire.WorkStream + "."
	pullOneNow  = `{"batch":1,"no_wait":true}`
	// statusHeader marks an answer that is no job, such as "no messages".
	statusHeader = "Status"
	// lateAnswers is room for the answers to pulls that had been given up.
	lateAnswers = 64
)

// fetch tries the worker's routes in turn. It leaves no request waiting in NATS,
// so a worker is never handed a job while it is busy or frozen.
func (a *agent) fetch(ctx context.Context) *nats.Msg {
	select {
	case <-a.wake: // this look answers it
	default:
	}
	// The routes may change meanwhile.
	for tried := 0; ; tried++ {
		routes := a.currentOrders().Routes
		if tried >= len(routes) {
			return nil
		}
		a.turn = (a.turn + 1) % len(routes)
		if job := a.pull(ctx, routes[a.turn]); job != nil || ctx.Err() != nil {
			return job
		}
	}
}

func (a *agent) pull(ctx context.Context, consumer string) *nats.Msg {
	for range len(a.pulled) {
		if late := <-a.pulled; isJob(late) {
			return late
		}
	}
	if a.nc.PublishRequest(pullSubject+consumer, a.inbox, []byte(pullOneNow)) != nil {
		return nil
	}
	timeout := time.NewTimer(a.patience())
	defer timeout.Stop()
	for stopping := ctx.Done(); ; {
		select {
		case answer := <-a.pulled:
			if isJob(answer) {
				return answer
			}
			return nil
		case <-timeout.C:
			return nil
		case <-stopping:
			// A job may be on its way, and must be handed back.
			stopping = nil
			timeout.Reset(time.Second)
		}
	}
}

func isJob(answer *nats.Msg) bool { return answer.Header.Get(statusHeader) == "" }
