package coordinator_test

import (
	"context"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/gcfarm/gcfarm/coordinator"
	"github.com/gcfarm/gcfarm/internal/testing/farmtest"
	"github.com/gcfarm/gcfarm/internal/wire"
	"github.com/gcfarm/gcfarm/store/trial"
	"github.com/gcfarm/gcfarm/worker/agent"
)

// needing runs out of memory below a limit, and counts the trials of a collector.
func needing(limit *atomic.Int64, prober string, probes *atomic.Int64) script {
	return func(_ context.Context, a agent.Assignment, r *trial.Record) {
		if a.Spec.Collector == prober {
			probes.Add(1)
		}
		if a.Spec.HeapBytes < limit.Load() {
			r.Status = trial.OutOfMemory
		}
	}
}

func checkMinimum(t *testing.T, records []trial.Record, want int64) {
	t.Helper()
	for _, r := range records {
		if r.Heap != "2x" {
			continue
		}
		if got := r.MinHeapBytes; got < want || float64(got) > 1.02*float64(want) || r.HeapBytes != 2*got || got != records[0].MinHeapBytes {
			t.Errorf("trial %s has a minimum of %d and a heap of %d; the minimum is %d", r.ID, got, r.HeapBytes, want)
		}
	}
}

func TestMinimumHeapIsFoundSharedAndRemembered(t *testing.T) {
	r := newRig(t, coordinator.Config{})
	var limit, probes atomic.Int64
	r.worker("a", needing(&limit, "marksweep", &probes))
	r.workerOf("b", wire.Offer{Hardware: "large", CPUs: 2}, needing(&limit, "marksweep", &probes))
	const file = "collectors: [semispace, nogc]\nworkloads: splay\nheaps: [2x, 4GiB]\ncpus: [1, 2]\nrepeats: 1"

	// One minimum lies below the workload's default heap, and one above.
	for _, minimum := range []int64{45_000_000, 1_500_000_000} {
		limit.Store(minimum)
		probes.Store(0)
		first := r.submit(file)
		records := r.Finish(first)
		farmtest.AllHave(t, records, 16, trial.OK)
		checkMinimum(t, records, minimum)
		searched := probes.Load()
		if searched < 5 || searched > 12 {
			t.Errorf("the search took %d probes", searched)
		}
		checkMinimum(t, r.run(file), minimum)
		if probes.Load() != searched {
			t.Error("the minimum was searched for again")
		}
		farmtest.Check(t, r.Delete(t.Context(), first)) // which forgets it
	}
}

func TestAGivenMinimumHeapIsNeitherSearchedForNorRemembered(t *testing.T) {
	r := newRig(t, coordinator.Config{})
	var limit, probes atomic.Int64
	limit.Store(45_000_000)
	r.worker("w", needing(&limit, "marksweep", &probes))
	got := r.run("collectors: g1\nworkloads: [{name: splay, min_heap: 100MiB}]\nheaps: 2x\nrepeats: 1")[0]
	if got.Heap != "2x" || got.HeapBytes != 200<<20 || got.MinHeapBytes != 100<<20 || probes.Load() != 0 {
		t.Errorf("%s came to %d bytes, from %d, after %d probes", got.Heap, got.HeapBytes, got.MinHeapBytes, probes.Load())
	}
	checkMinimum(t, r.run("collectors: g1\nworkloads: splay\nheaps: 2x\nrepeats: 1"), limit.Load())
}

func TestMinimumHeapOfAProgramIsConfirmed(t *testing.T) {
	r := newRig(t, coordinator.Config{})
	var limit, probes atomic.Int64
	r.workerOf("w", javaOffer("small", "jdk"), needing(&limit, "jvm/serial", &probes))
	const file = "collectors: jvm/g1\nworkloads: shop-jdk\nheaps: 2x\nrepeats: 1"
	limit.Store(20_000_000)
	checkMinimum(t, r.run(file), 20_000_000)

	probes.Store(0)
	checkMinimum(t, r.run(file), 20_000_000)
	if n := probes.Load(); n != 2 {
		t.Errorf("confirming took %d probes", n)
	}
	limit.Store(90_000_000) // the program has grown
	checkMinimum(t, r.run(file), 90_000_000)
	limit.Store(30_000_000) // its leak is mended
	checkMinimum(t, r.run(file), 30_000_000)
}

func TestFailedSearchEndsOnlyItsCells(t *testing.T) {
	r := newRig(t, coordinator.Config{})
	r.worker("w", func(_ context.Context, a agent.Assignment, record *trial.Record) {
		if a.Spec.Collector == "marksweep" {
			record.Status, record.Error = trial.Crashed, "exit status 2"
		}
	})
	for _, record := range r.run("collectors: semispace\nworkloads: splay\nheaps: [2x, 64MiB]\nrepeats: 2") {
		failed := record.Status == trial.Crashed && strings.Contains(record.Error, "minimum heap") && strings.Contains(record.Error, "exit status 2")
		if failed != (record.Heap == "2x") || !failed && record.Status != trial.OK {
			t.Errorf("heap %s: %s %s", record.Heap, record.Status, record.Error)
		}
	}
}

func TestSearchAndAdaptiveRepeatsResumeAfterRestarts(t *testing.T) {
	r := newRig(t, coordinator.Config{Lease: shortLease})
	var limit, probes, trials atomic.Int64
	limit.Store(45_000_000)
	play := func(budget int) script {
		return func(ctx context.Context, a agent.Assignment, record *trial.Record) {
			if budget--; budget < 0 {
				until(nil)(ctx, a, record)
				return
			}
			needing(&limit, "marksweep", &probes)(ctx, a, record)
			*record.WallNS *= trials.Add(1)
		}
	}
	id := r.submit("collectors: semispace\nworkloads: splay\nheaps: 2x\nhardware: small\nrepeats: {min: 6, max: 12, precision: 1%}")
	for _, budget := range []int{4, 13} { // within the search, and past the minimum of repeats
		w := r.worker("w", play(budget))
		farmtest.Eventually(t, "the worker is stuck", func() bool { return len(w.started()) > budget })
		w.stop()
		r.restart()
	}
	r.worker("w", play(100))
	records := r.Finish(id)
	farmtest.AllHave(t, records, 12, trial.OK)
	checkMinimum(t, records, limit.Load())
	if probes.Load() > 12 {
		t.Errorf("the search took %d probes", probes.Load())
	}
}
