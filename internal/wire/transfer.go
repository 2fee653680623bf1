package wire

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/nats-io/nats.go"
)

// WhileConnected returns a context for a series of requests. It ends when the
// connection is lost: they would wait out their whole timeout for answers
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

// MaxBody is the most that a message can carry on this server, besides its headers.
func MaxBody(nc *nats.Conn) int64 {
	const headers, unconnected = 1 << 10, 64 << 10
	return max(headers, cmp.Or(nc.MaxPayload(), unconnected)-headers)
}

// CheckServer refuses a server that lacks what a farm needs: streams with metadata.
// It passes a connection that has none yet.
func CheckServer(nc *nats.Conn) error {
	var major, minor int
	version := nc.ConnectedServerVersion()
	if _, err := fmt.Sscanf(version, "%d.%d", &major, &minor); err == nil && (major < 2 || major == 2 && minor < 10) {
		return fmt.Errorf("the NATS server has version %s, and gcfarm needs 2.10 or later; upgrade it, or use the NATS that 'gcfarm serve' embeds", version)
	}
	return nil
}
