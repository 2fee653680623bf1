package analysis

import (
	"math"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/gcfarm/gcfarm/internal/measure"
	tt "github.com/gcfarm/gcfarm/internal/testing/trialtest"
	"github.com/gcfarm/gcfarm/store/trial"
)

func group(records ...[]trial.Record) []*Cell { return Group(slices.Concat(records...)) }

func near(got, want, tolerance float64) bool { return math.Abs(got-want) <= tolerance }

func rowOf(t *testing.T, table *Table, name string) Row {
	t.Helper()
	for _, row := range table.Rows {
		if strings.Contains(row.String(), name) {
			return row
		}
	}
	t.Fatalf("no row of %q", name)
	return Row{}
}

func TestAnIntervalNeedsSixTrials(t *testing.T) {
	if got, want := Median([]float64{5, 1, 4, 2, 3}), (Estimate{5, 3, 1, 5, false}); got != want {
		t.Errorf("five trials: got %+v, want %+v", got, want)
	}
	if got, want := Median(tt.From(100)), (Estimate{6, 102.5, 100, 105, true}); got != want {
		t.Errorf("six trials: got %+v, want %+v", got, want)
	}
	if got, want := Median([]float64{1, 2, 3, 4, 5, 6, 7, 8, 9, 1000}), (Estimate{10, 5.5, 2, 9, true}); got != want {
		t.Errorf("ten trials: got %+v, want %+v", got, want)
	}
	if six := Median(tt.From(100)); !six.Within(0.025) || six.Within(0.024) || Median([]float64{1, 1, 1}).Within(0.5) {
		t.Error("Within must hold only for an interval that is narrow enough")
	}
}

func TestKnownChange(t *testing.T) {
	table := Compare(group(tt.Cell("g1", tt.From(100)), tt.Cell("zgc", tt.From(90))), CompareOptions{})
	c := rowOf(t, table, "zgc").Figures[0].Change
	if c.Percent() != "-9.76%" || c.Evidence() != "p<0.001" || c.Verdict != Better {
		t.Errorf("got %s, %s, %s", c.Percent(), c.Evidence(), c.Verdict)
	}
	table = Compare(table.Cells(), CompareOptions{Metrics: []Metric{MustMetric("throughput")}})
	if c := rowOf(t, table, "zgc").Figures[0].Change; *c.Delta <= 0 || c.Verdict != Better {
		t.Errorf("more throughput gave %s, %s", c.Percent(), c.Verdict)
	}
}

func TestBenjaminiHochberg(t *testing.T) {
	var changes []*Change
	for _, p := range []float64{0.04, 0.005, 0.5, 0.03} {
		changes = append(changes, &Change{P: p, worsening: 1, shift: shift{n: 10}})
	}
	judge(changes)
	for i, want := range []float64{0.04 * 4 / 3, 0.02, 0.5, 0.04 * 4 / 3} {
		if c := changes[i]; !near(c.AdjustedP, want, 1e-12) || (c.Verdict == Worse) != (i == 1) {
			t.Errorf("p=%v: adjusted to %v and %s, want %v", c.P, c.AdjustedP, c.Verdict, want)
		}
	}
}

func TestLowerBoundOverhead(t *testing.T) {
	paused := func(ms float64) tt.Change {
		return func(r *trial.Record) { r.Pauses.TotalNS, r.PauseCPUNS = new(int64(ms*1e6)), new(int64(ms*1e6)) }
	}
	cells := group(
		tt.Cell("a", []float64{108.33}, paused(4.46)), tt.Cell("b", []float64{108.12}, paused(2.75)), tt.Cell("c", []float64{218.72}, paused(0.03)),
		// None of these runs the same program, so none may lower the divisor.
		tt.Cell("d", []float64{9}, tt.CPUs(2)), tt.Cell("d", []float64{9}, tt.Hardware("z")), tt.Cell("d", []float64{9}, tt.Build("z")),
		tt.Cell("d", []float64{9}, tt.Workload("z")), tt.Cell("d", []float64{9}, func(r *trial.Record) { r.Runtime.Name = "jvm" }),
	)
	for collector, want := range map[string]float64{"a": 1.043, "b": 1.041, "c": 2.106} {
		cell := Filter(cells, []Selector{{trial.CollectorAxis, collector}})[0]
		for _, name := range []string{"overhead_wall", "overhead_cpu"} {
			if got := cell.Estimate(MustMetric(name)).Median; !near(got, want, 0.0005) {
				t.Errorf("%s of %s = %.4f, want %v", name, collector, got, want)
			}
		}
	}
}

