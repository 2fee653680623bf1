package runtimes

import (
	"context"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/gcfarm/gcfarm/internal/catalog"
	"github.com/gcfarm/gcfarm/store/trial"
)

// declare reads a programs file, in which SELF stands for the test binary as a program.
func declare(t *testing.T, dir, text string) *Host {
	t.Helper()
	host, err := loadText(t, dir, strings.ReplaceAll(text, "SELF", self(t)+", "+asProgram))
	if err != nil {
		t.Fatal(err)
	}
	return host
}

func write(t *testing.T, path, text string) {
	t.Helper()
	// A child forked meanwhile would keep the file open, and it could not be run.
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	if err := os.WriteFile(path, []byte(text), 0o700); err != nil {
		t.Fatal(err)
	}
}

func TestSetupStdinAndTeardown(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	host := declare(t, dir, `programs:
  - name: job
    kind: go
    setup: [[sh, -c, 'test -z "$(ls -A {scratch})"'], [sh, -c, "echo hello >{scratch}/input"]]
    stdin: "{scratch}/input"
    command: [sh, -c, "cat; echo >>started; sleep {seconds}"]
    teardown: [sh, -c, "cat {scratch}/input >>torn-down"]
    params: {seconds: {default: 0}}
  - {name: unprepared, kind: go, setup: [sh, -c, "echo no database; exit 1"], args: [SELF, print], teardown: ["false"]}`)
	var out output
	host.Output = &out
	for range 2 {
		expect(t, host.Run(t.Context(), specOf("go/gc", "job", 64*mib), nil), trial.OK, "")
	}
	ctx := cancelledAt(t, filepath.Join(dir, "started"), 3)
	expect(t, host.Run(ctx, specOf("go/gc", "job", 64*mib, "seconds=600"), nil), trial.Cancelled, "")
	if torn, _ := os.ReadFile(filepath.Join(dir, "torn-down")); string(torn) != strings.Repeat("hello\n", 3) || out.text.String() != string(torn) {
		t.Errorf("the program read %q, and its teardown %q", out.text.String(), torn)
	}
	r := host.Run(t.Context(), specOf("go/gc", "unprepared", 64*mib), nil)
	if expect(t, r, trial.Crashed, "no database"); r.Failure.Stage != trial.Starting || !warned(r, "teardown-failed") {
		t.Errorf("failure %+v, warnings %v", r.Failure, r.Warnings)
	}
}

// The idle children make the kill take long enough for a script to notice it.
func TestAKilledScriptDoesNotGoOnToItsNextLine(t *testing.T) {
	needsProc(t)
	t.Parallel()
	dir := t.TempDir()
	write(t, filepath.Join(dir, "inner"), "for i in $(seq 60); do sleep 600 & done; sh -c 'echo >started; exec sleep 600'; echo inner >>went-on")
	host := declare(t, dir, `programs: [{name: job, kind: go, command: [sh, -c, "sh inner; echo outer >>went-on"]}]`)
	expect(t, host.Run(cancelledAt(t, filepath.Join(dir, "started"), 1), specOf("go/gc", "job", 64*mib), nil), trial.Cancelled, "")
	if text, err := os.ReadFile(filepath.Join(dir, "went-on")); err == nil {
		t.Errorf("these scripts went on: %q", text)
	}
}

// cancelledAt returns a context that ends when a file has reached a size.
func cancelledAt(t *testing.T, path string, size int) context.Context {
	ctx, cancel := context.WithCancel(t.Context())
	go func() {
		defer cancel()
		for text := []byte{}; len(text) < size && ctx.Err() == nil; time.Sleep(10 * time.Millisecond) {
			text, _ = os.ReadFile(path)
		}
	}()
	return ctx
}

