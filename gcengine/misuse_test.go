package gcengine_test

import (
	"errors"
	"strings"
	"testing"

	"github.com/gcfarm/gcfarm/gcengine"
	"github.com/gcfarm/gcfarm/gcengine/internal/mem"
	"github.com/gcfarm/gcfarm/gcengine/internal/testing/heaptest"
	"github.com/gcfarm/gcfarm/gcengine/internal/vm"
)

func TestMisuseEndsTheMutatorWithItsCause(t *testing.T) {
	type mutator = *gcengine.Mutator
	const none = gcengine.Nil
	cell := func(m mutator) gcengine.Ref { return m.New(defineCell(m)) }
	for _, c := range []struct {
		name, want string
		misuse     func(m mutator)
	}{
		{"nameless type", "needs a name", func(m mutator) { m.Define(gcengine.TypeSpec{}) }},
		{"negative slots", "from 0 to", func(m mutator) { m.Define(gcengine.TypeSpec{Name: "T", Refs: -1}) }},
		{"array with slots", "no Refs or Words", func(m mutator) { m.Define(gcengine.TypeSpec{Name: "T", Layout: gcengine.RefArray, Refs: 1}) }},
		{"New of an array", "needs a record type", func(m mutator) { m.New(defineArray(m)) }},
		{"New of the zero Type", "needs a record type", func(m mutator) { cell(m); m.New(gcengine.Type{}) }},
		{"NewTwo of an array", "needs a record type", func(m mutator) { cell(m); m.NewTwo(defineArray(m), none) }},
		{"NewTwo of the zero Type", "needs a record type", func(m mutator) { cell(m); m.NewTwo(gcengine.Type{}, none) }},
		{"NewArray of a record", "needs an array type", func(m mutator) { m.NewArray(defineCell(m), 1) }},
		{"NewPair of one slot", "at least two references", func(m mutator) {
			m.NewPair(m.Define(gcengine.TypeSpec{Name: "T", Refs: 1}), cell(m), none)
		}},
		{"negative length", "length -1", func(m mutator) { m.NewArray(defineArray(m), -1) }},
		{"endless array", "out of memory", func(m mutator) { m.NewArray(defineArray(m), 1<<60) }},
		{"Load of data", "not among the 2 references of a Cell", func(m mutator) { m.Load(newCell(m, defineCell(m), 1), number) }},
		{"Store before the start", "not among", func(m mutator) { m.Store(cell(m), -1, none) }},
		{"Store into nil", "nil Ref", func(m mutator) { m.Store(none, 0, none) }},
		{"Word of a reference", "no data word", func(m mutator) { m.Word(cell(m), 0) }},
		{"SetWord past the end", "no data word", func(m mutator) { m.SetWord(cell(m), 3, 1) }},
		{"Len of a record", "kind of array", func(m mutator) { m.Len(cell(m)) }},
		{"Bytes of references", "kind of array", func(m mutator) { m.Bytes(m.NewArray(defineArray(m), 1)) }},
		{"Copy too much", "not among", func(m mutator) { c := cell(m); m.Copy(c, 1, c, 0, 2) }},
		{"Fill too much", "not among", func(m mutator) { m.Fill(cell(m), 0, 3, none) }},
		{"Store into a queue", "the engine's own", func(m mutator) { m.Store(m.NewQueue(), 0, none) }},
		{"Referent of a record", "in place of", func(m mutator) { m.Referent(cell(m)) }},
		{"record as a queue", "in place of a ReferenceQueue", func(m mutator) { m.NewReference(gcengine.Weak, none, cell(m), none) }},
		{"unknown strength", "unknown strength", func(m mutator) { m.NewReference(9, none, none, none) }},
		{"ephemeron without key", "nil Ref", func(m mutator) { m.NewEphemeron(none, none) }},
		{"Pop too many", "empty root stack", func(m mutator) { m.Pop() }},
		{"empty frame", "from 1 to 256", func(m mutator) { m.Enter(0) }},
		{"huge frame", "from 1 to 256", func(m mutator) { m.Enter(257) }},
		{"zero Root", "use of a Root", func(m mutator) { m.Get(gcengine.Root{}) }},
		{"zero Pin", "not held", func(m mutator) { m.Unpin(gcengine.Pin{}) }},
		{"PopAmbiguous too many", "without PushAmbiguous", func(m mutator) { m.PopAmbiguous() }},
		{"toggle without sgen", "unsupported", func(m mutator) { m.AddToggle(cell(m)) }},
	} {
		t.Run(c.name, func(t *testing.T) {
			err := heaptest.Open(t, gcengine.Config{Collector: "semispace", Verify: true}).Run(func(m mutator) error { c.misuse(m); return nil })
			if err == nil || !strings.Contains(err.Error(), c.want) {
				t.Errorf("got %v, want %q", err, c.want)
			}
		})
	}
}

