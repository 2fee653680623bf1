package coordinator_test

import (
	"bytes"
	"context"
	"encoding/json"
	"io"
	"log/slog"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/gcfarm/gcfarm/coordinator"
	"github.com/gcfarm/gcfarm/internal/testing/farmtest"
	"github.com/gcfarm/gcfarm/internal/testing/slow"
	"github.com/gcfarm/gcfarm/internal/wire"
	"github.com/gcfarm/gcfarm/store/trial"
	"github.com/gcfarm/gcfarm/worker/agent"
)

func (r *rig) waitHeld(w *scriptedWorker, name string) {
	r.t.Helper()
	farmtest.Eventually(r.t, name+" holds a trial", func() bool {
		for _, live := range r.Workers() {
			if live.Name == name && live.Trial != nil {
				return len(w.started()) > 0
			}
		}
		return false
	})
}

func TestHandingBackCostsNoAttempt(t *testing.T) {
	r := newRig(t, coordinator.Config{Lease: 10 * farmtest.Patience}) // so no lease ever runs out
	id := r.submit(grid(1, 1) + "hardware: small")
	for range 4 {
		w := r.worker("leaving", until(nil))
		r.waitHeld(w, "leaving")
		w.stop()
		farmtest.Eventually(t, "it is off the list", func() bool { return len(r.Workers()) == 0 })
	}
	r.worker("staying", succeed)
	if record := r.Finish(id)[0]; record.Status != trial.OK || record.Attempt != 1 {
		t.Errorf("%s in attempt %d", record.Status, record.Attempt)
	}
}

func TestAttemptsAreCountedAcrossAWipe(t *testing.T) {
	slow.Test(t)
	r := newRig(t, coordinator.Config{Lease: shortLease})
	id := r.submit(grid(1, 1) + "hardware: small")
	for _, name := range []string{"first", "second", "third"} {
		w := r.worker(name, until(nil))
		r.waitHeld(w, name)
		w.die()
		if name == "second" {
			farmtest.Check(t, r.jetStream().DeleteStream(t.Context(), wire.WorkStream))
		}
	}
	last := r.worker("last", succeed)
	if record := r.Finish(id)[0]; record.Status != trial.Crashed || record.Attempt != 3 || !strings.Contains(record.Error, "3 attempts") {
		t.Errorf("%s in attempt %d: %s", record.Status, record.Attempt, record.Error)
	}
	if len(last.started()) != 0 || r.metric(`gcfarm_redeliveries_total{verdict="run"}`) != 2 {
		t.Error("the trial did not run exactly three times")
	}
}

func TestWipeRequeuesWhatWaitedAndNotWhatRuns(t *testing.T) {
	r := newRig(t, coordinator.Config{Lease: 2 * shortLease})
	release := make(chan struct{})
	w := r.worker("w", until(release))
	id := r.submit(grid(3, 1))
	r.waitHeld(w, "w")
	js := r.jetStream()
	for _, stream := range []string{wire.WorkStream, wire.ResultStream} {
		farmtest.Check(t, js.DeleteStream(t.Context(), stream))
	}
	farmtest.Eventually(t, "the waiting trial is queued again", func() bool { return r.metric("gcfarm_requeued_total") == 1 })
	close(release)
	for _, record := range r.Finish(id) {
		if record.Status != trial.OK || record.Attempt != 1 {
			t.Errorf("%s in attempt %d", record.Status, record.Attempt)
		}
	}
	if n := len(w.started()); n != 3 {
		t.Errorf("%d trials ran", n)
	}
}

func TestConsumerThatSkippedItsJobsIsReplaced(t *testing.T) {
	r := newRig(t, coordinator.Config{Lease: shortLease})
	release := make(chan struct{})
	w := r.worker("w", until(release))
	id := r.submit(grid(2, 1))
	r.waitHeld(w, "w")
	js := r.jetStream()
	consumer := <-farmtest.Must(js.Stream(t.Context(), wire.WorkStream))(t).ConsumerNames(t.Context()).Name()
	reply := farmtest.Must(js.Conn().Request("$JS.API.CONSUMER.RESET."+wire.WorkStream+"."+consumer, []byte(`{"seq":1000}`), farmtest.Patience))(t)
	if bytes.Contains(reply.Data, []byte(`"error"`)) {
		t.Fatalf("%s", reply.Data)
	}
	close(release)
	farmtest.AllHave(t, r.Finish(id), 2, trial.OK)
}

