package analysis

import (
	"flag"
	"math"
	"math/rand/v2"
	"slices"
	"strconv"
	"testing"

	tt "github.com/gcfarm/gcfarm/internal/testing/trialtest"
	"github.com/gcfarm/gcfarm/store/trial"
)

// These tests measure the error rates that docs/metrics.md gives. -v prints them.
var sweeps = flag.Int("sweeps", 300, "simulate so many sweeps for each error rate")

// A machine gives log-normal wall times to two builds of some cells.
type machine struct {
	cells, repeats int
	// noise is each trial's own, and shared is that of a whole repeat.
	noise, shared float64
	// slow is the share of trials that take three times as long.
	slow float64
	// change is how much slower the first cell is in the second build.
	change float64
}

// run returns the trials of each cell, in the first build and in the second.
func (m machine) run(r *rand.Rand) (base, patched [][]trial.Record) {
	drift := make([]float64, m.repeats)
	for i := range drift {
		drift[i] = m.shared * r.NormFloat64()
	}
	cell := func(i int, build string, ms float64) []trial.Record {
		walls := make([]float64, m.repeats)
		for repeat := range walls {
			if walls[repeat] = ms * math.Exp(drift[repeat]+m.noise*r.NormFloat64()); r.Float64() < m.slow {
				walls[repeat] *= 3
			}
		}
		return tt.Cell("c"+strconv.Itoa(i), walls, tt.Build(build))
	}
	for i := range m.cells {
		base, patched = append(base, cell(i, "base", 100)), append(patched, cell(i, "patched", 100*(1+m.change)))
		m.change = 0
	}
	return base, patched
}

func gateAt(threshold float64, t *Table) *Decision {
	return Gate(t, Limits{threshold, DefaultRuleOut(threshold)})
}

func compareBuildsOf(records ...[]trial.Record) *Table {
	return Compare(group(records...), CompareOptions{Baseline: Selector{trial.BuildAxis, "base"}})
}

// A claim bounds the share of sweeps that get one result.
type claim struct {
	name string
	machine
	result      GateResult
	least, most float64
}

// check also requires that the first cell's interval holds its true change.
func (c claim) check(t *testing.T, gate func(*rand.Rand) *Decision) {
	t.Run(c.name, func(t *testing.T) {
		if testing.Short() {
			t.Skip("it analyses hundreds of sweeps")
		}
		t.Parallel()
		r, tries := rand.New(rand.NewPCG(1, 1)), *sweeps
		results, held, trials := map[GateResult]float64{}, 0.0, 0.0
		for range tries {
			d := gate(r)
			results[d.Result] += 1 / float64(tries)
			row := d.Table.Rows[slices.IndexFunc(d.Table.Rows, func(r Row) bool { return r.Base != nil })]
			if change := row.Figures[0].Change; *change.Low <= c.change && c.change <= *change.High {
				held += 1 / float64(tries)
			}
			trials += float64(row.OK) / float64(tries)
		}
		t.Logf("pass %.3f, regression %.3f, undecided %.3f; the interval held in %.3f; %.0f repeats", results[Pass], results[Regressed], results[Undecided], held, trials)
		if share := results[c.result]; share < c.least || share > c.most+1e-9 || held < 0.93 {
			t.Errorf("want %s in %v to %v, and an interval that holds in 0.93", c.result, c.least, c.most)
		}
	})
}

