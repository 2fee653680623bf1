package markcompact_test

import (
	"testing"

	"github.com/gcfarm/gcfarm/gcengine"
	"github.com/gcfarm/gcfarm/gcengine/internal/testing/heaptest"
	"github.com/gcfarm/gcfarm/gcengine/internal/testing/modeltest"
)

func TestModelWithStrayWords(t *testing.T) {
	modeltest.Run(t, modeltest.Config{Collector: "markcompact", Options: "gc-threads=4", HeapSize: 2 << 20, Verify: true, Threads: 2, StrayWords: true, Seeds: 3})
}

func TestCompactsANearlyFullHeap(t *testing.T) {
	h := heaptest.New(t, "markcompact", "gc-threads=4")
	heaptest.Run(t, h, func(m *gcengine.Mutator) {
		bytes := m.Define(gcengine.TypeSpec{Name: "bytes", Layout: gcengine.RawArray})
		var kept []gcengine.Root
		// Dropping few objects makes each chunk wait for the one before.
		for i, live := 0, 0; live < heaptest.HeapSize*97/100; i++ {
			size := 8 * (1 + i*i%700)
			if obj := m.NewArray(bytes, size); i%16 != 0 {
				m.SetWord(obj, size/8-1, uint64(len(kept)))
				kept, live = append(kept, m.NewHandle(obj)), live+size+8
			}
		}
		m.Collect()
		live := 0
		for i, root := range kept {
			obj := m.Get(root)
			if m.Word(obj, m.Len(obj)/8-1) != uint64(i) {
				t.Fatalf("object %d is damaged", i)
			}
			live += m.Len(obj) + 8
		}
		if used := h.Stats().UsedBytes; used != int64(live) {
			t.Errorf("%d bytes are in use for %d live ones", used, live)
		}
	})
}

func TestAllocatesBelowAPin(t *testing.T) {
	heaptest.Run(t, heaptest.New(t, "markcompact"), func(m *gcengine.Mutator) {
		const large = heaptest.HeapSize * 3 / 4
		bytes := m.Define(gcengine.TypeSpec{Name: "bytes", Layout: gcengine.RawArray})
		m.NewArray(bytes, large)
		pinned := m.NewArray(bytes, 8)
		m.SetWord(pinned, 0, 42)
		m.Pin(pinned)
		if second := m.NewArray(bytes, large); second > pinned || m.Word(pinned, 0) != 42 {
			t.Errorf("the pinned object is at %#x, and the new one at %#x", pinned, second)
		}
	})
}
