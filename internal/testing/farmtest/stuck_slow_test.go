//go:build slow

package farmtest

import (
	"testing"

	"github.com/nats-io/nats.go"

	"github.com/gcfarm/gcfarm/coordinator"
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
