package cli

import (
	"encoding/json"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/gcfarm/gcfarm/internal/measure"
	tt "github.com/gcfarm/gcfarm/internal/testing/trialtest"
	"github.com/gcfarm/gcfarm/store/trial"
)

// These tests hold the commands to what may count as better, and as a pass.

// walls returns n seeded wall times around ms, with log-normal noise.
func walls(seed uint64, n int, ms, noise float64) []float64 {
	r, values := rand.New(rand.NewPCG(seed, 1)), make([]float64, n)
	for i := range values {
		values[i] = ms * math.Exp(noise*r.NormFloat64())
	}
	return values
}

// steady returns ten quiet trials of a build of g1.
func steady(build string, ms float64, changes ...tt.Change) []trial.Record {
	return tt.Cell("g1", walls(uint64(len(build)), 10, ms, 0.01), append(changes, tt.Build(build))...)
}

func gateBuilds(t *testing.T, flags string, status int, text string, records ...[]trial.Record) {
	t.Helper()
	analyse(t, append([]string{"gate", exportedFile(t, records...), "--baseline", "build=base"}, strings.Fields(flags)...), status, text)
}

func lacks(t *testing.T, out, text string) {
	t.Helper()
	if strings.Contains(out, text) {
		t.Errorf("%q is in:\n%s", text, out)
	}
}

func failing(n int64) tt.Change { return func(r *trial.Record) { r.Errors = &n } }

func TestTrialsOfOneRepeatAreComparedWithEachOther(t *testing.T) {
	drift := walls(7, 10, 1, 0.25)
	drifting := func(r *trial.Record) { *r.WallNS = int64(float64(*r.WallNS) * drift[r.Repeat]) }
	base, patched := steady("base", 100, drifting), steady("patched", 108, drifting)
	slices.Reverse(patched)
	gateBuilds(t, "", 1, "worse", base, patched)
	gateBuilds(t, "", 1, "worse", tt.Cell("g1", walls(1, 51, 100, 0.02), tt.Build("base")), steady("patched", 1000)[:3])

	// Single runs all have repeat 0, which pairs nothing.
	alone := func(r *trial.Record) { r.Repeat = 0 }
	gateBuilds(t, "", 1, "not-interleaved", steady("base", 100, alone), steady("patched", 120, alone))
}

func TestEveryChangeHasAnInterval(t *testing.T) {
	ring := tt.Workload("ring")
	file := exportedFile(t, steady("base", 100), steady("patched", 120), steady("base", 100, ring), steady("patched", 120, ring))
	var table struct {
		Rows []struct {
			Figures []struct {
				Change struct{ Low, Delta, High float64 }
			}
		}
		Geomeans []struct {
			Ratios []struct{ Low, Ratio, High float64 }
		}
	}
	if err := json.Unmarshal([]byte(analyse(t, []string{"compare", file, "--json"}, 0)), &table); err != nil {
		t.Fatal(err)
	}
	if c := table.Rows[1].Figures[0].Change; !slices.IsSorted([]float64{0.15, c.Low, c.Delta - 0.001, c.High - 0.002, 0.25}) {
		t.Errorf("the change is %+v", c)
	}
	if g := table.Geomeans[0].Ratios[0]; !slices.IsSorted([]float64{1.15, g.Low, g.Ratio - 0.001, g.High - 0.002, 1.25}) {
		t.Errorf("the mean is %+v", g)
	}
	analyse(t, []string{"compare", file}, 0, "% [+1")
	analyse(t, []string{"gate", file, "--baseline", "build=base"}, 1, "% [+1")
}

func TestTwoSweepsAllowForDrift(t *testing.T) {
	before, after := exportedFile(t, tt.Cell("g1", walls(1, 400, 100, 0.1))), exportedFile(t, tt.Cell("g1", walls(2, 400, 106, 0.1)))
	analyse(t, []string{"gate", before, after}, 3, "no number of repeats", "one sweep with builds decides more finely")
}

