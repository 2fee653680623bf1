//go:build slow

package farmtest

import (
	"net"
	"strings"
	"testing"
	"time"
)

// slowLink returns the URL of a proxy to NATS that passes so many bytes a second each way.
func slowLink(t *testing.T, natsURL string, rate int) string {
	ln := Must(net.Listen("tcp", "127.0.0.1:0"))(t)
	t.Cleanup(func() { _ = ln.Close() })
	pass := func(to, from net.Conn) {
		defer to.Close()
		buf := make([]byte, 8<<10)
		for due := time.Now(); ; {
			n, err := from.Read(buf)
			if _, writeErr := to.Write(buf[:n]); err != nil || writeErr != nil {
				return
			}
			if idle := time.Now().Add(-100 * time.Millisecond); due.Before(idle) {
				due = idle
			}
			due = due.Add(time.Duration(n) * time.Second / time.Duration(rate))
			time.Sleep(time.Until(due))
		}
	}
	go func() {
		for {
			near, err := ln.Accept()
			if err != nil {
				return
			}
			far, err := net.Dial("tcp", strings.TrimPrefix(natsURL, "nats://"))
			if err != nil {
				_ = near.Close()
				continue
			}
			go pass(near, far)
			go pass(far, near)
		}
	}()
	return "nats://" + ln.Addr().String()
}
