// Package farmtest runs farms of real processes for tests and benchmarks, and
// holds the end-to-end, fault and chaos tests. gcfarm is built from the source;
// every other process is the test binary, started again in another role.
package farmtest

import (
	"flag"
	"fmt"
	"os"
	"runtime"
	"strconv"
	"syscall"
	"testing"

	"github.com/nats-io/nats-server/v2/server"
)

// The first argument that gives the test binary a role.
const (
	roleGcfarm  = "as-gcfarm"
	roleNATS    = "as-nats"
	roleProgram = "as-program"
)

// Main is the body of TestMain in a package that uses this one.
func Main(m *testing.M) int {
	if len(os.Args) < 3 {
		return runTests(m)
	}
	var err error
	switch role, args := os.Args[1], os.Args[2:]; role {
	case roleGcfarm:
		if err = mountSmallDisk(); err == nil {
			err = syscall.Exec(args[0], args, os.Environ())
		}
	case roleNATS:
		err = serveNATS(args[0])
	case roleProgram:
		err = playProgram(args[0], args[1])
	default:
		return runTests(m)
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		return programFailure
	}
	return 0
}

// runTests runs more tests at once than a small machine has CPUs, since a farm's
// tests mostly wait for leases and heartbeats. -parallel still overrides it.
func runTests(m *testing.M) int {
	if err := flag.Set("test.parallel", strconv.Itoa(max(4, runtime.GOMAXPROCS(0)))); err != nil {
		fmt.Fprintln(os.Stderr, err)
		return 1
	}
	defer os.RemoveAll(executableDir())
	return m.Run()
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
