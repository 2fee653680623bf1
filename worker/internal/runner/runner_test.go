package runner

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/gcfarm/gcfarm/gcengine"
	"github.com/gcfarm/gcfarm/internal/cpulist"
	"github.com/gcfarm/gcfarm/store/trial"
	"github.com/gcfarm/gcfarm/worker/internal/child"
	"github.com/gcfarm/gcfarm/worker/internal/machine"
	"github.com/gcfarm/gcfarm/worker/internal/runtimes"
)

func newRunner(t testing.TB, config Config) *Runner {
	t.Helper()
	config.LockDir, config.Programs = t.TempDir(), &runtimes.Host{}
	r, err := New(config)
	if err != nil {
		t.Fatal(err)
	}
	return r
}

func onBuild(spec trial.Spec, build string) trial.Spec {
	spec.Build = build
	return spec
}

func smallSpec() trial.Spec {
	return trial.Spec{
		Cell:      trial.Cell{Collector: "marksweep", Workload: "ring", Params: map[string]string{"window": "200", "messages": "20000"}, Heap: "4MiB", CPUs: 1},
		HeapBytes: 4 << 20, Warmup: 1, Timeout: 5 * time.Minute,
	}
}

func endlessSpec() trial.Spec {
	spec := smallSpec()
	spec.Warmup = 1 << 30
	return spec
}

// scripted returns a runner whose build "script" is a shell script in the place
// of the trial process. The script finds a folder in $DIR, and the real trial
// process in $REAL.
func scripted(t *testing.T, script string) (r *Runner, dir string) {
	t.Helper()
	dir = t.TempDir()
	self, err := os.Executable()
	if err != nil {
		t.Fatal(err)
	}
	text := fmt.Sprintf("#!/bin/sh\nDIR='%s' REAL='%s'\n[ \"$1\" = %s ] || exec \"$REAL\" \"$@\"\n%s\n", dir, self, child.TrialArgument, script)
	if err := os.WriteFile(filepath.Join(dir, "build"), []byte(text), 0o755); err != nil {
		t.Fatal(err)
	}
	return newRunner(t, Config{Builds: map[string]string{"script": filepath.Join(dir, "build")}}), dir
}

func eventually(t *testing.T, what string, done func() bool) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); !done(); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("still waiting for " + what)
		}
	}
}

// leaveChild starts a child that ignores SIGTERM, and notes its process ID.
const leaveChild = "trap '' TERM; sleep 600 3<&- 4>&- 5>&- &\necho $! >$DIR/new; mv $DIR/new $DIR/child\n"

func awaitChild(t *testing.T, dir string) (pid string) {
	t.Helper()
	eventually(t, "the trial's child to start", func() bool {
		text, err := os.ReadFile(filepath.Join(dir, "child"))
		pid = strings.TrimSpace(string(text))
		return err == nil
	})
	return pid
}

func awaitDeath(t *testing.T, pid string) {
	t.Helper()
	eventually(t, "the trial's child to die", func() bool {
		// An orphan stays a zombie in a container whose first process reaps nothing.
		if runtime.GOOS == "linux" {
			stat, err := os.ReadFile("/proc/" + pid + "/stat")
			return err != nil || strings.Contains(string(stat), ") Z ")
		}
		return exec.Command("kill", "-0", pid).Run() != nil
	})
}

func expect(t *testing.T, record trial.Record, status trial.Status, words ...string) {
	t.Helper()
	if record.Status != status {
		t.Fatalf("status %s (%s), want %s", record.Status, record.Error, status)
	}
	for _, word := range words {
		if !strings.Contains(record.Error, word) {
			t.Errorf("the error lacks %q: %s", word, record.Error)
		}
	}
	if status != trial.OK && status != trial.WrongChecksum && record.WallNS != nil {
		t.Error("a trial that did not complete has a wall time")
	}
}

