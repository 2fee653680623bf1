package tune

import (
	"hash/fnv"
	"math"
	"math/rand/v2"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/gcfarm/gcfarm/gcengine"
	"github.com/gcfarm/gcfarm/internal/catalog"
	"github.com/gcfarm/gcfarm/internal/testing/slow"
	"github.com/gcfarm/gcfarm/store/trial"
)

// truth is what a configuration does, without noise. No time means out of memory.
type truth struct{ seconds, pauseMS float64 }

// world stands in for a farm, with a known landscape.
type world struct {
	landscape func(config) truth
	// noise is the deviation of a trial, and drift that of a repeat, as logarithms.
	noise, drift float64
	random       *rand.Rand
	change       func(*trial.Record)
	rounds       []*Round
}

func newWorld(seed uint64, landscape func(config) truth) *world {
	return &world{landscape: landscape, noise: 0.10, drift: 0.05, random: rand.New(rand.NewPCG(seed, 7))}
}

func (w *world) measure(cell trial.Cell, drift float64, timeout time.Duration) trial.Record {
	heap, _ := gcengine.ParseSize(cell.Heap)
	r := catalog.NewRecord(trial.Spec{Cell: cell, HeapBytes: heap})
	t := w.landscape(configOf(&r))
	wall := time.Duration(t.seconds * math.Exp(drift+w.noise*w.random.NormFloat64()) * float64(time.Second))
	switch {
	case wall == 0:
		r.Status, wall = trial.OutOfMemory, time.Second/2
	case wall > timeout:
		r.Status, wall = trial.Timeout, timeout
	default:
		pause := int64(t.pauseMS * math.Exp(w.noise*w.random.NormFloat64()) * 1e6)
		r.Status, r.WallNS, r.CPUNS, r.Collections, r.LiveBytes = trial.OK, new(int64(wall)), new(int64(wall)), new(int64(9)), new(int64(50*mib))
		r.Pauses = &trial.Distribution{Count: 9, MaxNS: &pause}
	}
	r.StartedAt = time.Unix(0, 0)
	if r.EndedAt = r.StartedAt.Add(wall); w.change != nil {
		w.change(&r)
	}
	return r
}

// run takes a plan to its end, as the command does.
func (w *world) run(p Plan) (steps []Step, spent time.Duration, err error) {
	for {
		round, err := p.Next(steps)
		if round == nil {
			return steps, spent, err
		}
		w.rounds = append(w.rounds, round)
		step := Step{Phase: round.Phase}
		for repeat := range round.Repeats {
			drift := w.drift * w.random.NormFloat64()
			for _, cell := range round.Cells {
				r := w.measure(cell, drift, round.Timeout)
				r.Sweep, r.Repeat = strconv.Itoa(len(steps)), repeat
				if step.Took += r.EndedAt.Sub(r.StartedAt); step.Took > round.Limit {
					r, step.Took = catalog.NewRecord(trial.Spec{Cell: cell, HeapBytes: r.HeapBytes}), max(round.Limit, 0)
					r.Status, r.Repeat = trial.Cancelled, repeat
				}
				step.Records = append(step.Records, r)
			}
		}
		steps, spent = append(steps, step), spent+step.Took
	}
}

// tune returns the answer, which must be confirmed within 110% of the budget.
func (w *world) tune(t *testing.T, p Plan) *Result {
	t.Helper()
	steps, spent, err := w.run(p)
	if err != nil {
		t.Fatalf("seed %d: %v", p.Seed, err)
	}
	r := Judge(p.Goal, steps)
	if spent > p.Budget*11/10 || !r.Confirmed {
		t.Fatalf("seed %d: took %s of %s: %s", p.Seed, spent, p.Budget, r.Verdict)
	}
	return r
}

func (c *Choice) config() config { return configOf(c.Cell.Trials[0]) }

// jvmSpace has three collectors, with all their options or just some.
func jvmSpace(options ...string) Space {
	s := Space{Base: trial.Cell{Workload: "app", Hardware: "small"}, JDK: 17, CPUs: Range{2, 2}, DefaultHeap: 256 * mib, MostHeap: 4096 * mib}
	for _, name := range []string{"jvm/g1", "jvm/parallel", "jvm/serial"} {
		c, _ := catalog.Builtin().Collector(name)
		c.Options = slices.DeleteFunc(c.Options, func(o gcengine.Option) bool { return options != nil && !slices.Contains(options, o.Name) })
		s.Collectors = append(s.Collectors, c)
	}
	return s
}