func TestErrorRates(t *testing.T) {
	for _, c := range []claim{
		{"wild noise", machine{cells: 4, repeats: 10, noise: 0.3, slow: 0.1}, Regressed, 0, 0.05},
		{"slower in wild noise", machine{cells: 4, repeats: 10, noise: 0.5, change: 0.25}, Pass, 0, 0.05},
		{"quiet", machine{cells: 4, repeats: 10, noise: 0.02}, Pass, 0.9, 1},
		{"quiet with slow trials", machine{cells: 4, repeats: 10, noise: 0.02, slow: 0.03}, Pass, 0.9, 1},
		{"slower under drift", machine{cells: 4, repeats: 10, noise: 0.02, shared: 0.25, change: 0.08}, Regressed, 0.95, 1},
		{"one in twenty", machine{cells: 20, repeats: 6, noise: 0.02, change: 0.3}, Regressed, 0.95, 1},
		{"at the limit", machine{cells: 1, repeats: 10, noise: 0.02, change: 0.1}, Pass, 0, 0.05},
		{"twice as fast", machine{cells: 1, repeats: 30, noise: 0.1, slow: 0.1, change: -0.5}, Pass, 0.95, 1},
	} {
		c.check(t, func(r *rand.Rand) *Decision {
			base, patched := c.run(r)
			return gateAt(0.03, compareBuildsOf(slices.Concat(base, patched)...))
		})
	}
}

func TestErrorRatesOfRepeatingUntilDecided(t *testing.T) {
	looks := Looks(6, 150)
	for _, c := range []claim{
		{"no change", machine{cells: 1, noise: 0.15}, Regressed, 0, 0.05},
		{"no change in wild noise", machine{cells: 4, noise: 0.3, slow: 0.1}, Regressed, 0, 0.05},
		{"no change in quiet", machine{cells: 4, noise: 0.02, shared: 0.25}, Pass, 0.95, 1},
		{"at the limit", machine{cells: 1, noise: 0.15, change: 0.2}, Pass, 0, 0.05},
		{"at the limit in wild noise", machine{cells: 1, noise: 0.3, slow: 0.1, change: 0.2}, Pass, 0, 0.05},
	} {
		c.repeats = 150
		c.check(t, func(r *rand.Rand) *Decision {
			base, patched := c.run(r)
			early := true
			for i := range base {
				for j := range base[i] {
					base[i][j].Looks, patched[i][j].Looks = len(looks), len(looks)
				}
				at := slices.IndexFunc(looks, func(n int) bool { return n == c.repeats || Settled(base[i][:n], patched[i][:n], 0.1, c.cells) })
				base[i], patched[i], early = base[i][:looks[at]], patched[i][:looks[at]], early && looks[at] < c.repeats
			}
			d := gateAt(0.1, compareBuildsOf(slices.Concat(base, patched)...))
			if early && d.Result == Undecided {
				t.Errorf("every pair stopped as decided, but: %s", d.Reason)
			}
			return d
		})
	}
}

func TestErrorRatesOfTwoSweeps(t *testing.T) {
	for _, c := range []claim{
		{"no change", machine{cells: 4, repeats: 10, noise: 0.1}, Regressed, 0, 0.05},
		{"no change in many repeats", machine{cells: 1, repeats: 100, noise: 0.1}, Regressed, 0, 0.05},
		{"slower", machine{cells: 4, repeats: 10, noise: 0.02, change: 0.1}, Regressed, 0.9, 1},
	} {
		c.check(t, func(r *rand.Rand) *Decision {
			base, patched := c.run(r)
			// The machine changes between the sweeps, by half of a trial's noise.
			later, drift := slices.Concat(patched...), math.Exp(c.noise/2*r.NormFloat64())
			for _, record := range later {
				*record.WallNS = int64(float64(*record.WallNS) * drift)
			}
			return gateAt(0.03, CompareSweeps(group(base...), Group(later), CompareOptions{}))
		})
	}
}

