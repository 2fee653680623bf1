package gcengine_test

import (
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/gcfarm/gcfarm/gcengine"
	"github.com/gcfarm/gcfarm/gcengine/internal/testing/heaptest"
)

const longSlots = 5000

// longCalls are the calls that take long and reach no safepoint meanwhile. Each
// finds an array of longSlots on top of the stack.
func longCalls() map[string]func(m *gcengine.Mutator, value gcengine.Ref) {
	return map[string]func(*gcengine.Mutator, gcengine.Ref){
		"Fill": func(m *gcengine.Mutator, value gcengine.Ref) { m.Fill(m.Peek(), 0, longSlots, value) },
		"Copy": func(m *gcengine.Mutator, _ gcengine.Ref) { m.Copy(m.Peek(), 1, m.Peek(), 0, longSlots-1) },
	}
}

// stopWanted waits until another thread has asked for a pause.
func stopWanted(h *gcengine.Heap) {
	for !heaptest.Core(h).StopWanted() {
		time.Sleep(100 * time.Microsecond)
	}
}

// A mutator that has reached no safepoint since a long call stands for one that is
// still in it. A bystander must get its work done meanwhile, whether the pause was
// asked for after the call began or just before.
func TestNobodyWaitsInAPauseForALongCall(t *testing.T) {
	everyRealCollector(t, func(t *testing.T, collector string) {
		for name, call := range longCalls() {
			for _, askedFirst := range []bool{false, true} {
				h := heaptest.New(t, collector)
				heaptest.Run(t, h, func(m *gcengine.Mutator) {
					m.Push(m.NewArray(defineArray(m), longSlots))
					m.Collect()
					unrooted := newCell(m, defineCell(m), 42)
					if !askedFirst {
						call(m, gcengine.Nil)
					}
					collected := heaptest.Go(t, h, (*gcengine.Mutator).Collect)
					if stopWanted(h); askedFirst {
						call(m, gcengine.Nil)
					}
					worked := make(chan struct{})
					bystander := heaptest.Go(t, h, func(m *gcengine.Mutator) { m.Poll(); close(worked) })
					select {
					case <-worked:
					case <-time.After(patience):
						t.Errorf("%s, asked first %t: the other mutators are stopped", name, askedFirst)
					}
					if m.Word(unrooted, number) != 42 {
						t.Errorf("a Ref did not last across %s", name)
					}
					m.Block(gcengine.Nil, func() { collected(); bystander() })
				})
			}
		}
	})
}

// collectAfterALargeAllocation has another thread ask for a pause before the one that
// allocated reaches a safepoint. That one then calls next, and waits.
func collectAfterALargeAllocation(t *testing.T, next func(*gcengine.Mutator)) gcengine.Stats {
	t.Helper()
	h := heaptest.Open(t, gcengine.Config{Collector: "markcompact"})
	heaptest.Run(t, h, func(m *gcengine.Mutator) {
		m.NewArray(defineBytes(m), 2<<20)
		collected := heaptest.Go(t, h, (*gcengine.Mutator).Collect)
		stopWanted(h)
		next(m)
		m.Block(gcengine.Nil, collected)
	})
	return h.Stats()
}

func TestNobodyWaitsInAPauseForALargeAllocation(t *testing.T) {
	if stalls := collectAfterALargeAllocation(t, func(*gcengine.Mutator) {}).Stalls; len(stalls) != 1 || stalls[0].Name != "long-call" {
		t.Errorf("the stalls are %v, want the collecting thread's", stalls)
	}
}

func TestAThreadThatEndsALongCallReportsItsResumeDelay(t *testing.T) {
	if delays := collectAfterALargeAllocation(t, (*gcengine.Mutator).Poll).ResumeDelays; len(delays) != 1 {
		t.Errorf("the delays are %v, want one", delays)
	}
}

const patience = 20 * time.Second

func TestOverlappingLongCallsDoNotStarveTheCollector(t *testing.T) {
	everyRealCollector(t, func(t *testing.T, collector string) {
		h := heaptest.Open(t, gcengine.Config{Collector: collector})
		var done atomic.Bool
		var filling sync.WaitGroup
		for range 3 {
			filling.Add(1)
			defer heaptest.Go(t, h, func(m *gcengine.Mutator) {
				const slots = 5000
				cell := defineCell(m)
				m.Push(m.NewArray(defineArray(m), slots))
				filling.Done()
				for n := uint64(0); !done.Load(); n++ {
					value := newCell(m, cell, n)
					if m.Fill(m.Peek(), 0, slots, value); m.Load(m.Peek(), slots-1) != value || m.Word(value, number) != n {
						t.Error("an object moved or died in Fill")
						return
					}
				}
			})()
		}
		filling.Wait()
		heaptest.Run(t, h, func(m *gcengine.Mutator) {
			defer done.Store(true)
			for range 5 {
				m.Collect()
			}
		})
	})
}

// BenchmarkPausesBesideLongCalls reports the longest time to safepoint of the
// collections beside a mutator that copies and fills 8 million slots.
func BenchmarkPausesBesideLongCalls(b *testing.B) {
	const slots = 8 << 20
	for _, collector := range []string{"sgen", "g1", "zgc"} {
		b.Run(collector, func(b *testing.B) {
			h := heaptest.Open(b, gcengine.Config{Collector: collector, HeapSize: 512 << 20})
			var done atomic.Bool
			began := make(chan struct{})
			wait := heaptest.Go(b, h, func(m *gcengine.Mutator) {
				cell := defineCell(m)
				m.Push(m.NewArray(defineArray(m), slots))
				for close(began); !done.Load(); m.Poll() {
					value := m.New(cell)
					m.Fill(m.Peek(), 0, slots, value)
					m.Poll()
					m.Copy(m.Peek(), 1, m.Peek(), 0, slots-1)
				}
			})
			<-began
			heaptest.Run(b, h, func(m *gcengine.Mutator) {
				for b.Loop() {
					m.Collect()
				}
			})
			done.Store(true)
			wait()
			longest := slices.MaxFunc(h.Stats().Pauses, func(a, b gcengine.Pause) int { return int(a.ToSafepoint - b.ToSafepoint) })
			b.ReportMetric(float64(longest.ToSafepoint.Microseconds()), "max-µs-to-safepoint")
		})
	}
}
