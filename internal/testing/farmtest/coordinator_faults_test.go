package farmtest

import (
	"bytes"
	"fmt"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	bolt "go.etcd.io/bbolt"

	"github.com/gcfarm/gcfarm/internal/wire"
	"github.com/gcfarm/gcfarm/store"
	"github.com/gcfarm/gcfarm/store/trial"
)

// outlast waits for several of a worker's heartbeats that span two leases.
func (f *Farm) outlast(name string) {
	f.t.Helper()
	var first wire.Worker
	f.AwaitWorker(name, func(w wire.Worker) bool {
		if first.Name == "" {
			first = w
		}
		return w.SeenAt.Sub(first.SeenAt).Seconds() > 6
	})
}

func TestLongTrialRunsOnceAcrossACoordinatorRestart(t *testing.T) {
	f := startFarm(t, "--lease", "3s")
	f.Worker("holder")
	id := f.Submit(programSweep(programWait, 1))
	f.AwaitWorker("holder", busy)
	idle := f.Worker("idle")
	f.Serve.Kill()
	idle.AwaitLog("lost NATS")
	f.Start().outlast("idle")
	f.Release()
	ranAs(t, f.Finish(id), "holder", 1)
	if n := len(f.Started()); n != 1 {
		t.Errorf("the trial started %d times", n)
	}
}

func TestKilledCoordinatorResumesEverySweep(t *testing.T) {
	f := startFarm(t, "--lease", shortLease)
	f.Worker("w")
	var ids []string
	for range 2 {
		id := f.Submit(QuickSweep + "repeats: 5")
		Eventually(t, "a result is stored", func() bool { return f.Status(id).Finished > 0 })
		ids = append(ids, id, f.Submit(QuickSweep+"repeats: 1")) // killed as soon as it is accepted
		f.Serve.Kill()
		f.Start()
	}
	for i, id := range ids {
		AllHave(t, f.Finish(id), []int{20, 4}[i%2], trial.OK)
	}
}

func TestQueuesAreRebuiltWhenNATSRestartsOrLosesItsData(t *testing.T) {
	t.Parallel()
	for name, fault := range map[string]func(*NATS){"restart": func(n *NATS) { n.Kill() }, "wipe": (*NATS).Wipe} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			server := StartNATS(t, "")
			f := NewFarm(t, server.URL, "--lease", shortLease).Start()
			w := f.Worker("w")
			id := f.Submit(programSweep(programWait, 4))
			f.AwaitWorker("w", busy)
			fault(server)
			Eventually(t, "the coordinator is unready", func() bool { return !f.Ready() })
			meanwhile := f.Submit(QuickSweep + "repeats: 1")
			f.Release()
			w.AwaitLog("keeping it")
			server.Start()
			AllHave(t, f.Finish(id), 4, trial.OK)
			AllHave(t, f.Finish(meanwhile), 4, trial.OK)
			if n := len(f.Started()); n != 4 {
				t.Errorf("four trials started %d programs", n)
			}
		})
	}
}

func TestSecondCoordinatorOfAFolderExits(t *testing.T) {
	f := startFarm(t)
	fails(t, Gcfarm(t, f.Serve.args[2:]...), 1, f.Data, "in use by another gcfarm process")
	if !f.Ready() {
		t.Error("the first coordinator was disturbed")
	}
}

func TestServeRefusesADamagedOrNewerStore(t *testing.T) {
	t.Parallel()
	f := NewFarm(t, "")
	path := filepath.Join(f.Data, store.FileName)
	refused := func(why string) {
		before := Must(os.ReadFile(path))(t)
		fails(t, f.Serve, 1, why)
		if !bytes.Equal(before, Must(os.ReadFile(path))(t)) {
			t.Error("the file was changed")
		}
		Check(t, os.Remove(path))
	}
	Check(t, os.WriteFile(path, bytes.Repeat([]byte("damage"), 10_000), 0o600))
	refused("is damaged")

	Check(t, Must(store.Open(path))(t).Close())
	db := Must(bolt.Open(path, 0o600, nil))(t)
	Check(t, db.Update(func(tx *bolt.Tx) error { return tx.Bucket([]byte("meta")).Put([]byte("format"), []byte("999")) }))
	Check(t, db.Close())
	refused("newer gcfarm: it has format 999")
}

func TestResultsAreStoredWhileAClientStallsAnExport(t *testing.T) {
	f := startFarm(t)
	f.Worker("w")
	// Far more than the sockets' buffers hold.
	large := trial.Record{Collector: "jvm/g1", Status: trial.OK, Timeline: &trial.Timeline{Pauses: make([]trial.Span, 2000)}}
	records := make([]trial.Record, 200)
	for i := range records {
		records[i] = large
	}
	id := Must(f.Client.Import(t.Context(), "large", records))(t).ID
	address := strings.TrimPrefix(f.URL, "http://")
	conn := Must(net.Dial("tcp", address))(t)
	defer func() { Check(t, conn.Close()) }()
	Must(fmt.Fprintf(conn, "GET /api/v1/sweeps/%s/trials HTTP/1.1\r\nHost: %s\r\n\r\n", id, address))(t)
	start := make([]byte, len("HTTP/1.1 200"))
	if Must(conn.Read(start))(t); string(start) != "HTTP/1.1 200" {
		t.Fatalf("the export began with %q", start)
	}
	AllHave(t, f.Finish(f.Submit(QuickSweep+"repeats: 2")), 8, trial.OK)
	f.Serve.Stop() // closing the store waits for every open transaction
}

func TestSubmissionRepeatedAfterALostAnswerIsOneSweep(t *testing.T) {
	f := startFarm(t)
	for range 2 {
		request := Must(http.NewRequestWithContext(t.Context(), http.MethodPost, f.URL+"/api/v1/sweeps", strings.NewReader(QuickSweep)))(t)
		request.Header = http.Header{"Content-Type": {"application/yaml"}, "Idempotency-Key": {"once"}}
		request.Close = true
		response, err := http.DefaultClient.Do(request)
		Check(t, err)
		if Check(t, response.Body.Close()); response.StatusCode != http.StatusCreated {
			t.Fatal(response.Status)
		}
		f.Serve.Kill()
		f.Start()
	}
	if sweeps, err := f.Client.Sweeps(t.Context()); err != nil || len(sweeps) != 1 {
		t.Errorf("sweeps: %+v, %v", sweeps, err)
	}
}
