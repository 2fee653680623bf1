package sgen_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/gcfarm/gcfarm/gcengine"
	"github.com/gcfarm/gcfarm/gcengine/internal/mem"
	"github.com/gcfarm/gcfarm/gcengine/internal/testing/conformance"
	"github.com/gcfarm/gcfarm/gcengine/internal/testing/heaptest"
	"github.com/gcfarm/gcfarm/gcengine/internal/testing/modeltest"
)

// eachDesign runs a subtest for every major collector with every remembered set.
func eachDesign(t *testing.T, test func(t *testing.T, options string)) {
	for _, major := range []string{"marksweep", "marksweep-conc", "copying"} {
		for _, remset := range []string{"cards", "ssb"} {
			t.Run(major+"-"+remset, func(t *testing.T) { test(t, "major="+major+" remset="+remset) })
		}
	}
}

// defaults are tested with those of all collectors.
const defaults = "major=marksweep remset=cards"

func TestModel(t *testing.T) {
	eachDesign(t, func(t *testing.T, options string) {
		if options != defaults && !testing.Short() {
			modeltest.Matrix(t, modeltest.Config{Collector: "sgen", Options: options})
		}
		modeltest.Run(t, modeltest.Config{
			Collector: "sgen", Options: options + " ref-discovery=referent nursery=128KiB gc-threads=3",
			Threads: 2, Verify: true, StrayWords: true,
		})
	})
}

func TestConformance(t *testing.T) {
	eachDesign(t, func(t *testing.T, options string) {
		switch {
		case options == defaults:
		case testing.Short():
			conformance.Run(t, conformance.Config{Collector: "sgen", Options: options, Threads: 2, Stress: 8, Workloads: []string{"splay", "pinned-io"}})
		default:
			conformance.Matrix(t, conformance.Config{Collector: "sgen", Options: options})
		}
	})
}

// cells allocates objects of one reference and one word.
type cells struct {
	m           *gcengine.Mutator
	cell, array gcengine.Type
}

func newCells(m *gcengine.Mutator) cells {
	return cells{
		m, m.Define(gcengine.TypeSpec{Name: "Cell", Refs: 1, Words: 1}),
		m.Define(gcengine.TypeSpec{Name: "Array", Layout: gcengine.RefArray}),
	}
}

func (c cells) new(value uint64) gcengine.Ref {
	obj := c.m.New(c.cell)
	c.m.SetWord(obj, 1, value)
	return obj
}

func (c cells) value(obj gcengine.Ref) uint64 { return c.m.Word(obj, 1) }

// old returns a root of a promoted object.
func (c cells) old(obj gcengine.Ref) gcengine.Root {
	root := c.m.NewHandle(obj)
	c.m.Collect()
	return root
}

func wantCounter(t *testing.T, h *gcengine.Heap, name string, want int64) {
	t.Helper()
	if got := heaptest.Counter(t, h, name); got != want {
		t.Errorf("%s = %d, want %d", name, got, want)
	}
}

func TestStoresOfEndedThreadsAreRemembered(t *testing.T) {
	eachDesign(t, func(t *testing.T, options string) {
		const slots = 3000 // more than one store buffer
		h := heaptest.New(t, "sgen", options)
		heaptest.Run(t, h, func(m *gcengine.Mutator) {
			c := newCells(m)
			array := c.old(m.NewArray(c.array, slots))
			m.Block(gcengine.Nil, heaptest.Go(t, h, func(m *gcengine.Mutator) {
				for i := range 2 * slots {
					obj := cells{m, c.cell, c.array}.new(uint64(i))
					m.Store(m.Get(array), i%slots, obj)
				}
			}))
			m.CollectYoung()
			for i := range slots {
				if got := c.value(m.Load(m.Get(array), i)); got != uint64(slots+i) {
					t.Fatalf("slot %d holds %d", i, got)
				}
			}
		})
		if strings.Contains(options, "ssb") {
			wantCounter(t, h, "sgen.remset.entries", 2*slots)
			wantCounter(t, h, "sgen.remset.unique", slots)
		}
	})
}

func TestVerifierFindsUnrememberedPointer(t *testing.T) {
	for _, remset := range []string{"cards", "ssb"} {
		h, err := gcengine.New(gcengine.Config{Collector: "sgen", HeapSize: 8 << 20, Verify: true, Options: heaptest.Options("remset=" + remset)})
		if err != nil {
			t.Fatal(err)
		}
		err = h.Run(func(m *gcengine.Mutator) error {
			c := newCells(m)
			holder, obj := c.old(c.new(1)), c.new(2)
			heaptest.Core(h).Memory.Store(mem.Addr(m.Get(holder)).Slot(0), uint64(obj))
			m.CollectYoung()
			return nil
		})
		if !errors.Is(err, gcengine.ErrCorrupt) || !strings.Contains(err.Error(), "not remembered") {
			t.Errorf("%s: a store without the barrier gave %v", remset, err)
		}
		if err := h.Close(); err != nil {
			t.Error(err)
		}
	}
}

