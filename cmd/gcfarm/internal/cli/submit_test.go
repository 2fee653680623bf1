package cli

import (
	"context"
	"fmt"
	"io"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/gcfarm/gcfarm/cmd/gcfarm/internal/local"
	"github.com/gcfarm/gcfarm/dashboard"
	"github.com/gcfarm/gcfarm/store/trial"
	"github.com/gcfarm/gcfarm/worker"
)

// tinySweep lacks its closing brace. Its nogc trial runs out of memory.
const tinySweep = "{collectors: [nogc, marksweep], workloads: {name: binary-trees, params: {depth: 12}}, heaps: 4MiB, repeats: 1, warmup: 0"

func TestASweepFromSubmitToDelete(t *testing.T) {
	engineOnly(t)
	f, err := local.Start(t.Context(), local.Config{Data: t.TempDir(), Worker: &worker.Config{Name: "w1", Hardware: "bench"}})
	if err != nil {
		t.Fatal(err)
	}
	defer f.Close()
	server := httptest.NewServer(dashboard.New(f.Coordinator, dashboard.Config{Token: "secret"}))
	defer server.Close()
	t.Setenv("GCFARM_SERVER", server.URL)
	t.Setenv("GCFARM_TOKEN", "secret")

	invoke(t, "", "workers --token wrong").exits(exitFailed, "token")
	invoke(t, "", "workers").exits(0).prints(`w1 +bench .* idle`)
	invoke(t, "", "status").exits(0, "No sweeps yet")
	invoke(t, "collectors: nogc\nworkloads: [spley]", "submit -").exits(exitUsage, `gcfarm: standard input:2:13: unknown workload "spley"`)

	for file, want := range map[string]string{
		"{collectors: {name: g1, options: {region-size: [1m, 3m]}}, workloads: splay}":      "3m is not a power of two; try 2MiB or 4MiB",
		"{collectors: {name: jvm/g1, options: {G1HeapRegionSize: 3MiB}}, workloads: splay}": "not a power of two",
		"{collectors: {name: mono/sgen, options: {nursery-size: 3MiB}}, workloads: splay}":  "not a power of two",
		"{collectors: [g1, zgc], workloads: bridge}":                                        "it runs on sgen",
		"{collectors: semispace, workloads: pinned-io}":                                     "needs pinning",
	} {
		invoke(t, file, "submit -").exits(exitUsage, want)
		invoke(t, file, "submit - --dry-run").exits(exitUsage, want)
	}

	id := strings.TrimSpace(invoke(t, tinySweep+`, name: "\e[2J<b>"}`, "submit - --wait").exits(0, "1 ok, 1 out-of-memory").prints(`^\w+\n$`).stdout)
	invoke(t, "", "status "+id[:6]).exits(0).prints(`name +\\x1b\[2J<b>`, `state +done`, "2 of 2 finished")
	invoke(t, "", "__complete status "+id[:2]).exits(0).prints(id)
	invoke(t, "", "cancel "+id).exits(0).prints("already done")

	invoke(t, tinySweep+", hardware: absent}", "submit - --json").exits(0, "waiting for").prints(`"state":"running"`)
	invoke(t, "", "status latest").exits(0).prints(`waiting for .*absent`)
	invoke(t, "", "status --limit 1").exits(0, "older sweeps").prints(`running \(waiting\) +0/2`)
	invoke(t, "", "delete latest").exits(exitUsage, "cancel")
	invoke(t, "", "cancel latest").exits(0).prints("is cancelled")
	invoke(t, "", "status --limit 1").exits(0).prints(`cancelled +0/2`)
	invoke(t, "", "status latest").exits(0).prints("0 of 2 finished")
	invoke(t, "", "delete "+id).exits(0).prints("is deleted")
	invoke(t, "", "status "+id).exits(exitUsage, id)

	server.Close()
	invoke(t, tinySweep+"}", "submit -").exits(exitFailed, "gcfarm serve")
	invoke(t, "{collectors: jvm/g1, workloads: shop}", "submit -").exits(exitFailed, "gcfarm: no answer")
	invoke(t, "collectors: nogk", "submit -").exits(exitUsage, `did you mean "nogc"?`)
}

func TestSubmitLocal(t *testing.T) {
	engineOnly(t)
	lines := invoke(t, tinySweep+", hardware: CI}", "submit - --local --hardware ci").exits(0).prints(`"hardware":"ci"`).stdout
	invoke(t, lines, "status -").exits(0).prints("1 ok, 1 out-of-memory")
	invoke(t, lines+"oops", "status -").exits(exitUsage, "line 3: not a trial record")
	invoke(t, tinySweep+", builds: absent}", "submit - --local").exits(exitUsage, "absent", "--build")
	// No larger worker can join.
	invoke(t, tinySweep+", cpus: [1, 4096]}", "submit - --local").exits(0, "2 unsupported")
	invoke(t, tinySweep+", cpus: 4096}", "submit - --local").exits(exitUsage, "no cell can run", "4096 CPUs")

	dir := t.TempDir()
	invoke(t, tinySweep+", artifacts: events}", "submit - --local --artifacts "+dir).exits(0)
	if logs, _ := filepath.Glob(filepath.Join(dir, "*", "events*")); len(logs) != 2 {
		t.Errorf("kept %v", logs)
	}

	self, err := os.Executable()
	broken := filepath.Join(t.TempDir(), "broken")
	if err != nil || os.WriteFile(broken, fmt.Appendf(nil, "#!/bin/sh\n[ $1 = internal-trial ] && exit 9\nexec '%s' $1\n", self), 0o755) != nil {
		t.Fatal("cannot write a build")
	}
	invoke(t, tinySweep+", builds: b}", "submit - --local --build b="+broken).exits(exitFailed, "2 crashed").prints("exit status 9")
}

// interrupter is a log that interrupts its command once it is told some text.
type interrupter struct {
	text      string
	interrupt context.CancelFunc
}

func (i interrupter) Write(p []byte) (int, error) {
	if strings.Contains(string(p), i.text) {
		i.interrupt()
	}
	return len(p), nil
}

func TestAnInterruptedGateIsNoRegression(t *testing.T) {
	ctx, interrupt := context.WithCancel(t.Context())
	interrupt()
	if status := Main(ctx, []string{"gate", "-"}, strings.NewReader(""), io.Discard, io.Discard); status != exitUndecided {
		t.Errorf("exit status %d", status)
	}
}

func TestAnInterruptedLocalSweepLeavesTheGateUndecided(t *testing.T) {
	engineOnly(t)
	ctx, interrupt := context.WithCancel(t.Context())
	defer interrupt()
	var stdout strings.Builder
	file := strings.NewReader("{collectors: [semispace, marksweep], workloads: splay, heaps: [256MiB, 3x], repeats: 50}")
	if status := Main(ctx, []string{"submit", "-", "--local"}, file, &stdout, interrupter{"200 trials", interrupt}); status != exitFailed {
		t.Errorf("exit status %d", status)
	}
	if records := recordsIn(t, stdout.String()); len(records) != 200 || records[199].Status != trial.Cancelled {
		t.Fatalf("%d records stand for 200 trials, most of them cancelled", len(records))
	}
	invoke(t, stdout.String(), "gate - --baseline collector=semispace").exits(exitUndecided, "unfinished")
}