func TestFirstResultStands(t *testing.T) {
	r := newRig(t, coordinator.Config{})
	step := make(chan struct{})
	r.worker("w", until(step))
	id := r.submit(grid(1, 2))
	step <- struct{}{}
	farmtest.Eventually(t, "a result is stored", func() bool { return r.status(id).Finished == 1 })
	late := farmtest.Must(r.Summaries(id))(t)[0]
	late.Worker = "late"
	data := farmtest.Must(wire.Encode(&wire.Result{Ticket: wire.Ticket{Sweep: id, Trial: late.ID, Dispatch: 1}, Record: &late}))(t)
	farmtest.Must(r.jetStream().Publish(t.Context(), wire.ResultSubject, data))(t)
	farmtest.Eventually(t, "the late result is dropped", func() bool { return r.metric("gcfarm_duplicate_results_total") == 1 })
	close(step)
	if records := r.Finish(id); records[0].Worker != "w" || r.metric(`gcfarm_trials_total{status="ok"}`) != 2 {
		t.Errorf("stored: %+v", records)
	}
}

func TestLateResultLeavesTheFirstOnesArtifact(t *testing.T) {
	r := newRig(t, coordinator.Config{})
	const name = "events.bin"
	r.worker("w", func(_ context.Context, a agent.Assignment, record *trial.Record) {
		if err := os.WriteFile(filepath.Join(a.ArtifactDir, name), []byte("first"), 0o600); err != nil {
			t.Error(err)
		}
		record.Artifacts = []trial.Artifact{{Kind: trial.ArtifactEvents, Name: name, Bytes: 5}}
	})
	record := r.run(grid(1, 1) + "artifacts: [events]")[0]

	late := &wire.Parcel{Ticket: wire.Ticket{Sweep: record.Sweep, Trial: record.ID, Dispatch: 1}, RecordBytes: 100}
	answer := farmtest.Must(r.jetStream().Conn().Request(wire.ParcelSubject, farmtest.Must(wire.Encode(late))(t), farmtest.Patience))(t)
	var pickup wire.Pickup
	if farmtest.Check(t, wire.Decode(answer.Data, &pickup)); !pickup.Done {
		t.Errorf("the late result is answered with %+v", pickup)
	}
	if got := farmtest.Must(io.ReadAll(farmtest.Must(r.Artifact(record.ID, name))(t)))(t); string(got) != "first" {
		t.Errorf("the artifact holds %q", got)
	}
}

func TestClaimIsRefusedWhileTheHolderLivesOrIfItsJobIsStale(t *testing.T) {
	r := newRig(t, coordinator.Config{Lease: 2 * shortLease})
	id := r.submit(grid(1, 1) + "hardware: small")
	r.waitHeld(r.worker("holder", until(nil)), "holder")
	holder, nc := r.Workers()[0], r.jetStream().Conn()
	claim := func(workerID string, dispatch int) wire.Verdict {
		request := &wire.Claim{Ticket: wire.Ticket{Sweep: id, Trial: holder.Trial.ID, Dispatch: dispatch}, WorkerID: workerID, Redelivered: true}
		var ruling wire.Ruling
		farmtest.Check(t, wire.Decode(farmtest.Must(nc.Request(wire.ClaimSubject, farmtest.Must(wire.Encode(request))(t), farmtest.Patience))(t).Data, &ruling))
		return ruling.Verdict
	}
	// A coordinator that has just started makes every claim wait.
	farmtest.Eventually(t, "the holder's own claim is granted", func() bool { return claim(holder.ID, 1) == wire.VerdictRun })
	if got := claim("other", 1); got != wire.VerdictWait {
		t.Errorf("while the holder lives, another worker is told to %s", got)
	}
	if got := claim(holder.ID, 0); got != wire.VerdictDrop {
		t.Errorf("the verdict on a job of an earlier dispatch is %s", got)
	}
}

