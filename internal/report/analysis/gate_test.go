package analysis

import (
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/gcfarm/gcfarm/internal/measure"
	"github.com/gcfarm/gcfarm/internal/sweep"
	tt "github.com/gcfarm/gcfarm/internal/testing/trialtest"
	"github.com/gcfarm/gcfarm/store/trial"
)

const (
	tries     = 1000
	tableSize = 40
)

// noisy returns the default number of wall times around a value, with 2% noise.
func noisy(r *rand.Rand, around float64) []float64 {
	walls := make([]float64, sweep.DefaultRepeats)
	for i := range walls {
		walls[i] = around * (1 + 0.02*r.NormFloat64())
	}
	return walls
}

// noisySweep returns a table's worth of cells, the first of them slower by a factor.
func noisySweep(r *rand.Rand, slower float64) []*Cell {
	var records []trial.Record
	for i := range tableSize {
		records = append(records, tt.Cell("c"+strconv.Itoa(i), noisy(r, 100*slower))...)
		slower = 1
	}
	return Group(records)
}

func TestAlikeCellsRarelyShowADifference(t *testing.T) {
	if testing.Short() {
		t.Skip("it analyses a thousand sweeps")
	}
	t.Parallel()
	r := rand.New(rand.NewPCG(1, 1))
	differs := func(table *Table) int {
		for _, row := range table.Rows {
			if c := row.Figures[0].Change; c != nil && c.Verdict != NoDifference {
				return 1
			}
		}
		return 0
	}
	var within, between int
	earlier := noisySweep(r, 1)
	for range tries {
		later := noisySweep(r, 1)
		within += differs(Compare(later, CompareOptions{}))
		between += differs(CompareSweeps(earlier, later, CompareOptions{}))
		earlier = later
	}
	t.Logf("of %d tables, %d against one baseline and %d between sweeps show a difference", tries, within, between)
	if limit := tries * 5 / 100; within > limit || between > limit {
		t.Errorf("more than %d tables show a difference", limit)
	}
}

func TestOneSlowCellInFortyFailsTheGate(t *testing.T) {
	if testing.Short() {
		t.Skip("it analyses a thousand sweeps")
	}
	t.Parallel()
	r := rand.New(rand.NewPCG(2, 2))
	caught := 0
	for range tries {
		d := Gate(CompareSweeps(noisySweep(r, 1), noisySweep(r, 1.10), CompareOptions{}), 0.03)
		if d.Result == Regressed && slices.ContainsFunc(d.Regressions, func(r Regression) bool { return r.Cell.Collector == "c0" }) {
			caught++
		}
	}
	t.Logf("caught in %d of %d tries", caught, tries)
	if caught < tries*90/100 {
		t.Error("that is under 90%")
	}
}

func TestGate(t *testing.T) {
	base := tt.Cell("g1", tt.From(1000), tt.Build("old"))
	noPauses := func(r *trial.Record) { r.Pauses = measure.NewDistribution([]int64{}) }
	for _, c := range []struct {
		name          string
		before, after []trial.Record
		metric        string
		want          GateResult
		reason        string
	}{
		{"the same", base, tt.Cell("g1", tt.From(1000.5)), "wall", Pass, "3%"},
		{"better", base, tt.Cell("g1", tt.From(500)), "wall", Pass, ""},
		{"worse within the threshold", base, tt.Cell("g1", tt.From(1025)), "wall", Pass, ""},
		{"worse", base, tt.Cell("g1", tt.From(1035)), "wall", Regressed, "1 regression"},
		{"less throughput", base, tt.Cell("g1", tt.From(1100)), "throughput", Regressed, ""},
		{"worse from zero", tt.Cell("g1", tt.From(1000), noPauses), base, "pause_max", Regressed, ""},
		{"no longer ok", base, tt.Cell("g1", []float64{1}, tt.Failed(trial.OutOfMemory)), "wall", Regressed, ""},
		{"sometimes crashes", base, append(tt.Cell("g1", tt.From(1000)), tt.Cell("g1", []float64{1}, tt.Failed(trial.Crashed))...), "wall", Regressed, ""},
		{"never ok", tt.Cell("g1", []float64{1}, tt.Failed(trial.Timeout)), tt.Cell("g1", []float64{1}, tt.Failed(trial.Timeout)), "wall", Undecided, "completed"},
		{"too few trials", base[:3], tt.Cell("g1", []float64{5000, 5001, 5002}), "wall", Undecided, "at least 4 repeats"},
		{"other hardware", base, tt.Cell("g1", tt.From(1000), tt.Hardware("big")), "wall", Undecided, "hardware is small in one sweep and big"},
		{"not measured", base, base, "latency_p99", Undecided, "latency_p99"},
	} {
		d := Gate(CompareSweeps(Group(c.before), Group(c.after), CompareOptions{Metrics: []Metric{MustMetric(c.metric)}}), 0.03)
		if d.Result != c.want || !strings.Contains(d.Reason, c.reason) {
			t.Errorf("%s: %s: %s", c.name, d.Result, d.Reason)
		}
	}
}

func TestSweepsWithSeveralBuildsMatchByName(t *testing.T) {
	cells := group(tt.Cell("g1", tt.From(100), tt.Build("base")), tt.Cell("g1", tt.From(200), tt.Build("patched")))
	for _, row := range CompareSweeps(cells, cells, CompareOptions{}).Rows {
		if row.Base != row.Cell {
			t.Errorf("%s is compared with %s", row.Cell, row.Base)
		}
	}
}

func TestParseThreshold(t *testing.T) {
	for text, want := range map[string]float64{"3%": 0.03, " 0.5 % ": 0.005, "10": 0.1, "0": 0, "0.03": -1, "-1%": -1, "NaN%": -1, "": -1} { //nolint:gocritic // the spaces are the case
		if got, err := ParseThreshold(text); (err != nil) != (want < 0) || err == nil && !near(got, want, 1e-12) {
			t.Errorf("%q: got %v, %v", text, got, err)
		}
	}
}