func TestGeomeanCoversOnlyWhatAllCompleted(t *testing.T) {
	one := func(collector, workload string, wall float64, changes ...tt.Change) []trial.Record {
		return tt.Cell(collector, []float64{wall}, append(changes, tt.Workload(workload))...)
	}
	oom := tt.Failed(trial.OutOfMemory)
	table := Compare(group(
		one("g1", "a", 100), one("g1", "b", 100), one("g1", "c", 100),
		one("sgen", "a", 200), one("sgen", "b", 800), one("sgen", "c", 1),
		one("zgc", "a", 50), one("zgc", "b", 50), one("zgc", "c", 1, oom),
		one("nogc", "a", 1, oom), one("nogc", "b", 1, oom), one("nogc", "c", 1, oom),
	), CompareOptions{})
	g := table.Geomeans[0]
	if !slices.Equal(g.Workloads, []string{"a", "b"}) || !slices.Equal(g.LeftOut, []string{"c"}) {
		t.Errorf("covers %v and leaves out %v", g.Workloads, g.LeftOut)
	}
	if !near(*g.Ratios[0].Ratio, 4, 1e-9) || !near(*g.Ratios[1].Ratio, 0.5, 1e-9) || g.Ratios[2].Ratio != nil {
		t.Errorf("ratios: %v", g.Ratios)
	}
	// Workloads at their own default heaps still form one configuration.
	table = Compare(group(one("g1", "a", 100), one("g1", "b", 100, tt.Heap(5)), one("zgc", "a", 50), one("zgc", "b", 200, tt.Heap(5))), CompareOptions{})
	if len(table.Geomeans) != 1 || !near(*table.Geomeans[0].Ratios[0].Ratio, 1, 1e-9) {
		t.Errorf("at default heaps: %+v", table.Geomeans)
	}
}

func TestAFailedCellIsNeverAZeroOrTheWinner(t *testing.T) {
	cells := group(
		tt.Cell("g1", tt.From(100)), tt.Cell("g1", []float64{1}, tt.Failed(trial.Cancelled)),
		tt.Cell("a-fast", tt.From(1)), tt.Cell("a-fast", []float64{1}, tt.Failed(trial.Crashed)),
		tt.Cell("b-fast", tt.From(1), func(r *trial.Record) { r.Errors = new(int64(3)) }),
		tt.Cell("nogc", tt.From(1), tt.Failed(trial.OutOfMemory)),
	)
	table := Compare(cells, CompareOptions{Baseline: Selector{trial.CollectorAxis, "g1"}})
	for name, want := range map[string]string{"g1": "baseline", "a-fast": "crashed in 1 of 7", "nogc": "out-of-memory"} {
		if row := rowOf(t, table, name); row.Verdict(0) != want || row.Figures[0].Change != nil {
			t.Errorf("%s: %q, want %q", name, row.Verdict(0), want)
		}
	}
	if row := rowOf(t, table, "nogc"); row.Error != "it was out-of-memory" || Nanoseconds.FormatEstimate(row.Figures[0].Estimate) != "–" {
		t.Errorf("nogc shows %+v because %q", row.Figures[0].Estimate, row.Error)
	}
	for _, w := range Find(cells)[0].Workloads[0].Winners {
		if w.Best.Collector != "g1" {
			t.Errorf("%s won %s", w.Best.Collector, w.Goal)
		}
	}
	if front := ParetoFront(cells, MustMetric("pause_max"), MustMetric("throughput")); len(front) != 1 || front[0].Collector != "g1" {
		t.Errorf("the front is %v", front)
	}
}

