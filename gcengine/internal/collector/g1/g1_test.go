package g1_test

import (
	"errors"
	"strings"
	"testing"

	"github.com/gcfarm/gcfarm/gcengine"
	"github.com/gcfarm/gcfarm/gcengine/internal/mem"
	"github.com/gcfarm/gcfarm/gcengine/internal/testing/conformance"
	"github.com/gcfarm/gcfarm/gcengine/internal/testing/heaptest"
	"github.com/gcfarm/gcfarm/gcengine/internal/testing/modeltest"
	"github.com/gcfarm/gcfarm/gcengine/workload"
	"github.com/gcfarm/gcfarm/internal/testing/slow"
)

// eager promotes at once and marks whenever it can, so that small heaps reach the
// old generation's mechanisms.
const eager = "ihop=0% adaptive-ihop=false max-tenuring=0 young-max=10% "

// variants are the options that the engine's own suites do not cover, each with
// the counters that show it to have had its effect.
func variants() map[string]struct{ options, counters string } {
	return map[string]struct{ options, counters string }{
		"marking":  {eager + "refine-cards=8 conc-threads=2 ref-discovery=referent", "g1.mark_cycles g1.cards.refined"},
		"coarse":   {eager + "remset-sparse=0 remset-fine=4 region-size=32KiB remset-par-tables=true", "g1.remset.coarsenings"},
		"in-place": {eager + "promote-in-place=always", "g1.promoted_in_place_bytes g1.mark_cycles"},
		"failures": {eager + "max-tenuring=2 fail-evacuation=10%", "g1.evacuation_failures"},
	}
}

func TestModel(t *testing.T) {
	for name, v := range variants() {
		t.Run(name, func(t *testing.T) {
			modeltest.Matrix(t, modeltest.Config{Collector: "g1", Options: v.options, HeapSize: 2 << 20, StrayWords: name == "marking", Inspect: heaptest.Tally(t, v.counters)})
		})
	}
}

func TestConformance(t *testing.T) {
	for name, v := range variants() {
		t.Run(name, func(t *testing.T) {
			add := heaptest.Tally(t, v.counters+" g1.mixed g1.remset.scrubbed")
			conformance.Matrix(t, conformance.Config{Collector: "g1", Options: v.options, Inspect: func(t *testing.T, _ string, h *gcengine.Heap) { add(t, h) }})
		})
	}
}

func open(t *testing.T, size int64, options string) *gcengine.Heap {
	return heaptest.Open(t, gcengine.Config{Collector: "g1", HeapSize: size, Options: heaptest.Options(options), Verify: heaptest.Verify && size <= heaptest.HeapSize})
}

// runWorkload runs a workload, after which the named counters must have moved.
func runWorkload(t *testing.T, h *gcengine.Heap, name, params string, counters ...string) {
	t.Helper()
	w, err := workload.Find(name)
	if err != nil {
		t.Fatal(err)
	}
	in, err := w.Prepare(heaptest.Options(params))
	if err != nil {
		t.Fatal(err)
	}
	result, err := in.Run(h, true)
	if want, _ := in.Checksum(); err != nil || result.Checksum != want {
		t.Fatalf("got the checksum %d and %v, want %d", result.Checksum, err, want)
	}
	for _, name := range counters {
		if heaptest.Counter(t, h, name) == 0 {
			t.Errorf("%s is 0", name)
		}
	}
}

const smallGraph = "nodes=5000 steps=50000"

func TestGraphCoarsens(t *testing.T) {
	runWorkload(t, open(t, 8<<20, "remset-fine=4"), "graph", smallGraph, "g1.remset.coarsenings", "g1.remset.coarse_cards")
}

func TestGraphNeedsNoFullCollection(t *testing.T) {
	slow.Test(t)
	if mem.Race {
		t.Skip("the default heap is too large for the race detector")
	}
	h := open(t, 256<<20, "")
	runWorkload(t, h, "graph", "", "g1.mark_cycles", "g1.mixed")
	if full := heaptest.Counter(t, h, "g1.full"); full > 0 {
		t.Errorf("there were %d", full)
	}
}

func TestPausesFinishACycleThatIsOutrun(t *testing.T) {
	for _, breakpoint := range []string{"g1.mark", "g1.scrub", "g1.cleanup"} {
		h := open(t, 8<<20, "region-size=32KiB")
		heaptest.NewBreakpoints(t, h).Hold(breakpoint)
		runWorkload(t, h, "graph", smallGraph, "g1.hurried_cycles", "g1.mixed")
		if full := heaptest.Counter(t, h, "g1.full"); full > 0 {
			t.Errorf("held at %s: %d full collections", breakpoint, full)
		}
	}
}

