package immix_test

import (
	"errors"
	"testing"

	"github.com/gcfarm/gcfarm/gcengine"
	"github.com/gcfarm/gcfarm/gcengine/internal/mem"
	"github.com/gcfarm/gcfarm/gcengine/internal/testing/conformance"
	"github.com/gcfarm/gcfarm/gcengine/internal/testing/heaptest"
	"github.com/gcfarm/gcfarm/gcengine/internal/testing/modeltest"
)

// The engine's own suites cover the default options in a roomy heap.
func TestModel(t *testing.T) {
	const counters = "immix.recycled_blocks immix.overflow_bytes "
	for name, v := range map[string]struct{ collector, options, counters string }{
		"always":        {"immix", "defrag=always gc-threads=4", "immix.defrag_collections immix.evacuated_bytes"},
		"off":           {"immix", "defrag=off", ""},
		"sticky-always": {"sticky-immix", "defrag=always gc-threads=4", "immix.defrag_collections immix.young immix.full immix.logged_objects"},
	} {
		if mem.Race && name != "sticky-always" {
			continue // that one has all the races of the others
		}
		t.Run(name, func(t *testing.T) {
			modeltest.Matrix(t, modeltest.Config{
				Collector: v.collector, Options: v.options, HeapSize: heapSize, Garbage: int64(heaptest.Scale(heapSize)), StrayWords: name != "off",
				Inspect: heaptest.Tally(t, counters+v.counters),
			})
		})
	}
}

func TestConformanceWhileDefragmenting(t *testing.T) {
	add := heaptest.Tally(t, "immix.evacuated_bytes")
	conformance.Run(t, conformance.Config{
		Collector: "immix", Options: "defrag=always gc-threads=3", Workloads: []string{"cache", "pinned-io", "graph"}, Threads: 2, Stress: 8,
		Inspect: func(t *testing.T, _ string, h *gcengine.Heap) { add(t, h) },
	})
}

func TestAllocationFillsHolesBeforeFreeBlocks(t *testing.T) {
	inBoth(t, "", func(w world) {
		const blocks = 3
		kept := w.addresses(w.scatter(blocks*blockSize/cellSize, 2*cellsPerLine))
		w.Collect()
		if used := w.heap.Stats().UsedBytes; used != blocks*blockSize/2 {
			w.t.Errorf("%d bytes are in use, though every other line of %d blocks is free", used, blocks)
		}
		for i := range len(kept) * cellsPerLine {
			if obj, want := w.New(w.cell), kept[i/cellsPerLine]+lineSize+gcengine.Ref(i%cellsPerLine*cellSize); obj != want {
				w.t.Fatalf("cell %d is at %#x, not at %#x", i, obj, want)
			}
		}
		w.wantCounter("recycled_blocks", blocks)
	})
}

func TestALongObjectOverflowsAndLeavesTheHole(t *testing.T) {
	inBoth(t, "", func(w world) {
		w.scatter(blockSize/cellSize, 4*cellsPerLine)
		w.Collect()
		first := w.New(w.cell)
		long := w.NewArray(w.bytes, 1000)
		if second := w.New(w.cell); second != first+cellSize || long/blockSize == first/blockSize {
			w.t.Errorf("two cells are at %#x and %#x, and the array between them at %#x", first, second, long)
		}
		w.Collect()
		w.wantCounter("overflow_bytes", 1008)
	})
}

func TestLongObjectsAloneTakeOverTheBuffer(t *testing.T) {
	inBoth(t, "", func(w world) {
		const size, n = 1024, 500
		w.New(w.cell)
		for range n {
			w.NewArray(w.bytes, size+16)
		}
		if w.Collect(); w.counter("overflow_bytes") > size*n/10 {
			w.t.Errorf("%d of %d bytes overflowed", w.counter("overflow_bytes"), size*n)
		}
	})
}

