package coordinator

import (
	"cmp"
	"context"
	"crypto/rand"
	"fmt"
	"os"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/gcfarm/gcfarm/internal/wire"
)

// rivalry keeps a NATS account to one coordinator. Each announces itself whenever it
// connects and with every check, and one that hears of an earlier one stops.
type rivalry struct {
	nc *nats.Conn
	// presence is set once this coordinator has reached NATS.
	presence atomic.Pointer[wire.Presence]
	// leading says that no rival spoke up then. Before that it gives workers no
	// orders and leaves the queues alone.
	leading atomic.Bool
}

// newRivalry settles the matter at once if NATS is up.
func newRivalry(nc *nats.Conn) (*rivalry, error) {
	r := &rivalry{nc: nc}
	if !nc.IsConnected() {
		return r, nil
	}
	if answer, err := nc.Request(wire.CoordinatorSubject, nil, time.Second); err == nil {
		rival := wire.Presence{Host: "unknown"}
		_ = wire.Decode(answer.Data, &rival) // it is a rival all the same
		return nil, errRival(&rival)
	}
	r.arrive()
	r.leading.Store(true)
	return r, nil
}

func errRival(rival *wire.Presence) error {
	return fmt.Errorf("another coordinator, on host %q, uses this NATS already; a farm has one, and each farm needs a NATS account of its own", rival.Host)
}

func (r *rivalry) arrive() {
	host, _ := os.Hostname() // only for a rival's error message
	r.presence.CompareAndSwap(nil, &wire.Presence{ID: rand.Text(), Host: host, Since: time.Now().Round(0)})
}

func (r *rivalry) tell(subject string) error {
	own := *r.presence.Load()
	data, err := wire.Encode(&own)
	return cmp.Or(err, r.nc.Publish(subject, data))
}

// announce waits, the first time after an outage, until the others have reconnected too.
func (r *rivalry) announce(ctx context.Context) error {
	r.arrive()
	if err := r.tell(wire.CoordinatorSubject); err != nil || r.leading.Load() {
		return err
	}
	select {
	case <-ctx.Done():
		return ctx.Err()
	case <-time.After(settleTime):
		r.leading.Store(true)
		return nil
	}
}

func (c *Coordinator) onRival(msg *nats.Msg) {
	if c.life.Err() != nil {
		return
	}
	c.rivalry.arrive()
	own, rival := c.rivalry.presence.Load(), &wire.Presence{}
	switch {
	case msg.Reply != "":
		_ = c.rivalry.tell(msg.Reply) // or else the next announcement tells
	case wire.Decode(msg.Data, rival) != nil || rival.ID == own.ID:
	case cmp.Or(rival.Since.Compare(own.Since), cmp.Compare(rival.ID, own.ID)) < 0:
		c.stop(errRival(rival))
	default:
		_ = c.rivalry.tell(wire.CoordinatorSubject)
	}
}

func (c *Coordinator) ifLeading(handler nats.MsgHandler) nats.MsgHandler {
	return func(msg *nats.Msg) {
		if c.rivalry.leading.Load() && c.life.Err() == nil {
			handler(msg)
		}
	}
}
