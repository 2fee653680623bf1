package eventlog_test

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/gcfarm/gcfarm/gcengine"
	"github.com/gcfarm/gcfarm/gcengine/internal/testing/heaptest"
	"github.com/gcfarm/gcfarm/gcengine/workload"
)

// read returns the events of a file, which must end with the given error.
func read(t *testing.T, path string, end error) (events []gcengine.Event) {
	t.Helper()
	file, err := os.Open(path)
	if err != nil {
		t.Fatal(err)
	}
	defer file.Close()
	r, err := gcengine.NewEventReader(file)
	for err == nil {
		var e gcengine.Event
		if e, err = r.Next(); err == nil {
			events = append(events, e)
		}
	}
	if !errors.Is(err, end) {
		t.Fatalf("the log ends with %v, want %v", err, end)
	}
	return events
}

// open returns a heap that the caller closes, and the path of its log.
func open(tb testing.TB, collector, options string) (*gcengine.Heap, string) {
	path := filepath.Join(tb.TempDir(), "log")
	h, err := gcengine.New(gcengine.Config{Collector: collector, HeapSize: heaptest.HeapSize, Options: heaptest.Options(options), EventLog: path})
	if err != nil {
		tb.Fatal(err)
	}
	tb.Cleanup(func() { h.Close() })
	return h, path
}

func closeAndRead(t *testing.T, h *gcengine.Heap, path string) []gcengine.Event {
	t.Helper()
	if err := h.Close(); err != nil {
		t.Fatal(err)
	}
	return read(t, path, io.EOF)
}

func prepare(tb testing.TB, name, params string) *workload.Instance {
	w, err := workload.Find(name)
	if err != nil {
		tb.Fatal(err)
	}
	in, err := w.Prepare(heaptest.Options(params))
	if err != nil {
		tb.Fatal(err)
	}
	return in
}

func eachCollector(t *testing.T, test func(t *testing.T, collector string)) {
	for _, c := range gcengine.Collectors() {
		t.Run(c.Name, func(t *testing.T) { test(t, c.Name) })
	}
}

func TestTheLogAgreesWithTheStatistics(t *testing.T) {
	eachCollector(t, func(t *testing.T, collector string) {
		h, path := open(t, collector, "stress=256KiB")
		in := prepare(t, "leak", "requests=4000 sessions=64 size=256 threads=2")
		if _, err := in.Run(h, false); err != nil {
			t.Fatal(err)
		}
		if err := h.Reset(); err != nil {
			t.Fatal(err)
		}
		if _, err := in.Run(h, false); err != nil {
			t.Fatal(err)
		}
		heaptest.Run(t, h, (*gcengine.Mutator).Collect)
		stats, collects := h.Stats(), heaptest.Collects(h)

		var pauses []gcengine.Pause
		var start time.Duration
		count := map[string]int{}
		for _, e := range closeAndRead(t, h, path) {
			if e.Round != 2 {
				continue
			}
			switch count[e.Kind]++; e.Kind {
			case "round":
				start = e.At
			case "pause":
				span := gcengine.Span{Name: e.Name, Start: e.At - start, Duration: e.Duration}
				pauses = append(pauses, gcengine.Pause{Span: span, ToSafepoint: e.ToSafepoint, CPU: e.CPU})
			}
		}
		// A concurrent collector may go on between Stats and Close.
		if n := len(stats.Pauses); len(pauses) < n || !slices.Equal(pauses[:n], stats.Pauses) || collects != (n > 0) {
			t.Errorf("the log has the pauses\n%v\nand the statistics\n%v", pauses, stats.Pauses)
		}
		if count["thread-start"] != 3 || count["thread-end"] != 3 || count["allocate"] != 0 ||
			count["stall"] != len(stats.Stalls) || int64(count["collection-end"]) < stats.Collections {
			t.Errorf("the log has %v, and the statistics %d stalls and %d collections", count, len(stats.Stalls), stats.Collections)
		}
	})
}

