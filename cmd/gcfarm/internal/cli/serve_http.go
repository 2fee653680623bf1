package cli

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"net/netip"
	"strings"
	"time"

	"github.com/gcfarm/gcfarm/cmd/gcfarm/internal/local"
	"github.com/gcfarm/gcfarm/dashboard"
)

const httpShutdownTimeout = 3 * time.Second

// checkListen refuses an address that other machines could reach without a token.
// It judges by the text, since a name may resolve to anything.
func checkListen(flag, address, token string) error {
	host, port, err := net.SplitHostPort(address)
	if err == nil {
		_, err = net.LookupPort("tcp", port)
	}
	if err != nil {
		return usageErrorf("%s %q is not HOST:PORT", flag, address)
	}
	ip, _ := netip.ParseAddr(host) // a name gives the zero address
	if token == "" && !ip.IsLoopback() && !strings.EqualFold(host, "localhost") {
		return usageErrorf("%s %s is not a loopback address, so it needs a token: set GCFARM_TOKEN or --token", flag, address)
	}
	return nil
}

func listenHTTP(address, token string) (net.Listener, error) {
	if err := checkListen("--listen", address, token); err != nil {
		return nil, err
	}
	ln, err := net.Listen("tcp", address)
	if err != nil {
		return nil, fmt.Errorf("%w; choose another address with --listen", err)
	}
	return ln, nil
}

// serveDashboard serves a farm's pages and API until ctx ends.
func serveDashboard(ctx context.Context, ln net.Listener, f *local.Farm, token string, log *slog.Logger) error {
	if log == nil {
		log = slog.New(slog.DiscardHandler)
	}
	// There is no write timeout: an export or a backup may take any time.
	server := &http.Server{
		Handler:           dashboard.New(f.Coordinator, dashboard.Config{Token: token, Logger: log}),
		ReadHeaderTimeout: 30 * time.Second,
		IdleTimeout:       2 * time.Minute,
		ErrorLog:          slog.NewLogLogger(log.Handler(), slog.LevelWarn),
	}
	failed := make(chan error, 1)
	go func() { failed <- server.Serve(ln) }()
	select {
	case err := <-failed:
		return err
	case <-f.Coordinator.Life().Done():
		return errors.Join(context.Cause(f.Coordinator.Life()), server.Close())
	case <-ctx.Done():
	}
	grace, cancel := context.WithTimeout(context.WithoutCancel(ctx), httpShutdownTimeout)
	defer cancel()
	if server.Shutdown(grace) != nil {
		return server.Close()
	}
	return nil
}
