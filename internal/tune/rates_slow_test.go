//go:build slow

package tune

import (
	"math"
	"slices"
	"testing"
	"time"

	"github.com/gcfarm/gcfarm/internal/sweep"
	"github.com/gcfarm/gcfarm/store/trial"
)

// grid lists a space in some heaps.
func grid(s Space, heaps ...int64) (all []config) {
	for _, collector := range s.Collectors {
		for _, heap := range heaps {
			cells := []config{{collector: collector.Name, heap: heap * mib, cpus: 2}}
			for _, k := range s.knobs(cells[0]) {
				for _, c := range cells {
					for _, value := range k.values {
						cells = append(cells, c.with(k.name, value))
					}
				}
			}
			all = append(all, slices.DeleteFunc(cells, func(c config) bool { return !c.fits() })...)
		}
	}
	return all
}

// randomSearch spends a budget on cells drawn at random, so many trials each, and
// returns the true time of the one that looked best.
func (w *world) randomSearch(cells []config, budget time.Duration, repeats int) (seconds float64) {
	least := math.Inf(1)
	for budget > 0 {
		c, total := cells[w.random.IntN(len(cells))], 0.0
		for range repeats {
			r := w.measure(c.cell(trial.Cell{}), w.drift*w.random.NormFloat64(), time.Hour)
			if budget -= r.EndedAt.Sub(r.StartedAt); r.Status != trial.OK {
				total = math.Inf(1)
				break
			}
			total += math.Log(float64(*r.WallNS))
		}
		if total < least {
			least, seconds = total, w.landscape(c).seconds
		}
	}
	return seconds
}

func TestFindsTheOptimumOnATenthOfTheGrid(t *testing.T) {
	if testing.Short() {
		t.Skip("it simulates many tunings")
	}
	runs := simulations(60)
	space := jvmSpace("UseTransparentHugePages", "NewRatio", "SurvivorRatio", "MaxGCPauseMillis")
	space.Heap = Range{64 * mib, 1024 * mib}
	cells := grid(space, 64, 128, 256, 512, 1024)
	trials := len(cells) * sweep.DefaultRepeats / 10
	var gaps []float64
	random := map[int][]float64{}
	for seed := range runs {
		w := newWorld(seed, hills(seed))
		optimum := math.Inf(1)
		for _, c := range cells {
			if seconds := w.landscape(c).seconds; seconds > 0 {
				optimum = min(optimum, seconds)
			}
		}
		// Time and trials then come to the same, even if every trial is of the optimum.
		p := newPlan(t, space, seed, trials, trial.Goal{})
		p.Budget = time.Duration(float64(p.Budget) * optimum)
		r := w.tune(t, p)
		if r.Trials > trials {
			t.Errorf("seed %d: %d trials, of %d", seed, r.Trials, trials)
		}
		gaps = append(gaps, w.landscape(r.Best.config()).seconds/optimum-1)
		for _, repeats := range []int{1, 3, 6} {
			random[repeats] = append(random[repeats], w.randomSearch(cells, p.Budget, repeats)/optimum-1)
		}
	}
	t.Logf("%d cells, %d trials: from the optimum by a median %.1f%%, mean %.1f%%; within 5%% in %.0f%% of runs",
		len(cells), trials, 100*quantile(gaps, 0.5), 100*mean(gaps), 100*shareAtMost(gaps, 0.05))
	if mean(gaps) > 0.05 || shareAtMost(gaps, 0.05) < 0.7 {
		t.Errorf("too far from the optimum: %.3f", gaps)
	}
	for repeats, theirs := range random {
		t.Logf("random search with %d repeats and no proof: mean %.1f%%", repeats, 100*mean(theirs))
		if mean(theirs) <= mean(gaps) {
			t.Errorf("random search with %d repeats is no worse", repeats)
		}
	}
}

func TestClaimsNothingOnAFlatLandscape(t *testing.T) {
	if testing.Short() {
		t.Skip("it simulates many tunings")
	}
	runs, claims := simulations(300), 0
	for seed := range runs {
		r := newWorld(seed, func(config) truth { return truth{1, 10} }).tune(t, newPlan(t, jvmSpace(), seed, 70, trial.Goal{}))
		if r.Improved {
			claims++
		} else if r.Best != r.Baseline || r.Change.Delta != 0 {
			t.Errorf("seed %d: no gain, and yet %s", seed, r.Verdict)
		}
	}
	t.Logf("%d claims in %d runs", claims, runs)
	if float64(claims) > 0.05*float64(runs) {
		t.Errorf("%d claims in %d runs", claims, runs)
	}
}

func shareAtMost(values []float64, limit float64) float64 {
	return float64(len(slices.DeleteFunc(slices.Clone(values), func(v float64) bool { return v > limit }))) / float64(len(values))
}
