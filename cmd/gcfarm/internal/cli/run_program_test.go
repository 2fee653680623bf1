package cli

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/gcfarm/gcfarm/store/trial"
)

// scriptBuilds is a program whose builds are two scripts, each with its own checksum.
const scriptBuilds = `
runtimes: {go26: {kind: go, path: go}}
programs:
  - name: job
    kind: go
    flags: {loud: [NOISE=1]}
    builds: {base: {command: [./base]}, patched: {command: [./patched]}}
`

func writeScripts(t *testing.T, dir string, checksums map[string]string) {
	t.Helper()
	for name, sum := range checksums {
		script := "#!/bin/sh\necho " + name + " noise=$NOISE\necho '{\"gcfarm\":\"end\",\"checksum\":" + sum + "}'\n"
		if err := os.WriteFile(filepath.Join(dir, name), []byte(script), 0o700); err != nil {
			t.Fatal(err)
		}
	}
}

func TestBuildsAndFlagsOfAProgram(t *testing.T) {
	needCommands(t, "go")
	t.Setenv("JAVA_HOME", t.TempDir()) // so that no JVM is asked for its version
	dir := t.TempDir()
	t.Chdir(dir)
	writeScripts(t, dir, map[string]string{"base": "1", "patched": "1"})
	status, stdout, stderr := submitWithPrograms(t, dir, scriptBuilds,
		"{collectors: {name: go/gc, options: {flags: [default, Loud]}}, workloads: job, builds: [base, Patched], repeats: 1}")
	ids, sets := map[string]string{}, 0
	for _, r := range recordsIn(t, stdout) {
		if r.Status == trial.OK {
			ids[r.Build], sets = r.ProgramID, sets+len(r.Runtime.FlagSet)
		}
	}
	if status != 0 || ids["base"] == "" || ids["patched"] == "" || ids["base"] == ids["patched"] || sets != 2 {
		t.Errorf("status %d, programs %v, %d sets of flags: %s", status, ids, sets, stderr)
	}

	const run = "run --programs programs.yaml --collector go/gc --workload job "
	invoke(t, "", run+"--build patched --option flags=loud --output out.txt").exits(0)
	if out, _ := os.ReadFile("out.txt"); string(out) != "patched noise=1\n" {
		t.Errorf("the output is %q", out)
	}
	invoke(t, "", run).exits(1, "only as one of its builds (base, patched)")
	invoke(t, "", run+"--build pached").exits(exitUsage, `did you mean "patched"`)
	invoke(t, "", run+"--build base --option flags=lod").exits(exitUsage, "default, loud")
	invoke(t, "", "run --collector go/gc --command -- ./base").exits(0, "base noise=")

	const dryRun = "submit - --dry-run --programs programs.yaml"
	invoke(t, "{collectors: {name: go/gc, runtime: Go26}, workloads: splay, heaps: 512Mi}", dryRun).exits(0).prints("heap=512MiB")
	invoke(t, "{collectors: {name: go/gc, runtime: go62}, workloads: splay}", dryRun).exits(exitUsage, `did you mean "go26"`)
	invoke(t, "{collectors: go/gc, workloads: splay, artifacts: events}", dryRun).exits(exitUsage, ":1:50:", "gives the artifact events")
	invoke(t, "{collectors: g1, workloads: splay, artifacts: gc-log}", dryRun).exits(exitUsage, "gives the artifact gc-log")

	writeScripts(t, dir, map[string]string{"patched": "2"})
	_, stdout, _ = submitWithPrograms(t, dir, scriptBuilds, "{collectors: go/gc, workloads: job, builds: [base, patched], repeats: 2}")
	if !strings.Contains(stdout, string(trial.WrongChecksum)) {
		t.Errorf("builds that disagree give %s", stdout)
	}
}
