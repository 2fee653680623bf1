package cli

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/gcfarm/gcfarm/internal/testing/slow"
	"github.com/gcfarm/gcfarm/store/trial"
)

// needCommands skips a test whose programs are absent, except in CI.
func needCommands(t *testing.T, names ...string) {
	t.Helper()
	if testing.Short() {
		t.Skip("it runs many trials on real runtimes")
	}
	for _, name := range names {
		if _, err := exec.LookPath(name); err != nil && os.Getenv("CI") != "" {
			t.Fatalf("%s is not installed", name)
		} else if err != nil {
			t.Skipf("%s is not installed", name)
		}
	}
}

// submitWithPrograms runs a sweep on a local farm, in dir.
func submitWithPrograms(t *testing.T, dir, programs, sweep string) (status int, stdout, stderr string) {
	t.Helper()
	ownCores(t)
	programsFile, sweepFile := filepath.Join(dir, "programs.yaml"), filepath.Join(dir, "sweep.yaml")
	for path, text := range map[string]string{programsFile: programs, sweepFile: sweep} {
		if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	var out, errs strings.Builder
	status = Main(t.Context(), []string{"submit", sweepFile, "--local", "--programs", programsFile}, strings.NewReader(""), &out, &errs)
	return status, out.String(), errs.String()
}

func TestSweepOverEngineAndRuntimes(t *testing.T) {
	jdks := filepath.SplitList(os.Getenv("GCFARM_TEST_JDKS"))
	if len(jdks) == 0 {
		jdks = []string{"java"}
	}
	needCommands(t, append([]string{"javac", "mono", "mcs", "go"}, jdks...)...)
	programs, names := "runtimes:\n", ""
	for i, java := range jdks {
		programs += fmt.Sprintf("  jdk-%d: {kind: jvm, path: %q}\n", i, java)
		names += fmt.Sprintf("jdk-%d, ", i)
	}
	status, stdout, stderr := submitWithPrograms(t, t.TempDir(), programs, `
collectors: [marksweep, mono/sgen, go/gc, {name: jvm/g1, runtime: [`+names+`]}]
workloads:
  - {name: binary-trees, params: {depth: 12}}
  - {name: gcbench, params: {depth: 12}}
  - {name: ring, params: {window: 2000, messages: 100000}}
  - {name: splay, params: {size: 500, steps: 5000}}
heaps: 64MiB
warmup: 0
repeats: 1
`)
	records := recordsIn(t, stdout)
	if want := 4 * (3 + len(jdks)); status != 0 || len(records) != want {
		t.Fatalf("status %d, %d records, want %d: %s", status, len(records), want, stderr)
	}
	checksums := map[string]string{
		"binary-trees": "674478", "gcbench": "954160", "ring": "25484640", "splay": "14748108565146460737",
	}
	versions := map[string]bool{}
	for _, r := range records {
		if r.Status != trial.OK || r.Checksum != checksums[r.Workload] {
			t.Errorf("%s on %s %s: %s with checksum %s: %s", r.Workload, r.Collector, r.Runtime.Version, r.Status, r.Checksum, r.Error)
		}
		versions[r.Runtime.Name+" "+r.Runtime.Version] = true
	}
	if len(versions) != 3+len(jdks) {
		t.Errorf("the trials ran on %v", versions)
	}
}

const jobPrograms = `
programs:
  - name: job
    kind: jvm
    args: [-cp, ., Job, "{step}"]
    params: {step: {default: churn, choices: [churn, collect]}}
`

func TestHeapMultiplesOfAUsersProgram(t *testing.T) {
	slow.Test(t)
	needCommands(t, "java", "javac")
	dir := t.TempDir()
	if out, err := exec.Command("javac", "-d", dir, "../../../../worker/internal/runtimes/testdata/Job.java").CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, out)
	}
	status, stdout, stderr := submitWithPrograms(t, dir, jobPrograms, "{collectors: jvm/g1, workloads: job, heaps: 3x, repeats: 1}")
	records := recordsIn(t, stdout)
	if status != 0 || len(records) != 1 {
		t.Fatalf("status %d, %d records: %s", status, len(records), stderr)
	}
	// The job keeps 30,000 arrays of 520 bytes.
	const live = 30_000 * 520
	if r := records[0]; r.Status != trial.OK || r.MinHeapBytes < live || r.MinHeapBytes > 2*live || r.HeapBytes/r.MinHeapBytes != 3 {
		t.Errorf("%s in %d bytes, from a minimum of %d: %s", r.Status, r.HeapBytes, r.MinHeapBytes, r.Error)
	}
}

func TestSweepThatNamesCommandsIsRefused(t *testing.T) {
	engineOnly(t)
	for _, sweep := range []string{
		`{collectors: {name: jvm/g1, options: {OnError: "true"}}, workloads: job}`,
		`{collectors: {name: jvm/g1, options: {MaxGCPauseMillis: "5 -javaagent:agent.jar"}}, workloads: job}`,
		`{collectors: {name: mono/sgen, options: {major: "marksweep,binary-protocol=written"}}, workloads: splay}`,
		`{collectors: jvm/g1, workloads: {name: job, params: {step: "-Xlog:gc:file=written"}}}`,
		`{collectors: jvm/g1, workloads: {name: job, args: [fill]}}`,
		`{collectors: jvm/g1, workloads: job, env: {JAVA_TOOL_OPTIONS: "-javaagent:agent.jar"}}`,
		`{collectors: go/gc, workloads: /bin/true}`,
	} {
		if status, stdout, stderr := submitWithPrograms(t, t.TempDir(), jobPrograms, sweep); status != exitUsage || stdout != "" ||
			!strings.Contains(stderr, "sweep.yaml:1:") {
			t.Errorf("%s: status %d: %s", sweep, status, stderr)
		}
	}
}
