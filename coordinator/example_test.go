package coordinator_test

import (
	"context"
	"errors"
	"fmt"
	"log"
	"os"
	"path/filepath"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"

	"github.com/gcfarm/gcfarm/coordinator"
	"github.com/gcfarm/gcfarm/store"
	"github.com/gcfarm/gcfarm/store/trial"
	"github.com/gcfarm/gcfarm/worker"
)

// A whole farm in one program, which runs a sweep of four trials.
func Example() {
	dir, err := os.MkdirTemp("", "farm")
	exitOn(err)
	defer os.RemoveAll(dir)

	// Any NATS server with JetStream will do. This one opens no port.
	ns, err := server.NewServer(&server.Options{JetStream: true, StoreDir: dir, DontListen: true, NoSigs: true})
	exitOn(err)
	ns.Start()
	defer ns.Shutdown()
	nc, err := nats.Connect("", nats.InProcessServer(ns), nats.MaxReconnects(-1), nats.ReconnectBufSize(-1))
	exitOn(err)
	defer nc.Close()

	s, err := store.Open(filepath.Join(dir, store.FileName))
	exitOn(err)
	defer s.Close()
	c, err := coordinator.Start(s, nc, coordinator.Config{})
	exitOn(err)
	defer c.Close()

	w, err := worker.New(worker.Config{})
	exitOn(err)
	ctx, stop := context.WithCancel(context.Background())
	stopped := make(chan error)
	go func() { stopped <- w.Run(ctx, nc) }()
	defer func() {
		stop()
		exitOn(<-stopped)
	}()

	status, err := c.Submit(ctx, []byte(`
collectors: [semispace, marksweep]
workloads: [{name: binary-trees, params: {depth: 10}}]
heaps: [8MiB]
repeats: 2
`), "")
	exitOn(err)
	for status, err = range c.Follow(ctx, status.ID) {
		exitOn(err)
	}
	good := map[string]int{}
	for record, err := range c.Trials(status.ID) {
		if exitOn(err); record.Status == trial.OK {
			good[record.Collector]++
		}
	}
	fmt.Println(status.State, good)

	exitOn(c.Delete(ctx, status.ID))
	_, err = c.Sweep(status.ID)
	fmt.Println(errors.Is(err, coordinator.ErrNotFound))
	// Output:
	// done map[marksweep:2 semispace:2]
	// true
}

func exitOn(err error) {
	if err != nil {
		log.Fatal(err)
	}
}
