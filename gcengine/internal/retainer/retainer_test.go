package retainer_test

import (
	"fmt"
	"maps"
	"strings"
	"testing"

	"github.com/gcfarm/gcfarm/gcengine"
	"github.com/gcfarm/gcfarm/gcengine/internal/mem"
	"github.com/gcfarm/gcfarm/gcengine/internal/retainer"
	"github.com/gcfarm/gcfarm/gcengine/internal/testing/heaptest"
	"github.com/gcfarm/gcfarm/gcengine/workload"
)

func eachCollector(t *testing.T, test func(t *testing.T, collector string)) {
	for _, c := range gcengine.Collectors() {
		t.Run(c.Name, func(t *testing.T) { test(t, c.Name) })
	}
}

func newProfiler(h *gcengine.Heap) *retainer.Profiler {
	return retainer.New(heaptest.Core(h), func(mem.Addr) string { return "g" })
}

// expect takes a census, and compares the objects in each set.
func expect(t *testing.T, p *retainer.Profiler, m *gcengine.Mutator, want map[string]int64) {
	t.Helper()
	got := map[string]int64{}
	for _, set := range p.Take(heaptest.Thread(m)).Sets {
		got[strings.Join(set.Labels, ",")] = set.Objects
	}
	if !maps.Equal(got, want) {
		t.Errorf("the census has %v, want %v", got, want)
	}
}

func defineLink(m *gcengine.Mutator) gcengine.Type {
	return m.Define(gcengine.TypeSpec{Name: "link", Refs: 2})
}

// pushList puts a list of n objects on the stack.
func pushList(m *gcengine.Mutator, link gcengine.Type, n int) {
	list := gcengine.Nil
	for range n {
		list = m.NewPair(link, list, gcengine.Nil)
	}
	m.Push(list)
}

func pushFrames(m *gcengine.Mutator, link gcengine.Type, n int) {
	for range n {
		m.Enter(3).Set(1, m.New(link))
	}
}

func TestStackAndContainer(t *testing.T) {
	eachCollector(t, func(t *testing.T, collector string) {
		h := heaptest.New(t, collector)
		p := newProfiler(h)
		heaptest.Run(t, h, func(m *gcengine.Mutator) {
			pushList(m, defineLink(m), 2)
			container := m.New(m.Define(gcengine.TypeSpec{Name: "C", Refs: 1, Retainer: true}))
			m.Store(container, 0, m.Load(m.Peek(), 0))
			global := m.NewGlobal("g", container)
			expect(t, p, m, map[string]int64{"thread-1": 1, "C,thread-1": 1, "global g": 1})

			// Nothing carries over, and what a remembered set holds is no root.
			m.Collect()
			young := m.New(defineLink(m))
			m.Store(m.Pop(), 1, young)
			expect(t, p, m, map[string]int64{"C": 1, "global g": 1})
			m.Release(global)
			expect(t, p, m, map[string]int64{})
		})
	})
}

func TestBlockedAndFinishedThreads(t *testing.T) {
	eachCollector(t, func(t *testing.T, collector string) {
		h := heaptest.New(t, collector)
		p := newProfiler(h)
		heaptest.Run(t, h, func(m *gcengine.Mutator) {
			link, blocked, release := defineLink(m), make(chan struct{}), make(chan struct{})
			wait := heaptest.Go(t, h, func(m *gcengine.Mutator) {
				pushList(m, link, 5)
				pushList(m, link, 7)
				m.Block(m.Pop(), func() { close(blocked); <-release })
			})
			m.Block(gcengine.Nil, func() { <-blocked })
			expect(t, p, m, map[string]int64{"thread-2": 12})
			close(release)
			m.Block(gcengine.Nil, wait)
			expect(t, p, m, map[string]int64{})
		})
	})
}

func TestFinalizationAndQueues(t *testing.T) {
	eachCollector(t, func(t *testing.T, collector string) {
		h := heaptest.New(t, collector)
		if !heaptest.Collects(h) {
			t.Skip("nothing is ever finalized")
		}
		p := newProfiler(h)
		heaptest.Run(t, h, func(m *gcengine.Mutator) {
			pushList(m, defineLink(m), 3)
			obj := m.New(m.Define(gcengine.TypeSpec{Name: "file", Refs: 1, Finalizer: func(*gcengine.Mutator, gcengine.Ref) {}}))
			m.Store(obj, 0, m.Pop())
			m.Push(m.NewReference(gcengine.Soft, obj, gcengine.Nil, gcengine.Nil))
			expect(t, p, m, map[string]int64{"thread-1": 1, "SYSTEM": 4})
			m.Pop()
			m.Collect()
			expect(t, p, m, map[string]int64{"SYSTEM": 4})
			m.RunFinalizers()
			expect(t, p, m, map[string]int64{})
		})
	})
}

