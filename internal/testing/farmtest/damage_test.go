package farmtest

import (
	"bytes"
	"compress/gzip"
	"encoding/binary"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/gcfarm/gcfarm/coordinator"
	"github.com/gcfarm/gcfarm/store"
	"github.com/gcfarm/gcfarm/store/trial"
)

func (f *Farm) storePath() string { return filepath.Join(f.Data, store.FileName) }

// importWalls stores a sweep whose wall times count up from first.
func (f *Farm) importWalls(name string, first int64, n, padding int) string {
	records := make([]trial.Record, n)
	for i := range records {
		records[i] = trial.Record{Collector: "g1", Workload: name, Status: trial.OK, WallNS: new(first + int64(i)), Error: strings.Repeat("x", padding)}
	}
	return Must(f.Client.Import(f.t.Context(), name, records))(f.t).ID
}

// flip changes a bit of a file in place.
func flip(t *testing.T, path string, at int, mask byte) {
	file := Must(os.OpenFile(path, os.O_RDWR, 0))(t)
	b := make([]byte, 1)
	Must(file.ReadAt(b, int64(at)))(t)
	Must(file.WriteAt([]byte{b[0] ^ mask}, int64(at)))(t)
	Check(t, file.Close())
}

func TestFlippedDigitIsNeverServedNorBackedUp(t *testing.T) {
	f := startFarm(t)
	hit, other := f.importWalls("hit", 238983285, 40, 0), f.importWalls("other", 100, 40, 0)
	backup := filepath.Join(t.TempDir(), "backup.db")
	Command(t, 0, "backup", backup, "--server", f.URL)
	good := Must(os.ReadFile(backup))(t)

	flip(t, f.storePath(), bytes.Index(Must(os.ReadFile(f.storePath()))(t), []byte("238983285")), 4)
	contains(t, Command(t, 1, "backup", backup, "--server", f.URL), "damaged", "sweep "+hit, "--salvage")
	if !bytes.Equal(good, Must(os.ReadFile(backup))(t)) {
		t.Error("the good backup was replaced")
	}
	if answer, err := f.Client.Get(t.Context(), "/api/v1/sweeps/"+hit+"/comparison"); !refusedWith(err, http.StatusInternalServerError) {
		t.Errorf("the comparison is %.200s", answer)
	}
	contains(t, Command(t, 0, "status", hit, "--server", f.URL), "damaged", "checksum")
	AllHave(t, f.Records(other), 40, trial.OK)
	Command(t, 0, "delete", hit, "--server", f.URL)
	Command(t, 0, "backup", backup, "--server", f.URL)
}

func TestBrokenPageCostsOnlyItsSweep(t *testing.T) {
	f := startFarm(t)
	hit, other := f.importWalls("hit", 238983285, 60, 0), f.importWalls("other", 100, 40, 0)
	waiting := f.Submit(QuickSweep + "repeats: 1\nhardware: test")
	backup := filepath.Join(t.TempDir(), "backup.db")
	Command(t, 0, "backup", backup, "--server", f.URL)
	f.Serve.Stop()
	good, size := Must(os.ReadFile(backup))(t), os.Getpagesize()
	page := bytes.Index(good, []byte("238983315")) / size * size
	if binary.NativeEndian.Uint64(good[page:]) != uint64(page/size) {
		t.Fatal("the record is not on a page of its own")
	}
	for _, at := range []int{15, 19, 23, 27, 31} {
		t.Run(fmt.Sprint("byte ", at), func(t *testing.T) {
			g := NewFarm(t, "")
			Check(t, os.WriteFile(g.storePath(), good, 0o600))
			flip(t, g.storePath(), page+at, 0x40)
			contains(t, Command(t, 2, "restore", g.storePath(), "--data", t.TempDir()), "damaged", "--salvage")

			g.Start().Serve.AwaitLog("damaged sweep is set aside")
			contains(t, g.text("/"), "damaged")
			if _, err := g.Client.Get(t.Context(), "/sweeps/"+hit); !refusedWith(err, http.StatusInternalServerError) || !strings.Contains(err.Error(), "--salvage") {
				t.Errorf("its page: %.300v", err)
			}
			contains(t, Command(t, 1, "delete", hit, "--server", g.URL), "--salvage")
			AllHave(t, g.Records(other), 40, trial.OK)
			if at == 31 {
				g.Worker("w")
				AllHave(t, g.Finish(waiting), 4, trial.OK)
			}
			g.Serve.Stop()

			Check(t, os.Rename(g.storePath(), backup))
			contains(t, Command(t, 0, "restore", "--salvage", backup, "--data", g.Data), "sweep "+hit, fmt.Sprint("page ", page/size))
			if kept := len(g.Start().Records(hit)); kept < 59 || g.Status(hit).Total != kept || g.Status(hit).State != coordinator.Done {
				t.Errorf("%d records were salvaged of %+v", kept, g.Status(hit))
			}
			AllHave(t, g.Records(other), 40, trial.OK)
		})
	}
}

