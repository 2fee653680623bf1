package tune

import (
	"errors"
	"flag"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/gcfarm/gcfarm/internal/catalog"
	"github.com/gcfarm/gcfarm/internal/sweep"
	tt "github.com/gcfarm/gcfarm/internal/testing/trialtest"
	"github.com/gcfarm/gcfarm/store/trial"
)

var times = flag.Uint64("times", 1, "multiply the number of simulated tunings")

func simulations(usual uint64) uint64 { return usual * *times }

func flat(config) truth { return truth{1, 10} }

func TestNextDependsOnlyOnRecordsAndSeed(t *testing.T) {
	w, p := newWorld(1, hills(1)), newPlan(t, jvmSpace(), 1, 100, trial.Goal{})
	steps, _, _ := w.run(p)
	other, differs := p, false
	other.Seed++
	for i, want := range w.rounds {
		if got, _ := p.Next(steps[:i]); !reflect.DeepEqual(got, want) {
			t.Fatalf("step %d was %v, and is now %v", i, want, got)
		}
		got, _ := other.Next(steps[:i])
		differs = differs || !reflect.DeepEqual(got, want)
	}
	if !differs {
		t.Error("the seed changes nothing")
	}
}

func TestEveryRoundIsASweepOfItsCells(t *testing.T) {
	known := catalog.Builtin()
	known.Workloads = append(known.Workloads, catalog.Workload{Name: "a: b #c", Kinds: append(catalog.RuntimeKinds(), catalog.Engine), DefaultHeap: mib})
	space := jvmSpace()
	space.Base.Workload, space.Collectors, space.CPUs, space.JDK = "a: b #c", known.Collectors, Range{1, 4}, 25
	goal := trial.Goal{Require: []string{"pause_max<50ms", "wall<9s"}, Minimize: []string{"wall"}, Prices: []string{"small:cpu=1,gib=2"}}
	w, p := newWorld(1, flat), newPlan(t, space, 1, 300, goal)
	w.tune(t, p)
	for i, round := range w.rounds {
		file, err := p.Sweep(tt.Hostile[:20], i, round)
		if err != nil {
			t.Fatal(err)
		}
		parsed, err := sweep.Parse("round", file, known)
		if err != nil {
			t.Fatalf("%v in\n%s", err, file)
		}
		cells, _ := parsed.Cells(nil)
		if !slices.EqualFunc(cells, round.Cells, func(a sweep.Cell, b trial.Cell) bool { return a.Key() == b.Key() }) {
			t.Errorf("the sweep has %v, and the round %v", cells, round.Cells)
		}
		want := &trial.Tuning{ID: tt.Hostile[:20], Step: i + 1, Phase: string(round.Phase), Goal: goal}
		if got := Place(parsed.Labels); !reflect.DeepEqual(got, want) || Name(parsed.Name) != "Tuning of a: b #c" {
			t.Errorf("%s has the place %v, want %v", parsed.Name, got, want)
		}
	}
}

func (w *world) tried(option string) bool {
	return slices.ContainsFunc(w.rounds, func(r *Round) bool {
		return slices.ContainsFunc(r.Cells, func(c trial.Cell) bool { return c.Options[option] != "" })
	})
}

func TestStartsFromTheDiagnosisButKeepsBehaviour(t *testing.T) {
	for _, asked := range []bool{false, true} {
		w, space := newWorld(1, flat), jvmSpace()
		if asked {
			space.Try = map[string][]string{"DisableExplicitGC": {"true"}}
		}
		w.change = func(r *trial.Record) {
			r.Findings = []trial.Finding{{Code: trial.FindingExplicitGC}, {Code: trial.FindingHeapTooSmall}}
		}
		w.tune(t, newPlan(t, space, 1, 200, trial.Goal{}))
		if w.tried("DisableExplicitGC") != asked || w.tried("SoftRefLRUPolicyMSPerMB") || w.tried("UseCompactObjectHeaders") {
			t.Errorf("asked for DisableExplicitGC: %v; tried %v", asked, w.rounds)
		}
		if !slices.ContainsFunc(w.rounds[1].Cells, func(c trial.Cell) bool { return c.Options["InitiatingHeapOccupancyPercent"] == "30" }) {
			t.Errorf("the first round lacks the remedy: %v", w.rounds[1].Cells)
		}
	}
}

func TestStopsAndDropsWhatIsFarBehind(t *testing.T) {
	w := newWorld(1, func(c config) truth {
		return truth{map[bool]float64{false: 1, true: 60}[c.collector == "jvm/serial"], 10}
	})
	stopped := 0
	w.change = func(r *trial.Record) {
		if r.Collector == "jvm/serial" {
			if stopped++; r.Status != trial.Timeout || r.EndedAt.Sub(r.StartedAt).Seconds() > 5 {
				t.Errorf("%s ran for %s", r.Cell(), r.EndedAt.Sub(r.StartedAt))
			}
		}
	}
	if w.tune(t, newPlan(t, jvmSpace(), 1, 200, trial.Goal{})); stopped == 0 || stopped > 4 {
		t.Errorf("%d trials of the hopeless collector", stopped)
	}
}

