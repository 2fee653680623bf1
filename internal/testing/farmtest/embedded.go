package farmtest

import (
	"cmp"
	"context"
	"log/slog"
	"maps"
	"path/filepath"
	"slices"
	"sync"
	"testing"

	"github.com/nats-io/nats.go"

	"github.com/gcfarm/gcfarm/coordinator"
	"github.com/gcfarm/gcfarm/internal/broker"
	"github.com/gcfarm/gcfarm/internal/wire"
	"github.com/gcfarm/gcfarm/store"
	"github.com/gcfarm/gcfarm/store/trial"
	"github.com/gcfarm/gcfarm/worker"
)

// Embedded is a store, NATS and a coordinator in the test's own process. It is
// closed when the test ends.
type Embedded struct {
	*coordinator.Coordinator
	// Stop closes it earlier.
	Stop func()

	t    testing.TB
	log  *slog.Logger
	nats *broker.Embedded
	// stopping ends the workers.
	stopping context.Context
	workers  sync.WaitGroup
}

// Embed starts a farm on the store in a data folder, and waits until it is ready.
func Embed(t testing.TB, data string, config coordinator.Config) *Embedded {
	t.Helper()
	config.Logger = cmp.Or(config.Logger, slog.New(slog.DiscardHandler))
	stopping, stop := context.WithCancel(context.Background())
	f := &Embedded{t: t, log: config.Logger, stopping: stopping}
	s := Must(store.Open(filepath.Join(data, store.FileName)))(t)
	f.nats = Must(broker.Start(broker.Config{Dir: filepath.Join(data, "nats"), Logger: f.log}))(t)
	nc := f.Connect("coordinator")
	f.Coordinator = Must(coordinator.Start(s, nc, config))(t)
	f.Stop = sync.OnceFunc(func() {
		stop()
		f.workers.Wait()
		f.Close()
		nc.Close()
		f.nats.Close()
		Check(t, s.Close())
	})
	t.Cleanup(f.Stop)
	Eventually(t, "the coordinator is ready", func() bool { return f.Ready() == nil })
	return f
}

// Connect opens a connection to the farm's NATS, which the caller closes.
func (f *Embedded) Connect(name string) *nats.Conn {
	f.t.Helper()
	return Must(f.nats.Connect(name, f.log))(f.t)
}

// AddWorker starts a real worker, and waits until it has joined.
func (f *Embedded) AddWorker(config worker.Config) {
	f.t.Helper()
	w := Must(worker.New(config))(f.t)
	nc := f.Connect(w.Name())
	f.workers.Go(func() {
		defer nc.Close()
		if err := w.Run(f.stopping, nc); err != nil {
			f.t.Error(err)
		}
	})
	f.AwaitWorker(w.Name())
}

// AwaitWorker waits until a worker is listed.
func (f *Embedded) AwaitWorker(name string) {
	f.t.Helper()
	Eventually(f.t, name+" has joined", func() bool {
		return slices.ContainsFunc(f.Workers(), func(live wire.Worker) bool { return live.Name == name })
	})
}

// Finish waits for a sweep's end, checks that each of its trials has exactly one
// result, and returns them.
func (f *Embedded) Finish(id string) []trial.Record {
	f.t.Helper()
	ctx, cancel := context.WithTimeout(f.t.Context(), Patience)
	defer cancel()
	var status coordinator.SweepStatus
	var err error
	for status, err = range f.Follow(ctx, id) {
		if err != nil {
			f.t.Fatalf("%v: %+v", err, status)
		}
	}
	records := Collect(f.t, f.Trials(id))
	ids, counts := map[string]bool{}, map[trial.Status]int{}
	for _, r := range records {
		ids[r.ID] = true
		counts[r.Status]++
	}
	if len(records) != status.Total || len(ids) != status.Total || !maps.Equal(counts, status.Statuses) {
		f.t.Fatalf("%d records of %d trials (%v) do not match %+v", len(records), len(ids), counts, status)
	}
	return records
}