func TestAPassIsAClaim(t *testing.T) {
	base, patched := tt.Cell("g1", walls(1, 10, 100, 0.2), tt.Build("base")), tt.Cell("g1", walls(2, 10, 110, 0.2), tt.Build("patched"))
	gateBuilds(t, "", 3, "A worsening of 10% is not ruled out in 1 comparison: run about", base, patched)
	gateBuilds(t, "--json", 3, `"repeats_needed":`, base, patched)
	gateBuilds(t, "--rule-out 80%", 0, "A worsening of 80% is ruled out", base, patched)
	gateBuilds(t, "--threshold 40% --json", 0, `"rule_out":0.8`, base, patched)
	gateBuilds(t, "--rule-out 0.1", exitUsage, "ambiguous", base, patched)
	gateBuilds(t, "--rule-out 0%", exitUsage, "no trials can", base, patched)
	file := exportedFile(t, base, patched)
	analyse(t, []string{"compare", file}, 0, "no difference found, could miss ")
	analyse(t, []string{"recommend", file}, 0, "runner-up", "could miss ")
}

func TestFailedOperationsNeverWin(t *testing.T) {
	base, broken := steady("base", 100, failing(0)), steady("patched", 50, failing(500))
	gateBuilds(t, "", 1, "5,000 failed operations of 10,000", base, broken)
	gateBuilds(t, "--metric error_rate", 1, "worse", base, broken)
	gateBuilds(t, "", 1, "failed operations", steady("base", 100, failing(5)), steady("patched", 100, failing(6)))
	gateBuilds(t, "", 0, "passed", steady("base", 100, failing(5)), steady("patched", 100, failing(5)))
	gateBuilds(t, "", 3, "the baseline had 5,000 failed", steady("base", 50, failing(500)), steady("patched", 100))
	inTwo := steady("patched", 100, failing(1))
	inTwo[2].Errors, inTwo[7].Errors = new(int64(500)), new(int64(500))
	gateBuilds(t, "", 1, "1,008 failed", steady("base", 100, failing(1)), inTwo)
	lacks(t, analyse(t, []string{"compare", exportedFile(t, base, broken)}, 0), "better")

	flaky := steady("patched", 50, failing(5))
	gateBuilds(t, "--require error_rate<1%", 0, "better", base, flaky)
	gateBuilds(t, "--require error_rate<1%", 1, "failed operations", base, inTwo)
	gateBuilds(t, "--require wall<1s", exitUsage, "ask recommend", base, flaky)
	file := exportedFile(t, base, flaky)
	analyse(t, []string{"recommend", file}, 0, "best  g1, 2x, 1 CPU, build base", "ruled out: g1, 2x, 1 CPU, build patched: 50 failed operations of 10,000")
	analyse(t, []string{"recommend", file, "--minimize", "wall", "--require", "error_rate<1%"}, 0, "best  g1, 2x, 1 CPU, build patched")
	analyse(t, []string{"recommend", file, "--minimize", "wall", "--require", "error_rate<0.1%"}, 0, "best  g1, 2x, 1 CPU, build base", "50 failed")
}

func TestAnotherChecksumIsARegression(t *testing.T) {
	sum := func(sum string, status trial.Status) tt.Change {
		return func(r *trial.Record) { r.Checksum, r.Status = sum, status }
	}
	base, wrong := steady("base", 100, sum("1", trial.OK)), steady("patched", 50, sum("2", trial.OK))
	analyse(t, []string{"gate", exportedFile(t, base), exportedFile(t, wrong)}, 1, "another checksum")
	// Within a sweep, two builds have no majority, and the farm trusts neither.
	gateBuilds(t, "", 1, "another checksum", steady("base", 100, sum("1", trial.WrongChecksum)), steady("patched", 50, sum("2", trial.WrongChecksum)))
	analyse(t, []string{"recommend", exportedFile(t, base, steady("third", 100, sum("1", trial.OK)), wrong)}, 0, "ruled out: g1, 2x, 1 CPU, build patched: its checksum")
}