func TestVerifyCatchesStaleRefs(t *testing.T) {
	everyRealCollector(t, func(t *testing.T, collector string) {
		for name, use := range map[string]func(m *gcengine.Mutator, stale gcengine.Ref, held gcengine.Root){
			"Load":  func(m *gcengine.Mutator, stale gcengine.Ref, _ gcengine.Root) { m.Load(stale, 0) },
			"Word":  func(m *gcengine.Mutator, stale gcengine.Ref, _ gcengine.Root) { m.Word(stale, number) },
			"Store": func(m *gcengine.Mutator, stale gcengine.Ref, held gcengine.Root) { m.Store(m.Get(held), 0, stale) },
			"Set":   func(m *gcengine.Mutator, stale gcengine.Ref, held gcengine.Root) { m.Set(held, stale) },
		} {
			err := heaptest.Open(t, gcengine.Config{Collector: collector, Verify: true}).Run(func(m *gcengine.Mutator) error {
				cell := defineCell(m)
				held, stale := m.NewHandle(m.New(cell)), m.New(cell)
				m.Collect()
				use(m, stale, held)
				return nil
			})
			if !errors.Is(err, gcengine.ErrCorrupt) || !strings.Contains(err.Error(), "stale") {
				t.Errorf("%s: got %v, want ErrCorrupt", name, err)
			}
		}
	})
}

// expectCorrupt runs damage on a verified heap, and collects.
func expectCorrupt(t *testing.T, collector, want string, damage func(m *gcengine.Mutator, core *vm.Heap, obj mem.Addr)) {
	t.Helper()
	h, err := gcengine.New(gcengine.Config{Collector: collector, HeapSize: heaptest.HeapSize, Verify: true})
	if err != nil {
		t.Fatal(err)
	}
	err = h.Run(func(m *gcengine.Mutator) error {
		cell := defineCell(m)
		m.Push(m.NewPair(cell, m.New(cell), gcengine.Nil))
		damage(m, heaptest.Core(h), mem.Addr(m.Peek()))
		m.Collect()
		return nil
	})
	if !errors.Is(err, gcengine.ErrCorrupt) || !strings.Contains(err.Error(), want) {
		t.Errorf("got %v, want ErrCorrupt with %q", err, want)
	}
	if err := h.Run(func(*gcengine.Mutator) error { return nil }); !errors.Is(err, gcengine.ErrCorrupt) {
		t.Errorf("the corrupt heap ran another mutator: %v", err)
	}
	if err := h.Close(); err != nil {
		t.Error(err)
	}
}

func TestVerifierCatchesADamagedHeap(t *testing.T) {
	everyRealCollector(t, func(t *testing.T, collector string) {
		expectCorrupt(t, collector, "slot 0 of the Cell", func(_ *gcengine.Mutator, core *vm.Heap, obj mem.Addr) {
			core.Memory.Store(obj.Slot(0), core.Memory.Load(obj.Slot(0))+mem.Word)
		})
		expectCorrupt(t, collector, "a root holds", func(m *gcengine.Mutator, _ *vm.Heap, obj mem.Addr) {
			m.Push(gcengine.Ref(obj + mem.Word))
		})
		expectCorrupt(t, collector, "invalid header", func(_ *gcengine.Mutator, core *vm.Heap, obj mem.Addr) {
			const unknownType = 1 << 22
			core.Memory.Store(obj, core.Memory.Load(obj)|unknownType)
		})
	})
}

// sabotaged is a collector with a bug.
type sabotaged struct {
	vm.Stopper
	afterwards func()
}

func (s sabotaged) Collect(effort vm.Effort) (string, vm.Effort) {
	defer s.afterwards()
	return s.Stopper.Collect(effort)
}

func TestVerifierCatchesABrokenCollector(t *testing.T) {
	for _, slot := range []int{0, number} {
		expectCorrupt(t, "marksweep", "differ in shape or content", func(m *gcengine.Mutator, core *vm.Heap, obj mem.Addr) {
			m.SetWord(m.Peek(), number, 1)
			core.Stopper = sabotaged{core.Stopper, func() { core.Memory.Store(obj.Slot(slot), 0) }}
		})
	}
	// semispace knows nothing of pins, and so moves what they hold.
	expectCorrupt(t, "semispace", "has moved", func(_ *gcengine.Mutator, core *vm.Heap, obj mem.Addr) { core.AddPin(obj, vm.PinOther) })
}
