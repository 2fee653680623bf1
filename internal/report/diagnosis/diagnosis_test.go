package diagnosis

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/gcfarm/gcfarm/internal/catalog"
	"github.com/gcfarm/gcfarm/internal/sweep"
	"github.com/gcfarm/gcfarm/store/trial"
)

const gib = 1 << 30

func codes(findings []trial.Finding) (all []string) {
	for _, f := range findings {
		all = append(all, f.Code)
	}
	return all
}

// day is a day of collections, one in 10 s, in a heap of 1 GiB. live gives the MiB
// that are live at each part of it. Old garbage piles up until every nth collection.
func day(live func(part float64) float64, nth int, seed uint64) Result {
	const n = 8640
	h, noise := &History{Timed: true}, rand.New(rand.NewPCG(seed, 1))
	for i := 1; i <= n; i++ {
		c := Collection{AtNS: int64(i) * 10 * second, After: int64((live(float64(i)/n) + 30*noise.Float64() + 300*float64(i%nth)/float64(nth)) * mib)}
		if c.Before = c.After + 200*mib; i%nth == 0 {
			c.Scope = Cycle
		}
		h.Collected(c)
	}
	return Diagnose(Run{Collector: "jvm/zgc", HeapBytes: gib, WallNS: n * 10 * second}, h)
}

func TestOnlyWhatKeepsRisingIsALeak(t *testing.T) {
	for seed := range uint64(10) {
		for _, nth := range []int{1, 50, 700} {
			for name, live := range map[string]func(float64) float64{
				"steady":              func(float64) float64 { return 200 },
				"a cache":             func(x float64) float64 { return 100 + 300*min(x/0.6, 1) },
				"a cache that slows":  func(x float64) float64 { return 400 - 300*math.Exp(-5*x) },
				"batches":             func(x float64) float64 { return 100 + 300*math.Mod(x, 0.26)/0.26 },
				"one step, and level": func(x float64) float64 { return 100 + 200*math.Round(x) },
			} {
				if found := day(live, nth, seed).Findings; found != nil {
					t.Errorf("%s, every %d, seed %d: %+v", name, nth, seed, found)
				}
			}
			found := day(func(x float64) float64 { return 100 + 300*x }, nth, seed).Findings
			if !slices.Equal(codes(found), []string{trial.FindingLeak}) {
				t.Fatalf("a leak, every %d, seed %d: %v", nth, seed, codes(found))
			}
			// It leaks 300 MiB a day, and about 610 are left.
			if days := found[0].Evidence["full_in_ns"] / float64(86400*second); days < 1.7 || days > 2.5 {
				t.Errorf("every %d, seed %d: %s", nth, seed, found[0].Message)
			}
		}
	}
	if r := day(func(float64) float64 { return 200 }, 9000, 1); r.Findings != nil || !r.LiveIsUpperBound {
		t.Errorf("old garbage that was never collected: %+v", r)
	}
}

