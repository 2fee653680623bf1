package analysis

import (
	"math"
	"math/rand/v2"
	"strconv"
	"testing"

	tt "github.com/gcfarm/gcfarm/internal/testing/trialtest"
	"github.com/gcfarm/gcfarm/store/trial"
)

func runOf(i int, walls []float64, changes ...tt.Change) Run {
	return Run{Sweep: strconv.Itoa(i), Finished: true, Cell: Group(tt.Cell("g1", walls, changes...))[0]}
}

// marksOf writes a letter for each run: W or B for a step to the worse or better, in
// lower case if it is unconfirmed, and x if the run is left out.
func marksOf(runs []Run) (marks string) {
	for _, r := range Follow(runs, MustMetric("wall"), 0.03).Runs {
		switch {
		case r.LeftOut != "":
			marks += "x"
		case r.Step == nil:
			marks += "."
		case r.Step.Confirmed:
			marks += map[Verdict]string{Worse: "W", Better: "B"}[r.Step.Change.Verdict]
		default:
			marks += string(r.Step.Change.Verdict[:1])
		}
	}
	return marks
}

func verifying(r *trial.Record) { r.Warnings = []trial.Warning{{Code: "verify"}} }

func TestAStepIsAChangeThatStays(t *testing.T) {
	for _, c := range []struct {
		name  string
		walls []float64
		// change applies to the runs from the third on.
		change tt.Change
		want   string
	}{
		{"a step", []float64{1000, 1000, 1300, 1300, 1300}, nil, "..W.."},
		{"a step and its revert", []float64{1000, 1000, 1300, 1300, 1000, 1000}, nil, "..W.B."},
		{"one slow sweep", []float64{1000, 1000, 1300, 1000, 1000}, nil, "....."},
		{"one slow sweep after the first", []float64{1000, 1300, 1000, 1000}, nil, "...."},
		{"the latest", []float64{1000, 1000, 1300}, nil, "..w"},
		{"the first", []float64{1300, 1000, 1000}, nil, ".b."},
		{"within the threshold", []float64{1000, 1000, 1020, 1020}, nil, "...."},
		{"a machine that wanders", []float64{1000, 1100, 1000, 1100, 1200, 1250, 1100}, nil, "......."},
		{"another heap size", []float64{1000, 1000, 500, 500}, func(r *trial.Record) { r.HeapBytes *= 4 }, "...."},
		{"another warm-up", []float64{1000, 1000, 500, 500}, func(r *trial.Record) { r.Warmup = 5 }, "...."},
		{"another build", []float64{1000, 1000, 500, 500}, tt.Build("patched"), "...."},
		{"failed operations", []float64{1000, 1000, 500, 500}, func(r *trial.Record) { r.Errors = new(int64(500)) }, "...."},
		{"verification", []float64{1000, 1000, 5000, 5000}, verifying, "..xx"},
	} {
		var runs []Run
		for i, wall := range c.walls {
			if runs = append(runs, runOf(i, tt.From(wall))); i >= 2 && c.change != nil {
				runs[i] = runOf(i, tt.From(wall), c.change)
			}
		}
		if got := marksOf(runs); got != c.want {
			t.Errorf("%s: %s, want %s", c.name, got, c.want)
		}
	}
}

func TestVerificationIsNoRegression(t *testing.T) {
	table := CompareSweeps(group(tt.Cell("g1", tt.From(100))), group(tt.Cell("g1", tt.From(500), verifying)), CompareOptions{})
	if d := gateAt(0.03, table); d.Result != Undecided {
		t.Errorf("%s: %s", d.Result, d.Reason)
	}
}

func TestErrorRatesOfSteps(t *testing.T) {
	if testing.Short() {
		t.Skip("it analyses hundreds of histories")
	}
	const length, changed = 40, 20
	for _, c := range []struct{ noise, between, change, leastFound float64 }{
		{0.02, 0.01, 0, 0}, {0.02, 0.05, 0, 0}, {0.02, 0.01, 0.1, 0.95}, {0.02, 0.05, 0.3, 0.85},
	} {
		r, tries := rand.New(rand.NewPCG(1, 1)), *sweeps/3
		var found, wrong float64
		for range tries {
			runs := make([]Run, length)
			for i := range runs {
				level, walls := 100*math.Exp(c.between*r.NormFloat64()), make([]float64, MinForInterval)
				for j := range walls {
					if walls[j] = level * math.Exp(c.noise*r.NormFloat64()); i >= changed {
						walls[j] *= 1 + c.change
					}
				}
				runs[i] = runOf(i, walls)
			}
			var falsely float64
			for i, mark := range marksOf(runs) {
				if mark == 'W' && i == changed && c.change > 0 {
					found += 1 / float64(tries)
				} else if mark == 'W' || mark == 'B' {
					falsely = 1
				}
			}
			wrong += falsely / float64(tries)
		}
		t.Logf("%+v: found in %.3f, a false step in %.3f", c, found, wrong)
		if found < c.leastFound || wrong > 0.1 {
			t.Errorf("%+v: want a false step in at most 0.1", c)
		}
	}
}