func TestFiguresAreNeverPooledAcrossExecutables(t *testing.T) {
	id := func(id string) tt.Change { return func(r *trial.Record) { r.BuildID = id } }
	cells := group(
		tt.Cell("g1", tt.From(100), id("aaaaaaaaaaaa")), tt.Cell("g1", tt.From(200), id("bbbbbbbbbbbb")),
		tt.Cell("g1", []float64{1}, tt.Failed(trial.Cancelled)), tt.Cell("g1", tt.From(300), id("cccc"), tt.Hardware("z")),
	)
	if got := Labels(cells, trial.BuildAxis); len(cells) != 3 || !slices.Equal(got, []string{"@aaaaaaaa", "@bbbbbbbb", "default"}) {
		t.Fatalf("%d cells, of builds %v", len(cells), got)
	}
	if w := Warnings(cells); len(w) != 1 || w[0].Code != "mixed-builds" || len(cells[2].Warnings) != 0 {
		t.Errorf("warnings: %v", w)
	}
	jdk := func(v string) tt.Change {
		return func(r *trial.Record) { r.Runtime = trial.Runtime{Name: "jvm", Version: v} }
	}
	if got := Values(group(tt.Cell("jvm/g1", tt.From(1), jdk("17")), tt.Cell("jvm/g1", tt.From(1), jdk("25")), tt.Cell("jvm/g1", tt.From(1), jdk(""))), trial.RuntimeAxis); !slices.Equal(got, []string{"@17", "@25", "@unknown"}) {
		t.Errorf("two default JDKs gave the runtimes %v", got)
	}
	if got := Values(group(tt.Cell("jvm/g1", tt.From(1), jdk("")), tt.Cell("jvm/g1", tt.From(1), jdk("17"))), trial.RuntimeAxis); !slices.Equal(got, []string{"@17", "@unknown"}) {
		t.Errorf("one JDK and a log that names none gave the runtimes %v", got)
	}
	if got := Labels(group(tt.Cell("jvm/zgc", tt.From(1), jdk("")), tt.Cell("jvm/g1", tt.From(1), jdk("17"))), trial.RuntimeAxis); len(got) != 1 {
		t.Errorf("two collectors cannot be compared across the runtimes %v", got)
	}
}

func TestAFilterNeverHidesTheBaseline(t *testing.T) {
	goal := func(collector, value string) []trial.Record {
		return tt.Cell(collector, tt.From(100), tt.Option("goal", value))
	}
	cells := group(goal("a", "5"), goal("a", "50"), goal("b", "5"), goal("b", "50"))
	a, b, goal5, goal50 := Selector{"collector", "a"}, Selector{"collector", "b"}, Selector{"options.goal", "5"}, Selector{"options.goal", "50"}
	for want, options := range map[string]CompareOptions{
		"a goal=5; b goal=5; a goal=50; b goal=50": {Baseline: a, Where: []Selector{b}},
		"a goal=50; b goal=50":                     {Baseline: a, Where: []Selector{b, goal50}},
		"b goal=5; b goal=50":                      {Baseline: goal5, Where: []Selector{{"collector", "b goal=50"}}},
		"a goal=50; b goal=5; b goal=50":           {Baseline: a, Where: []Selector{b, {"collector", "a goal=50"}}},
	} {
		if got := strings.Join(Labels(Compare(cells, options).Cells(), trial.CollectorAxis), "; "); got != want {
			t.Errorf("%v: the rows are %s, want %s", options, got, want)
		}
	}
	earlier, later := group(tt.Cell("a", tt.From(1), tt.Build("old")), tt.Cell("b", tt.From(1))), group(tt.Cell("a", tt.From(1), tt.Build("new")))
	if table := CompareSweeps(earlier, later, CompareOptions{Where: []Selector{{"build", "new"}}}); table.Rows[0].Base != earlier[0] || !slices.Equal(table.Missing, earlier[1:]) {
		t.Errorf("the baseline is %v, and %v are missing", table.Rows[0].Base, table.Missing)
	}
}