func TestDefragmentationMovesAllButThePinned(t *testing.T) {
	inBoth(t, "defrag=always", func(w world) {
		list := w.scatter(8*blockSize/cellSize, cellsPerLine)
		before := w.addresses(list)
		w.Pin(before[3])
		w.PushAmbiguous(uint64(before[500]) + 17)
		w.Collect()
		if after := w.addresses(list); after[3] != before[3] || after[500] != before[500] || w.moved(list, before) != len(before)-2 {
			w.t.Errorf("%d of %d cells moved, of which two are pinned", w.moved(list, before), len(before))
		}
		w.wantCounter("defrag_collections", 1)
		w.wantCounter("evacuated_bytes", int64(len(before)-2)*cellSize)
		if used := w.heap.Stats().UsedBytes; used > blockSize+4*lineSize {
			w.t.Errorf("%d bytes are in use for %d live ones", used, len(before)*cellSize)
		}
	})
}

func TestBlocksWithTheMostHolesGoFirst(t *testing.T) {
	inBoth(t, "", func(w world) {
		// A block of each list has 64 cells, but only one of them has holes between.
		const cells = blockSize / cellSize
		var packed []gcengine.Root
		for range 30 {
			packed = append(packed, w.scatter(64, 1))
			w.scatter(cells-64, cells)
		}
		holed := w.scatter(31*cells, 2*cellsPerLine)
		w.Collect()
		before, packedBefore := w.addresses(holed), w.addresses(packed[0])
		w.Collect()
		if w.moved(holed, before) == 0 || w.moved(packed[0], packedBefore) > 0 {
			w.t.Errorf("%d cells left blocks with many holes, and %d one with few", w.moved(holed, before), w.moved(packed[0], packedBefore))
		}
	})
}

func TestADenseHeapIsNotDefragmented(t *testing.T) {
	inBoth(t, "", func(w world) {
		w.scatter(heapSize/4*3/cellSize, 1)
		w.Collect()
		w.Collect()
		w.wantCounter("defrag_collections", 0)
	})
}

// With a survivor on every line there is no hole, and only evacuation makes room.
func TestSparseSurvivorsDoNotFillTheHeap(t *testing.T) {
	const cells = 6 * heapSize / cellSize
	for options, want := range map[string]error{"defrag=auto": nil, "defrag=off": gcengine.ErrOutOfMemory} {
		h := heaptest.Open(t, gcengine.Config{Collector: "immix", HeapSize: heapSize, Options: heaptest.Options(options)})
		err := h.Run(func(m *gcengine.Mutator) error {
			w := world{Mutator: m, t: t, cell: m.Define(gcengine.TypeSpec{Name: "Cell", Refs: 2, Words: 1})}
			if list := w.scatter(cells, cellsPerLine); len(w.addresses(list)) != cells/cellsPerLine {
				t.Error("the list has lost cells")
			}
			return nil
		})
		if moved := heaptest.Counter(t, h, "immix.evacuated_bytes"); !errors.Is(err, want) || (moved > 0) != (want == nil) {
			t.Errorf("%s: got %v after moving %d bytes, want %v", options, err, moved, want)
		}
	}
}

func TestAStrayWordDoesNotReviveTheDeadOnAMarkedLine(t *testing.T) {
	inBoth(t, "", func(w world) {
		w.NewHandle(w.newCell(1))
		dead := w.newCell(2)
		w.Collect()
		w.PushAmbiguous(uint64(dead))
		w.Collect()
		if pinned, ok := w.heap.Stats().Counters["pins.stack.objects"]; ok {
			w.t.Errorf("%d objects were pinned", pinned)
		}
	})
}

// Every worker meets the same objects, while some are copied and others marked.
func TestWorkersRaceForSharedObjects(t *testing.T) {
	inBoth(t, "defrag=always gc-threads=4", func(w world) {
		const arrays = 8
		cells := heaptest.Scale(10000)
		f := w.Enter(arrays)
		for a := range arrays {
			f.Set(a, w.NewArray(w.array, cells))
		}
		for round := range 4 {
			for i := range cells {
				obj := w.newCell(i)
				for a := range arrays {
					w.Store(f.Get(a), i, obj)
				}
			}
			if w.CollectYoung(); round%2 == 1 {
				w.Collect()
			}
			for i := range cells * arrays {
				if obj := w.Load(f.Get(i/cells), i%cells); obj != w.Load(f.Get(0), i%cells) || w.Word(obj, number) != uint64(i%cells) {
					w.t.Fatalf("round %d: array %d has a copy of its own of cell %d", round, i/cells, i%cells)
				}
			}
		}
	})
}