// Counts tie and stalls are often 0, which a t test on logarithms cannot take.
func TestTiesAndZerosRarelyShowADifference(t *testing.T) {
	r := rand.New(rand.NewPCG(4, 4))
	for name, draw := range map[string]func() float64{
		"a coin":       func() float64 { return float64(3 + r.IntN(2)) },
		"mostly tied":  func() float64 { return float64(3 + r.IntN(5)/4) },
		"mostly 0":     func() float64 { return float64(r.IntN(4)/3) * r.ExpFloat64() },
		"0 or a count": func() float64 { return float64(r.IntN(3)) },
	} {
		for _, n := range []int{3, 6, 10, 30} {
			const tries = 500
			worse := 0
			for range tries {
				base, sample := make([]float64, n), make([]float64, n)
				for i := range n {
					base[i], sample[i] = draw(), draw()
				}
				for _, paired := range []bool{true, false} {
					c := newChange(CounterMetric("n"), base, sample, paired, 1)
					if math.IsNaN(c.P + c.shift.low + c.shift.high) {
						t.Fatalf("%v against %v: %+v", sample, base, c)
					}
					if c.Verdict == Worse {
						worse++
					}
				}
			}
			if worse > 2*tries*4/100 {
				t.Errorf("%s, %d repeats: %d of %d are worse", name, n, worse, 2*tries)
			}
		}
	}
}

func TestTiesAndZerosGetAVerdict(t *testing.T) {
	six := func(v float64) []float64 { return slices.Repeat([]float64{v}, 6) }
	for _, c := range []struct {
		base, sample []float64
		want         string
		rulesOut     bool
	}{
		{six(0), six(0), "+0.00% no difference found", true},
		{six(7), six(7), "+0.00% no difference found", true},
		{six(7)[:2], six(7)[:2], "+0.00% too few trials, need 6", false},
		{six(7)[:3], six(8)[:3], "+14.3% too few trials, need 6", false},
		{six(7), six(8), "+14.3% worse", false},
		{six(0), tt.From(50), "from 0 worse", false},
		{six(50), six(0), "-100.0% better", true},
		{six(0), []float64{0, 0, 0, 0, 0, 9}, "+0.00% no difference found, could miss any change", false},
	} {
		for _, paired := range []bool{true, false} {
			change := newChange(CounterMetric("n"), c.base, c.sample, paired, 1)
			if got := change.String() + " " + change.Words(); got != c.want || change.RulesOut(0.1) != c.rulesOut {
				t.Errorf("%v against %v, paired %t: %s; rules out 10%%: %t", c.sample, c.base, paired, got, change.RulesOut(0.1))
			}
		}
	}
}

// The figures are worked by hand: the log ratios are 1% to 9% and 100%, of which the
// middle six have a mean of 5.5%; winsorized, their squares sum to 42.5, and t(5) is 2.571.
func TestAnIntervalWorkedByHand(t *testing.T) {
	var base, sample []float64
	for i, percent := range []float64{1, 2, 3, 4, 5, 6, 7, 8, 9, 100} {
		base, sample = append(base, float64(10+i*i)), append(sample, float64(10+i*i)*math.Exp(percent/100))
	}
	c, reach := newChange(MustMetric("wall"), base, sample, true, 1), 2.571*math.Sqrt(42.5/25)
	for _, got := range [][2]float64{{*c.Delta, 5.5}, {*c.Low, 5.5 - reach}, {*c.High, 5.5 + reach}} {
		if !near(100*math.Log1p(got[0]), got[1], 0.001) {
			t.Errorf("got %s, want a logarithm of %v%%", c, got[1])
		}
	}
}

func TestTheRepeatsThatAGateAsksForDecide(t *testing.T) {
	r, decided, asked := rand.New(rand.NewPCG(5, 5)), 0, 0
	m := machine{cells: 1, noise: 0.15}
	gate := func(repeats int) *Decision {
		m.repeats = repeats
		base, patched := m.run(r)
		return gateAt(0.03, compareBuildsOf(base[0], patched[0]))
	}
	var estimates []float64
	for range 100 {
		if d := gate(10); d.Result == Undecided {
			if asked, estimates = asked+1, append(estimates, float64(d.RepeatsNeeded)); gate(d.RepeatsNeeded).Result != Undecided {
				decided++
			}
		}
	}
	if typical := Median(estimates).Median; asked < 50 || decided < asked*7/10 || typical > 100 {
		t.Errorf("%d of %d decided, with typically %v repeats", decided, asked, typical)
	}
}