func TestLargeResultsAndArtifactsArriveWhole(t *testing.T) {
	r := newRig(t, coordinator.Config{ArtifactLimit: 6 << 20})
	content := make([]byte, 5<<20+123)
	farmtest.Must(rand.NewChaCha8([32]byte{}).Read(content))(t)
	const spans = 60_000
	r.worker("w", func(_ context.Context, a agent.Assignment, record *trial.Record) {
		for _, name := range []string{"kept.bin", "over.bin"} {
			if err := os.WriteFile(filepath.Join(a.ArtifactDir, name), content, 0o600); err != nil {
				t.Error(err)
			}
			record.Artifacts = append(record.Artifacts, trial.Artifact{Kind: trial.ArtifactEvents, Name: name, Bytes: int64(len(content))})
		}
		record.Timeline = &trial.Timeline{Pauses: make([]trial.Span, spans)}
	})
	record := r.run(grid(1, 1) + "artifacts: [events]")[0]
	if len(record.Timeline.Pauses) != spans || len(farmtest.Must(json.Marshal(record))(t)) < 1<<20 {
		t.Errorf("the record has %d pauses", len(record.Timeline.Pauses))
	}
	if got := farmtest.Must(io.ReadAll(farmtest.Must(r.Artifact(record.ID, "kept.bin"))(t)))(t); !bytes.Equal(got, content) {
		t.Errorf("the artifact came back as %d other bytes", len(got))
	}
	if len(record.Artifacts) != 1 || len(record.Warnings) != 1 || !strings.Contains(record.Warnings[0].Message, "over.bin") {
		t.Errorf("artifacts %v, warnings %v", record.Artifacts, record.Warnings)
	}
}

func TestUnreadableMessagesAreSetAside(t *testing.T) {
	r := newRig(t, coordinator.Config{})
	js := r.jetStream()
	results := []string{`not JSON`, `{"v":99,"record":[]}`}
	for _, record := range []*trial.Record{nil, {Collector: "g1", Status: "fine"}} {
		results = append(results, string(farmtest.Must(wire.Encode(&wire.Result{Record: record}))(t)))
	}
	for _, result := range results {
		farmtest.Must(js.Publish(t.Context(), wire.ResultSubject, []byte(result)))(t)
	}
	farmtest.Must(js.Publish(t.Context(), wire.WorkSubject(wire.Need{Hardware: "small", CPUs: 1}.Token(), "s", "t"), []byte("{")))(t)
	r.worker("w", succeed)
	farmtest.AllHave(t, r.run(grid(2, 1)), 2, trial.OK)
	farmtest.Eventually(t, "all are set aside", func() bool {
		return r.queued(wire.RejectedStream) == len(results)+1 && r.queued(wire.ResultStream)+r.queued(wire.WorkStream) == 0
	})
}

func TestWorkerOfAnotherWireVersionIsRefused(t *testing.T) {
	r := newRig(t, coordinator.Config{})
	reply := farmtest.Must(r.jetStream().Conn().Request(wire.HeartbeatSubject, []byte(`{"v":99,"worker":"of another shape"}`), farmtest.Patience))(t)
	var orders wire.Orders
	farmtest.Check(t, wire.Decode(reply.Data, &orders))
	if !strings.Contains(orders.Refused, "wire version 99") || len(r.Workers()) != 0 {
		t.Errorf("orders: %+v", orders)
	}
}

func TestRefusedWorkerStopsWithTheReason(t *testing.T) {
	r := newRig(t, coordinator.Config{})
	err := agent.Run(t.Context(), r.jetStream().Conn(), agent.Config{Logger: slog.New(slog.DiscardHandler)})
	if err == nil || !strings.Contains(err.Error(), "refused this worker") || !strings.Contains(err.Error(), "no hardware") {
		t.Errorf("got %v", err)
	}
}

func TestEpochIsNewWithTheStream(t *testing.T) {
	r := newRig(t, coordinator.Config{Lease: shortLease})
	r.worker("w", until(nil))
	r.submit(grid(2, 1))
	js := r.jetStream()
	consumer := func() (name string) {
		farmtest.Eventually(t, "there is a consumer", func() bool {
			var stream jetstream.Stream
			if stream, _ = js.Stream(t.Context(), wire.WorkStream); stream != nil {
				name = <-stream.ConsumerNames(t.Context()).Name()
			}
			return name != ""
		})
		return name
	}
	before := consumer()
	farmtest.Check(t, js.DeleteStream(t.Context(), wire.WorkStream))
	if consumer() == before {
		t.Errorf("an acknowledgement to the old %s would reach the new stream", before)
	}
}