func newPlan(t *testing.T, s Space, seed uint64, trials int, goal trial.Goal) Plan {
	t.Helper()
	if goal.Minimize == nil {
		goal.Minimize = []string{"wall"}
	}
	g, err := NewGoal(goal, "small")
	if err != nil {
		t.Fatal(err)
	}
	return Plan{Space: s, Goal: g, Budget: time.Duration(trials) * time.Second, Workers: 1, Seed: seed}
}

// hills returns a landscape of its own for each seed, in which a trial of the baseline
// takes a second. Collectors differ, each has a best heap, half of the options do nothing,
// and the others help or harm, in part depending on each other.
func hills(seed uint64) func(config) truth {
	normal := func(names ...string) float64 {
		h := fnv.New64a()
		for _, name := range names {
			h.Write([]byte(name + "|"))
		}
		return rand.New(rand.NewPCG(seed, h.Sum64())).NormFloat64()
	}
	height := func(c config) float64 {
		away := math.Log2(float64(c.heap)/(256*mib)) - 0.7*normal("heap", c.collector)
		sum := 0.10*normal(c.collector) + 0.04*away*away
		var active []string
		for _, name := range c.names() {
			if normal(c.collector, name) > 0 {
				setting := name + c.options[name]
				sum += 0.08 * normal(c.collector, setting)
				for _, other := range active {
					sum += 0.02 * normal(c.collector, setting, other)
				}
				active = append(active, setting)
			}
		}
		return sum
	}
	zero := height(jvmSpace().first())
	return func(c config) truth {
		if c.heap < 70*mib {
			return truth{}
		}
		return truth{math.Exp(height(c) - zero), 10}
	}
}

func TestClaimedGainIsNotFlattered(t *testing.T) {
	if testing.Short() {
		t.Skip("it simulates many tunings")
	}
	var errors []float64
	held := 0
	for seed := range simulations(20) {
		w := newWorld(seed, hills(seed))
		if r := w.tune(t, newPlan(t, jvmSpace(), seed, 120, trial.Goal{})); r.Improved {
			actual := w.landscape(r.Best.config()).seconds - 1
			if errors = append(errors, r.Change.Delta-actual); r.Change.Low <= actual && actual <= r.Change.High {
				held++
			}
		}
	}
	t.Logf("the interval held %d of %d true gains; mean error %+.2f%%", held, len(errors), 100*mean(errors))
	if len(errors) < 10 || float64(held) < 0.85*float64(len(errors)) || math.Abs(mean(errors)) > 0.015 {
		t.Error("the claims do not hold")
	}
}

func TestKeepsOnlyWhatMatters(t *testing.T) {
	slow.Test(t)
	runs := simulations(10)
	var found, idle, idleInLeaders int
	for seed := range runs {
		p := newPlan(t, jvmSpace(), seed, 300, trial.Goal{})
		steps, _, _ := newWorld(seed, func(c config) truth {
			if c.collector == "jvm/g1" {
				return truth{1, 10}
			}
			return truth{map[bool]float64{false: 0.85, true: 0.65}[c.options["NewRatio"] == "1"], 10}
		}).run(p)
		r := Judge(p.Goal, steps)
		race := slices.DeleteFunc(steps, func(s Step) bool { return s.Phase == Simplify })
		idleInLeaders += len(newField(p.Goal, race).leader().with("NewRatio", "").options)
		if idle += len(r.Best.Options); r.Best.Options["NewRatio"] == "1" {
			found, idle = found+1, idle-1
			if !slices.ContainsFunc(r.Effects, func(e Effect) bool { return e.Name == "NewRatio" && e.Kept && e.Delta < -0.1 }) {
				t.Errorf("seed %d: effects %v", seed, r.Effects)
			}
		}
	}
	// In this much noise, some options seem to matter by luck.
	t.Logf("in %d runs it found the option %d times, and kept %d of the leaders' %d that do nothing", runs, found, idle, idleInLeaders)
	if float64(found) < 0.9*float64(runs) || 2*idle >= idleInLeaders {
		t.Error("the answers have the wrong options")
	}
}

