//go:build slow

package farmtest

import (
	"fmt"
	"testing"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/gcfarm/gcfarm/coordinator"
	"github.com/gcfarm/gcfarm/internal/wire"
	"github.com/gcfarm/gcfarm/store/trial"
)

func TestLargeArtifactArrivesOverASlowLink(t *testing.T) {
	t.Parallel()
	for _, behind := range []string{"coordinator", "worker"} {
		t.Run(behind, func(t *testing.T) {
			t.Parallel()
			server := StartNATS(t, "")
			urls := map[string]string{"coordinator": server.URL, "worker": server.URL}
			urls[behind] = slowLink(t, server.URL, 300_000)
			f := NewFarm(t, urls["coordinator"]).Start()
			f.NATS = urls["worker"]
			f.Worker("far", "--hardware", "far")
			f.NATS = server.URL
			f.Worker("near")
			large := f.Submit(eventSweep(1_200_000) + "repeats: 1\nhardware: far")
			f.awaitParcel(server)
			AllHave(t, f.Finish(f.Submit(QuickSweep+"repeats: 1\nhardware: test")), 4, trial.OK)
			if f.Status(large).State != coordinator.Running {
				t.Error("the small sweep waited for the artifact")
			}
			record := f.Finish(large)[0]
			if size := f.artifactOf(record); size < 8e6 || record.Attempt != 1 {
				t.Errorf("%d bytes came in attempt %d", size, record.Attempt)
			}
		})
	}
}

// awaitParcel waits until NATS has carried the start of a large result.
func (f *Farm) awaitParcel(server *NATS) {
	nc := Must(nats.Connect(server.URL))(f.t)
	defer nc.Close()
	all := Must(nc.SubscribeSync(">"))(f.t)
	for size := 0; size < 32<<10; {
		size = len(Must(all.NextMsg(Patience))(f.t).Data)
	}
}

func TestSweepOutlivesOneNodeOfThree(t *testing.T) {
	t.Parallel()
	nodes, urls := StartCluster(t)
	f := NewFarm(t, urls, "--lease", shortLease, "--nats-replicas", "3").Start()
	f.Worker("w")
	id := f.Submit(programSweep(programWait, 5))
	f.AwaitWorker("w", busy)

	nc := Must(nats.Connect(urls))(t)
	defer nc.Close()
	cluster := Must(Must(jetstream.New(nc))(t).Stream(t.Context(), wire.WorkStream))(t).CachedInfo().Cluster
	if len(cluster.Replicas) != 2 {
		t.Fatalf("the work stream is held by %+v", cluster)
	}
	var leader int
	Must(fmt.Sscanf(cluster.Leader, "n%d", &leader))(t)
	nodes[leader].Kill()
	f.Release()
	AllHave(t, f.Finish(id), 5, trial.OK)
}
