package gcengine_test

import (
	"fmt"
	"sync/atomic"
	"testing"
	"time"

	"github.com/gcfarm/gcfarm/gcengine"
	"github.com/gcfarm/gcfarm/gcengine/internal/testing/heaptest"
)

func newReference(m *gcengine.Mutator, strength gcengine.Strength, referent, queue gcengine.Ref) gcengine.Root {
	return m.NewHandle(m.NewReference(strength, referent, queue, gcengine.Nil))
}

func TestOrderOfStrengthsAndResurrection(t *testing.T) {
	everyRealCollector(t, func(t *testing.T, collector string) {
		h := heaptest.New(t, collector)
		heaptest.Run(t, h, func(m *gcengine.Mutator) {
			saved, queue := m.NewHandle(gcengine.Nil), m.NewHandle(m.NewQueue())
			file := m.Define(gcengine.TypeSpec{Name: "File", Refs: 2, Words: 1, Finalizer: func(m *gcengine.Mutator, obj gcengine.Ref) { m.Set(saved, obj) }})
			m.Push(newCell(m, file, 7))
			// Only the finalizable object reaches this reference, so it counts
			// as strong.
			inner := m.NewReference(gcengine.Weak, newCell(m, defineCell(m), 8), gcengine.Nil, gcengine.Nil)
			m.Store(m.Peek(), 0, inner)
			weak, phantom := newReference(m, gcengine.Weak, m.Peek(), m.Get(queue)), newReference(m, gcengine.Phantom, m.Peek(), m.Get(queue))
			entry := m.NewHandle(m.NewEphemeron(m.Peek(), m.Peek()))
			m.Pop()
			expect := func(when string, queued gcengine.Root, finalized int, keyLives bool) {
				t.Helper()
				m.Collect()
				if got := m.RunFinalizers(); got != finalized {
					t.Errorf("%s: %d finalizers ran", when, got)
				}
				if got := m.Dequeue(m.Get(queue)); got != m.Get(queued) || m.Dequeue(m.Get(queue)) != gcengine.Nil {
					t.Errorf("%s: the queue has the wrong content", when)
				}
				if key, _ := m.Ephemeron(m.Get(entry)); (key != gcengine.Nil) != keyLives {
					t.Errorf("%s: the ephemeron's key is %#x", when, key)
				}
			}

			expect("at its first death", weak, 1, true)
			if got := m.Referent(m.Load(m.Get(saved), 0)); got == gcengine.Nil || m.Word(got, number) != 8 {
				t.Error("a reference that was first met during finalization was cleared")
			}
			expect("resurrected", m.NewHandle(gcengine.Nil), 0, true)
			m.Set(saved, gcengine.Nil)
			expect("at its second death", phantom, 0, false)
		})
		for name, want := range map[string]int64{"weak.cleared": 2, "final.enqueued": 1, "phantom.enqueued": 1, "ephemeron.cleared": 1} {
			if got := heaptest.Counter(t, h, "refs."+name); got != want {
				t.Errorf("refs.%s is %d, want %d", name, got, want)
			}
		}
	})
}

func TestSoftReferencesAgeUnlessUsed(t *testing.T) {
	everyRealCollector(t, func(t *testing.T, collector string) {
		h := heaptest.New(t, collector)
		var now atomic.Int64
		heaptest.Core(h).Clock = func() time.Duration { return time.Duration(now.Load()) }
		heaptest.Run(t, h, func(m *gcengine.Mutator) {
			cell := defineCell(m)
			used, unused := newReference(m, gcengine.Soft, m.New(cell), gcengine.Nil), newReference(m, gcengine.Soft, m.New(cell), gcengine.Nil)
			// At most 8 MiB are free, which allows an age of 8 s.
			now.Store(int64(9 * time.Second))
			m.Collect()
			if heaptest.Counter(t, h, "refs.soft.cleared") != 0 || m.Referent(m.Get(used)) == gcengine.Nil {
				t.Fatal("the clock advanced before the soft phase")
			}
			m.Collect()
			if m.Referent(m.Get(used)) == gcengine.Nil || m.Referent(m.Get(unused)) != gcengine.Nil {
				t.Error("the wrong reference was cleared")
			}
		})
	})
}

// weakReferences pushes an array of n weak references, half of them to dead objects.
func weakReferences(m *gcengine.Mutator, n int) {
	cell := defineCell(m)
	m.Push(m.NewArray(defineArray(m), n))
	for i := range n {
		referent := m.New(cell)
		held := [...]gcengine.Ref{referent, gcengine.Nil}[i%2]
		ref := m.NewReference(gcengine.Weak, referent, gcengine.Nil, held)
		m.Store(m.Peek(), i, ref)
	}
}