// Replaying the allocations and copies must lead to where each object really is.
func TestObjectEventsTrackEveryObject(t *testing.T) {
	const kept, spacing = 500, 12
	eachCollector(t, func(t *testing.T, collector string) {
		h, path := open(t, collector, "event-level=object stress=128KiB")
		collects, pins := heaptest.Collects(h), heaptest.Core(h).Plan.Pins
		var want [kept]uint64
		heaptest.Run(t, h, func(m *gcengine.Mutator) {
			node := m.Define(gcengine.TypeSpec{Name: "node", Words: 9})
			m.Push(m.NewArray(m.Define(gcengine.TypeSpec{Name: "table", Layout: gcengine.RefArray}), kept))
			for i := range kept * spacing {
				obj := m.New(node)
				if i%spacing == 0 {
					m.Store(m.Peek(), i/spacing, obj)
				}
			}
			if pins {
				m.PushAmbiguous(uint64(m.New(m.Define(gcengine.TypeSpec{Name: "pinned", Words: 2}))) + 9)
			}
			weak := m.NewReference(gcengine.Weak, m.New(m.Define(gcengine.TypeSpec{Name: "dead"})), gcengine.Nil, gcengine.Nil)
			m.NewHandle(weak)
			m.Collect()
			m.Collect()
			for i := range want {
				want[i] = uint64(m.Load(m.Peek(), i))
			}
		})

		numberAt, nodes := map[uint64]int{}, 0
		var pinned, cleared bool
		for _, e := range closeAndRead(t, h, path) {
			switch {
			case e.Kind == "thread-end":
				for i, address := range want {
					if numberAt[address] != 1+i*spacing {
						t.Fatalf("the log has node %d at %#x, want %d", numberAt[address], address, 1+i*spacing)
					}
				}
			case e.Kind == "allocate" && e.Name == "node" && e.Bytes == 80:
				nodes++
				numberAt[e.Address] = nodes
			case e.Kind == "copy":
				numberAt[e.Target] = numberAt[e.Address]
			}
			pinned = pinned || e.Kind == "pin" && e.Name == "stack" && e.Bytes == 24
			cleared = cleared || e.Kind == "cleared" && e.Name == "WeakReference" && e.Target != 0
		}
		if nodes != kept*spacing || cleared != collects || pinned != (pins && collects) {
			t.Errorf("the log has %d of %d nodes; a pin: %v; a cleared reference: %v", nodes, kept*spacing, pinned, cleared)
		}
	})
}

func TestAFatalErrorIsWrittenAtOnce(t *testing.T) {
	eachCollector(t, func(t *testing.T, collector string) {
		h, path := open(t, collector, "")
		if _, err := prepare(t, "leak", "leak-every=1 size=4096").Run(h, false); !errors.Is(err, gcengine.ErrOutOfMemory) {
			t.Fatal(err)
		}
		if !slices.ContainsFunc(read(t, path, gcengine.ErrLogCut), func(e gcengine.Event) bool {
			return e.Kind == "failure" && strings.Contains(e.Name, "out of memory")
		}) {
			t.Error("the log of the open heap lacks the failure")
		}
	})
}

// The files in testdata were written by released versions, and must never change.
func TestReleasedLogsStayReadable(t *testing.T) {
	var got strings.Builder
	for _, e := range read(t, filepath.Join("testdata", "version1.events"), io.EOF) {
		fmt.Fprintln(&got, e.Number, e.Repeated, e.Round, e.Thread, e.Kind, e.Name, int64(e.At), int64(e.Duration),
			int64(e.ToSafepoint), int64(e.CPU), e.Collection, e.Bytes, e.Address, e.Target)
	}
	want, err := os.ReadFile(filepath.Join("testdata", "version1.txt"))
	if err != nil || got.String() != string(want) {
		t.Errorf("the log reads as\n%s\nerror: %v", &got, err)
	}
}

// BenchmarkCost reports the time of a workload with a log over that without. The
// two take turns, and the figure is the median over the pairs.
func BenchmarkCost(b *testing.B) {
	for _, collector := range []string{"semispace", "sgen", "g1", "zgc"} {
		b.Run(collector, func(b *testing.B) {
			in := prepare(b, "gcbench", "depth=14")
			var heaps [2]*gcengine.Heap
			for i, path := range []string{"", filepath.Join(b.TempDir(), "log")} {
				heaps[i] = heaptest.Open(b, gcengine.Config{Collector: collector, HeapSize: 32 << 20, EventLog: path})
			}
			var ratios []float64
			for turn := 0; b.Loop(); turn++ {
				var times [2]time.Duration
				for _, i := range []int{turn % 2, 1 - turn%2} {
					if err := heaps[i].Reset(); err != nil {
						b.Fatal(err)
					}
					start := time.Now()
					if _, err := in.Run(heaps[i], false); err != nil {
						b.Fatal(err)
					}
					times[i] = time.Since(start)
				}
				ratios = append(ratios, float64(times[1])/float64(times[0]))
			}
			slices.Sort(ratios)
			b.ReportMetric(ratios[len(ratios)/2], "logged/plain")
		})
	}
}