func TestRunningSweepThatGoesBadHoldsUpNoOther(t *testing.T) {
	f := startFarm(t)
	hit := f.Submit(strings.Replace(QuickSweep, "16MiB", "77MiB", 1) + "repeats: 1\nhardware: test")
	other := f.Submit(QuickSweep + "repeats: 1\nhardware: test")
	file := Must(os.ReadFile(f.storePath()))(t)
	for at := 0; bytes.Contains(file[at:], []byte(`"heap":"77MiB"`)); at++ {
		at += bytes.Index(file[at:], []byte(`"heap":"77MiB"`))
		flip(t, f.storePath(), at+8, 1)
	}
	f.Worker("w")
	AllHave(t, f.Finish(other), 4, trial.OK)
	Eventually(t, "the sweep is set aside", func() bool { return f.Status(hit).State == coordinator.Damaged })
	Eventually(t, "the farm is ready", f.Ready)
	Command(t, 0, "delete", hit, "--server", f.URL)
}

func TestDeletedSweepsGiveTheirSpaceBack(t *testing.T) {
	f := startFarm(t)
	kept := f.importWalls("kept", 100, 10, 0)
	var ids []string
	for range 8 {
		ids = append(ids, f.importWalls("deleted", 100, 20, 100_000))
	}
	for _, id := range ids {
		Must(f.Client.Do(t.Context(), http.MethodDelete, "/api/v1/sweeps/"+id, "", nil))(t)
	}
	if backup := f.text("/api/v1/backup"); len(backup) > 1<<20 || strings.Contains(backup, "deleted") {
		t.Fatalf("the backup has %d bytes, or holds a deleted sweep", len(backup))
	}
	Eventually(t, "the store has shrunk", func() bool { return Must(os.Stat(f.storePath()))(t).Size() < 9<<20 })
	f.Serve.Kill()
	AllHave(t, f.Start().Records(kept), 10, trial.OK)
}

func releasedStore(t *testing.T) []byte {
	packed := Must(os.ReadFile("../../../store/testdata/format1.db.gz"))(t)
	return Must(io.ReadAll(Must(gzip.NewReader(bytes.NewReader(packed)))(t)))(t)
}

func TestReleasedStoreCanBeSalvaged(t *testing.T) {
	t.Parallel()
	f, damaged := NewFarm(t, ""), releasedStore(t)
	path := filepath.Join(t.TempDir(), "old.db")
	Check(t, os.WriteFile(path, damaged, 0o600))
	if findings := Command(t, 0, "restore", "--salvage", path, "--data", t.TempDir()); findings != "" {
		t.Errorf("a sound store has the findings\n%s", findings)
	}
	damaged = bytes.ReplaceAll(damaged, []byte(`"name":"imported"`), []byte(`"name";"imported"`))
	Check(t, os.WriteFile(path, damaged, 0o600))
	contains(t, Command(t, 0, "restore", "--salvage", path, "--data", f.Data), "its status is damaged", "its name, labels and settings are lost")
	if sweeps := Must(f.Start().Client.Sweeps(t.Context()))(t); len(sweeps) != 7 || sweeps[4].Finished != 2 {
		t.Errorf("salvaged: %+v", sweeps)
	}
}
