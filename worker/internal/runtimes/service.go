package runtimes

import (
	"context"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"time"

	"github.com/gcfarm/gcfarm/store/trial"
)

const (
	readyInterval = 50 * time.Millisecond
	// readyTimeout bounds one question to a service that is starting.
	readyTimeout = 5 * time.Second
)

func freePort() (int, error) {
	listener, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
	if err != nil {
		return 0, fmt.Errorf("finding a free port: %w", err)
	}
	return listener.Addr().(*net.TCPAddr).Port, listener.Close()
}

// serve awaits the service, drives it once for each round, stops it, and
// returns the last round.
func (e *execution) serve(ctx context.Context, driverCPUs []int, record *trial.Record) (*round, error) {
	if err := e.awaitReady(ctx); err != nil {
		return nil, err
	}
	var last *round
	for range e.plan.spec.Warmup + 1 {
		var err error
		if last, err = e.drive(ctx, driverCPUs); err != nil {
			return nil, err
		}
	}
	// However it ends now, with 143 for one, is no failure.
	e.process.stop()
	if len(driverCPUs) == 0 {
		warn(record, "shared-driver", "there was no spare core, so the load driver ran on the service's CPUs and competed with it")
	}
	return last, e.verdict
}

// died describes a service whose process has ended too soon.
func (e *execution) died(when string) error {
	if e.verdict != nil {
		return e.verdict
	}
	return e.process.crash(e.plan.program.Name + " ended " + when)
}

func (e *execution) awaitReady(ctx context.Context) error {
	var reason error
	for {
		err := probeReady(ctx, e.plan.program.Ready)
		if err == nil {
			return nil
		} else if reason == nil || ctx.Err() == nil {
			reason = err
		}
		select {
		case <-e.process.done:
			return e.died("before it was ready")
		case <-ctx.Done():
			return interrupted(ctx, fmt.Sprintf("while waiting for %s: %v", e.plan.program.Ready, reason))
		case <-time.After(readyInterval):
		}
	}
}

// probeReady asks once: a tcp address must accept, and an http one answer with success.
func probeReady(ctx context.Context, address string) error {
	ctx, cancel := context.WithTimeout(ctx, readyTimeout)
	defer cancel()
	if u, err := url.Parse(address); err == nil && u.Scheme == "tcp" {
		conn, err := new(net.Dialer).DialContext(ctx, "tcp", u.Host)
		if err != nil {
			return err
		}
		return conn.Close()
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, address, nil)
	if err != nil {
		return err
	}
	// A bare transport uses no proxy and follows no redirect.
	response, err := (&http.Transport{DisableKeepAlives: true}).RoundTrip(request)
	if err != nil {
		return err
	}
	_ = response.Body.Close()
	if response.StatusCode/100 != 2 {
		return fmt.Errorf("it answers %s", response.Status)
	}
	return nil
}

// drive runs the driver once. It returns the last round that was marked
// meanwhile, or else the driver's whole run.
func (e *execution) drive(ctx context.Context, cpus []int) (*round, error) {
	e.mu.Lock()
	e.rounds = rounds{start: e.sample(monotonic()), invalid: e.rounds.invalid}
	e.mu.Unlock()
	driver, err := startProcess(e.plan.commandIn(e.plan.program.Driver), cpus, e.output, e.markerLine)
	if err != nil {
		return nil, fmt.Errorf("the driver cannot start: %w", err)
	}
	defer driver.kill()
	select {
	case <-driver.done:
	case <-e.process.done:
		return nil, e.died("under load")
	case <-ctx.Done():
		return nil, interrupted(ctx, "while the driver ran")
	}
	if driver.exitErr != nil {
		// A driver often fails because the service has, which is then the finding.
		select {
		case <-e.process.done:
			return nil, e.died("under load")
		case <-time.After(drainTime):
			return nil, driver.crash("the driver failed")
		}
	}
	select {
	case <-e.process.done:
		return nil, e.died("under load")
	default:
	}
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.rounds.last != nil {
		return e.rounds.last, nil
	}
	return &round{start: e.rounds.start, end: e.sample(driver.ended)}, nil
}
