package pin_test

import (
	"iter"
	"slices"
	"testing"

	"github.com/gcfarm/gcfarm/gcengine"
	"github.com/gcfarm/gcfarm/gcengine/internal/mem"
	"github.com/gcfarm/gcfarm/gcengine/internal/pin"
	"github.com/gcfarm/gcfarm/gcengine/internal/testing/heaptest"
	"github.com/gcfarm/gcfarm/gcengine/internal/vm"
)

// withBuffers calls test with n objects of 16 bytes, in address order, and a
// function that gathers the pinned ones.
func withBuffers(t *testing.T, n int, test func(m *gcengine.Mutator, objects []mem.Addr, gather func() []pin.Entry)) *gcengine.Heap {
	h := heaptest.New(t, "nogc")
	heaptest.Run(t, h, func(m *gcengine.Mutator) {
		buffer, objects := m.Define(gcengine.TypeSpec{Name: "Buffer", Words: 1}), make([]mem.Addr, n)
		for i := range objects {
			objects[i] = mem.Addr(m.New(buffer))
		}
		q, lookUps := pin.NewQueue(heaptest.Core(h)), 0
		test(m, objects, func() []pin.Entry {
			return q.Gather(func(a mem.Addr) mem.Addr {
				if lookUps++; lookUps > n+2 {
					t.Fatal("an object was looked up more than once")
				}
				i, _ := slices.BinarySearch(objects, a+1)
				return objects[i-1]
			})
		})
	})
	return h
}

func TestWordsBecomeObjectsWithAllTheirCauses(t *testing.T) {
	h := withBuffers(t, 4, func(m *gcengine.Mutator, objects []mem.Addr, gather func() []pin.Entry) {
		m.PushAmbiguous(uint64(objects[2]) + 15)
		m.Pin(gcengine.Ref(objects[2]))
		m.Pin(gcengine.Ref(objects[2]))
		m.PinAmbiguous(uint64(objects[0]) + 3)
		m.Unpin(m.Pin(gcengine.Ref(objects[1])))
		for _, stray := range []uint64{0, uint64(objects[0]) - 1, uint64(objects[3]) + 16, ^uint64(0)} {
			m.PinAmbiguous(stray)
		}
		want := []pin.Entry{{Object: objects[0], Causes: vm.PinStatic}, {Object: objects[2], Causes: vm.PinStack | vm.PinOther}}
		if got := gather(); !slices.Equal(got, want) {
			t.Errorf("got %v, want %v", got, want)
		}
	})
	for name, want := range map[string]int64{"stack.objects": 1, "static.bytes": 16, "other.objects": 1, "type.Buffer.objects": 2, "type.Buffer.bytes": 32} {
		if got := heaptest.Counter(t, h, "pins."+name); got != want {
			t.Errorf("pins.%s is %d, want %d", name, got, want)
		}
	}
}

// TestSortedInput has enough pins that a search tree which degenerates on sorted
// input would not finish.
func TestSortedInput(t *testing.T) {
	for _, order := range []func([]mem.Addr) iter.Seq2[int, mem.Addr]{slices.All[[]mem.Addr], slices.Backward[[]mem.Addr]} {
		withBuffers(t, heaptest.Scale(200_000), func(m *gcengine.Mutator, objects []mem.Addr, gather func() []pin.Entry) {
			for _, obj := range order(objects) {
				m.PushAmbiguous(uint64(obj))
				m.PushAmbiguous(uint64(obj) + 8)
			}
			if got := gather(); !slices.EqualFunc(got, objects, func(e pin.Entry, obj mem.Addr) bool { return e.Object == obj }) {
				t.Errorf("got %d entries for %d objects, or others", len(got), len(objects))
			}
		})
	}
}
