package runtimes

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"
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
	if err := os.WriteFile(path, []byte(text), 0o700); err != nil {
		t.Fatal(err)
	}
}

func TestLaunchers(t *testing.T) {
	needsProc(t)
	t.Parallel()
	onEach(t, catalog.JVM, func(t *testing.T, installed *Host) {
		classes, dir := compileJobs(t, installed), t.TempDir()
		var out output
		launch := func(script, keys string, options map[string]string) trial.Record {
			write(t, filepath.Join(dir, "start.sh"), "#!/bin/sh\n"+script)
			host := declare(t, dir, "programs: [{name: job, kind: jvm, command: [start.sh], env: {CLASSPATH: "+classes+"}, "+keys+"}]")
			host.Runtimes, host.Output = installed.Runtimes, &out
			spec := specOf("jvm/g1", "job", 64*mib)
			spec.Options = options
			return host.Run(t.Context(), spec, nil)
		}
		r := launch(`java -version; "$JAVA_HOME/bin/java" Job spin collect collect report; true`,
			`flags: {odd: ["-Dtext=it's \"so\"", -Xss2m]}`, map[string]string{"flags": "odd", "NewRatio": "7"})
		expect(t, r, trial.OK, "")
		if text := out.text.String(); *r.Collections != 2 || !strings.Contains(text, "heap=67108864 ") || !strings.Contains(text, `text=it's "so" `) ||
			strings.Contains(text, "Picked up") || r.ProgramID == "" || !slices.Equal(r.Runtime.FlagSet, []string{`-Dtext=it's "so"`, "-Xss2m"}) {
			t.Errorf("%d collections, program %q, runtime %+v, output %.300s", *r.Collections, r.ProgramID, r.Runtime, text)
		}
		// G1 would ignore NewRatio in JAVA_TOOL_OPTIONS.
		if text := out.text.String(); !strings.Contains(text, "young=8388608 ") {
			t.Errorf("the young generation is not an eighth of the heap: %.100s", text[strings.Index(text, "heap="):])
		}
		expect(t, launch(`exec java -Xmx1g $OPTS Job collect`, "flags_env: OPTS", nil), trial.OK, "")

		for script, want := range map[string]string{
			"exec java -Xmx1g Job spin":                        "launcher's own -Xmx",
			"java -Xms8m -Xmx8m Job spin fill":                 "launcher's own -Xm",
			"exec java -Xmx32m Job":                            "launcher's own -Xmx or -Xms wins",
			"exec java -XX:+UseSerialGC Job":                   "launcher's own collector",
			"exec java -XX:-UseG1GC -XX:+UseSerialGC Job":      "launcher's own",
			"exec java -XX:MaxGCPauseMillis=50 Job spin":       "own -XX:MaxGCPauseMillis=50 wins over the trial's -XX:MaxGCPauseMillis=5",
			"java -version; JAVA_TOOL_OPTIONS= java Job spin;": "without the trial's flags",
			"true": "started no JVM",
		} {
			expect(t, launch(script, "", map[string]string{"MaxGCPauseMillis": "5"}), trial.Unsupported, want)
		}
		expect(t, launch("echo no such goal; exit 3", "", nil), trial.Crashed, "no such goal")
	})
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
	ctx, cancel := context.WithCancel(t.Context())
	go func() {
		defer cancel()
		for started := []byte{}; len(started) < 3 && ctx.Err() == nil; time.Sleep(10 * time.Millisecond) {
			started, _ = os.ReadFile(filepath.Join(dir, "started"))
		}
	}()
	expect(t, host.Run(ctx, specOf("go/gc", "job", 64*mib, "seconds=600"), nil), trial.Cancelled, "")
	if torn, _ := os.ReadFile(filepath.Join(dir, "torn-down")); string(torn) != strings.Repeat("hello\n", 3) || out.text.String() != string(torn) {
		t.Errorf("the program read %q, and its teardown %q", out.text.String(), torn)
	}
	r := host.Run(t.Context(), specOf("go/gc", "unprepared", 64*mib), nil)
	if expect(t, r, trial.Crashed, "no database"); r.Failure.Stage != trial.Starting || !warned(r, "teardown-failed") {
		t.Errorf("failure %+v, warnings %v", r.Failure, r.Warnings)
	}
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
	if *r.Operations != 40 || *r.Errors != 10 || r.Latency.Count != 40 || r.Latency.Histogram == "" || *r.Collections == 0 ||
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
