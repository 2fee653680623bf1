// Package farmtest runs farms of real processes for tests and benchmarks, and
// holds the end-to-end, fault and chaos tests. Each process is the test binary,
// started again in another role.
package farmtest

import (
	"context"
	"fmt"
	"os"
	"os/signal"
	"syscall"
	"testing"
	"time"

	"github.com/nats-io/nats-server/v2/server"

	"github.com/gcfarm/gcfarm/internal/cli"
)

// Patience is how long a test waits for what should take a moment.
const Patience = 90 * time.Second

// The first argument that gives the test binary a role.
const (
	roleGcfarm  = "as-gcfarm"
	roleNATS    = "as-nats"
	roleProgram = "as-program"
)

// Main is the body of TestMain in a package that uses this one.
func Main(m *testing.M) int {
	if len(os.Args) < 3 {
		return m.Run()
	}
	var err error
	switch role, args := os.Args[1], os.Args[2:]; role {
	case roleGcfarm:
		if err = mountSmallDisk(); err == nil {
			ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
			defer stop()
			return cli.Main(ctx, args, os.Stdin, os.Stdout, os.Stderr)
		}
	case roleNATS:
		err = serveNATS(args[0])
	case roleProgram:
		err = playProgram(args[0], args[1])
	default:
		return m.Run()
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		return programFailure
	}
	return 0
}

// serveNATS is a stand-alone NATS server.
func serveNATS(configFile string) error {
	options, err := server.ProcessConfigFile(configFile)
	if err != nil {
		return err
	}
	s, err := server.NewServer(options)
	if err != nil {
		return err
	}
	s.ConfigureLogger()
	s.Start()
	s.WaitForShutdown()
	return nil
}

// Check ends the test on an error.
func Check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// Must turns a value and an error into a function that returns the value, or ends
// the test.
func Must[T any](value T, err error) func(testing.TB) T {
	return func(t testing.TB) T {
		t.Helper()
		Check(t, err)
		return value
	}
}

// Eventually waits for a condition.
func Eventually(t testing.TB, what string, condition func() bool) {
	t.Helper()
	for deadline := time.Now().Add(Patience); !condition(); time.Sleep(25 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting until %s", what)
		}
	}
}
