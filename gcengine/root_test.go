package gcengine_test

import (
	"strings"
	"testing"

	"github.com/gcfarm/gcfarm/gcengine"
	"github.com/gcfarm/gcfarm/gcengine/internal/testing/heaptest"
)

// leftovers are the ways in which a program leaves entries in the engine's tables.
// Each makes n of them, none of which is young after a few collections.
func leftovers() map[string]func(m *gcengine.Mutator, n int) {
	fill := func(m *gcengine.Mutator, n int, spec gcengine.TypeSpec, each func(obj gcengine.Ref)) {
		t := m.Define(spec)
		m.Push(m.NewArray(defineArray(m), n))
		for i := range n {
			obj := m.New(t)
			m.Store(m.Peek(), i, obj)
			each(obj)
		}
	}
	plain := gcengine.TypeSpec{Name: "Plain"}
	finalizable := gcengine.TypeSpec{Name: "File", Finalizer: func(*gcengine.Mutator, gcengine.Ref) {}}
	return map[string]func(*gcengine.Mutator, int){
		"finalizable objects": func(m *gcengine.Mutator, n int) { fill(m, n, finalizable, func(gcengine.Ref) {}) },
		"waiting finalizers":  func(m *gcengine.Mutator, n int) { fill(m, n, finalizable, func(gcengine.Ref) {}); m.Pop() },
		"handles":             func(m *gcengine.Mutator, n int) { fill(m, n, plain, func(obj gcengine.Ref) { m.NewHandle(obj) }) },
		"hashed objects":      func(m *gcengine.Mutator, n int) { fill(m, n, plain, func(obj gcengine.Ref) { m.IdentityHash(obj) }) },
		"released handles": func(m *gcengine.Mutator, n int) {
			var all []gcengine.Root
			fill(m, n, plain, func(obj gcengine.Ref) { all = append(all, m.NewHandle(obj)) })
			for i, r := range all {
				if i%100 != 0 { // so that no part of the table is empty
					m.Release(r)
				}
			}
		},
		"bridged objects": func(m *gcengine.Mutator, n int) {
			fill(m, n, gcengine.TypeSpec{Name: "Peer", Bridged: heaptest.Thread(m).Heap.Plan.Name == "sgen"}, func(gcengine.Ref) {})
		},
		"ended pins": func(m *gcengine.Mutator, n int) {
			all := make([]gcengine.Pin, n)
			for i := range all {
				all[i] = m.PinAmbiguous(0)
			}
			for _, p := range all {
				m.Unpin(p)
			}
		},
	}
}

// pausingGenerations lists the collectors whose young collections are pauses.
func pausingGenerations() []string { return []string{"sticky-immix", "sgen", "g1"} }

// grownOld makes n leftovers, and collects until they are old.
func grownOld(m *gcengine.Mutator, leave func(*gcengine.Mutator, int), n int) {
	leave(m, n)
	m.Collect()
	m.CollectYoung()
}

func TestAYoungPauseDoesNotDependOnWhatIsOld(t *testing.T) {
	if testing.Short() {
		t.Skip("it fills large tables on one thread")
	}
	const old, young = 20_000, 3
	for _, collector := range pausingGenerations() {
		for name, leave := range leftovers() {
			t.Run(collector+"/"+name, func(t *testing.T) {
				h := heaptest.Open(t, gcengine.Config{Collector: collector})
				heaptest.Run(t, h, func(m *gcengine.Mutator) {
					grownOld(m, leave, old)
					before := h.Stats().Counters["gc.root_slots"]
					for range young {
						m.NewHandle(m.New(defineCell(m)))
					}
					m.CollectYoung()
					if slots := h.Stats().Counters["gc.root_slots"] - before; slots < young || slots > old/10 {
						t.Errorf("the pause looked at %d slots, beside %d old ones", slots, old)
					}
				})
			})
		}
	}
}

func BenchmarkYoungPauseBesideAMillion(b *testing.B) {
	for _, collector := range pausingGenerations() {
		for name, leave := range leftovers() {
			b.Run(collector+"/"+name, func(b *testing.B) {
				heaptest.Run(b, heaptest.Open(b, gcengine.Config{Collector: collector, HeapSize: 128 << 20}), func(m *gcengine.Mutator) {
					for grownOld(m, leave, 1_000_000); b.Loop(); {
						m.CollectYoung()
					}
				})
			})
		}
	}
}

