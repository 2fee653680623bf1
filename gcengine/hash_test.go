package gcengine_test

import (
	"math/bits"
	"slices"
	"sync"
	"testing"

	"github.com/gcfarm/gcfarm/gcengine"
	"github.com/gcfarm/gcfarm/gcengine/internal/testing/heaptest"
)

// newOfAnyKind returns a record, an array, a large array or a reference object.
func newOfAnyKind(m *gcengine.Mutator, cell, bytes gcengine.Type, i int) gcengine.Ref {
	switch {
	case i%500 == 0:
		return m.NewArray(bytes, 70<<10)
	case i%3 == 0:
		return m.NewArray(bytes, i%100)
	case i%7 == 0:
		return m.NewReference(gcengine.Weak, gcengine.Nil, gcengine.Nil, gcengine.Nil)
	}
	return m.New(cell)
}

func TestIdentityHashesSurviveMovesAndAgreeOnEveryCollector(t *testing.T) {
	const objects, rounds = 1500, 5
	var first []uint32
	everyCollector(t, func(t *testing.T, collector string) {
		hashes := make([]uint32, objects)
		heaptest.Run(t, heaptest.New(t, collector, "stress=128KiB"), func(m *gcengine.Mutator) {
			cell, bytes := defineCell(m), defineBytes(m)
			m.Push(m.NewArray(defineArray(m), objects))
			for round := range rounds {
				for i := range objects {
					if round == 0 || (i+round)%4 == 0 {
						obj := newOfAnyKind(m, cell, bytes, i)
						m.Store(m.Peek(), i, obj)
						hashes[i] = m.IdentityHash(obj)
					}
					if j := i / 2; m.IdentityHash(m.Load(m.Peek(), j)) != hashes[j] {
						t.Fatalf("the hash of object %d has changed in round %d", j, round)
					}
				}
				if m.CollectYoung(); round%2 == 1 {
					m.Collect()
				}
			}
		})
		if first == nil {
			first = hashes
		}
		if !slices.Equal(hashes, first) {
			t.Error("the hashes differ from those of the first collector")
		}
		if distinct := slices.Compact(slices.Sorted(slices.Values(hashes))); len(distinct) != objects {
			t.Errorf("%d objects have %d hashes", objects, len(distinct))
		}
	})
}

func TestIdentityHashesAreEvenlySpread(t *testing.T) {
	const buckets, mean = 256, 64
	var low, high [buckets]int
	heaptest.Run(t, heaptest.Open(t, gcengine.Config{Collector: "nogc"}), func(m *gcengine.Mutator) {
		cell := defineCell(m)
		for range buckets * mean {
			hash := m.IdentityHash(m.New(cell))
			low[hash%buckets]++
			high[bits.Reverse32(hash)%buckets]++
		}
	})
	if all := append(low[:], high[:]...); slices.Min(all) < mean/2 || slices.Max(all) > mean*3/2 {
		t.Errorf("buckets hold from %d to %d hashes, around a mean of %d", slices.Min(all), slices.Max(all), mean)
	}
}

func TestAHashKeepsNothingAliveAndOutlastsAFinalizer(t *testing.T) {
	everyRealCollector(t, func(t *testing.T, collector string) {
		h := heaptest.Open(t, gcengine.Config{Collector: collector})
		heaptest.Run(t, h, func(m *gcengine.Mutator) {
			var before, after uint32
			file := m.Define(gcengine.TypeSpec{Name: "File", Finalizer: func(m *gcengine.Mutator, obj gcengine.Ref) { after = m.IdentityHash(obj) }})
			before = m.IdentityHash(m.New(file))
			const batch, batches = 1000, 20
			cell := defineCell(m)
			for range batches {
				for range batch {
					m.IdentityHash(m.New(cell))
				}
				m.Collect()
			}
			if m.RunFinalizers() != 1 || after != before {
				t.Errorf("the hash was %d, and %d in the finalizer", before, after)
			}
			if size := h.Stats().Counters["metadata.identity-hashes.peak_bytes"]; size == 0 || size > 100*batch {
				t.Errorf("the hashes of %d objects at a time took %d bytes", batch, size)
			}
		})
	})
}

func TestThreadsAgreeOnHashesBesideCollections(t *testing.T) {
	const objects, threads = 1200, 3
	everyRealCollector(t, func(t *testing.T, collector string) {
		h := heaptest.Open(t, gcengine.Config{Collector: collector, Options: heaptest.Options("stress=64KiB")})
		var shared gcengine.Root
		var cell gcengine.Type
		heaptest.Run(t, h, func(m *gcengine.Mutator) {
			cell, shared = defineCell(m), m.NewHandle(m.NewArray(defineArray(m), objects))
		})
		var known sync.Map // by a cell's number
		var waits []func()
		for thread := range threads {
			waits = append(waits, heaptest.Go(t, h, func(m *gcengine.Mutator) {
				for n := range heaptest.Scale(20_000) {
					fresh := newCell(m, cell, uint64(n*threads+thread))
					m.Store(m.Get(shared), n*7%objects, fresh)
					if obj := m.Load(m.Get(shared), n*(thread+2)%objects); obj != gcengine.Nil {
						id := m.Word(obj, number)
						hash := m.IdentityHash(obj)
						if want, _ := known.LoadOrStore(id, hash); want != hash {
							t.Errorf("cell %d has the hashes %d and %d", id, want, hash)
							return
						}
					}
				}
			}))
		}
		for _, wait := range waits {
			wait()
		}
	})
}

// BenchmarkIdentityHash asks for the hashes of 100,000 objects that have one, with
// or without a full collection before each pass.
func BenchmarkIdentityHash(b *testing.B) {
	const objects = 100_000
	for _, collector := range []string{"semispace", "g1", "zgc"} {
		for name, collect := range map[string]bool{"settled": false, "collected": true} {
			b.Run(collector+"/"+name, func(b *testing.B) {
				heaptest.Run(b, heaptest.Open(b, gcengine.Config{Collector: collector, HeapSize: 64 << 20}), func(m *gcengine.Mutator) {
					cell := defineCell(m)
					m.Push(m.NewArray(defineArray(m), objects))
					for i := range objects {
						obj := m.New(cell)
						m.Store(m.Peek(), i, obj)
						m.IdentityHash(obj)
					}
					for i := 0; b.Loop(); i++ {
						if collect && i%objects == 0 {
							b.StopTimer()
							m.Collect()
							b.StartTimer()
						}
						m.IdentityHash(m.Load(m.Peek(), i%objects))
					}
				})
			})
		}
	}
}