func TestPinsHoldAndAreCounted(t *testing.T) {
	h := heaptest.New(t, "sgen")
	heaptest.Run(t, h, func(m *gcengine.Mutator) {
		c := newCells(m)
		var objs []gcengine.Ref
		for i := range 3 {
			for range 1000 { // several scan starts apart
				c.new(0)
			}
			objs = append(objs, c.new(uint64(i+1)))
		}
		m.Pin(objs[0])
		m.PushAmbiguous(uint64(objs[0]) + 17)
		m.PinAmbiguous(uint64(objs[1]) + 23)
		m.PinAmbiguous(uint64(objs[1]))
		moved := m.NewHandle(objs[2])
		m.CollectYoung()
		if c.value(objs[0]) != 1 || c.value(objs[1]) != 2 || m.Get(moved) == objs[2] {
			t.Error("a pinned object moved, or an unpinned one did not")
		}
		if fresh := c.new(0); fresh>>14 != objs[1]>>14 && fresh>>14 != objs[0]>>14 {
			t.Errorf("the next object, at %#x, is in no fragment beside %#x", fresh, objs[:2])
		}
	})
	for name, want := range map[string]int64{
		"sgen.pinned_objects": 2, "pins.stack.objects": 1, "pins.static.objects": 1, "pins.other.objects": 1, "pins.type.Cell.bytes": 48,
	} {
		wantCounter(t, h, name, want)
	}
}

func TestCementing(t *testing.T) {
	for slots, cemented := range map[int]bool{999: false, 1000: true} {
		t.Run(fmt.Sprint(slots), func(t *testing.T) {
			h := heaptest.New(t, "sgen", "remset=ssb")
			heaptest.Run(t, h, func(m *gcengine.Mutator) {
				c := newCells(m)
				array, obj := c.old(m.NewArray(c.array, slots)), c.new(7)
				pin := m.Pin(obj)
				m.Fill(m.Get(array), 0, slots, obj)
				m.CollectYoung()
				m.Unpin(pin)
				m.CollectYoung()
				before := heaptest.Counter(t, h, "sgen.remset.entries")
				m.CollectYoung()
				wantCounter(t, h, "sgen.remset.entries", before)
				if stayed := m.Load(m.Get(array), 0) == obj; stayed != cemented {
					t.Errorf("stayed after its pin ended: %v", stayed)
				}
				m.Collect()
				if last := m.Load(m.Get(array), slots-1); last == obj || c.value(last) != 7 {
					t.Error("a major collection did not promote the object")
				}
			})
		})
	}
}

func TestSparseBlocksAreEvacuated(t *testing.T) {
	const objects, keepOneIn = 50_000, 20
	h := heaptest.New(t, "sgen")
	heaptest.Run(t, h, func(m *gcengine.Mutator) {
		c := newCells(m)
		m.Push(m.NewArray(c.array, objects))
		for i := range objects {
			obj := c.new(uint64(i))
			m.Store(m.Peek(), i, obj)
		}
		m.Collect()
		for i := 0; i < objects; i += keepOneIn {
			m.Fill(m.Peek(), i+1, keepOneIn-1, gcengine.Nil)
		}
		blocks := func() int {
			seen := map[gcengine.Ref]bool{}
			for i := 0; i < objects; i += keepOneIn {
				seen[m.Load(m.Peek(), i)>>14] = true
			}
			return len(seen)
		}
		m.Collect()
		before := blocks()
		m.Collect()
		if after := blocks(); after*4 > before {
			t.Errorf("the survivors lay in %d blocks, and then in %d", before, after)
		}
	})
	if bytes := h.Stats().Counters["sgen.evacuated_bytes"]; bytes < objects*24/2 {
		t.Errorf("only %d bytes of blocks count as evacuated", bytes)
	}
}

// An old reference to a young object is cleared by a minor collection only if
// discovery goes by the referent.
func TestDiscoveryModes(t *testing.T) {
	eachDesign(t, func(t *testing.T, options string) {
		for mode, cleared := range map[string]bool{"reference": false, "referent": true} {
			heaptest.Run(t, heaptest.New(t, "sgen", options, "ref-discovery="+mode), func(m *gcengine.Mutator) {
				obj := newCells(m).new(1)
				pin := m.Pin(obj)
				m.Push(m.NewReference(gcengine.Weak, obj, gcengine.Nil, gcengine.Nil))
				m.CollectYoung()
				m.Unpin(pin)
				m.CollectYoung()
				if got := m.Referent(m.Peek()) == gcengine.Nil; got != cleared {
					t.Errorf("%s: cleared = %v", mode, got)
				}
			})
		}
	})
}
