package farmtest

import (
	"context"
	"errors"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/gcfarm/gcfarm/coordinator"
	"github.com/gcfarm/gcfarm/internal/wire"
	"github.com/gcfarm/gcfarm/store"
	"github.com/gcfarm/gcfarm/store/tables"
	"github.com/gcfarm/gcfarm/store/trial"
)

// Farm is a "gcfarm serve" process, and a client of it. When the test ends, its
// store must pass the consistency check.
type Farm struct {
	Serve     *Process
	Client    *API
	URL, NATS string
	Data      string

	t                    testing.TB
	programDir, programs string
}

// NewFarm prepares a farm that has not started. NATS is embedded unless natsURL
// is given, and args are more flags for serve.
func NewFarm(t testing.TB, natsURL string, args ...string) *Farm {
	t.Helper()
	listen := freeAddress(t)
	f := &Farm{t: t, URL: "http://" + listen, NATS: natsURL, Data: t.TempDir(), programDir: t.TempDir()}
	f.programs = f.writePrograms()
	f.Client = &API{URL: f.URL}
	t.Cleanup(func() {
		if err := store.Verify(filepath.Join(f.Data, store.FileName)); errors.Is(err, store.ErrDamaged) {
			t.Error(err)
		}
	})
	if natsURL == "" {
		address := freeAddress(t)
		f.NATS, args = "nats://"+address, append(args, "--nats-listen", address)
	} else {
		args = append(args, "--nats", natsURL)
	}
	f.Serve = Gcfarm(t, append([]string{"serve", "--listen", listen, "--data", f.Data, "--log-format", "json"}, args...)...)
	return f
}

// Start starts the coordinator, unless it runs, and waits until it is ready.
func (f *Farm) Start() *Farm {
	f.t.Helper()
	f.Serve.Start()
	Eventually(f.t, "the coordinator is ready", func() bool {
		if !f.Serve.Running() {
			f.t.Fatal("the coordinator has exited")
		}
		return f.Ready()
	})
	return f
}

// Ready asks /readyz.
func (f *Farm) Ready() bool {
	ctx, cancel := context.WithTimeout(f.t.Context(), 5*time.Second)
	defer cancel()
	_, err := f.Client.Get(ctx, "/readyz")
	return err == nil
}

// NewWorker returns a worker of the class "test" that has not started.
func (f *Farm) NewWorker(name string, args ...string) *Process {
	p := Gcfarm(f.t, append([]string{"worker", "--nats", f.NATS, "--name", name, "--hardware", "test", "--programs", f.programs}, args...)...)
	p.name = "worker " + name
	return p
}

// Worker starts a worker, and waits until it has joined.
func (f *Farm) Worker(name string, args ...string) *Process {
	f.t.Helper()
	p := f.NewWorker(name, args...).Start()
	f.AwaitWorker(name, func(wire.Worker) bool { return true })
	return p
}

// AwaitWorker waits until a worker is listed and meets a condition.
func (f *Farm) AwaitWorker(name string, condition func(wire.Worker) bool) {
	f.t.Helper()
	Eventually(f.t, "worker "+name+" is listed as expected", func() bool {
		workers, _ := f.Client.Workers(f.t.Context()) // an error lists none
		return slices.ContainsFunc(workers, func(w wire.Worker) bool { return w.Name == name && condition(w) })
	})
}

// Submit submits a sweep file, and returns the sweep's ID.
func (f *Farm) Submit(file string) string {
	f.t.Helper()
	return Must(f.Client.Submit(f.t.Context(), []byte(file)))(f.t).ID
}

// Status returns a sweep's status.
func (f *Farm) Status(id string) coordinator.SweepStatus {
	f.t.Helper()
	return Must(f.Client.Sweep(f.t.Context(), id))(f.t)
}

// Records returns a sweep's finished trials.
func (f *Farm) Records(id string) []trial.Record {
	f.t.Helper()
	return Collect(f.t, f.Client.Trials(f.t.Context(), id))
}

// Finish waits for as long as a sweep makes progress, checks that each of its
// trials has exactly one result, and returns them.
func (f *Farm) Finish(id string) []trial.Record {
	f.t.Helper()
	status := f.Status(id)
	for status.State == coordinator.Running {
		before := status.Finished
		Eventually(f.t, "sweep "+id+" makes progress", func() bool {
			status = f.Status(id)
			return status.State != coordinator.Running || status.Finished > before
		})
	}
	records := f.Records(id)
	repeats := map[int][]int{}
	for _, r := range records {
		key := Must(tables.ParseKey(r.ID))(f.t)
		if key.Sweep != id || r.Repeat != len(repeats[key.Cell]) {
			f.t.Fatalf("trial %s, repeat %d, follows the repeats %v of its cell", r.ID, r.Repeat, repeats[key.Cell])
		}
		repeats[key.Cell] = append(repeats[key.Cell], r.Repeat)
	}
	if len(records) != status.Total || status.Finished != status.Total || len(repeats) != status.Cells {
		f.t.Fatalf("%d records of %d cells do not match %+v", len(records), len(repeats), status)
	}
	return records
}

// QuickSweep is four cells of real trials that take a few milliseconds each, and
// all give QuickChecksum. It lacks only "repeats".
const QuickSweep = `collectors: [semispace, marksweep]
workloads: [{name: binary-trees, params: {depth: ` + quickDepth + `}}]
heaps: [8MiB, 16MiB]
warmup: 0
`
