package wire

import (
	"context"
	"time"

	"github.com/nats-io/nats.go"
)

// WhileConnected returns a context for moving an object. It ends when the
// connection is lost: the transfer would wait out its whole timeout for answers
// that the old server took with it.
func WhileConnected(ctx context.Context, nc *nats.Conn, timeout time.Duration) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	lost := nc.StatusChanged(nats.RECONNECTING, nats.DISCONNECTED, nats.CLOSED)
	go func() {
		defer nc.RemoveStatusListener(lost)
		select {
		case <-lost:
			cancel()
		case <-ctx.Done():
		}
	}()
	return ctx, cancel
}