func TestWhatOnlyTheBaselineHasLeavesTheGateUndecided(t *testing.T) {
	ring := tt.Workload("ring")
	base, patched := slices.Concat(steady("base", 100), steady("base", 100, ring)), steady("patched", 100)
	analyse(t, []string{"gate", exportedFile(t, base), exportedFile(t, patched)}, 3, "lacks 1 cell of the baseline, such as ring")
	gateBuilds(t, "", 3, "lacks 1 cell", base, patched)
	gateBuilds(t, "--where build=patched", 3, "lacks 1 cell", base, patched)
	gateBuilds(t, "", 3, "lacks 1 cell", base, patched, steady("third", 100), steady("third", 100, ring))
	gateBuilds(t, "--where workload=splay", 0, "passed", base, patched)
	gateBuilds(t, "--metric rss", 3, "rss of ring", base, patched, steady("patched", 100, ring, func(r *trial.Record) { r.MaxRSSBytes = nil }))
	crashed := tt.Cell("g1", []float64{1}, ring, tt.Build("base"), tt.Failed(trial.Crashed))
	gateBuilds(t, "", 3, "baseline: crashed in 1 of 11", base, crashed, patched, steady("patched", 1000, ring))
}

func TestEqualMultiplesOfOtherMinimumsGetNoVerdictOnTime(t *testing.T) {
	least := func(mib int64) tt.Change {
		return func(r *trial.Record) { r.MinHeapBytes, r.HeapBytes = mib<<20, 2*mib<<20 }
	}
	before, grown := exportedFile(t, steady("base", 100)), exportedFile(t, steady("patched", 70, least(128)))
	lacks(t, analyse(t, []string{"compare", before, grown}, 0, "no verdict: 2x is 256 MiB, against 128 MiB", "Minimum heap", "+100.0%  worse"), "better")
	analyse(t, []string{"gate", before, grown}, 1, "min_heap")
	analyse(t, []string{"gate", grown, before}, 3, "no verdict")
}

func TestStallsCount(t *testing.T) {
	stalling := func(r *trial.Record) {
		r.Pauses, r.Stalls = measure.NewDistribution([]int64{1e5}), measure.NewDistribution([]int64{85e6})
		r.MMU = []trial.MMUPoint{{WindowNS: 100e6, Utilization: 0.99}}
	}
	file := exportedFile(t, tt.Cell("zgc", tt.From(100), stalling))
	for _, bound := range []string{"pause_max<1ms", "pause_p99<1ms", "pause_total<1ms"} {
		analyse(t, []string{"recommend", file, "--require", bound}, 1, "with a stall_", "of 85.0 ms")
	}
	analyse(t, []string{"recommend", file, "--require", "mmu_100ms>=50%"}, 1, "with 15.0%")
	analyse(t, []string{"recommend", file, "--minimize", "pause_p99"}, 0, "STALL_MAX", "85.0 ms")
}

func serving(p99 int64) tt.Change {
	return func(r *trial.Record) {
		r.Runtime.Name, r.Latency = "jvm", &trial.Distribution{Count: 1000, P99NS: new(p99 + int64(r.Repeat))}
	}
}

func TestCostIsForTheWork(t *testing.T) {
	slow, fast := tt.Hardware("slow"), tt.Hardware("fast")
	across := func(file string, status int, prices string, texts ...string) string {
		t.Helper()
		args := []string{"recommend", file}
		for price := range strings.FieldsSeq(prices) {
			args = append(args, "--price", price)
		}
		_, overall, _ := strings.Cut(analyse(t, args, status, texts...), "across the priced classes")
		return overall
	}
	batch := exportedFile(t, steady("", 2400, slow), steady("", 1000, fast))
	lacks(t, across(batch, 0, "slow:cpu=0.8,gib=0 fast:cpu=1,gib=0", "COST OF A RUN", "0.000277"), "slow")
	across(batch, exitUsage, "slow:cpu=0.8 fast:cpu=1,gib=0.1", `"slow" leaves gib blank`)
	service := exportedFile(t, steady("", 2400, slow, serving(1e6)), steady("", 1000, fast, serving(1e6)))
	lacks(t, across(service, 0, "slow:cpu=0.8,gib=0 fast:cpu=1,gib=0", "COST OF AN HOUR", "0.800"), "fast")
	lacks(t, across(service, 0, "slow:cpu=1,gib=0 fast:cpu=1,gib=0", "tied"), "best")

	// Twice the work on two CPUs, in less time, is the cheaper.
	across(exportedFile(t, steady("", 1000, threaded(1)), steady("", 800, threaded(2))), 0, "small:cpu=1,gib=0", "best  g1, 2x, 2 CPUs")
}