// ephemeronChain pushes the first key and the table of a chain in which each value
// is the next key. Element i of the table is link i*stride mod n.
func ephemeronChain(m *gcengine.Mutator, n, stride int) {
	cell, array := defineCell(m), defineArray(m)
	f := m.Enter(3)
	f.Set(0, m.NewArray(array, n+1))
	for i := range n + 1 {
		key := newCell(m, cell, uint64(i))
		m.Store(f.Get(0), i, key)
	}
	f.Set(1, m.NewArray(array, n))
	for i := range n {
		link := i * stride % n
		e := m.NewEphemeron(m.Load(f.Get(0), link), m.Load(f.Get(0), link+1))
		m.Store(f.Get(1), i, e)
	}
	first, table := m.Load(f.Get(0), 0), f.Get(1)
	m.Leave(f)
	m.Push(first)
	m.Push(table)
}

// chainOrders gives strides. One of the first two is the worst for a collector
// that sweeps its list until nothing changes, whichever way it sweeps.
func chainOrders(n int) map[string]int {
	return map[string]int{"forward": 1, "backward": n - 1, "scattered": 7919}
}

func TestEphemeronChainLivesAndDiesWithItsFirstKey(t *testing.T) {
	everyRealCollector(t, func(t *testing.T, collector string) {
		n := heaptest.Scale(10_000)
		for order, stride := range chainOrders(n) {
			h := heaptest.New(t, collector, "gc-threads=3")
			heaptest.Run(t, h, func(m *gcengine.Mutator) {
				ephemeronChain(m, n, stride)
				m.Collect()
				for i := range n {
					if _, value := m.Ephemeron(m.Load(m.Peek(), i)); value == gcengine.Nil || m.Word(value, number) != uint64(i*stride%n+1) {
						t.Fatalf("%s: ephemeron %d has lost its value", order, i)
					}
				}
				m.NewHandle(m.Pop())
				m.Pop()
				m.Collect()
			})
			if got := heaptest.Counter(t, h, "refs.ephemeron.cleared"); got != int64(n) {
				t.Errorf("%s: %d of %d were cleared", order, got, n)
			}
		}
	})
}

func TestParallelPhasesClearExactlyTheDead(t *testing.T) {
	everyRealCollector(t, func(t *testing.T, collector string) {
		n := heaptest.Scale(10_000)
		for _, options := range []string{"refs-per-thread=0", "refs-per-thread=4000 ref-balance=false"} {
			h := heaptest.New(t, collector, "gc-threads=4", options)
			heaptest.Run(t, h, func(m *gcengine.Mutator) {
				weakReferences(m, n)
				m.Collect()
				for i := range n {
					if got := m.Referent(m.Load(m.Peek(), i)); got != m.Attachment(m.Load(m.Peek(), i)) {
						t.Fatalf("%s: reference %d holds %#x", options, i, got)
					}
				}
			})
			if got := heaptest.Counter(t, h, "refs.weak.cleared"); got != int64(n/2) {
				t.Errorf("%s: %d of %d were cleared", options, got, n)
			}
		}
	})
}

// benchmarkCollection times one full collection of what build leaves, at two
// sizes. The cost is linear if ns/reference is about the same at both.
func benchmarkCollection(b *testing.B, build func(m *gcengine.Mutator, n int)) {
	for _, c := range gcengine.Collectors()[1:] {
		for _, n := range []int{100_000, 1_000_000} {
			b.Run(fmt.Sprintf("%s/n=%d", c.Name, n), func(b *testing.B) {
				h := heaptest.Open(b, gcengine.Config{Collector: c.Name, HeapSize: 512 << 20})
				// The first round is not timed: it touches the pages.
				for round := range b.N + 1 {
					b.StopTimer()
					if err := h.Reset(); err != nil {
						b.Fatal(err)
					}
					heaptest.Run(b, h, func(m *gcengine.Mutator) {
						build(m, n)
						if round > 0 {
							b.StartTimer()
						}
						m.Collect()
						b.StopTimer()
					})
				}
				b.ReportMetric(float64(b.Elapsed())/float64(b.N*n), "ns/reference")
			})
		}
	}
}

func BenchmarkWeakReferences(b *testing.B) { benchmarkCollection(b, weakReferences) }

func BenchmarkEphemeronChain(b *testing.B) {
	for _, order := range []string{"forward", "backward", "scattered"} {
		b.Run(order, func(b *testing.B) {
			benchmarkCollection(b, func(m *gcengine.Mutator, n int) { ephemeronChain(m, n, chainOrders(n)[order]) })
		})
	}
}
