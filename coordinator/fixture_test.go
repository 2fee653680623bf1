package coordinator_test

import (
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/gcfarm/gcfarm/coordinator"
	"github.com/gcfarm/gcfarm/internal/testing/farmtest"
	"github.com/gcfarm/gcfarm/internal/wire"
	"github.com/gcfarm/gcfarm/store"
	"github.com/gcfarm/gcfarm/worker"
)

const fixtures = "../store/testdata"

var newFixture = flag.String("new-fixture", "", "write a store of real trials, with this `name`, to "+fixtures)

// contents is all that a store shows. Each entry is a JSON object, so that a later
// release may add fields to it, and no more than that.
type contents map[string]map[string]json.RawMessage

func (r *rig) contents() contents {
	all := contents{}
	add := func(key string, data []byte) {
		var fields map[string]json.RawMessage
		farmtest.Check(r.t, json.Unmarshal(data, &fields))
		all[key] = fields
	}
	for _, s := range farmtest.Must(r.Sweeps("", 0))(r.t).Sweeps {
		s.Waiting, s.Stalled = nil, "" // which are not stored
		add("sweep "+s.ID, farmtest.Must(json.Marshal(s))(r.t))
		add("source "+s.ID, farmtest.Must(json.Marshal(map[string]string{"text": string(farmtest.Must(r.Source(s.ID))(r.t))}))(r.t))
		for _, brief := range farmtest.Must(r.Briefs(r.t.Context(), s.ID))(r.t) {
			add("brief "+brief.ID, farmtest.Must(json.Marshal(brief))(r.t))
		}
		for _, record := range farmtest.Collect(r.t, r.Trials(s.ID)) {
			add("trial "+record.ID, farmtest.Must(json.Marshal(record))(r.t))
			add("history "+record.ID, fmt.Appendf(nil, `{"sweeps":%d}`, len(farmtest.Must(r.History(record.ID, 0))(r.t))))
			for _, a := range record.Artifacts {
				sum := sha256.Sum256(farmtest.Must(io.ReadAll(farmtest.Must(r.Artifact(record.ID, a.Name))(r.t)))(r.t))
				add("artifact "+record.ID+" "+a.Name, fmt.Appendf(nil, `{"sha256":"%x"}`, sum))
			}
		}
	}
	return all
}

// TestReleasedStoresOpenWhole is the promise that what users stored with a release
// opens in every later one. Never change or remove a fixture to pass it.
func TestReleasedStoresOpenWhole(t *testing.T) {
	t.Parallel()
	paths := farmtest.Must(filepath.Glob(filepath.Join(fixtures, "*.db.gz")))(t)
	if len(paths) == 0 {
		t.Fatal("there is no fixture")
	}
	for _, path := range paths {
		t.Run(filepath.Base(path), func(t *testing.T) {
			data := t.TempDir()
			farmtest.Check(t, os.WriteFile(filepath.Join(data, store.FileName), gunzip(t, path), 0o600))
			t.Parallel()
			r := startRig(t, data, coordinator.Config{Lease: shortLease})
			var want contents
			farmtest.Check(t, json.Unmarshal(gunzip(t, strings.Replace(path, ".db.gz", ".json.gz", 1)), &want))
			got := r.contents()
			for key, fields := range want {
				for name, value := range fields {
					if !bytes.Equal(got[key][name], value) {
						t.Errorf("%s has %s = %.200s, want %.200s", key, name, got[key][name], value)
					}
				}
			}
			// Its unfinished sweeps go on.
			r.workerOf("w", wire.Offer{Hardware: "fixture", CPUs: 1}, succeed)
			for _, s := range farmtest.Must(r.Sweeps("", 0))(t).Sweeps {
				r.Finish(s.ID)
			}
		})
	}
}

func TestWriteFixture(t *testing.T) {
	if *newFixture == "" {
		t.Skip("run with -new-fixture NAME once for each new format")
	}
	t.Setenv("GCFARM_LOCK_DIR", t.TempDir())
	r := startRig(t, t.TempDir(), coordinator.Config{})
	r.AddWorker(worker.Config{Name: "w1", Hardware: "fixture"})
	const work = "workloads: [{name: splay, params: {size: 500, steps: 5000}}]\nwarmup: 0\n"
	records := r.run(work + "name: done\nlabels: {commit: 1a2b3c}\ncollectors: [semispace, marksweep]\nheaps: [0.5x, 4x]\nrepeats: 2")
	r.run(work + "name: artifacts\ncollectors: marksweep\nheaps: 4x\nrepeats: 1\nartifacts: [events, retainers]")
	farmtest.Must(r.Import(t.Context(), coordinator.Import{Name: "imported", Records: records[:2]}, "key"))(t)
	farmtest.Must(r.Cancel(t.Context(), r.submit(work+"name: cancelled\ncollectors: nogc\nhardware: absent\nrepeats: 2")))(t)
	running := r.submit(work + "name: running\ncollectors: semispace\nheaps: 16MiB\nrepeats: {min: 30, max: 40, precision: 2%}")
	r.submit("name: probing\ncollectors: semispace\nworkloads: gcbench\nheaps: 3x\nrepeats: 1")
	farmtest.Eventually(t, "it has a result", func() bool { return r.status(running).Finished > 0 })
	r.restart()
	r.submit(work + "name: unplanned\ncollectors: semispace\nrepeats: 1")

	want := farmtest.Must(json.Marshal(r.contents()))(t)
	backup, _, err := r.Backup(t.Context())
	farmtest.Check(t, err)
	gzipNew(t, filepath.Join(fixtures, *newFixture+".db.gz"), farmtest.Must(io.ReadAll(backup))(t))
	gzipNew(t, filepath.Join(fixtures, *newFixture+".json.gz"), want)
	farmtest.Check(t, backup.Close())
}

func gunzip(t *testing.T, path string) []byte {
	return farmtest.Must(io.ReadAll(farmtest.Must(gzip.NewReader(bytes.NewReader(farmtest.Must(os.ReadFile(path))(t))))(t)))(t)
}

func gzipNew(t *testing.T, path string, data []byte) {
	f := farmtest.Must(os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o644))(t)
	w := farmtest.Must(gzip.NewWriterLevel(f, gzip.BestCompression))(t)
	_, err := w.Write(data)
	farmtest.Check(t, errors.Join(err, w.Close(), f.Close()))
}