// Each sign gives its finding at the count that the docs name, and not before.
func TestThresholds(t *testing.T) {
	caused := func(cause string) func(*History, int64) {
		return func(h *History, at int64) { h.Trigger(at, cause); h.Pause(at, millisecond, cause) }
	}
	collects := func(c Collection) func(*History, int64) {
		return func(h *History, at int64) { c.AtNS = at; h.Collected(c) }
	}
	for _, c := range []struct {
		code, collector string
		count           int64
		sign            func(*History, int64)
	}{
		{trial.FindingOutOfMemory, "jvm/parallel", 2, collects(Collection{Scope: Full, Before: 900 * mib, After: 899 * mib})},
		{trial.FindingHeapTooSmall, "jvm/parallel", 3, collects(Collection{Scope: Full, Before: 900 * mib, After: 600 * mib})},
		{trial.FindingHeapTooSmall, "jvm/g1", 3, collects(Collection{Scope: Full, Before: 900 * mib, After: 300 * mib})},
		{trial.FindingHeapTooSmall, "jvm/g1", 3, (*History).EvacuationFailure},
		{trial.FindingHeapTooSmall, "jvm/zgc", 4, func(h *History, at int64) { h.AllocationStall(at, second/4) }},
		{trial.FindingHeapTooSmall, "jvm/shenandoah", 5, func(h *History, at int64) { h.Pacing(at, 2*second) }},
		{trial.FindingHeapTooSmall, "jvm/serial", 20, func(h *History, at int64) { h.Pause(at, second/2, "") }},
		{trial.FindingExplicitGC, "jvm/g1", 3, caused("System.gc()")},
		{trial.FindingHumongous, "jvm/g1", 5, caused("G1 Humongous Allocation")},
		{trial.FindingMetaspace, "jvm/g1", 3, caused("Metadata GC Threshold")},
		{trial.FindingSlowSafepoints, "jvm/g1", 3, func(h *History, at int64) { h.Safepoint(at, 50*millisecond); h.Safepoint(at, 49*millisecond) }},
		{trial.FindingStarvedOfCPU, "jvm/g1", 3, func(h *History, at int64) {
			h.Pause(at, 100*millisecond, "")
			h.PauseCPU(at, 100*millisecond, 40*millisecond)
			h.PauseCPU(at, 100*millisecond, 50*millisecond)
		}},
		{trial.FindingHeapOversized, "jvm/g1", 3, collects(Collection{Before: 300 * mib, After: 20 * mib, Capacity: gib})},
	} {
		h, run := &History{Timed: true}, Run{Collector: c.collector, HeapBytes: gib, WallNS: 100 * second}
		for i := range c.count {
			if found := Diagnose(run, h).Findings; found != nil {
				t.Errorf("%s on %s, after %d: %v", c.code, c.collector, i, codes(found))
			}
			c.sign(h, i*second)
		}
		r := trial.Record{Collector: c.collector, Workload: "splay", HeapBytes: gib, CPUs: 2, Findings: Diagnose(run, h).Findings}
		if !slices.Equal(codes(r.Findings), []string{c.code}) || r.Findings[0].Remedy == "" || len(r.Findings[0].Evidence) == 0 || When(r.Findings[0]) == "" {
			t.Errorf("%s on %s: %+v", c.code, c.collector, r.Findings)
		}
		text, err := SweepFile(&r)
		if err == nil {
			_, err = sweep.Parse("suggested.yaml", []byte(text), catalog.Builtin())
		}
		if err != nil {
			t.Errorf("%s on %s: %v in\n%s", c.code, c.collector, err, text)
		}
	}
}

func TestHeapsFollowTheLiveSet(t *testing.T) {
	r := trial.Record{Collector: "jvm/cms", HeapBytes: gib, LiveBytes: new(int64(100 * mib))}
	if got, want := Heaps(&r), []int64{gib, 208 * mib, 320 * mib, 512 * mib}; !slices.Equal(got, want) {
		t.Errorf("heaps = %v, want %v", got, want)
	}
	r.Findings = []trial.Finding{{Code: trial.FindingOutOfMemory}}
	if cells := Options(&r); len(cells) != 3 || len(Heaps(&r)) != 4 || cells[0].Collector != "jvm/g1" || Heaps(&r)[1] != 1536*mib {
		t.Errorf("after running out of memory: %v", cells)
	}
}

func TestConcludeNeedsNoLog(t *testing.T) {
	r := trial.Record{
		Status: trial.OK, Runtime: trial.Runtime{Name: "gcengine"}, WallNS: new(second),
		Pauses: &trial.Distribution{Count: 50, TotalNS: new(second / 2), MaxNS: new(millisecond)},
	}
	if Conclude(&r); *r.PauseShare != 0.5 || !slices.Equal(codes(r.Findings), []string{trial.FindingHeapTooSmall}) {
		t.Errorf("paused for half of its time: %+v", r.Findings)
	}
	r = trial.Record{Status: trial.OutOfMemory, Error: "no room"}
	if Conclude(&r); !slices.Equal(codes(r.Findings), []string{trial.FindingOutOfMemory}) {
		t.Errorf("out of memory: %+v", r.Findings)
	}
}