// squeezed runs out of memory below a floor, and G1's pauses are short given room and a goal.
func squeezed(c config) truth {
	floor := map[string]float64{"jvm/g1": 80, "jvm/parallel": 90, "jvm/serial": 60}[c.collector] * mib
	if float64(c.heap) < floor {
		return truth{}
	}
	t := truth{0.8 + 0.5*floor/float64(c.heap), 40}
	if goal, _ := strconv.Atoi(c.options["MaxGCPauseMillis"]); goal > 0 && goal <= 5 {
		t.pauseMS = 4 + 30*math.Pow(floor/float64(c.heap), 3)
	}
	return t
}

func TestBisectsForTheSmallestHeap(t *testing.T) {
	for seed := range simulations(5) {
		r := newWorld(seed, squeezed).tune(t, newPlan(t, jvmSpace(), seed, 120, trial.Goal{Minimize: []string{"heap"}}))
		if r.Best.Collector != "jvm/serial" || r.Best.HeapBytes != 60*mib || r.Change.Metric != "heap" || r.Change.Low != r.Change.High {
			t.Errorf("seed %d: %s", seed, r.Verdict)
		}
	}
}

func TestAShortSearchForTheHeapStillProvesItsLeader(t *testing.T) {
	for trials := 30; trials <= 60; trials += 10 {
		w := newWorld(1, flat)
		r := w.tune(t, newPlan(t, jvmSpace(), 1, trials, trial.Goal{Require: []string{"pause_max<=1s"}, Minimize: []string{"heap"}}))
		if !r.Improved || r.Best.HeapBytes >= r.Baseline.HeapBytes {
			t.Errorf("in %d trials: %s", r.Trials, r.Verdict)
		}
	}
}

// A heap that never fills has no pause, and the proof would rule it out for that.
func TestACellThatNeverCollectsDoesNotLeadOnLatency(t *testing.T) {
	for _, goal := range []trial.Goal{
		{Minimize: []string{"pause_max"}},
		{Require: []string{"pause_max<=5ms"}, Minimize: []string{"heap"}},
	} {
		w := newWorld(1, func(c config) truth {
			if c.heap < 100*mib {
				return truth{}
			}
			return truth{1, map[bool]float64{false: 40, true: 2}[c.collector == "jvm/parallel" && c.heap >= 160*mib]}
		})
		w.change = func(r *trial.Record) {
			if r.Collector == "jvm/serial" && r.Status == trial.OK {
				r.Collections, r.Pauses = new(int64), &trial.Distribution{TotalNS: new(int64)}
			}
		}
		if r := w.tune(t, newPlan(t, jvmSpace(), 1, 150, goal)); !r.Improved || r.Best.Collector != "jvm/parallel" {
			t.Errorf("%v: %s", goal, r.Verdict)
		}
	}
}

func TestMeetsARequirementInLittleHeap(t *testing.T) {
	if testing.Short() {
		t.Skip("it simulates many tunings")
	}
	runs := simulations(10)
	var heaps []float64
	for seed := range runs {
		goal := trial.Goal{Require: []string{"pause_max<=10ms"}, Minimize: []string{"heap", "cpu"}}
		r := newWorld(seed, squeezed).tune(t, newPlan(t, jvmSpace(), seed, 300, goal))
		if r.Best == nil {
			t.Logf("seed %d: %s", seed, r.Verdict)
			continue
		}
		if heaps = append(heaps, float64(r.Best.HeapBytes)/mib); !r.Improved || squeezed(r.Best.config()).pauseMS > 10 {
			t.Errorf("seed %d: %s", seed, r.Verdict)
		}
	}
	// The typical pause is 10 ms in 137 MiB.
	t.Logf("heaps in MiB: %v", heaps)
	if float64(len(heaps)) < 0.9*float64(runs) || mean(heaps) > 137*1.3 {
		t.Error("too few answers, or too large")
	}
}

func mean(values []float64) (sum float64) {
	for _, v := range values {
		sum += v / float64(len(values))
	}
	return sum
}
