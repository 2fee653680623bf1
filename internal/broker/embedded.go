package broker

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"os"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"
)

const (
	startTimeout   = 30 * time.Second
	healthInterval = time.Second
	// A stream that is being created looks unhealthy for a moment.
	failuresBeforeRestart = 3
	roomBytes             = 1 << 20
)

// Config describes an embedded server.
type Config struct {
	// Dir holds the streams. Losing it loses no stored result.
	Dir string
	// Listen is a host and port. If empty, only this process can connect.
	Listen string
	Token  string
	TLS    *tls.Config
	Logger *slog.Logger
}

// Embedded is a NATS server with JetStream inside this process. JetStream stays
// down after it has met a full disk, so Embedded restarts it once there is room.
type Embedded struct {
	config Config
	host   string
	port   int
	server atomic.Pointer[server.Server]
	stop   context.CancelFunc
	done   sync.WaitGroup
}

// Start returns once the server accepts connections.
func Start(config Config) (*Embedded, error) {
	e := &Embedded{config: config}
	if config.Listen != "" {
		host, port, err := net.SplitHostPort(config.Listen)
		if err == nil {
			e.port, err = strconv.Atoi(port)
		}
		if err != nil {
			return nil, fmt.Errorf("the NATS address %q is not HOST:PORT", config.Listen)
		}
		if e.host = host; e.port == 0 {
			e.port = server.RANDOM_PORT
		}
	}
	if err := e.start(); err != nil {
		return nil, err
	}
	ctx, stop := context.WithCancel(context.Background())
	e.stop = stop
	e.done.Go(func() { e.supervise(ctx) })
	return e, nil
}

func (e *Embedded) start() error {
	s, err := server.NewServer(&server.Options{
		ServerName: "gcfarm", Host: e.host, Port: e.port, DontListen: e.config.Listen == "",
		Authorization: e.config.Token, TLSConfig: e.config.TLS, TLSTimeout: 10, AuthTimeout: 10,
		JetStream: true, StoreDir: e.config.Dir, DisableJetStreamBanner: true,
		// By default the limit is the space that happens to be free at the start.
		JetStreamMaxStore: 1 << 50, JetStreamMaxMemory: 64 << 20,
		NoSigs: true,
	})
	if err != nil {
		return fmt.Errorf("start embedded NATS: %w", err)
	}
	log := &serverLog{log: e.config.Logger, fatal: make(chan string, 1)}
	s.SetLogger(log, false, false)
	s.Start()
	for deadline := time.Now().Add(startTimeout); err == nil; {
		select {
		case why := <-log.fatal:
			err = errors.New(why)
		default:
			if s.ReadyForConnections(50*time.Millisecond) && len(log.fatal) == 0 {
				if addr, ok := s.Addr().(*net.TCPAddr); ok && e.port == server.RANDOM_PORT {
					e.port = addr.Port
				}
				e.server.Store(s)
				return nil
			}
			if time.Now().After(deadline) {
				err = fmt.Errorf("not ready after %v", startTimeout)
			}
		}
	}
	s.Shutdown()
	return fmt.Errorf("start embedded NATS: %w", err)
}

func (e *Embedded) supervise(ctx context.Context) {
	ticker := time.NewTicker(healthInterval)
	defer ticker.Stop()
	failures, restarted := 0, false
	for {
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
		}
		s := e.server.Load()
		health := s.Healthz(nil)
		if health.Error == "" && s.Running() && s.JetStreamEnabled() {
			failures, restarted = 0, false
			continue
		}
		if failures++; failures < failuresBeforeRestart || !hasRoom(e.config.Dir) {
			continue
		}
		e.config.Logger.Warn("restarting embedded NATS", "cause", health.Error, "discard_streams", restarted)
		s.Shutdown()
		s.WaitForShutdown()
		var err error
		if restarted {
			// A restart did not help. The coordinator rebuilds the streams.
			err = os.RemoveAll(e.config.Dir)
		}
		if err = errors.Join(err, e.start()); err != nil {
			e.config.Logger.Error("embedded NATS did not restart", "error", err)
		}
		failures, restarted = 0, true
	}
}

func hasRoom(dir string) bool {
	if os.MkdirAll(dir, 0o700) != nil {
		return false
	}
	f, err := os.CreateTemp(dir, ".room-*")
	if err != nil {
		return false
	}
	_, err = f.Write(make([]byte, roomBytes))
	return errors.Join(err, f.Close(), os.Remove(f.Name())) == nil
}

// URL is where other processes connect, and empty if they cannot.
func (e *Embedded) URL() string {
	if e.config.Listen == "" {
		return ""
	}
	scheme := "nats://"
	if e.config.TLS != nil {
		scheme = "tls://"
	}
	return scheme + net.JoinHostPort(e.host, strconv.Itoa(e.port))
}

// InProcessConn implements nats.InProcessConnProvider across restarts.
func (e *Embedded) InProcessConn() (net.Conn, error) { return e.server.Load().InProcessConn() }

// Connect returns a connection that uses no socket.
func (e *Embedded) Connect(name string, log *slog.Logger) (*nats.Conn, error) {
	return nats.Connect("", append(commonOptions(name, log),
		nats.InProcessServer(e), nats.Token(e.config.Token), nats.Timeout(startTimeout))...)
}

// Close stops the server.
func (e *Embedded) Close() {
	e.stop()
	e.done.Wait()
	s := e.server.Load()
	s.Shutdown()
	s.WaitForShutdown()
}

// serverLog passes the server's warnings on, and keeps its first fatal error.
type serverLog struct {
	log   *slog.Logger
	fatal chan string
}

func (l *serverLog) Noticef(string, ...any) {}
func (l *serverLog) Debugf(string, ...any)  {}
func (l *serverLog) Tracef(string, ...any)  {}

func (l *serverLog) Warnf(format string, args ...any) {
	l.log.Debug("embedded NATS", "message", fmt.Sprintf(format, args...))
}

func (l *serverLog) Errorf(format string, args ...any) {
	l.log.Warn("embedded NATS", "message", fmt.Sprintf(format, args...))
}

func (l *serverLog) Fatalf(format string, args ...any) {
	select {
	case l.fatal <- fmt.Sprintf(format, args...):
	default:
	}
}