func TestWarningsAndStallsTravelWithTheFigures(t *testing.T) {
	noisy := func(r *trial.Record) { r.Warnings = []trial.Warning{{Code: "steal-time", Message: "4% was stolen"}} }
	table := Compare(group(tt.Cell("g1", tt.From(100)), tt.Cell("zgc", []float64{1, 2}, noisy)), CompareOptions{Metrics: []Metric{MustMetric("pause_p99")}})
	if len(table.Warnings) != 2 || table.Warnings[0].String() != "steal-time in 2 trials: 4% was stolen" || table.Warnings[1].Code != "few-trials" {
		t.Errorf("warnings: %v", table.Warnings)
	}
	if len(table.Rows[0].Warnings) != 0 || len(table.Rows[1].Warnings) != 1 {
		t.Error("the warning is not on the cell that it taints")
	}
	if len(table.Metrics) != 5 || table.Metrics[3].Name != "stall_total" || table.Comparisons != 1 {
		t.Errorf("%d columns and %d comparisons", len(table.Metrics), table.Comparisons)
	}
}

func TestALoadThatFellBehindRulesNothingOut(t *testing.T) {
	for behind, want := range map[int]GateResult{1: Pass, 2: Undecided} {
		serve := func(r *trial.Record) {
			if r.Service, r.Latency = new(true), measure.NewDistribution([]int64{*r.WallNS}); r.Repeat < behind {
				r.Warnings = []trial.Warning{{Code: "load-behind"}}
			}
		}
		table := Compare(group(tt.Cell("g1", tt.From(100), serve), tt.Cell("zgc", tt.From(100), serve)), CompareOptions{})
		if d := Gate(table, Limits{Threshold: 0.03, RuleOut: 0.1}); d.Result != want {
			t.Errorf("behind in %d of 6 trials: %s: %s", behind, d.Result, d.Reason)
		}
	}
}

func TestBaselines(t *testing.T) {
	cells := group(
		tt.Cell("g1", tt.From(100), tt.Option("pause-goal", "50ms")), tt.Cell("g1", tt.From(200), tt.Option("pause-goal", "5ms")),
		tt.Cell("zgc", tt.From(300)), tt.Cell("zgc", tt.From(400), func(r *trial.Record) { r.Heap = "1GiB" }),
	)
	for text, want := range map[string]string{
		"collector=ZGC": "collector=zgc", "Collectors=g1 pause-goal=5ms": "collector=g1 pause-goal=5ms",
		"pause-goal=0.05s": "options.pause-goal=50ms", "heap=1024m": "heap=1GiB",
		"collector=zcg": `unknown collector "zcg"; did you mean "zgc"?`, "haep=2x": `unknown axis "haep"; did you mean "heap"?`,
		"g1": `"g1" is not AXIS=VALUE, such as collector=g1 or build=base`,
	} {
		s, err := ParseSelector(text, cells)
		if got := s.String(); err == nil && got != want || err != nil && err.Error() != want {
			t.Errorf("%s: got %s, %v; want %s", text, got, err, want)
		}
	}
	table := Compare(cells, CompareOptions{Baseline: Selector{"options.pause-goal", "50ms"}})
	if row := rowOf(t, table, "=5ms"); row.Base == nil || row.Base.Options["pause-goal"] != "50ms" || rowOf(t, table, "zgc").Verdict(0) != "no baseline" {
		t.Errorf("an option's baseline is %v", row.Base)
	}
	builds := group(tt.Cell("g1", tt.From(1), tt.Build("a-patch")), tt.Cell("g1", tt.From(1), tt.Build("main")), tt.Cell("zgc", tt.From(1), tt.Build("main")))
	failing := group(tt.Cell("a", tt.From(1), tt.Failed(trial.OutOfMemory)), tt.Cell("b", tt.From(1)), tt.Cell("nogc", tt.From(1)))
	if a, b := DefaultBaseline(builds), DefaultBaseline(failing); a.String() != "build=main" || b.String() != "collector=b" {
		t.Errorf("default baselines: %s and %s", a, b)
	}
}

