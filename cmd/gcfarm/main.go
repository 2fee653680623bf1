// Gcfarm benchmarks garbage collectors across heap sizes, CPU counts and
// machines. Run "gcfarm demo" to see it work, and "gcfarm help" for the rest.
package main

import (
	"context"
	"os"
	"os/signal"
	"syscall"

	"github.com/gcfarm/gcfarm/cmd/gcfarm/internal/cli"
)

func main() {
	if needsInit() {
		os.Exit(runUnderInit())
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	// The first signal asks for an orderly end; a second one ends the process.
	context.AfterFunc(ctx, stop)
	os.Exit(cli.Main(ctx, os.Args[1:], os.Stdin, os.Stdout, os.Stderr))
}
