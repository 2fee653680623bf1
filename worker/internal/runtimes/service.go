package runtimes

import (
	"cmp"
	"context"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"os/exec"
	"syscall"
	"time"

	"github.com/gcfarm/gcfarm/store/trial"
	"github.com/gcfarm/gcfarm/worker/internal/load"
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
func (e *execution) serve(ctx context.Context, record *trial.Record) (*round, error) {
	driver, ready, err := e.plan.driver()
	if err != nil {
		return nil, err
	}
	if err := e.awaitReady(ctx, ready); err != nil {
		return nil, err
	}
	var last *round
	for i := range e.plan.spec.Warmup + 1 {
		e.stage = e.plan.stageOf(i)
		if last, err = e.drive(ctx, driver); err != nil {
			return nil, err
		}
	}
	e.countHugePages()
	// However it ends now, with 143 for one, is no failure.
	e.stop()
	if len(e.plan.driverCPUs) == 0 {
		warn(record, "shared-driver", "there was no spare core, so the load driver ran on the service's CPUs and competed with it")
	}
	return last, e.verdict
}

// driver returns what makes the command of a round, and the address that says when
// the first may start. For the built-in load that is by default the one it will use.
func (p *plan) driver() (command func() (*exec.Cmd, error), ready string, err error) {
	if p.program.Load == nil {
		return func() (*exec.Cmd, error) { return p.commandIn(p.program.Driver), nil }, p.program.Ready, nil
	}
	plan, err := p.program.Load.plan()
	if err != nil {
		return nil, "", failf(trial.Unsupported, "load: %v", err)
	}
	first, _ := url.Parse(plan.Requests[0].URL) // plan has read it
	ready = cmp.Or(p.program.Ready, "tcp://"+net.JoinHostPort(first.Hostname(), cmp.Or(first.Port(), first.Scheme)))
	return func() (*exec.Cmd, error) { return load.Command(plan) }, ready, nil
}

// stop asks a service to end, and kills it if it does not. A launcher is asked after
// what it has started, so that it waits for them and their usage is counted.
func (e *execution) stop() {
	signal := func(signal syscall.Signal) bool {
		e.mu.Lock()
		defer e.mu.Unlock()
		return e.tree.signalDescendants(signal)
	}
	deadline := time.Now().Add(stopTime)
	for ran := signal(syscall.SIGTERM); ran && time.Now().Before(deadline); ran = signal(0) {
		time.Sleep(readyInterval)
	}
	_ = e.process.cmd.Process.Signal(syscall.SIGTERM) // It may have ended with them.
	select {
	case <-e.process.done:
	case <-time.After(time.Until(deadline)):
		e.kill()
	}
}

// died describes a service whose process has ended too soon.
func (e *execution) died(when string) error {
	if e.verdict != nil {
		return e.verdict
	}
	if e.process.exitErr == nil && len(e.plan.program.Command) > 0 {
		when += " (a launcher must keep its service in the foreground)"
	}
	return e.process.crash(e.plan.program.Name + " ended " + when)
}

func (e *execution) awaitReady(ctx context.Context, address string) error {
	var reason error
	for {
		e.sample()
		err := probeReady(ctx, address)
		if err == nil {
			return nil
		} else if reason == nil || ctx.Err() == nil {
			reason = err
		}
		select {
		case <-e.process.done:
			return e.died("before it was ready")
		case <-ctx.Done():
			return interrupted(ctx, fmt.Sprintf("while waiting for %s: %v", address, reason))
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
func (e *execution) drive(ctx context.Context, command func() (*exec.Cmd, error)) (*round, error) {
	cmd, err := command()
	if err != nil {
		return nil, err
	}
	e.mu.Lock()
	e.rounds = rounds{start: e.tree.sample(monotonic()), invalid: e.rounds.invalid}
	e.mu.Unlock()
	driver, err := startProcess(cmd, e.plan.driverCPUs, e.output, func(line []byte, at, _ int64) bool { return e.markerLine(line, at) }, nil)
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
	return &round{start: e.rounds.start, end: e.tree.sample(driver.ended)}, nil
}
