package farmtest

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/gcfarm/gcfarm/coordinator"
	"github.com/gcfarm/gcfarm/internal/cpulist"
	"github.com/gcfarm/gcfarm/internal/wire"
	"github.com/gcfarm/gcfarm/store/trial"
)

// allowedCPUs asks a worker, which then leaves, what it may use of this machine.
func (f *Farm) allowedCPUs() []int {
	defer f.Worker("scout").Stop()
	return Must(f.Client.Workers(f.t.Context()))(f.t)[0].CPUList
}

func (f *Farm) get(path string) []byte {
	f.t.Helper()
	return Must(f.Client.Get(f.t.Context(), path))(f.t)
}

func TestSweepRunsEndToEndOnTwoClassesAndSurvivesARestart(t *testing.T) {
	f := startFarm(t)
	all := f.allowedCPUs()
	if len(all) < 2 {
		t.Skip("the wide class needs two CPUs")
	}
	cpus := map[string][]int{"wide": all, "narrow": all[len(all)-1:]}
	for name, list := range cpus {
		f.Worker(name, "--hardware", name, "--cpuset", cpulist.Format(list))
	}
	file := filepath.Join(t.TempDir(), "sweep.yaml")
	Check(t, os.WriteFile(file, []byte(QuickSweep+"cpus: [1, 2]\nrepeats: 2\n"), 0o600))
	var status coordinator.SweepStatus
	Check(t, json.Unmarshal([]byte(Command(t, 0, "submit", file, "--wait", "--json", "--server", f.URL)), &status))
	if status.State != coordinator.Done || status.Total != 32 {
		t.Fatalf("status: %+v", status)
	}

	records, seen := f.Finish(status.ID), map[string]bool{}
	for _, r := range records {
		seen[fmt.Sprint(r.Collector, r.Heap, r.CPUs, r.Hardware, r.Repeat)] = true
		offered := cpus[r.Hardware]
		foreign := slices.ContainsFunc(r.CPUList, func(cpu int) bool { return !slices.Contains(offered, cpu) })
		switch {
		case r.CPUs > len(offered):
			if r.Status != trial.Unsupported {
				t.Errorf("%d CPUs on %s: %s", r.CPUs, r.Hardware, r.Status)
			}
		case r.Status != trial.OK || r.Checksum != QuickChecksum || r.Worker != r.Hardware || r.BuildID == "":
			t.Errorf("trial %s: %+v", r.ID, r)
		case runtime.GOOS == "linux" && (len(r.CPUList) != r.CPUs || foreign):
			t.Errorf("trial %s asked for %d of the CPUs %v, and ran on %v", r.ID, r.CPUs, offered, r.CPUList)
		}
	}
	if len(seen) != 32 {
		t.Errorf("the records cover %d distinct trials", len(seen))
	}
	contains(t, string(f.get("/metrics")), `gcfarm_workers{hardware="wide"} 1`, `gcfarm_queue_depth{hardware="narrow"} 0`,
		fmt.Sprintf(`gcfarm_trials_total{status="ok"} %d`, status.Statuses[trial.OK]))

	f.Serve.Stop()
	for line := range strings.Lines(f.Serve.Log()) {
		if !json.Valid([]byte(line)) {
			t.Errorf("a log line is not JSON: %s", line)
		}
	}
	if after := f.Start().Finish(status.ID); !reflect.DeepEqual(after, records) {
		t.Error("the records differ after a restart")
	}
}

func TestMultiplesBuildsAndArtifactsOnRealTrials(t *testing.T) {
	f := startFarm(t)
	self := Must(os.Executable())(t)
	other := filepath.Join(t.TempDir(), "gcfarm")
	Check(t, os.WriteFile(other, append(Must(os.ReadFile(self))(t), 0), 0o700))
	f.Worker("w", "--build", "base="+self, "--build", "patched="+other)
	records := f.Finish(f.Submit(`collectors: marksweep
workloads: [{name: ring, params: {window: 3000, messages: 6000}}]
heaps: [0.5x, 3x]
builds: [base, patched]
artifacts: [events]
warmup: 0
repeats: 1`))
	ids := map[string]string{}
	for _, r := range records {
		ids[r.Build] = r.BuildID
		if want := map[string]trial.Status{"0.5x": trial.OutOfMemory, "3x": trial.OK}[r.Heap]; r.Status != want || r.MinHeapBytes != records[0].MinHeapBytes {
			t.Fatalf("%s of %d bytes: %s %s", r.Heap, r.MinHeapBytes, r.Status, r.Error)
		}
		if r.Status == trial.OK && len(r.Artifacts) == 0 {
			t.Errorf("trial %s has no artifact: %v", r.ID, r.Warnings)
		}
		for _, a := range r.Artifacts {
			if got := f.get("/api/v1/trials/" + r.ID + "/artifacts/" + a.Name); int64(len(got)) != a.Bytes || a.Bytes == 0 {
				t.Errorf("%s has %d of %d bytes", a.Name, len(got), a.Bytes)
			}
		}
	}
	if len(ids) != 2 || ids["base"] == ids["patched"] {
		t.Errorf("build IDs: %v", ids)
	}
}

func TestBackupOfARunningFarmRestoresAndResumes(t *testing.T) {
	f := startFarm(t, "--lease", shortLease)
	f.Worker("w")
	done := f.Submit(QuickSweep + "repeats: 1")
	records := f.Finish(done)
	running := f.Submit(programSweep(programWait, 3))
	f.AwaitWorker("w", busy)
	backup := filepath.Join(t.TempDir(), "farm.backup")
	Command(t, 0, "backup", backup, "--server", f.URL)
	contains(t, Command(t, 2, "restore", backup, "--data", f.Data), "exists")

	restored := NewFarm(t, "", "--lease", shortLease)
	contains(t, Command(t, 2, "restore", f.programs, "--data", restored.Data), "not a gcfarm store")
	Command(t, 0, "restore", backup, "--data", restored.Data)
	restored.Start().Release()
	restored.Worker("w")
	if !reflect.DeepEqual(restored.Finish(done), records) {
		t.Error("the restored records differ")
	}
	AllHave(t, restored.Finish(running), 3, trial.OK)

	before := Must(os.ReadFile(backup))(t)
	f.Serve.Kill()
	Command(t, 1, "backup", backup, "--server", f.URL)
	if !slices.Equal(before, Must(os.ReadFile(backup))(t)) {
		t.Error("a failed backup changed the previous one")
	}
}

func TestWorkersOfOneHostNeverShareACore(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("trials are pinned on Linux only")
	}
	f := startFarm(t)
	locks, cpu := t.TempDir(), f.allowedCPUs()[0]
	var workers []*Process
	for _, name := range []string{"a", "b"} {
		workers = append(workers, f.NewWorker(name, "--cpuset", fmt.Sprint(cpu)).Setenv("GCFARM_LOCK_DIR", locks).Start())
		f.AwaitWorker(name, func(wire.Worker) bool { return true })
	}
	id := f.Submit(programSweep(programWait, 6))
	Eventually(t, "one worker waits for the other", func() bool {
		return strings.Contains(workers[0].Log()+workers[1].Log(), "waiting for cores")
	})
	f.Release()
	records := f.Finish(id)
	AllHave(t, records, 6, trial.OK)
	for _, r := range records {
		if !slices.Equal(r.CPUList, []int{cpu}) {
			t.Errorf("trial %s ran on the CPUs %v", r.ID, r.CPUList)
		}
	}
	if _, err := os.Stat(filepath.Join(f.programDir, overlapFile)); err == nil {
		t.Error("two trials ran at once")
	}
}