func TestATrialFillsItsRecord(t *testing.T) {
	r := newRunner(t, Config{Hardware: "bench"})
	var given []int
	record := r.Run(t.Context(), Job{Spec: smallSpec(), Started: func(cpus []int) { given = cpus }})
	expect(t, record, trial.OK)
	for claim, holds := range map[string]bool{
		"checksum":        record.Checksum == "5092832", // twice the sum of i mod 256
		"identity":        record.Hardware == "bench" && record.BuildID == r.Builds()[""] && record.Runtime.Name == "gcengine",
		"pinning":         runtime.GOOS != "linux" || len(given) == 1 && slices.Equal(record.CPUList, given),
		"one round":       *record.Operations == 20000 && record.Latency.Count == 20000 && *record.AllocatedBytes/(20000<<10) == 1,
		"pauses":          record.Pauses.Count >= 4 && int(record.Pauses.Count) == len(record.Timeline.Pauses) && *record.Collections >= 4,
		"pauses in wall":  *record.Pauses.TotalNS < *record.WallNS && time.Duration(*record.WallNS) < record.EndedAt.Sub(record.StartedAt),
		"parts of pauses": *record.TimeToSafepoint.TotalNS+*record.PausesAtSafepoint.TotalNS == *record.Pauses.TotalNS,
		"metered latency": *record.MeteredLatency.TotalNS >= *record.Latency.TotalNS,
		"the rest":        *record.CPUNS > 0 && *record.MaxRSSBytes > 4<<20 && len(record.MMU) > 0 && len(record.PhaseNS) > 0,
	} {
		if !holds {
			t.Errorf("wrong: %s", claim)
		}
	}
}

func TestPinningKeepsToTheCPUSetAndLeavesTheRunnerFree(t *testing.T) {
	before, err := machine.Affinity()
	if err != nil || len(before) == 0 {
		t.Skip("this system cannot pin")
	}
	r := newRunner(t, Config{CPUSet: fmt.Sprint(before[0])})
	if record := r.Run(t.Context(), Job{Spec: smallSpec()}); !slices.Equal(record.CPUList, before[:1]) {
		t.Errorf("the trial ran on %v", record.CPUList)
	}
	threads, _ := filepath.Glob("/proc/self/task/*/status")
	for _, thread := range threads {
		if status, err := os.ReadFile(thread); err == nil && !strings.Contains(string(status), "Cpus_allowed_list:\t"+cpulist.Format(before)+"\n") {
			t.Errorf("%s stayed pinned", thread)
		}
	}
}

func TestTrialsThatCannotComplete(t *testing.T) {
	r := newRunner(t, Config{})
	limit, _ := r.host.MemoryLimit()
	for name, c := range map[string]struct {
		change func(*Job)
		status trial.Status
		words  []string
	}{
		"full heap":         {func(j *Job) { j.Spec.Collector = "nogc" }, trial.OutOfMemory, []string{"4MiB"}},
		"too many CPUs":     {func(j *Job) { j.Spec.CPUs = 4000 }, trial.Unsupported, []string{"4000 CPUs"}},
		"too large a heap":  {func(j *Job) { j.Spec.HeapBytes = 512 << 40 }, trial.Unsupported, []string{"512TiB", gcengine.FormatSize(limit >> 20 << 20)}},
		"unknown build":     {func(j *Job) { j.Spec.Build = "next" }, trial.Unsupported, []string{"--build next=PATH"}},
		"unknown option":    {func(j *Job) { j.Spec.Options = map[string]string{"newer": "1"} }, trial.Unsupported, []string{"newer"}},
		"unknown collector": {func(j *Job) { j.Spec.Collector = "newer" }, trial.Unsupported, []string{"newer"}},
		"missing runtime":   {func(j *Job) { j.Spec.Collector = "jvm/g1" }, trial.Unsupported, nil},
		"timeout":           {func(j *Job) { j.Spec = endlessSpec(); j.Spec.Timeout = 50 * time.Millisecond }, trial.Timeout, []string{"50ms"}},
	} {
		t.Run(name, func(t *testing.T) {
			job := Job{Spec: smallSpec()}
			c.change(&job)
			expect(t, r.Run(t.Context(), job), c.status, c.words...)
		})
	}
}

func TestACrashIsExplained(t *testing.T) {
	for script, words := range map[string][]string{
		"echo cause >&2; seq 100000 >&2; echo last words >&2; exit 7": {"exit status 7", "cause", "left out", "last words"},
		"kill -SEGV $$": {"segmentation fault"},
		"exit 0":        {"without a result"},
	} {
		r, _ := scripted(t, script)
		record := r.Run(t.Context(), Job{Spec: onBuild(smallSpec(), "script")})
		if expect(t, record, trial.Crashed, words...); len(record.Error) > 8<<10 {
			t.Errorf("the error has %d bytes", len(record.Error))
		}
	}
}

