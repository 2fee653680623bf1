package coordinator_test

import (
	"cmp"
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

	"github.com/gcfarm/gcfarm/internal/catalog"
	"github.com/gcfarm/gcfarm/internal/control"
	"github.com/gcfarm/gcfarm/internal/farm"
	"github.com/gcfarm/gcfarm/internal/runner"
	"github.com/gcfarm/gcfarm/internal/testing/farmtest"
	"github.com/gcfarm/gcfarm/internal/wire"
	"github.com/gcfarm/gcfarm/store"
	"github.com/gcfarm/gcfarm/store/trial"
	"github.com/gcfarm/gcfarm/worker/agent"
)

// These tests run the real coordinator, store, NATS and worker protocol. Only
// the trial itself is scripted, so that a test decides its outcome and when it
// ends. The tests of internal/farmtest run real trials in real processes.

func TestMain(m *testing.M) { os.Exit(farmtest.Main(m)) }

const shortLease = 1500 * time.Millisecond

type rig struct {
	control.Farm
	t      *testing.T
	farm   *farm.Farm
	config farm.Config
}

func newRig(t *testing.T, config farm.Config) *rig {
	t.Helper()
	t.Parallel()
	return startRig(t, config)
}

func startRig(t *testing.T, config farm.Config) *rig {
	t.Helper()
	config.Data = cmp.Or(config.Data, t.TempDir())
	config.Logger = slog.New(slog.NewTextHandler(t.Output(), nil))
	r := &rig{t: t, config: config}
	r.start()
	t.Cleanup(func() {
		check(t, r.farm.Close())
		check(t, store.Verify(filepath.Join(config.Data, store.FileName)))
	})
	return r
}

func (r *rig) start() {
	r.farm = must(farm.Start(r.t.Context(), r.config))(r.t)
	r.Farm = r.farm.Control
}

func (r *rig) restart() {
	check(r.t, r.farm.Close())
	r.start()
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func must[T any](value T, err error) func(testing.TB) T {
	return func(t testing.TB) T {
		t.Helper()
		check(t, err)
		return value
	}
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
	w := &scriptedWorker{nc: must(r.farm.Connect(name))(r.t)}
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
				record := runner.NewRecord(a.Spec)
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
	farmtest.Eventually(r.t, name+" has joined", func() bool {
		return slices.ContainsFunc(r.Workers(), func(live wire.Worker) bool { return live.Name == name })
	})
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
	return must(r.Submit(r.t.Context(), []byte(file), ""))(r.t).ID
}

func (r *rig) status(id string) wire.SweepStatus {
	r.t.Helper()
	return must(r.Sweep(id))(r.t)
}

// finish waits for a sweep's end, and checks that each trial has one result.
func (r *rig) finish(id string) []trial.Record {
	r.t.Helper()
	ctx, cancel := context.WithTimeout(r.t.Context(), farmtest.Patience)
	defer cancel()
	status, err := r.farm.Wait(ctx, id)
	if err != nil {
		r.t.Fatalf("%v: %+v", err, status)
	}
	var records []trial.Record
	ids, counts := map[string]bool{}, map[trial.Status]int{}
	check(r.t, r.Export(id, func(record trial.Record) error {
		records, ids[record.ID] = append(records, record), true
		counts[record.Status]++
		return nil
	}))
	if len(records) != status.Total || len(ids) != status.Total || fmt.Sprint(counts) != fmt.Sprint(status.Statuses) {
		r.t.Fatalf("%d records of %d trials (%v) do not match %+v", len(records), len(ids), counts, status)
	}
	return records
}

func (r *rig) run(file string) []trial.Record {
	r.t.Helper()
	return r.finish(r.submit(file))
}

func (r *rig) jetStream() jetstream.JetStream {
	nc := must(r.farm.Connect("test"))(r.t)
	r.t.Cleanup(nc.Close)
	return must(jetstream.New(nc))(r.t)
}

func (r *rig) queued(stream string) int {
	r.t.Helper()
	js := r.jetStream()
	defer js.Conn().Close()
	return int(must(js.Stream(r.t.Context(), stream))(r.t).CachedInfo().State.Msgs)
}

// metric returns the value of one series, or -1 if there is none.
func (r *rig) metric(series string) float64 {
	response := httptest.NewRecorder()
	r.Metrics().ServeHTTP(response, httptest.NewRequestWithContext(r.t.Context(), "GET", "/metrics", nil))
	for line := range strings.Lines(response.Body.String()) {
		if value, ok := strings.CutPrefix(line, series+" "); ok {
			return must(strconv.ParseFloat(strings.TrimSpace(value), 64))(r.t)
		}
	}
	return -1
}