func TestAnOldHandleKeepsWhatIsPutInItLater(t *testing.T) {
	everyRealCollector(t, func(t *testing.T, collector string) {
		heaptest.Run(t, heaptest.New(t, collector), func(m *gcengine.Mutator) {
			cell := defineCell(m)
			// g1's young pauses also free large arrays of bytes, however old.
			held, large := m.NewHandle(m.New(cell)), m.NewGlobal("large", m.NewArray(defineBytes(m), 1<<20))
			m.SetWord(m.Get(large), 0, 7)
			m.Collect()
			m.CollectYoung()
			m.Set(held, newCell(m, cell, 42))
			for range 4 {
				m.CollectYoung()
			}
			if m.Word(m.Get(held), number) != 42 || m.Word(m.Get(large), 0) != 7 {
				t.Error("an object has changed")
			}
		})
	})
}

func TestAnEndedRootOrPinNeverTouchesItsSuccessor(t *testing.T) {
	for name, use := range map[string]func(m *gcengine.Mutator, r gcengine.Root, p gcengine.Pin){
		"Release": func(m *gcengine.Mutator, r gcengine.Root, _ gcengine.Pin) { m.Release(r) },
		"Set":     func(m *gcengine.Mutator, r gcengine.Root, _ gcengine.Pin) { m.Set(r, gcengine.Nil) },
		"Get":     func(m *gcengine.Mutator, r gcengine.Root, _ gcengine.Pin) { m.Get(r) },
		"Unpin":   func(m *gcengine.Mutator, _ gcengine.Root, p gcengine.Pin) { m.Unpin(p) },
	} {
		for _, verify := range []bool{false, true} {
			h := heaptest.Open(t, gcengine.Config{Collector: "markcompact", Verify: verify})
			var successor gcengine.Root
			var pin gcengine.Pin
			err := h.Run(func(m *gcengine.Mutator) error {
				obj := newCell(m, defineCell(m), 1)
				r, p := m.NewHandle(obj), m.Pin(obj)
				m.Release(r)
				m.Unpin(p)
				successor, pin = m.NewHandle(obj), m.Pin(obj)
				use(m, r, p)
				return nil
			})
			if err == nil || !strings.Contains(err.Error(), "released") && !strings.Contains(err.Error(), "not held") {
				t.Errorf("%s with Verify %t: got %v", name, verify, err)
			}
			heaptest.Run(t, h, func(m *gcengine.Mutator) {
				m.NewHandle(newCell(m, defineCell(m), 2))
				if m.Unpin(pin); m.Get(successor) == gcengine.Nil || m.Word(m.Get(successor), number) != 1 {
					t.Errorf("%s with Verify %t changed another handle", name, verify)
				}
			})
		}
	}
}

func TestAPinOfAnEarlierRoundEndsNoOther(t *testing.T) {
	h := heaptest.Open(t, gcengine.Config{Collector: "marksweep"})
	var stale gcengine.Pin
	heaptest.Run(t, h, func(m *gcengine.Mutator) { stale = m.Pin(m.New(defineCell(m))) })
	if err := h.Reset(); err != nil {
		t.Fatal(err)
	}
	if err := h.Run(func(m *gcengine.Mutator) error { m.Pin(m.New(defineCell(m))); m.Unpin(stale); return nil }); err == nil {
		t.Error("it ended the pin of this round")
	}
}

func TestARootEndsWithItsRound(t *testing.T) {
	h := heaptest.Open(t, gcengine.Config{Collector: "semispace"})
	var r gcengine.Root
	heaptest.Run(t, h, func(m *gcengine.Mutator) { r = m.NewHandle(gcengine.Nil) })
	if err := h.Reset(); err != nil {
		t.Fatal(err)
	}
	if err := h.Run(func(m *gcengine.Mutator) error { m.Release(r); return nil }); err == nil || !strings.Contains(err.Error(), "another heap or round") {
		t.Errorf("got %v", err)
	}
}