func threaded(cpus int) tt.Change {
	return func(r *trial.Record) {
		n := int64(cpus)
		r.Params, r.CPUs, r.Operations, r.HeapBytes = map[string]string{"threads": "cpus"}, cpus, new(1000*n), n*r.HeapBytes
	}
}

func TestThroughputIsOperationsASecond(t *testing.T) {
	file := exportedFile(t, steady("", 100, threaded(1)), steady("", 100, threaded(2)))
	analyse(t, []string{"compare", file}, 0, "Throughput, median", "+100.0%", "better")
}

func TestACellThatNeverCollectedWinsNothingForLatency(t *testing.T) {
	idle := func(r *trial.Record) { r.Collections, r.Pauses = new(int64), measure.NewDistribution([]int64{}) }
	file := exportedFile(t, tt.Cell("g1", tt.From(100)), tt.Cell("nogc", tt.From(50), idle))
	lacks(t, analyse(t, []string{"compare", file, "--metric", "pause_max"}, 0, "never-collected in 6 trials", "no verdict: it never collected"), "better")
	analyse(t, []string{"compare", file}, 0, "better")
	analyse(t, []string{"recommend", file, "--require", "pause_max<1ms"}, 1, "ruled out: nogc, 2x, 1 CPU: it never collected")
	// Nor where latency only breaks a tie.
	service := exportedFile(t, tt.Cell("zgc", tt.From(100), serving(50e6)), tt.Cell("g1", tt.From(100), serving(5e6), idle))
	analyse(t, []string{"recommend", service}, 0, "then latency_p99", "best  zgc", "ruled out: g1, 2x, 1 CPU: it never collected")
}

func TestAServiceIsComparedByItsLatency(t *testing.T) {
	base, patched := steady("base", 100, serving(5e6)), steady("patched", 100, serving(50e6))
	gateBuilds(t, "", 1, "| latency_p99 |", base, patched)
	analyse(t, []string{"recommend", exportedFile(t, base, steady("patched", 90, serving(50e6)))}, 0, "then latency_p99", "best  g1, 2x, 1 CPU, build base")
	// Beside a batch job, each has its own metric: the driver's time is no regression.
	ring := tt.Workload("ring")
	mixed := slices.Concat(base, steady("patched", 200, serving(5e6)), steady("base", 100, ring), steady("patched", 100, ring))
	gateBuilds(t, "", 0, "corrected for 2 comparisons", mixed)
	lacks(t, analyse(t, []string{"compare", exportedFile(t, mixed)}, 0), "Geometric mean")
}

func TestALogHasNoThroughputAndNoVerdictAgainstALiveTrial(t *testing.T) {
	logged := func(r *trial.Record) { r.Warnings = []trial.Warning{{Code: "whole-log"}} }
	log, shorter, live := exportedFile(t, steady("", 100, logged)), exportedFile(t, steady("", 50, logged, tt.Heap(3))), exportedFile(t, steady("", 50))
	analyse(t, []string{"gate", log, live, "--metric", "pause_max"}, 3, "a log against a live trial")
	analyse(t, []string{"compare", log, shorter, "--metric", "wall"}, 0, "not measured")
	analyse(t, []string{"compare", log, shorter}, 0, "Pause p99, median", "better")
}
