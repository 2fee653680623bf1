package cli

import (
	"context"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/gcfarm/gcfarm/coordinator"
	"github.com/gcfarm/gcfarm/gcengine"
	"github.com/gcfarm/gcfarm/internal/catalog"
	"github.com/gcfarm/gcfarm/internal/tune"
	"github.com/gcfarm/gcfarm/internal/wire"
)

const quickTuning = "tune --workload binary-trees --param depth=10 --warmup 0 --cpus 1 "

func TestTuneRefusesBadUsage(t *testing.T) {
	engineOnly(t)
	for line, want := range map[string]string{
		"tune":                  "either --workload or a program",
		"tune app.jar":          "after --",
		"tune --workload splai": `did you mean "splay"`,
		"tune --server http://127.0.0.1:1 -- -jar a.jar": "programs files",
		"tune -- -jar a.jar":                             "needs java",
		"tune --workload bridge --collector g1":          "it runs on sgen",
		quickTuning + "--heap 2GiB..64MiB":               "smaller to the larger",
		quickTuning + "--heap 2x":                        "give a size",
		quickTuning + "--cpus 1..4000":                   "a worker has",
		quickTuning + "--try pause-gaol=5ms":             `did you mean "pause-goal"`,
		quickTuning + "--require wall":                   "needs one of",
		quickTuning + "--price nowhere:cpu=1":            "unknown hardware class",
		quickTuning + "--format k8s":                     "the engine",
		quickTuning + "--minimize latency_p99":           "do not measure latency_p99",
		quickTuning + "--budget 1ms":                     "too small for a confirmed answer",
	} {
		invoke(t, "", line).exits(exitUsage, want)
	}
}

func TestTuneRefusesMoreCPUsThanAnyWorkerOfAFarmHas(t *testing.T) {
	engineOnly(t)
	_, url := serveFarm(t, "alpha", "beta")
	invoke(t, "", quickTuning+"--cpus 4000 --server "+url).exits(exitUsage, "--cpus asks for 4000, and a worker has")
}

func TestRepeatedTriesAddUp(t *testing.T) {
	f := tuneFlags{try: []string{"flags=a", "flags=b"}}
	collector := catalog.Collector{Options: []gcengine.Option{{Name: catalog.FlagsOption, Kind: "choice", Choices: []string{"a", "b", "c"}}}}
	try, err := f.valuesToTry([]catalog.Collector{collector}, catalog.Workload{FlagSets: []string{"a", "b", "c"}})
	if got := strings.Join(try[catalog.FlagsOption], ","); err != nil || got != "a,b" {
		t.Errorf("it would try %s, %v", got, err)
	}
}

func TestTheBaselineIsWhatTheRuntimeWouldChoose(t *testing.T) {
	offer := catalog.Offer{
		Runtimes: []catalog.RuntimeOffer{{Kind: catalog.JVM, Version: "25.0.1", Collectors: []string{"jvm/serial", "jvm/parallel", "jvm/g1"}}},
		Programs: []catalog.ProgramOffer{
			{Name: "job", Kind: catalog.JVM, FlagSets: []string{"lean"}}, {Name: "shop", Kind: catalog.JVM, Service: true, FlagSets: []string{"other"}},
		},
	}
	workers := []wire.Worker{{Offer: wire.Offer{Hardware: "two", CPUs: 2, Offer: offer}}, {Offer: wire.Offer{Hardware: "bare", CPUs: 8}}}
	for want, f := range map[string]tuneFlags{
		"jvm/g1 wall lean":             {workload: "job"},
		"jvm/serial latency_p99 other": {workload: "shop"}, // one CPU is the load's
		"jvm/parallel wall lean":       {workload: "job", collectors: []string{"JVM/Parallel", "jvm/g1", "jvm/serial", "jvm/g1"}},
	} {
		f.warmup, f.format = "1", &formatFlag{}
		plans, err := f.plansFor(workers)
		if err != nil || len(plans) != 1 {
			t.Fatalf("%s: %d plans, %v", want, len(plans), err)
		}
		s := plans[0].Space
		if got := s.Collectors[0].Name + " " + f.goal.Minimize[0] + " " + strings.Join(s.Try["flags"], ","); got != want || len(s.Collectors) != 3 || s.JDK != 25 {
			t.Errorf("got %s among %d collectors of JDK %d, want %s", got, len(s.Collectors), s.JDK, want)
		}
	}
}

func TestAnInterruptedTuningCancelsItsTrialsAndClaimsNothing(t *testing.T) {
	engineOnly(t)
	farm, url := serveFarm(t, "alpha")
	ctx, interrupt := context.WithCancel(t.Context())
	defer interrupt()
	go func() {
		for ; ctx.Err() == nil; time.Sleep(5 * time.Millisecond) {
			if s, err := farm.Coordinator.Sweep("latest"); err == nil && s.Labels["phase"] == string(tune.Race) && s.Finished >= 3 {
				interrupt()
			}
		}
	}()
	file := filepath.Join(t.TempDir(), "trials.jsonl")
	var stdout, stderr strings.Builder
	status := Main(ctx, strings.Fields(quickTuning+"--heap 2MiB --budget 1h --server "+url+" -o "+file), nil, &stdout, &stderr)
	outcome{t, "tune", status, stdout.String(), stderr.String()}.exits(exitFailed, "interrupted", "/tunings/").prints("Unconfirmed: .* leads", "--collector")
	if s, err := farm.Coordinator.Sweep("latest"); err != nil || s.State != coordinator.Cancelled {
		t.Errorf("the last sweep is %s, %v", s.State, err)
	}
	mentions(t, reported(t, "", ".md", file), "# Tuning of binary-trees", "Unconfirmed")
	if lines, _ := os.ReadFile(file); !strings.Contains(string(lines), `"phase":"race"`) {
		t.Errorf("-o kept %.300s", lines)
	}
	analyse(t, []string{"import", file, "--save"}, exitUsage, "rounds of a tuning")
}