func TestStrongTogglesAreRoots(t *testing.T) {
	h := heaptest.New(t, "sgen")
	p := newProfiler(h)
	heaptest.Run(t, h, func(m *gcengine.Mutator) {
		verdict := gcengine.ToggleStrong
		m.SetToggler(func(gcengine.Peer) gcengine.Toggle { return verdict })
		pushList(m, defineLink(m), 3)
		m.AddToggle(m.Pop())
		m.CollectYoung()
		expect(t, p, m, map[string]int64{"SYSTEM": 3})
		verdict = gcengine.ToggleWeak
		m.Collect()
		expect(t, p, m, map[string]int64{})
	})
}

func TestLongListAndDeepStack(t *testing.T) {
	objects, frames, heapSize := 1_000_000, 100_000, int64(128<<20)
	if mem.Race {
		objects, frames, heapSize = 20_000, 10_000, heaptest.HeapSize
	}
	eachCollector(t, func(t *testing.T, collector string) {
		h := heaptest.Open(t, gcengine.Config{Collector: collector, HeapSize: heapSize})
		p := newProfiler(h)
		heaptest.Run(t, h, func(m *gcengine.Mutator) {
			link := defineLink(m)
			pushList(m, link, objects)
			m.NewHandle(m.Pop())
			pushFrames(m, link, frames)
			expect(t, p, m, map[string]int64{"SYSTEM": int64(objects), "thread-1": int64(frames)})
		})
	})
}

func TestCensusLeavesTheHeapAsItWas(t *testing.T) {
	eachCollector(t, func(t *testing.T, collector string) {
		h := heaptest.New(t, collector)
		core, p := heaptest.Core(h), newProfiler(h)
		heaptest.Run(t, h, func(m *gcengine.Mutator) {
			pushList(m, defineLink(m), 1000)
			if core.Plan.Pins {
				m.PushAmbiguous(uint64(m.Peek()) + 9)
			}
			thread := heaptest.Thread(m)
			state := func() map[string]string {
				counters := core.Report()
				maps.DeleteFunc(counters, func(name string, _ int64) bool { return strings.HasPrefix(name, "metadata.") })
				return map[string]string{
					"counters": fmt.Sprint(counters, core.Collector.Used()), "buffers": fmt.Sprint(thread.Buffer(), thread.Cells),
					"objects": string(core.Memory.Bytes(core.Objects.Start, core.Objects.Size())),
				}
			}
			before := state()
			expect(t, p, m, map[string]int64{"thread-1": 1000})
			for part, after := range state() {
				if before[part] != after {
					t.Errorf("the %s have changed", part)
				}
			}
		})
		if stats := h.Stats(); len(stats.Pauses) != 0 || len(stats.Inspections) != 1 {
			t.Errorf("%d pauses and %d inspections, want 0 and 1", len(stats.Pauses), len(stats.Inspections))
		}
	})
}

// The threads here take censuses in every phase of a concurrent collector, of a
// graph whose size is known and which is moving all the time.
func TestCensusesDuringCollections(t *testing.T) {
	const lists, length = 64, 40
	eachCollector(t, func(t *testing.T, collector string) {
		options := map[string]string{"sgen": "major=marksweep-conc", "g1": "ihop=1%"}[collector]
		h := heaptest.New(t, collector, "stress=64KiB", options)
		p := newProfiler(h)
		churn := func(m *gcengine.Mutator) {
			link, thread := defineLink(m), heaptest.Thread(m)
			name := "table of " + thread.Name
			m.Push(m.NewArray(m.Define(gcengine.TypeSpec{Name: name, Layout: gcengine.RefArray, Retainer: true}), lists))
			for i := range lists + heaptest.Scale(640) {
				pushList(m, link, length)
				list, slot := m.Pop(), i
				if i >= lists {
					slot = i * i % lists // some lists stay, and grow old
				}
				m.Store(m.Peek(), slot, list)
				if i < lists || i%5 != 0 {
					continue
				}
				want := int64(lists * length)
				if thread.Heap.Plan.Pins {
					pushList(m, link, 3)
					m.PushAmbiguous(uint64(m.Pop()) + 13)
				}
				got := map[string]int64{}
				for _, set := range p.Take(thread).Sets {
					got[strings.Join(set.Labels, ",")] = set.Objects
				}
				onStack := int64(1)
				if thread.Heap.Plan.Pins {
					m.PopAmbiguous()
					onStack += 3
				}
				if got[name] != want || got[thread.Name] != onStack {
					t.Errorf("step %d: the census has %v, want %d in %s and %d in %s", i, got, want, name, onStack, thread.Name)
					return
				}
			}
		}
		waits := []func(){heaptest.Go(t, h, churn), heaptest.Go(t, h, churn)}
		for _, wait := range waits {
			wait()
		}
	})
}