func TestBuiltInLoadDrivesAServiceBehindAScript(t *testing.T) {
	needsProc(t)
	t.Parallel()
	host := declare(t, t.TempDir(), `programs:
  - name: service
    kind: go
    command: [sh, -c, '"$0" "$@"; true', SELF, serve, "{port}"]
    params: {rate: {default: 10}}
    load:
      url: http://127.0.0.1:{port}
      rate: "{rate}"
      duration: 500ms
      requests: [{url: /collect, weight: 3}, /missing]`)
	r := host.Run(t.Context(), specOf("go/gc", "service", 64*mib, "rate=80"), nil)
	expect(t, r, trial.OK, "")
	if !*r.Service || *r.Operations != 40 || *r.Errors != 10 || r.Latency.Count != 40 || r.Latency.Histogram == "" || *r.Collections == 0 ||
		!strings.Contains(warning(r, "failed-requests"), "status 404") {
		t.Errorf("%d operations, %d errors, %d collections, warnings %v", *r.Operations, *r.Errors, *r.Collections, r.Warnings)
	}
}

func TestFailedTrialKeepsItsEvidence(t *testing.T) {
	t.Parallel()
	for warmup, stage := range []trial.Stage{trial.Measured, trial.WarmingUp} {
		host, spec := serviceHost(t, collectURL, "http://127.0.0.1:{port}/die"), serviceSpec()
		host.ArtifactDir, spec.Artifacts, spec.Warmup = t.TempDir(), []string{trial.ArtifactGCLog, trial.ArtifactOutput}, warmup
		r := host.Run(t.Context(), spec, nil)
		expect(t, r, trial.Crashed, "")
		if f := r.Failure; f.Stage != stage || f.Output != "giving up" || !strings.Contains(f.GCLog, "gc 2 @") || len(r.Timeline.Pauses) != 4 {
			t.Errorf("failure %+v, timeline %+v", f, r.Timeline)
		}
		for name, want := range map[string]string{"gc.log": "gc 1 @", "output.txt": "giving up"} {
			if text, _ := os.ReadFile(filepath.Join(host.ArtifactDir, name)); !strings.Contains(string(text), want) {
				t.Errorf("%s holds %q", name, text)
			}
		}
	}
	onEach(t, catalog.JVM, func(t *testing.T, host *Host) {
		r := runCommand(t, host, "jvm/serial", 16*mib, "-cp", compileJobs(t, host), "Job", "fill")
		if expect(t, r, trial.OutOfMemory, ""); !strings.Contains(r.Failure.GCLog, "Pause Full") || len(r.Timeline.Pauses) == 0 || r.WallNS != nil {
			t.Errorf("failure %+v, timeline %+v", r.Failure, r.Timeline)
		}
	})
}

func TestDefaultRuntimeIsTheOneThatTheUserChose(t *testing.T) {
	dir := t.TempDir()
	for name, version := range map[string]string{"path": "17", "home": "21", "file": "25", "old": "1.8"} {
		if err := os.MkdirAll(filepath.Join(dir, name, "bin"), 0o700); err != nil {
			t.Fatal(err)
		}
		write(t, filepath.Join(dir, name, "bin", "java"), "#!/bin/sh\necho 'openjdk version \""+version+"\"'")
	}
	t.Setenv("PATH", filepath.Join(dir, "path", "bin"))
	t.Setenv("HOME", dir)
	const one, two = "runtimes: {a: {kind: jvm, path: ~/file}}", "runtimes: {a: {kind: jvm, path: ~/file}, b: {kind: jvm, path: ~/file}}"
	for _, c := range []struct{ javaHome, file, want string }{
		{"", two, "17"}, {"home", two, "21"}, {"home", one, "25"}, {"", one, "25"}, {"old", "programs: [{name: a, kind: go, args: [a]}]", ""},
	} {
		if t.Setenv("JAVA_HOME", ""); c.javaHome != "" {
			t.Setenv("JAVA_HOME", filepath.Join(dir, c.javaHome))
		}
		write(t, filepath.Join(dir, "programs.yaml"), c.file)
		host, err := Discover(t.Context(), filepath.Join(dir, "programs.yaml"), catalog.JVM)
		if err != nil {
			t.Fatal(err)
		}
		if got := append(host.Runtimes, Runtime{})[0].Version; got != c.want {
			t.Errorf("%+v: the default is %q", c, got)
		}
	}
}
