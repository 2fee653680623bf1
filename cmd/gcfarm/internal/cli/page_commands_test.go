package cli

import (
	"fmt"
	"html"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/gcfarm/gcfarm/coordinator"
	"github.com/gcfarm/gcfarm/dashboard"
	"github.com/gcfarm/gcfarm/internal/testing/farmtest"
	tt "github.com/gcfarm/gcfarm/internal/testing/trialtest"
	"github.com/gcfarm/gcfarm/store/trial"
	"github.com/gcfarm/gcfarm/worker"
)

// pasteFrom runs the last command of gcfarm's on a page, with more flags, as a shell reads it.
func pasteFrom(t *testing.T, url, more string) (o outcome, page string) {
	t.Helper()
	response, err := http.DefaultClient.Do(farmtest.Must(http.NewRequestWithContext(t.Context(), http.MethodGet, url, nil))(t))
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	page = string(farmtest.Must(io.ReadAll(response.Body))(t))
	shown := regexp.MustCompile(`data-copy="gcfarm ([^"]*)"`).FindAllStringSubmatch(page, -1)
	if shown == nil {
		t.Fatalf("%s shows no command: %s", url, page)
	}
	line := html.UnescapeString(shown[len(shown)-1][1]) + " " + more
	words := farmtest.Must(exec.CommandContext(t.Context(), "/bin/sh", "-c", `printf '%s\n' `+line).Output())(t)
	var stdout, stderr strings.Builder
	status := Main(t.Context(), strings.Split(strings.TrimSuffix(string(words), "\n"), "\n"), strings.NewReader(""), &stdout, &stderr)
	return outcome{t, line, status, stdout.String(), stderr.String()}, html.UnescapeString(page)
}

func TestCommandsOnPagesDoWhatThePageDid(t *testing.T) {
	engineOnly(t)
	log := farmtest.Must(os.ReadFile("../../../../internal/gclog/testdata/awkward/2-restarts-no-banner.log.gz"))(t)
	dir := t.TempDir()
	t.Chdir(dir)
	writeScripts(t, dir, map[string]string{"base": "1", "patched": "1"})
	for name, content := range map[string]string{
		"programs.yaml": strings.Replace(scriptBuilds, "runtimes:", "#", 1), "gc.log.gz": string(log),
		"mine": fmt.Sprintf("#!/bin/sh\nexec '%s' \"$@\"\n", farmtest.Must(os.Executable())(t)),
	} {
		farmtest.Check(t, os.WriteFile(name, []byte(content), 0o700))
	}
	f := farmtest.Embed(t, t.TempDir(), coordinator.Config{})
	f.AddWorker(worker.Config{Name: "w", Programs: filepath.Join(dir, "programs.yaml"), Builds: map[string]string{"mine": filepath.Join(dir, "mine")}})
	server := httptest.NewServer(dashboard.New(f.Coordinator, dashboard.Config{}))
	defer server.Close()

	const small = "collectors: {name: sgen, options: {nursery: 256KiB}}\nworkloads: {name: binary-trees, params: {depth: 8}}\nheaps: 4MiB\n"
	for file, want := range map[string]string{
		small + "warmup: 2\nverify: true\nartifacts: [events, retainers]\nbuilds: mine":                         `ok "mine" warm-up 2, verify true, [events retainers]`,
		"collectors: marksweep\nworkloads: gcbench\nwarmup: 1000\ntimeout: 50ms":                                "timeout",
		"collectors: {name: go/gc, options: {flags: loud}}\nworkloads: job\nbuilds: patched\nartifacts: output": `ok "patched"`,
	} {
		describe := func(r trial.Record) string {
			var kinds []string
			for _, a := range r.Artifacts {
				kinds = append(kinds, a.Kind)
			}
			slices.Sort(kinds)
			verified := slices.ContainsFunc(r.Warnings, func(w trial.Warning) bool { return w.Code == "verify" })
			return fmt.Sprintf("%s %q warm-up %d, verify %t, %v: %s %v %s %v %d %d %s %s", r.Status, r.Build, r.Warmup, verified, kinds,
				r.Collector, r.Options, r.Workload, r.Params, r.HeapBytes, r.CPUs, r.Checksum, r.ProgramID)
		}
		first := f.Finish(farmtest.Must(f.Submit(t.Context(), []byte(file+"\nrepeats: 1"), ""))(t).ID)[0]
		o, _ := pasteFrom(t, server.URL+"/trials/"+first.ID, "--json")
		if again := recordsIn(t, o.stdout); len(again) != 1 || describe(again[0]) != describe(first) || !strings.HasPrefix(describe(first), want) {
			t.Errorf("the trial was %s (%s), but %s gave\n%s%s", describe(first), first.Error, o.line, o.stdout, o.stderr)
		}
	}

	var records []trial.Record
	for class, zgc := range map[string]float64{"small": 50, "it's large": 200} {
		for _, heap := range []int{2, 3} {
			place := []tt.Change{tt.Hardware(class), tt.Heap(heap), tt.Detailed, func(r *trial.Record) { r.Heap = fmt.Sprint(16*heap, "MiB") }}
			records = slices.Concat(records, tt.Cell("g1", tt.From(100), place...), tt.Cell("zgc", tt.From(zgc), place...))
		}
	}
	id := farmtest.Must(f.Import(t.Context(), coordinator.Import{Records: records}, ""))(t).ID
	const prices = "?cpu.small=1&cpu.it's+large=2&require=wall%3C1s&minimize=wall&heap=32m&hardware="
	for class, best := range map[string]string{"small": "zgc", "IT'S+LARGE": "g1"} {
		o, page := pasteFrom(t, server.URL+"/sweeps/"+id+"/recommend"+prices+class, "")
		o.exits(0).prints(`2 of 2 configurations qualified`, `best +`+best)
		if shown := regexp.MustCompile(`</svg>(\w+)[^<]*</a></td>\s*<td><span[^>]*>best<`).FindStringSubmatch(page); shown == nil || shown[1] != best || !strings.Contains(page, "2 of 2 configurations") {
			t.Errorf("on %s the page recommends %q", class, shown)
		}
	}

	for _, r := range records {
		if r.Collector == "zgc" {
			*r.WallNS *= 2
		}
	}
	farmtest.Must(f.Import(t.Context(), coordinator.Import{Records: records}, ""))(t)
	for collector, status := range map[string]int{"g1": 0, "zgc": exitFailed} {
		o, page := pasteFrom(t, server.URL+"/compare?before="+id+"&heap=32m&collector="+collector, "")
		if o.exits(status); strings.Contains(page, "2 regressions") != (status != 0) {
			t.Errorf("%s disagrees with its page", o.line)
		}
	}

	o, _ := pasteFrom(t, server.URL+"/import?each=on&workload=my+shop", "")
	o.exits(0).prints("Saved as sweep")
	if saved := farmtest.Collect(t, f.Trials("latest")); len(saved) != 3 || saved[0].Workload != "my shop" {
		t.Errorf("%s saved %d trials of %s", o.line, len(saved), saved[0].Workload)
	}
}
