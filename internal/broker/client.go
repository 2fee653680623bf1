// Package broker connects to NATS, and runs the server that is embedded in
// "gcfarm serve".
package broker

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"strings"
	"time"

	"github.com/nats-io/nats.go"
)

const retryInterval = 250 * time.Millisecond

// Client says how to reach a NATS server or cluster.
type Client struct {
	// URL may list several servers, separated by commas.
	URL   string
	Token string
	// CredentialsFile holds a user's JWT and seed.
	CredentialsFile string
	// CAFile holds the authorities to trust; setting it demands TLS.
	CAFile string
	// CertFile and KeyFile identify the client to a server that asks.
	CertFile, KeyFile string
}

// Address returns the URL without the passwords and tokens that it may hold.
func (c Client) Address() string {
	servers := strings.Split(c.URL, ",")
	for i, server := range servers {
		if at := strings.LastIndex(server, "@"); at >= 0 {
			servers[i] = server[at+1:]
		}
	}
	return strings.Join(servers, ",")
}

// Connect waits until the server is there, and says that it does. It fails at
// once on what waiting cannot cure, such as a wrong token. The connection
// reconnects for ever.
func (c Client) Connect(ctx context.Context, name string, log *slog.Logger) (*nats.Conn, error) {
	for said := false; ; said = true {
		nc, err := nats.Connect(c.URL, c.options(name, log)...)
		if err == nil || !transient(err) {
			return nc, c.explain(err)
		}
		if !said {
			log.Info("waiting for the coordinator: NATS does not answer yet", "nats", c.Address(), "error", err)
		}
		select {
		case <-ctx.Done():
			return nil, ctx.Err()
		case <-time.After(retryInterval):
		}
	}
}

// ConnectSoon is like Connect, but does its waiting in the background.
func (c Client) ConnectSoon(name string, log *slog.Logger) (*nats.Conn, error) {
	nc, err := nats.Connect(c.URL, c.options(name, log)...)
	if err != nil && transient(err) {
		log.Warn("waiting for NATS", "nats", c.Address(), "error", err)
		nc, err = nats.Connect(c.URL, append(c.options(name, log), nats.RetryOnFailedConnect(true))...)
	}
	return nc, c.explain(err)
}

func (c Client) options(name string, log *slog.Logger) []nats.Option {
	options := commonOptions(name, log)
	switch {
	case c.CredentialsFile != "":
		options = append(options, nats.UserCredentials(c.CredentialsFile))
	case c.Token != "" && !strings.Contains(c.URL, "@"):
		options = append(options, nats.Token(c.Token))
	}
	if c.CAFile != "" {
		options = append(options, nats.RootCAs(c.CAFile))
	}
	if c.CertFile != "" || c.KeyFile != "" {
		options = append(options, nats.ClientCert(c.CertFile, c.KeyFile))
	}
	return options
}

func commonOptions(name string, log *slog.Logger) []nats.Option {
	return []nats.Option{
		nats.Name(name),
		nats.MaxReconnects(-1),
		nats.ReconnectWait(retryInterval),
		nats.ReconnectJitter(retryInterval, retryInterval),
		nats.IgnoreAuthErrorAbort(),
		// What was meant for a server that has gone must fail, not arrive late.
		nats.ReconnectBufSize(-1),
		nats.PingInterval(5 * time.Second),
		nats.MaxPingsOutstanding(3),
		nats.NoCallbacksAfterClientClose(),
		nats.DisconnectErrHandler(func(_ *nats.Conn, err error) { log.Warn("lost NATS; reconnecting", "error", err) }),
		nats.ReconnectHandler(func(*nats.Conn) { log.Info("reconnected to NATS") }),
		nats.ErrorHandler(func(_ *nats.Conn, _ *nats.Subscription, err error) { log.Warn("NATS error", "error", err) }),
	}
}

func transient(err error) bool {
	if op, ok := errors.AsType[*net.OpError](err); ok {
		return op.Op != "remote error" // a TLS alert
	}
	return errors.Is(err, nats.ErrNoServers) || errors.Is(err, io.EOF) || errors.Is(err, nats.ErrTimeout)
}

func (c Client) explain(err error) error {
	_, untrusted := errors.AsType[*tls.CertificateVerificationError](err)
	switch {
	case err == nil:
		return nil
	case errors.Is(err, nats.ErrAuthorization):
		return fmt.Errorf("NATS at %s refused the connection: %w; check --token, or --nats-creds", c.Address(), err)
	case untrusted:
		return fmt.Errorf("NATS at %s: %w; name its authority with --nats-ca", c.Address(), err)
	case c.Address() != c.URL && strings.HasPrefix(err.Error(), "parse "):
		// The parser's error quotes the URL, password and all.
		return fmt.Errorf("the NATS URL for %s is malformed", c.Address())
	}
	return fmt.Errorf("connect to NATS at %s: %w", c.Address(), err)
}
