package coordinator_test

import (
	"context"
	"encoding/json"
	"fmt"
	"log"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"

	"github.com/gcfarm/gcfarm/coordinator"
	"github.com/gcfarm/gcfarm/dashboard"
	"github.com/gcfarm/gcfarm/store"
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
	site := httptest.NewServer(dashboard.New(c, dashboard.Config{}))
	defer site.Close()

	w, err := worker.New(worker.Config{})
	exitOn(err)
	ctx, stop := context.WithCancel(context.Background())
	stopped := make(chan error)
	go func() { stopped <- w.Run(ctx, nc) }()
	defer func() {
		stop()
		exitOn(<-stopped)
	}()

	// Sweeps go in, and results come out, through the HTTP API.
	response, err := http.Post(site.URL+"/api/v1/sweeps", "application/yaml", strings.NewReader(`
collectors: [semispace, marksweep]
workloads: [{name: binary-trees, params: {depth: 10}}]
heaps: [8MiB]
repeats: 2
`))
	exitOn(err)
	status := readStatus(response)
	for status.State == "running" {
		time.Sleep(50 * time.Millisecond)
		response, err = http.Get(site.URL + "/api/v1/sweeps/" + status.ID)
		exitOn(err)
		status = readStatus(response)
	}
	fmt.Println(status.State, status.Statuses)
	// Output: done map[ok:4]
}

type sweepStatus struct {
	ID, State, Error string
	Statuses         map[string]int
}

func readStatus(response *http.Response) (status sweepStatus) {
	exitOn(json.NewDecoder(response.Body).Decode(&status))
	exitOn(response.Body.Close())
	if status.Error != "" {
		log.Fatal(status.Error)
	}
	return status
}

func exitOn(err error) {
	if err != nil {
		log.Fatal(err)
	}
}