func runProfiled(t *testing.T, collector, name, params, options string) []gcengine.Census {
	t.Helper()
	w, err := workload.Find(name)
	if err != nil {
		t.Fatal(err)
	}
	in, err := w.Prepare(heaptest.Options(params))
	if err != nil {
		t.Fatal(err)
	}
	h := heaptest.Open(t, gcengine.Config{Collector: collector, Options: heaptest.Options(options), Verify: heaptest.Verify, ProfileRetainers: true})
	for range 2 {
		if err := h.Reset(); err != nil {
			t.Fatal(err)
		}
		result, err := in.Run(h, true)
		if want, _ := in.Checksum(); err != nil || result.Checksum != want {
			t.Fatalf("checksum %d, want %d; error %v", result.Checksum, want, err)
		}
	}
	return h.Censuses()
}

func bytesOf(census gcengine.Census, label string) int64 {
	for _, set := range census.Sets {
		if len(set.Retainers) == 1 && set.Retainers[0] == label {
			return set.Bytes
		}
	}
	return 0
}

func TestLeakIsFound(t *testing.T) {
	if testing.Short() {
		t.Skip("it runs a whole workload on one thread")
	}
	const params = "requests=10000 sessions=64 size=256 "
	eachCollector(t, func(t *testing.T, collector string) {
		censuses := runProfiled(t, collector, "leak", params+"leak-every=5", "retainer-interval=256KiB")
		// The round allocates 4.2 MiB.
		if len(censuses) < 14 || len(censuses) > 17 {
			t.Fatalf("%d censuses, want about 16", len(censuses))
		}
		for i, census := range censuses {
			if census.Sets[0].Retainers[0] != "leak.Listeners" || census.Sets[0].Types[0].Type != "leak.Buffer" || bytesOf(census, "global listeners") != 24 {
				t.Fatalf("census %d is %+v", i, census)
			}
			if i > 0 && (bytesOf(census, "leak.Listeners") <= bytesOf(censuses[i-1], "leak.Listeners") || census.At <= censuses[i-1].At) {
				t.Errorf("census %d has not grown", i)
			}
		}
		mended := runProfiled(t, collector, "leak", params+"leak-every=0", "")
		if last := mended[len(mended)-1]; last.Sets[0].Retainers[0] != "leak.Sessions" || last.AllocatedBytes < 3<<20 || len(mended) > 40 {
			t.Errorf("without the leak, the last of %d censuses is %+v", len(mended), last)
		}
	})
}

func BenchmarkCensus(b *testing.B) {
	for _, c := range []struct {
		name  string
		build func(*gcengine.Mutator, gcengine.Type, int)
		sizes []int
	}{{"list", pushList, []int{1_000_000, 10_000_000}}, {"frames", pushFrames, []int{10_000, 100_000}}} {
		for _, n := range c.sizes {
			b.Run(fmt.Sprintf("%s/%d", c.name, n), func(b *testing.B) {
				h := heaptest.Open(b, gcengine.Config{Collector: "nogc", HeapSize: 256 << 20})
				p := newProfiler(h)
				heaptest.Run(b, h, func(m *gcengine.Mutator) {
					c.build(m, defineLink(m), n)
					for b.Loop() {
						if got := p.Take(heaptest.Thread(m)).Sets[0].Objects; got != int64(n) {
							b.Fatalf("the census has %d objects", got)
						}
					}
				})
				b.ReportMetric(float64(b.Elapsed())/float64(b.N*n), "ns/object")
			})
		}
	}
}