func TestOnlyWhatSurvivesIsPromotedInPlace(t *testing.T) {
	const ring = "window=2000 messages=40000"
	runWorkload(t, open(t, 8<<20, "young-max=10%"), "ring", ring, "g1.promoted_in_place_bytes")
	for _, c := range []struct{ options, workload, params string }{
		{"young-max=10% promote-in-place=never", "ring", ring},
		{"young-max=10%", "binary-trees", "depth=11"},
	} {
		h := open(t, 8<<20, c.options)
		runWorkload(t, h, c.workload, c.params, "g1.young")
		if bytes := heaptest.Counter(t, h, "g1.promoted_in_place_bytes"); bytes > 0 {
			t.Errorf("%s with %s: %d bytes", c.workload, c.options, bytes)
		}
	}
}

func TestSmallestHeap(t *testing.T) {
	runWorkload(t, open(t, 256<<10, ""), "binary-trees", "depth=10", "g1.young")
}

func TestEveryEvacuationFails(t *testing.T) {
	runWorkload(t, open(t, 2<<20, "fail-evacuation=100%"), "ring", "window=300 messages=10000", "g1.evacuation_failures")
}

func TestBadRegionSizes(t *testing.T) {
	_, err := gcengine.New(gcengine.Config{Collector: "g1", HeapSize: 8 << 20, Options: heaptest.Options("region-size=96KiB")})
	if err == nil || !strings.Contains(err.Error(), "96KiB is not a power of two") {
		t.Errorf("an odd size gave %v", err)
	}
	_, err = gcengine.New(gcengine.Config{Collector: "g1", HeapSize: 8 << 20, Options: heaptest.Options("region-size=4MiB")})
	if !errors.Is(err, gcengine.ErrOutOfMemory) || !strings.Contains(err.Error(), "region-size") {
		t.Errorf("two regions gave %v", err)
	}
}

func TestHumongousObjectsGoEarly(t *testing.T) {
	h := heaptest.New(t, "g1", "max-tenuring=0 ihop=100%")
	heaptest.Run(t, h, func(m *gcengine.Mutator) {
		s := newScene(t, h, m)
		holder := s.node(0)
		m.CollectYoung()
		for i := range uint64(40) {
			array := m.NewArray(s.bytes, 1<<20)
			m.SetWord(array, 0, i)
			if previous := m.Load(m.Get(holder), 0); i > 0 && m.Word(previous, 0) != i-1 {
				t.Fatalf("array %d was freed while an old object held it", i-1)
			}
			m.Store(m.Get(holder), 0, array)
		}
		s.expect("g1.full", 0)
		m.CollectYoung()
		s.expect("g1.humongous.reclaimed_early", 39)
	})
}

func TestVerifierFindsAMissedBarrier(t *testing.T) {
	h, err := gcengine.New(gcengine.Config{Collector: "g1", HeapSize: heaptest.HeapSize, Options: heaptest.Options("max-tenuring=0"), Verify: true})
	if err != nil {
		t.Fatal(err)
	}
	defer h.Close()
	err = h.Run(func(m *gcengine.Mutator) error {
		s := newScene(t, h, m)
		holder := s.node(0)
		m.CollectYoung()
		young := s.node(1)
		thread := heaptest.Thread(m)
		thread.Memory.Store(addr(m.Get(holder)).Slot(0), uint64(m.Get(young)))
		m.CollectYoung()
		return nil
	})
	if !errors.Is(err, gcengine.ErrCorrupt) || !strings.Contains(err.Error(), "neither remembered nor logged") {
		t.Errorf("got %v", err)
	}
}

func TestMutatorRefinesWhenTheRefinerCannot(t *testing.T) {
	h := heaptest.New(t, "g1", "refine-cards=16")
	hold := heaptest.NewBreakpoints(t, h).Hold("g1.refine")
	heaptest.Run(t, h, func(m *gcengine.Mutator) {
		const slotsPerCard, cards = 64, 1000
		s := newScene(t, h, m)
		array := m.NewHandle(m.NewArray(m.Define(gcengine.TypeSpec{Name: "refs", Layout: gcengine.RefArray}), cards*slotsPerCard))
		young := s.node(7)
		for i := range cards {
			m.Store(m.Get(array), i*slotsPerCard, m.Get(young))
		}
		m.Release(young)
		hold.Await(m)
		if refined := heaptest.Counter(t, h, "g1.cards.refined_by_mutators"); refined < cards/2 {
			t.Errorf("the mutator refined %d cards", refined)
		}
		m.CollectYoung()
		for i := range cards {
			s.check(m.Load(m.Get(array), i*slotsPerCard), 7)
		}
	})
}
