package analysis

import (
	"slices"
	"strings"
	"testing"

	"github.com/gcfarm/gcfarm/internal/measure"
	tt "github.com/gcfarm/gcfarm/internal/testing/trialtest"
	"github.com/gcfarm/gcfarm/store/trial"
)

func recommend(t *testing.T, cells []*Cell, require, minimize, prices string) *Recommendation {
	t.Helper()
	options, err := ParseRecommendOptions(strings.Fields(require), strings.Fields(minimize), strings.Fields(prices), cells)
	if err != nil {
		t.Fatal(err)
	}
	return Recommend(cells, options)
}

func TestRecommend(t *testing.T) {
	// A tenth of each wall time is its longest pause.
	cells := group(
		tt.Cell("g1", []float64{90, 91, 92, 93, 94, 101}), // only the end of its interval is over 10 ms
		tt.Cell("g1", tt.From(80), tt.Heap(3)),
		tt.Cell("sgen", tt.DownTo(80.5), tt.Heap(3)),
		tt.Cell("zgc", tt.From(90), tt.Heap(3)),
		tt.Cell("zgc", tt.From(50), tt.Heap(4)),
		tt.Cell("zgc", tt.From(40), tt.CPUs(2)),
		tt.Cell("faulty", tt.From(1), func(r *trial.Record) { r.Errors = new(int64(1)) }),
		tt.Cell("mute", tt.From(1), func(r *trial.Record) { r.Pauses = nil }),
	)
	for _, c := range []struct{ require, minimize, want string }{
		{"pause_max<=10ms", "", "g1, 3x, 1 CPU; sgen, 3x, 1 CPU"},
		{"pause_max<=10.1ms", "", "g1, 2x, 1 CPU"},
		{"pause_max<10.1ms", "heap cpus", "zgc, 2x, 2 CPUs"},
		{"pause_max<1s cpus<=1", "throughput", "zgc, 4x, 1 CPU"},
		{"pause_max<=1ms", "", "nothing meets pause_max<=1ms: the nearest is zgc, 2x, 2 CPUs, with 4.25 ms [4.00–4.50]"},
		{"latency_p99<=1s", "", "nothing meets latency_p99<=1s: no configuration measured latency_p99"},
		{"pause_max<=5ms cpus<2", "", "each requirement is met by some configuration, but none meets them all"},
	} {
		r := recommend(t, cells, c.require, c.minimize, "")
		pick := r.Picks[0]
		var got []string
		if pick.Best != nil {
			for _, choice := range append([]Choice{*pick.Best}, pick.RunnersUp...) {
				got = append(got, choice.Without(trial.WorkloadAxis, trial.HardwareAxis).String())
			}
		}
		for _, unmet := range pick.Unmet {
			got = append(got, unmet.Reason)
		}
		if strings.Join(got, "; ") != c.want || r.Satisfied() != (pick.Best != nil) {
			t.Errorf("%s by %q:\n got %s\nwant %s", c.require, c.minimize, strings.Join(got, "; "), c.want)
		}
	}
}

func TestPricesRankAcrossClasses(t *testing.T) {
	gib := func(r *trial.Record) { r.MaxRSSBytes = new(int64(1 << 30)) }
	cells := group(
		tt.Cell("g1", tt.From(100), gib), tt.Cell("g1", tt.From(50), gib, tt.CPUs(2)),
		tt.Cell("g1", tt.From(50), gib, tt.Hardware("big")), tt.Cell("g1", tt.From(10), gib, tt.Hardware("unpriced")),
	)
	prices := "small:cpu=2,gib=0.5 big:cpu=5,gib=1"
	for require, want := range map[string]float64{"cpus<2": 2.5 * 0.1025 / 3600, "wall<=60ms": 4.5 * 0.0525 / 3600} {
		r := recommend(t, cells, require, "", prices)
		if got := r.Overall[0].Best.Figures["cost"].Median; !near(got, want, 1e-12) || len(r.Picks) != 3 || !strings.Contains(r.Picks[2].Unmet[0].Reason, "price") {
			t.Errorf("%s: cost %v, want %v; picks %+v", require, got, want, r.Picks)
		}
	}
}

func TestBadQuestions(t *testing.T) {
	cells := group(tt.Cell("g1", tt.From(100)))
	for _, c := range []struct{ require, minimize, price, want string }{
		{require: "latency_p99=20ms", want: "needs one of <="},
		{require: "latency_p98<=20ms", want: "did you mean"},
		{require: "latency_p99<=20", want: "not a duration"},
		{require: "rss<512", want: "has no unit"},
		{require: "mmu_10ms>=50", want: "not a share"},
		{minimize: "cost", want: "needs a price"},
		{price: "smal:cpu=1", want: `did you mean "small"`},
		{price: "small:ram=1", want: "not cpu=X or gib=Y"},
		{price: "small:cpu=-1", want: "0 or more"},
		{price: "small:cpu=1,cpu=2", want: "once each"},
		{price: "small:cpu=1 small:cpu=2", want: "two prices"},
	} {
		_, err := ParseRecommendOptions(strings.Fields(c.require), strings.Fields(c.minimize), strings.Fields(c.price), cells)
		if err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%+v: %v", c, err)
		}
	}
}

