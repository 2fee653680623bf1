package coordinator_test

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/gcfarm/gcfarm/coordinator"
	"github.com/gcfarm/gcfarm/internal/report"
	"github.com/gcfarm/gcfarm/internal/report/analysis"
	"github.com/gcfarm/gcfarm/internal/testing/farmtest"
	"github.com/gcfarm/gcfarm/internal/wire"
	"github.com/gcfarm/gcfarm/store/trial"
	"github.com/gcfarm/gcfarm/worker/agent"
)

// swings makes each heap's wall times fall and rise in turn, on any number of workers.
type swings struct {
	mu  sync.Mutex
	ran map[string]int64
}

func (s *swings) play(_ context.Context, a agent.Assignment, record *trial.Record) {
	s.mu.Lock()
	defer s.mu.Unlock()
	swing := s.ran[a.Spec.Heap]%2*2 - 1
	s.ran[a.Spec.Heap]++
	switch a.Spec.Heap {
	case "17MiB": // the same
		*record.WallNS += swing
	case "18MiB": // slower
		*record.WallNS += 300 + swing
	case "19MiB": // the same, in noise
		*record.WallNS += 120 * swing
	case "20MiB": // too noisy ever to tell
		*record.WallNS += 900 * swing
	case "21MiB":
		record.Status, record.WallNS = trial.OutOfMemory, nil
	}
}

func TestPairsRepeatUntilTheGateCanDecide(t *testing.T) {
	file := strings.Replace(grid(6, 1), "repeats: 1", "baseline: heap=16m\nrepeats: {min: 6, max: 25, decide: 10%}", 1)
	for name, restartsAfter := range map[string][]int{"in one go": nil, "with restarts": {36, 38, 52, 64}} {
		t.Run(name, func(t *testing.T) {
			r, times := newRig(t, coordinator.Config{}), &swings{ran: map[string]int64{}}
			id, allowed := r.submit(file+"hardware: small"), 0
			for _, n := range restartsAfter {
				step := make(chan struct{}, n-allowed)
				for ; allowed < n; allowed++ {
					step <- struct{}{}
				}
				w := r.worker(fmt.Sprint("w", n), func(ctx context.Context, a agent.Assignment, record *trial.Record) {
					if until(step)(ctx, a, record); record.Status == trial.OK {
						times.play(ctx, a, record)
					}
				})
				farmtest.Eventually(t, "the trials are stored", func() bool { return r.status(id).Finished == n })
				w.stop()
				r.restart()
			}
			r.worker("w", times.play)
			r.worker("v", times.play)
			records, counts := r.Finish(id), map[string]int{}
			for _, record := range records {
				counts[record.Heap]++
			}
			if got, want := fmt.Sprint(counts), "map[16MiB:25 17MiB:6 18MiB:6 19MiB:14 20MiB:25 21MiB:6]"; got != want || r.status(id).Total != len(records) {
				t.Errorf("repeats: %s, want %s", got, want)
			}
			source := report.Source{Cells: analysis.Group(records)}
			for heap, want := range map[string]analysis.GateResult{
				"17MiB": analysis.Pass, "18MiB": analysis.Regressed, "19MiB": analysis.Pass, "20MiB": analysis.Undecided, "21MiB": analysis.Regressed,
			} {
				if d := farmtest.Must(report.Gate(source, report.Query{Where: []string{"heap=" + heap}}))(t); d.Result != want || d.Threshold != 0.1 {
					t.Errorf("%s: %s at %v: %s", heap, d.Result, d.Threshold, d.Reason)
				}
			}
			// One look earlier the gate could not tell, although a plain interval could.
			sooner := slices.DeleteFunc(records, func(r trial.Record) bool { return r.Repeat >= 9 })
			for _, want := range []analysis.GateResult{analysis.Undecided, analysis.Pass} {
				if d := farmtest.Must(report.Gate(report.Source{Cells: analysis.Group(sooner)}, report.Query{Where: []string{"heap=19MiB"}}))(t); d.Result != want {
					t.Errorf("after 9 repeats: %s, want %s", d.Result, want)
				}
				for i := range sooner {
					sooner[i].Looks = 0
				}
			}
		})
	}
}

func TestASweepThatDecidesCanBeCancelled(t *testing.T) {
	r := newRig(t, coordinator.Config{})
	var once sync.Once
	reached := make(chan struct{})
	started, times := 0, &swings{ran: map[string]int64{}}
	r.worker("w", func(ctx context.Context, a agent.Assignment, record *trial.Record) {
		if started++; started > 32 {
			once.Do(func() { close(reached) })
			until(nil)(ctx, a, record)
		}
		times.play(ctx, a, record)
	})
	id := r.submit(strings.Replace(grid(5, 1), "repeats: 1", "baseline: heap=16m\nrepeats: {decide: 10%}", 1))
	<-reached
	if s := farmtest.Must(r.Cancel(t.Context(), id))(t); s.State != coordinator.Cancelled || s.Total != 3*9+2*6 || s.Finished != s.Total {
		t.Errorf("after the cancel: %+v", s)
	}
}

func TestCellsThatAreComparedRunTogether(t *testing.T) {
	r := newRig(t, coordinator.Config{})
	w := r.workerOf("w", wire.Offer{Hardware: "small", CPUs: 2}, succeed)
	const file = "collectors: [semispace, marksweep]\nworkloads: [splay, ring]\nheaps: [16MiB, 17MiB, 18MiB]\nrepeats: 3\n"
	for more, c := range map[string]struct {
		along trial.Axis
		size  int
	}{"": {trial.CollectorAxis, 2}, "baseline: heap=17MiB": {trial.HeapAxis, 3}} {
		earlier := len(w.started())
		r.run(file + more)
		for together := range slices.Chunk(w.started()[earlier:], c.size) {
			if first, last := together[0].Spec.Cell, together[c.size-1].Spec.Cell; first.Without(c.along).Key() != last.Without(c.along).Key() {
				t.Fatalf("along %s, %s ran beside %s", c.along, first, last)
			}
		}
	}
}