func TestCancelKillsTheWholeGroup(t *testing.T) {
	r, dir := scripted(t, leaveChild+"wait")
	ctx, cancel := context.WithCancel(t.Context())
	done := make(chan trial.Record)
	go func() { done <- r.Run(ctx, Job{Spec: onBuild(smallSpec(), "script")}) }()
	child := awaitChild(t, dir)
	cancel()
	expect(t, <-done, trial.Cancelled)
	awaitDeath(t, child)
}

func TestAFinishedTrialLeavesNoChild(t *testing.T) {
	r, dir := scripted(t, leaveChild+`exec "$REAL" "$@"`)
	expect(t, r.Run(t.Context(), Job{Spec: onBuild(smallSpec(), "script")}), trial.OK)
	awaitDeath(t, awaitChild(t, dir))
}

func TestATrialDiesWithItsWorkerAndHoldsItsCoresUntilThen(t *testing.T) {
	r, dir := scripted(t, leaveChild+`exec "$REAL" "$@"`)
	all := machine.Request{CPUs: len(r.CPUs()), LockDir: r.lockDir}
	cores, err := r.host.Reserve(t.Context(), machine.Request{CPUs: 1, LockDir: r.lockDir})
	if err != nil {
		t.Fatal(err)
	}
	p, err := start(r.builds["script"].path, request{Request: child.Request{Spec: endlessSpec(), Locks: len(cores.Locks)}}, cores, nil)
	if err != nil {
		t.Fatal(err)
	}
	defer p.wait(t.Context(), 0)
	defer p.lifeline.Close()
	child := awaitChild(t, dir)

	// The kernel closes the lifeline of a worker that is killed.
	waited := false
	all.Waiting = func() { waited = true; p.lifeline.Close() }
	freed, err := r.host.Reserve(t.Context(), all)
	if err != nil || !waited {
		t.Fatalf("the cores of a running trial were free: %v", err)
	}
	freed.Close()
	awaitDeath(t, child)
}

func TestTokensStayOutOfTheTrial(t *testing.T) {
	t.Setenv("GCFARM_TOKEN", "hunter2")
	t.Setenv("GCFARM_NATS", "nats://user:hunter2@farm")
	r, dir := scripted(t, "env >$DIR/env")
	r.Run(t.Context(), Job{Spec: onBuild(smallSpec(), "script")})
	if env, err := os.ReadFile(filepath.Join(dir, "env")); err != nil || strings.Contains(string(env), "hunter2") {
		t.Errorf("the token is in the environment, or: %v", err)
	}
}

func TestABuildIsIdentifiedByItsContent(t *testing.T) {
	r, dir := scripted(t, `exec "$REAL" "$@"`)
	job, path := Job{Spec: onBuild(smallSpec(), "script")}, filepath.Join(dir, "build")
	first := r.Run(t.Context(), job)
	text, err := os.ReadFile(path)
	if err != nil || os.WriteFile(path, append(text, "# rebuilt\n"...), 0o755) != nil {
		t.Fatal("cannot change the build")
	}
	second := r.Run(t.Context(), job)
	expect(t, second, trial.OK)
	if second.Build != "script" || first.BuildID == second.BuildID || first.BuildID == r.Builds()[""] {
		t.Errorf("IDs %s and %s of %v", first.BuildID, second.BuildID, r.Builds())
	}
	if err := os.Remove(path); err != nil {
		t.Fatal(err)
	}
	expect(t, r.Run(t.Context(), job), trial.Crashed, "cannot start", "no such file")
}

func TestABuildMustBeAGcfarmOfTheSameProtocol(t *testing.T) {
	for script, want := range map[string]string{"echo hello": "not a gcfarm", `echo '{"protocol": 99}'`: "protocol 99"} {
		path := filepath.Join(t.TempDir(), "build")
		if err := os.WriteFile(path, []byte("#!/bin/sh\n"+script), 0o755); err != nil {
			t.Fatal(err)
		}
		if _, err := New(Config{Builds: map[string]string{"b": path}}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: %v", script, err)
		}
	}
}

// BenchmarkEmptyTrial measures what a trial costs besides its workload.
func BenchmarkEmptyTrial(b *testing.B) {
	r, spec := newRunner(b, Config{}), smallSpec()
	spec.Params["messages"], spec.Warmup = "1", 0
	r.Builds()
	for b.Loop() {
		if record := r.Run(b.Context(), Job{Spec: spec}); record.Status != trial.OK {
			b.Fatal(record.Error)
		}
	}
}
