package gcengine_test

import (
	"errors"
	"runtime"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/gcfarm/gcfarm/gcengine"
	"github.com/gcfarm/gcfarm/gcengine/internal/testing/heaptest"
)

func TestNewNamesWhatIsWrong(t *testing.T) {
	for want, config := range map[string]gcengine.Config{
		`unknown collector "zcg"; the valid ones are nogc, `: {Collector: "zcg", HeapSize: 8 << 20},
		`unknown name "stres"`:                               {Collector: "semispace", HeapSize: 8 << 20, Options: heaptest.Options("stres=1m")},
		"gc-threads: 0 is below the minimum of 1":            {Collector: "semispace", HeapSize: 8 << 20, Options: heaptest.Options("gc-threads=0")},
		"a heap of 0B is below the minimum":                  {Collector: "semispace"},
		"above the maximum":                                  {Collector: "semispace", HeapSize: 1 << 50},
	} {
		if _, err := gcengine.New(config); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestOptionTablesAreSound(t *testing.T) {
	for _, c := range gcengine.Collectors() {
		seen := map[string]bool{}
		for _, o := range c.Options {
			if got, err := o.Normalize(o.Default); got != o.Default || o.Help == "" || seen[o.Name] {
				t.Errorf("%s: %s is listed twice, has no help, or has a default that normalizes to %q, %v", c.Name, o.Name, got, err)
			}
			seen[o.Name] = true
		}
	}
}

func fillHeap(m *gcengine.Mutator) error {
	cell, data := defineCell(m), defineBytes(m)
	for m.Push(gcengine.Nil); ; {
		payload := m.NewArray(data, 4000/heaptest.Scale(10))
		m.Push(m.NewPair(cell, m.Pop(), payload))
	}
}

func TestOutOfMemoryIsAnErrorAndTheHeapGoesOn(t *testing.T) {
	everyCollector(t, func(t *testing.T, collector string) {
		h := heaptest.New(t, collector)
		var kept gcengine.Root
		heaptest.Run(t, h, func(m *gcengine.Mutator) { kept = m.NewHandle(newCell(m, defineCell(m), 7)) })
		err := h.Run(fillHeap)
		if !errors.Is(err, gcengine.ErrOutOfMemory) || !strings.Contains(err.Error(), "8MiB") {
			t.Fatalf("got %v, want ErrOutOfMemory with the heap's size", err)
		}
		if allocated := h.Stats().AllocatedBytes; allocated < heaptest.HeapSize*2/5 || allocated > heaptest.HeapSize {
			t.Errorf("the heap was full after %d bytes", allocated)
		}
		heaptest.Run(t, h, func(m *gcengine.Mutator) {
			if heaptest.Collects(h) {
				m.NewArray(defineBytes(m), heaptest.HeapSize/8)
			}
			if got := m.Word(m.Get(kept), number); got != 7 {
				t.Errorf("the surviving object holds %d", got)
			}
		})
	})
}

func TestLeakedHandlesAreAnErrorAndTheHeapGoesOn(t *testing.T) {
	h := heaptest.Open(t, gcengine.Config{Collector: "marksweep"})
	var last gcengine.Root
	err := h.Run(func(m *gcengine.Mutator) error {
		for {
			last = m.NewHandle(gcengine.Nil)
		}
	})
	if !errors.Is(err, gcengine.ErrOutOfMemory) || !strings.Contains(err.Error(), "handles") {
		t.Fatalf("the error is %v", err)
	}
	heaptest.Run(t, h, func(m *gcengine.Mutator) {
		m.Release(last)
		m.NewHandle(gcengine.Nil)
	})
}

func TestThreadsRunOutOfMemoryTogether(t *testing.T) {
	everyCollector(t, func(t *testing.T, collector string) {
		h := heaptest.Open(t, gcengine.Config{Collector: collector})
		var threads sync.WaitGroup
		for range 3 {
			threads.Go(func() {
				if err := h.Run(fillHeap); !errors.Is(err, gcengine.ErrOutOfMemory) {
					t.Errorf("got %v, want ErrOutOfMemory", err)
				}
			})
		}
		threads.Wait()
	})
}

// TestSmallHeaps asks for a working heap or a clear refusal at every size, since
// the search for a workload's minimum heap tries them.
func TestSmallHeaps(t *testing.T) {
	everyRealCollector(t, func(t *testing.T, collector string) {
		for _, kib := range []int64{256, 300, 777, 1024, 2500} {
			h, err := gcengine.New(gcengine.Config{Collector: collector, HeapSize: kib << 10, Verify: heaptest.Verify})
			if err == nil {
				err = h.Run(func(m *gcengine.Mutator) error {
					data := defineBytes(m)
					for i := range heaptest.Scale(8 * int(kib)) {
						m.NewArray(data, i%512)
					}
					return fillHeap(m)
				})
				err = errors.Join(err, h.Close())
			}
			if !errors.Is(err, gcengine.ErrOutOfMemory) {
				t.Errorf("%d KiB: got %v, want ErrOutOfMemory", kib, err)
			}
		}
	})
}

func TestResetStartsEmpty(t *testing.T) {
	everyCollector(t, func(t *testing.T, collector string) {
		h := heaptest.New(t, collector)
		heaptest.Run(t, h, func(m *gcengine.Mutator) {
			data := defineBytes(m)
			for range 1000 {
				obj := m.NewArray(data, 1000)
				copy(m.Bytes(obj), strings.Repeat("x", 1000))
				m.NewHandle(obj)
			}
			m.Collect()
		})
		if s := h.Stats(); s.AllocatedBytes != 1000*1008 || s.UsedBytes < s.AllocatedBytes {
			t.Errorf("%d bytes allocated and %d used", s.AllocatedBytes, s.UsedBytes)
		}
		if err := h.Reset(); err != nil {
			t.Fatal(err)
		}
		if s := h.Stats(); s.AllocatedBytes+s.UsedBytes+s.Collections != 0 || len(s.Pauses) != 0 {
			t.Errorf("after Reset: %+v", s)
		}
		heaptest.Run(t, h, func(m *gcengine.Mutator) {
			data := defineBytes(m)
			for range 1000 {
				if got := strings.Trim(string(m.Bytes(m.NewArray(data, 1000))), "\x00"); got != "" {
					t.Fatalf("a new array holds %q", got)
				}
			}
		})
	})
}

func TestResetAndCloseNeedAnIdleHeap(t *testing.T) {
	h, err := gcengine.New(gcengine.Config{Collector: "semispace", HeapSize: 1 << 20})
	if err != nil {
		t.Fatal(err)
	}
	heaptest.Run(t, h, func(*gcengine.Mutator) {
		if h.Reset() == nil || h.Close() == nil {
			t.Error("Reset or Close succeeded under a running mutator")
		}
	})
	if err := errors.Join(h.Close(), h.Close()); err != nil {
		t.Fatal(err)
	}
	for _, err := range []error{h.Reset(), h.Run(func(*gcengine.Mutator) error { return nil })} {
		if err == nil || !strings.Contains(err.Error(), "closed") {
			t.Errorf("a closed heap gave %v", err)
		}
	}
}

func TestRunPassesOnErrorsAndPanics(t *testing.T) {
	h, mine := heaptest.New(t, "semispace"), errors.New("mine")
	if err := h.Run(func(*gcengine.Mutator) error { return mine }); !errors.Is(err, mine) {
		t.Errorf("got %v", err)
	}
	defer func() {
		if r := recover(); r != "boom" {
			t.Errorf("recovered %v", r)
		}
	}()
	_ = h.Run(func(*gcengine.Mutator) error { panic("boom") })
}

func TestPausesAreRecorded(t *testing.T) {
	everyRealCollector(t, func(t *testing.T, collector string) {
		h := heaptest.Open(t, gcengine.Config{Collector: collector, Options: heaptest.Options("stress=64KiB")})
		heaptest.Run(t, h, func(m *gcengine.Mutator) {
			for cell, n := defineCell(m), 0; n < 17<<16; n += 32 {
				m.New(cell)
			}
			m.Collect()
		})
		s := h.Stats()
		if forced := s.Counters["gc.stress"]; forced < 12 || forced > 17 || s.Collections < 2 || int64(len(s.Pauses)) < s.Collections {
			t.Errorf("stress forced %d collections; %d completed, with %d pauses", forced, s.Collections, len(s.Pauses))
		}
		for _, p := range s.Pauses {
			if p.Name == "" || p.Start < 0 || p.ToSafepoint > p.Duration || p.Start+p.Duration > s.Elapsed {
				t.Errorf("the pause %+v lies oddly in a round of %v", p, s.Elapsed)
			}
			if p.CPU > p.Duration*time.Duration(runtime.NumCPU()) {
				t.Errorf("the pause %+v took more CPU time than there was", p)
			}
		}
	})
}

func TestLockLetsItsHolderCollect(t *testing.T) {
	everyCollector(t, func(t *testing.T, collector string) {
		const threads, turns = 3, 10
		h := heaptest.New(t, collector)
		var mu sync.Mutex
		var cell gcengine.Type
		var count gcengine.Root
		heaptest.Run(t, h, func(m *gcengine.Mutator) { cell = defineCell(m); count = m.NewHandle(m.New(cell)) })
		var waits []func()
		for range threads {
			waits = append(waits, heaptest.Go(t, h, func(m *gcengine.Mutator) {
				for range turns {
					m.Lock(&mu)
					n := m.Word(m.Get(count), number)
					m.Collect()
					m.Set(count, newCell(m, cell, n+1))
					mu.Unlock()
				}
			}))
		}
		for _, wait := range waits {
			wait()
		}
		heaptest.Run(t, h, func(m *gcengine.Mutator) {
			if got := m.Word(m.Get(count), number); got != threads*turns {
				t.Errorf("the count is %d", got)
			}
		})
	})
}

func TestPinsHoldOrAreRefused(t *testing.T) {
	everyCollector(t, func(t *testing.T, collector string) {
		h := heaptest.New(t, collector)
		err := h.Run(func(m *gcengine.Mutator) error {
			obj := m.NewArray(defineBytes(m), 5)
			view, pin := m.Bytes(obj), m.Pin(obj)
			copy(view, "hello")
			weak := m.NewHandle(m.NewReference(gcengine.Weak, obj, gcengine.Nil, gcengine.Nil))
			m.CollectYoung()
			m.Collect()
			if m.Referent(m.Get(weak)) != obj || string(view) != "hello" {
				t.Errorf("the pinned array has moved or died, and reads %q", view)
			}
			m.Unpin(pin)
			if m.Collect(); heaptest.Collects(h) && m.Referent(m.Get(weak)) != gcengine.Nil {
				t.Error("the array outlived its pin")
			}
			return nil
		})
		if pins := heaptest.Core(h).Plan.Pins; pins && err != nil || !pins && !errors.Is(err, gcengine.ErrUnsupported) {
			t.Errorf("got %v", err)
		}
	})
}

func TestLongListsAndWideArrays(t *testing.T) {
	everyRealCollector(t, func(t *testing.T, collector string) {
		n := heaptest.Scale(50_000)
		heaptest.Run(t, heaptest.New(t, collector, "gc-threads=3"), func(m *gcengine.Mutator) {
			cell, f := defineCell(m), m.Enter(2)
			f.Set(0, m.NewArray(defineArray(m), n/2))
			for i := range n {
				f.Set(1, m.NewPair(cell, f.Get(1), gcengine.Nil))
				m.SetWord(f.Get(1), number, uint64(i))
				m.Store(f.Get(0), i/2, f.Get(1))
			}
			m.CollectYoung()
			m.Collect()
			for i, c := n-1, f.Get(1); i >= 0; i, c = i-1, m.Load(c, 0) {
				if m.Word(c, number) != uint64(i) || i%2 == 1 && m.Load(f.Get(0), i/2) != c {
					t.Fatalf("cell %d is wrong", i)
				}
			}
		})
	})
}
