package coordinator_test

import (
	"context"
	"log/slog"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/gcfarm/gcfarm/coordinator"
	"github.com/gcfarm/gcfarm/gcengine/workload"
	"github.com/gcfarm/gcfarm/internal/catalog"
	"github.com/gcfarm/gcfarm/internal/wire"
	"github.com/gcfarm/gcfarm/store/trial"
	"github.com/gcfarm/gcfarm/worker/agent"
)

func TestMinimumHeapOfABuildsWorkloadFollowsItsChanges(t *testing.T) {
	r := newRig(t, coordinator.Config{})
	var limit, probes atomic.Int64
	ctx, cancel := context.WithCancel(t.Context())
	var running sync.WaitGroup
	defer running.Wait()
	defer cancel()
	nc := r.Connect("w")
	running.Go(func() {
		defer nc.Close()
		err := agent.Run(ctx, nc, agent.Config{
			Worker:  wire.Worker{Name: "w", Offer: wire.Offer{Hardware: "small", CPUs: 2, Builds: []string{"mine"}}},
			Catalog: catalog.FromBuild("mine", catalog.Builtin(workload.Workload{Name: "lisp", DefaultHeap: 64 << 20})),
			Logger:  slog.New(slog.DiscardHandler),
			Execute: func(ctx context.Context, a agent.Assignment) trial.Record {
				record := catalog.NewRecord(a.Spec)
				record.Status, record.WallNS, record.Checksum = trial.OK, new(int64(1000)), "42"
				needing(&limit, "marksweep", &probes)(ctx, a, &record)
				return record
			},
		})
		if err != nil {
			t.Error(err)
		}
	})
	for len(r.Workers()) == 0 && !t.Failed() {
		time.Sleep(time.Millisecond)
	}
	for _, minimum := range []int64{20_000_000, 90_000_000, 5_000_000} {
		limit.Store(minimum)
		records := r.run("collectors: g1\nworkloads: lisp\nheaps: 2x\nrepeats: 1")
		if checkMinimum(t, records, minimum); len(records) != 1 || records[0].Build != "mine" {
			t.Errorf("the trials are %v", records)
		}
	}
}
