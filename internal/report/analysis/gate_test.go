package analysis

import (
	"strings"
	"testing"

	"github.com/gcfarm/gcfarm/internal/measure"
	tt "github.com/gcfarm/gcfarm/internal/testing/trialtest"
	"github.com/gcfarm/gcfarm/store/trial"
)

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
		{"too few trials", base[:3], base[:3], "wall", Undecided, "about 6 repeats"},
		{"few trials of a large change", base, tt.Cell("g1", []float64{5000, 5001, 5002}), "wall", Regressed, ""},
		{"other hardware", base, tt.Cell("g1", tt.From(1000), tt.Hardware("big")), "wall", Undecided, "hardware is small in one sweep and big"},
		{"not measured", base, base, "latency_p99", Undecided, "latency_p99"},
	} {
		d := gateAt(0.03, CompareSweeps(Group(c.before), Group(c.after), CompareOptions{Metrics: []Metric{MustMetric(c.metric)}}))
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

func TestParsePercent(t *testing.T) {
	for text, want := range map[string]float64{"3%": 0.03, " 0.5 % ": 0.005, "10": 0.1, "0": 0, "0.03": -1, "-1%": -1, "NaN%": -1, "": -1} { //nolint:gocritic // the spaces are the case
		if got, err := ParsePercent("threshold", text); (err != nil) != (want < 0) || err == nil && !near(got, want, 1e-12) {
			t.Errorf("%q: got %v, %v", text, got, err)
		}
	}
}