func TestLikeVariantsAreComparedWithLike(t *testing.T) {
	var records []trial.Record
	for _, goal := range []string{"5", "50"} {
		records = slices.Concat(records, tt.Cell("a", tt.From(1), tt.Option("goal", goal)), tt.Cell("b", tt.From(1), tt.Option("goal", goal)))
	}
	options := CompareOptions{Baseline: Selector{trial.CollectorAxis, "a"}}
	if table := Compare(Group(records), options); rowOf(t, table, "b goal=50").Base.Label(trial.CollectorAxis) != "a goal=50" || table.Comparisons != 2 {
		t.Errorf("with the same variants: %d comparisons", table.Comparisons)
	}
	if table := Compare(group(records, tt.Cell("c", tt.From(1))), options); rowOf(t, table, "b goal=50").Base.Label(trial.CollectorAxis) != "a goal=5" || table.Comparisons != 4 {
		t.Errorf("with other variants: %d comparisons", table.Comparisons)
	}
}

func TestPercentilesComeFromMergedHistograms(t *testing.T) {
	records := tt.Cell("g1", []float64{1, 1})
	records[0].Pauses = measure.NewDistribution(slices.Repeat([]int64{1000}, 995))
	records[1].Pauses = measure.NewDistribution(slices.Repeat([]int64{2_000_000}, 5))
	curve, err := Group(records)[0].Percentiles(func(r *trial.Record) *trial.Distribution { return r.Pauses })
	if err != nil {
		t.Fatal(err)
	}
	got := map[float64]float64{}
	for _, point := range curve {
		got[point.At] = point.Median
	}
	if _, beyond := got[99.99]; got[99] != 1000 || got[99.9] != 2e6 || got[100] != 2e6 || beyond {
		t.Errorf("curve: %v", got)
	}
}

func TestAbsentIsNotZero(t *testing.T) {
	cell := group(tt.Cell("g1", tt.From(1), func(r *trial.Record) { r.Pauses, r.Stalls = measure.NewDistribution([]int64{}), nil }))[0]
	if e := cell.Estimate(MustMetric("pause_max")); e.N != 6 || e.High != 0 {
		t.Errorf("no pauses: %+v", e)
	}
	for _, name := range []string{"stall_total", "latency_p99", "mmu_10ms", "metadata", "counters.g1.mixed"} {
		if e := cell.Estimate(MustMetric(name)); e.N != 0 {
			t.Errorf("%s was not measured, but is %+v", name, e)
		}
	}
}

func TestInBriefSaysWhatABriefHolds(t *testing.T) {
	full := tt.Cell("g1", []float64{1000}, tt.Detailed)
	whole, brief := Group(full)[0], Group([]trial.Record{measure.Brief(full[0])})[0]
	for _, m := range append(Metrics(), CounterMetric("young")) {
		if same := whole.Estimate(m) == brief.Estimate(m); same != m.InBrief() {
			t.Errorf("%s: InBrief is %v", m.Name, m.InBrief())
		}
	}
	if full[0].Pauses.Histogram == "" || brief.Trials[0].Pauses.Histogram != "" {
		t.Error("only the brief may lose its histograms")
	}
}

func TestFormat(t *testing.T) {
	for _, c := range []struct {
		unit  Unit
		value float64
		want  string
	}{
		{Nanoseconds, 912e6, "912 ms"}, {Nanoseconds, 999.9e6, "1.00 s"}, {Nanoseconds, 21_040, "21.0 µs"}, {Nanoseconds, 0, "0"},
		{Bytes, 1.5 * (1 << 30), "1.50 GiB"}, {Share, 0.333, "33.3%"}, {Ratio, 2.106, "2.11×"}, {Count, -1234567, "-1,234,567"}, {Money, 0.03412, "0.0341"},
	} {
		if got := c.unit.Format(c.value); got != c.want {
			t.Errorf("%v %s: got %q, want %q", c.value, c.unit, got, c.want)
		}
	}
}

func TestEveryMetricIsExplained(t *testing.T) {
	page, err := os.ReadFile("../../../docs/metrics.md")
	if err != nil {
		t.Fatal(err)
	}
	for _, m := range Metrics() {
		if m.Help == "" || !strings.Contains(string(page), "`"+m.Name+"`") {
			t.Errorf("%s lacks its help, or its place in the docs", m.Name)
		}
	}
}