func TestFindings(t *testing.T) {
	short := func(r *trial.Record) { r.Pauses.MaxNS = new(int64(1000 + r.Repeat)) }
	stalled := func(r *trial.Record) { r.Stalls = measure.NewDistribution([]int64{1e9}) }
	lean := func(r *trial.Record) { r.MaxRSSBytes = new(int64(1<<20 + r.Repeat)) }
	var records []trial.Record
	for _, name := range []string{"a", "b"} {
		w := tt.Workload(name)
		records = slices.Concat(records, tt.Cell("g1", tt.From(100), w), tt.Cell("sgen", tt.DownTo(100.5), w, lean),
			tt.Cell("zgc", tt.From(200), w, short), tt.Cell("stalling", tt.From(300), w, func(r *trial.Record) { r.Pauses.MaxNS = new(int64(1)) }, stalled))
	}
	// The fastest on one workload is no champion if it fails the other.
	records = slices.Concat(records, tt.Cell("nogc", tt.From(10), tt.Workload("b")), tt.Cell("nogc", tt.From(1), tt.Workload("a"), tt.Failed(trial.OutOfMemory)))
	f := Find(Group(records))[0]
	for i, want := range []string{"g1", "zgc", "sgen"} {
		if w := f.Workloads[0].Winners[i]; w.Best.Collector != want || f.Overall[i].Config.Collector != want {
			t.Errorf("%s: %s wins, and %s overall; want %s", w.Goal, w.Best.Collector, f.Overall[i].Config.Collector, want)
		}
	}
	if tied := f.Workloads[0].Winners[0].Tied; len(tied) != 1 || tied[0].Collector != "sgen" || f.Overall[0].Leads != 1 {
		t.Errorf("tied with %v; leads on %d", tied, f.Overall[0].Leads)
	}
}

func TestRankingChangesBetweenClasses(t *testing.T) {
	big := tt.Hardware("big")
	cells := group(
		tt.Cell("g1", tt.From(100)), tt.Cell("zgc", tt.From(200)), tt.Cell("sgen", tt.DownTo(200.5)),
		tt.Cell("g1", tt.From(70), big), tt.Cell("zgc", tt.From(50), big), tt.Cell("sgen", tt.DownTo(49.5), big),
	)
	table := AcrossHardware(cells, MustMetric("wall"), "small", Prices{"big": {CPU: 2}})
	var got []string
	for _, r := range table.Reversals {
		got = append(got, r.Collectors[0].Collector+">"+r.Collectors[1].Collector+map[bool]string{false: "?"}[r.Significant])
	}
	if want := []string{"g1>sgen", "g1>zgc", "zgc>sgen?"}; !slices.Equal(got, want) || table.Classes[0] != "small" {
		t.Errorf("reversals from %s: got %v, want %v", table.Classes[0], got, want)
	}
	if e := table.Rows[0].Entries; e[1].Change.Verdict != Better || !near(e[1].Cost.Median, 2*0.0725/3600, 1e-12) || e[0].Cost.N != 0 {
		t.Errorf("entries: %+v", e)
	}
}

func TestParetoFrontAndSpeedup(t *testing.T) {
	pause := func(ns int64) tt.Change { return func(r *trial.Record) { r.Pauses.MaxNS = &ns } }
	cells := group(tt.Cell("a", []float64{100}, pause(9)), tt.Cell("b", []float64{200}, pause(1)), tt.Cell("c", []float64{200}, pause(5)), tt.Cell("d", []float64{150}, pause(5)))
	if got := Labels(ParetoFront(cells, MustMetric("pause_max"), MustMetric("throughput")), trial.CollectorAxis); !slices.Equal(got, []string{"b", "d", "a"}) {
		t.Errorf("front: %v", got)
	}
	if got := Speedup(cells[1], cells[0]).Median; got != 2 {
		t.Errorf("speed-up: %v", got)
	}
}

func TestACellOverItsHeapLimitWinsNothingByThatLimit(t *testing.T) {
	over := func(r *trial.Record) { r.Warnings = []trial.Warning{{Code: "over-heap-limit"}} }
	cells := group(tt.Cell("go/gc", tt.From(50), over), tt.Cell("go/gc", tt.From(80), tt.Heap(3)))
	for _, c := range []struct{ require, minimize, want string }{
		{"", "", "3x"}, {"", "heap", "3x"}, {"heap<=1GiB", "wall", "3x"}, {"", "wall", "2x"},
	} {
		if pick := recommend(t, cells, c.require, c.minimize, "").Picks[0]; pick.Best.Heap != c.want {
			t.Errorf("%q by %q: %s wins, want %s", c.require, c.minimize, pick.Best.Heap, c.want)
		}
	}
	if (RecommendOptions{Minimize: []Metric{MustMetric("heap")}}).Admits(cells[0]) {
		t.Error("a search for the smallest heap may end on it")
	}
}