func TestFailedWorkNeverWins(t *testing.T) {
	for name, spoil := range map[string]func(*trial.Record){
		"errors":   func(r *trial.Record) { r.Errors = new(int64(5)) },
		"checksum": func(r *trial.Record) { r.Checksum = "2" },
	} {
		w := newWorld(1, func(c config) truth { return truth{map[bool]float64{false: 1, true: 0.3}[c.collector != "jvm/g1"], 10} })
		w.change = func(r *trial.Record) {
			if r.Checksum = "1"; r.Collector != "jvm/g1" {
				spoil(r)
			}
		}
		if r := w.tune(t, newPlan(t, jvmSpace(), 1, 100, trial.Goal{})); r.Best == nil || r.Best.Collector != "jvm/g1" {
			t.Errorf("%s: %s", name, r.Verdict)
		}
	}
}

func TestProbe(t *testing.T) {
	w := newWorld(1, flat)
	_, spent, err := w.run(newPlan(t, jvmSpace(), 1, 15, trial.Goal{}))
	if !errors.Is(err, ErrBudget) || !strings.Contains(err.Error(), "needs at least") || spent.Seconds() > 3 {
		t.Errorf("a small budget gave %v after %s", err, spent)
	}
	w = newWorld(1, func(c config) truth { return truth{float64(min(c.heap/(600*mib), 1)), 10} })
	if r := w.tune(t, newPlan(t, jvmSpace(), 1, 60, trial.Goal{})); r.Baseline.HeapBytes != 1024*mib {
		t.Errorf("the baseline is %s", r.Baseline.Name())
	}
	w = newWorld(1, flat)
	w.change = func(r *trial.Record) { r.Status, r.Error = trial.Crashed, "no such jar" }
	if _, _, err := w.run(newPlan(t, jvmSpace(), 1, 60, trial.Goal{})); err == nil || !strings.Contains(err.Error(), "no such jar") {
		t.Errorf("a crash gave %v", err)
	}
	w = newWorld(1, func(c config) truth { return truth{map[bool]float64{false: 1, true: 0.9}[c.collector != "jvm/g1"], 0} })
	w.change = func(r *trial.Record) { r.Collections, r.Pauses = new(int64(0)), nil }
	if r := w.tune(t, newPlan(t, jvmSpace(), 1, 600, trial.Goal{})); r.Improved || r.Trials > 12 || !strings.Contains(r.Verdict, "never collected") {
		t.Errorf("after %d trials without a collection: %s", r.Trials, r.Verdict)
	}
}

func TestTheShortestBudgetThatIsAcceptedIsEnough(t *testing.T) {
	var accepted, refused int
	for seed := range simulations(20) {
		for _, goal := range []trial.Goal{{}, {Minimize: []string{"heap"}}} {
			w, p := newWorld(seed, squeezed), newPlan(t, jvmSpace(), seed, 24+int(seed%20), goal)
			if _, _, err := newWorld(seed, squeezed).run(p); errors.Is(err, ErrBudget) {
				refused++
			} else {
				accepted++
				w.tune(t, p)
			}
		}
	}
	if accepted == 0 || refused == 0 {
		t.Errorf("%d budgets were accepted and %d refused, so the shortest is not among them", accepted, refused)
	}
}

func TestAnotherCollectorMayFitWhereTheBaselineDoesNot(t *testing.T) {
	space := jvmSpace()
	space.Heap = Range{64 * mib, 64 * mib}
	if r := newWorld(1, squeezed).tune(t, newPlan(t, space, 1, 100, trial.Goal{})); !r.Improved || r.Best.Collector != "jvm/serial" || r.Change != nil {
		t.Error(r.Verdict)
	}
}

func TestFewestCPUsThenHeap(t *testing.T) {
	space := jvmSpace()
	space.CPUs = Range{1, 8}
	w := newWorld(1, func(c config) truth {
		t := squeezed(c)
		if c.cpus >= 3 {
			t.pauseMS = 1
		}
		return t
	})
	r := w.tune(t, newPlan(t, space, 1, 300, trial.Goal{Require: []string{"pause_max<2ms"}, Minimize: []string{"cpus", "heap"}}))
	if r.Best == nil || r.Best.CPUs != 3 || r.Best.HeapBytes > 80*mib {
		t.Error(r.Verdict)
	}
}

func TestNamesTheNearestIfNothingQualifies(t *testing.T) {
	r := newWorld(1, squeezed).tune(t, newPlan(t, jvmSpace(), 1, 200, trial.Goal{Require: []string{"pause_max<1ms"}}))
	if r.Best != nil || r.Improved || !strings.Contains(r.Verdict, "the nearest is jvm/g1") || !strings.Contains(r.Verdict, "MaxGCPauseMillis") {
		t.Error(r.Verdict)
	}
}

func TestWithoutAProofNothingIsClaimed(t *testing.T) {
	p := newPlan(t, jvmSpace(), 1, 100, trial.Goal{})
	steps, _, _ := newWorld(1, func(c config) truth {
		return truth{map[bool]float64{false: 1, true: 0.5}[c.collector == "jvm/serial"], 10}
	}).run(p)
	proof := steps[len(steps)-1].Records
	for i := 11; i < len(proof); i++ {
		proof[i].Status = trial.Cancelled
	}
	if r := Judge(p.Goal, steps); r.Confirmed || r.Improved || r.Change != nil || r.Best.Collector != "jvm/serial" || !strings.HasPrefix(r.Verdict, "Unconfirmed") {
		t.Errorf("%+v", r)
	}
}
