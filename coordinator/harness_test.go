package coordinator_test

import (
	"context"
	"fmt"
	"log/slog"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/gcfarm/gcfarm/coordinator"
	"github.com/gcfarm/gcfarm/internal/catalog"
	"github.com/gcfarm/gcfarm/internal/testing/farmtest"
	"github.com/gcfarm/gcfarm/internal/wire"
	"github.com/gcfarm/gcfarm/store"
	"github.com/gcfarm/gcfarm/store/trial"
	"github.com/gcfarm/gcfarm/worker/agent"
)

// These tests run the real coordinator, store, NATS and worker protocol. Only
// the trial itself is scripted, so that a test decides its outcome and when it
// ends. The tests of farmtest run real trials in real processes.

func TestMain(m *testing.M) { os.Exit(farmtest.Main(m)) }

const shortLease = 1500 * time.Millisecond

type rig struct {
	*farmtest.Embedded
	t      *testing.T
	data   string
	config coordinator.Config
}

func newRig(t *testing.T, config coordinator.Config) *rig {
	t.Helper()
	t.Parallel()
	return startRig(t, t.TempDir(), config)
}

func startRig(t *testing.T, data string, config coordinator.Config) *rig {
	t.Helper()
	config.Logger = slog.New(slog.NewTextHandler(t.Output(), nil))
	t.Cleanup(func() { farmtest.Check(t, store.Verify(filepath.Join(data, store.FileName))) })
	return &rig{farmtest.Embed(t, data, config), t, data, config}
}

func (r *rig) restart() {
	r.Stop()
	r.Embedded = farmtest.Embed(r.t, r.data, r.config)
}

// A script plays a trial: it edits a good record, and may block.
type script func(ctx context.Context, a agent.Assignment, r *trial.Record)

func succeed(context.Context, agent.Assignment, *trial.Record) {}

// until blocks each trial until release is closed or the trial is stopped.
func until(release <-chan struct{}) script {
	return func(ctx context.Context, _ agent.Assignment, r *trial.Record) {
		select {
		case <-release:
		case <-ctx.Done():
			r.Status = trial.Cancelled
		}
	}
}

type scriptedWorker struct {
	nc   *nats.Conn
	stop func()

	mu  sync.Mutex
	ran []agent.Assignment
}

func (w *scriptedWorker) started() []agent.Assignment {
	w.mu.Lock()
	defer w.mu.Unlock()
	return slices.Clone(w.ran)
}

// die cuts the worker off without a word.
func (w *scriptedWorker) die() { w.nc.Close() }

func (r *rig) worker(name string, play script) *scriptedWorker {
	return r.workerOf(name, wire.Offer{Hardware: "small", CPUs: 2}, play)
}

func (r *rig) workerOf(name string, offer wire.Offer, play script) *scriptedWorker {
	r.t.Helper()
	w := &scriptedWorker{nc: r.Connect(name)}
	ctx, cancel := context.WithCancel(context.Background())
	var running sync.WaitGroup
	running.Go(func() {
		defer w.nc.Close()
		err := agent.Run(ctx, w.nc, agent.Config{
			Worker: wire.Worker{Name: name, Offer: offer}, Catalog: catalog.FromOffer(offer.Offer), Logger: slog.New(slog.DiscardHandler),
			Execute: func(ctx context.Context, a agent.Assignment) trial.Record {
				w.mu.Lock()
				w.ran = append(w.ran, a)
				w.mu.Unlock()
				record := catalog.NewRecord(a.Spec)
				record.Status, record.WallNS, record.Checksum = trial.OK, new(int64(1000)), "42"
				play(ctx, a, &record)
				return record
			},
		})
		if err != nil {
			r.t.Error(err)
		}
	})
	w.stop = func() {
		cancel()
		running.Wait()
	}
	r.t.Cleanup(w.stop)
	r.AwaitWorker(name)
	return w
}

// grid is a sweep of so many cells, which differ in their heap.
func grid(cells, repeats int) string {
	heaps := make([]string, cells)
	for i := range heaps {
		heaps[i] = fmt.Sprintf("%dMiB", 16+i)
	}
	return fmt.Sprintf("collectors: semispace\nworkloads: splay\nheaps: [%s]\nrepeats: %d\n", strings.Join(heaps, ","), repeats)
}

func (r *rig) submit(file string) string {
	r.t.Helper()
	return farmtest.Must(r.Submit(r.t.Context(), []byte(file), ""))(r.t).ID
}

func (r *rig) status(id string) coordinator.SweepStatus {
	r.t.Helper()
	return farmtest.Must(r.Sweep(id))(r.t)
}

func (r *rig) run(file string) []trial.Record {
	r.t.Helper()
	return r.Finish(r.submit(file))
}

func (r *rig) jetStream() jetstream.JetStream {
	nc := r.Connect("test")
	r.t.Cleanup(nc.Close)
	return farmtest.Must(jetstream.New(nc))(r.t)
}

func (r *rig) queued(stream string) int {
	r.t.Helper()
	js := r.jetStream()
	defer js.Conn().Close()
	return int(farmtest.Must(js.Stream(r.t.Context(), stream))(r.t).CachedInfo().State.Msgs)
}

// metric returns the value of one series, or -1 if there is none.
func (r *rig) metric(series string) float64 {
	response := httptest.NewRecorder()
	r.Metrics().ServeHTTP(response, httptest.NewRequestWithContext(r.t.Context(), "GET", "/metrics", nil))
	for line := range strings.Lines(response.Body.String()) {
		if value, ok := strings.CutPrefix(line, series+" "); ok {
			return farmtest.Must(strconv.ParseFloat(strings.TrimSpace(value), 64))(r.t)
		}
	}
	return -1
}
