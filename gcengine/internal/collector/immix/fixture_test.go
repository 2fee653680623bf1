package immix_test

import (
	"slices"
	"testing"

	"github.com/gcfarm/gcfarm/gcengine"
	"github.com/gcfarm/gcfarm/gcengine/internal/testing/heaptest"
)

const (
	lineSize  = 256
	blockSize = 32 << 10
	// A cell has two references and a number, and an eighth of a line.
	number       = 2
	cellSize     = 32
	cellsPerLine = lineSize / cellSize
)

// world is a mutator with a few types.
type world struct {
	*gcengine.Mutator
	t                  *testing.T
	heap               *gcengine.Heap
	cell, array, bytes gcengine.Type
}

func inWorld(t *testing.T, h *gcengine.Heap, body func(w world)) {
	t.Helper()
	heaptest.Run(t, h, func(m *gcengine.Mutator) {
		body(world{
			Mutator: m, t: t, heap: h,
			cell:  m.Define(gcengine.TypeSpec{Name: "Cell", Refs: 2, Words: 1}),
			array: m.Define(gcengine.TypeSpec{Name: "Array", Layout: gcengine.RefArray}),
			bytes: m.Define(gcengine.TypeSpec{Name: "Bytes", Layout: gcengine.RawArray}),
		})
	})
}

// inBoth runs a subtest on a verified heap of each collector.
func inBoth(t *testing.T, options string, body func(w world)) {
	for _, collector := range []string{"immix", "sticky-immix"} {
		t.Run(collector, func(t *testing.T) {
			inWorld(t, heaptest.Open(t, gcengine.Config{Collector: collector, HeapSize: heapSize, Options: heaptest.Options(options), Verify: heaptest.Verify}), body)
		})
	}
}

const heapSize = 2 << 20

func (w world) newCell(n int) gcengine.Ref {
	obj := w.New(w.cell)
	w.SetWord(obj, number, uint64(n))
	return obj
}

// scatter allocates cells, and returns a list of one in every so many of them.
func (w world) scatter(cells, every int) gcengine.Root {
	list := w.NewHandle(gcengine.Nil)
	for i := range cells {
		if obj := w.newCell(i / every); i%every == 0 {
			w.Store(obj, 0, w.Get(list))
			w.Set(list, obj)
		}
	}
	return list
}

// addresses checks a list from scatter, and returns its cells, oldest first.
func (w world) addresses(list gcengine.Root) (cells []gcengine.Ref) {
	w.t.Helper()
	for obj := w.Get(list); obj != gcengine.Nil; obj = w.Load(obj, 0) {
		cells = append(cells, obj)
	}
	slices.Reverse(cells)
	for i, obj := range cells {
		if n := w.Word(obj, number); n != uint64(i) {
			w.t.Fatalf("cell %d of the list has the number %d", i, n)
		}
	}
	return cells
}

// moved counts the cells of a list that are no longer where they were.
func (w world) moved(list gcengine.Root, before []gcengine.Ref) (n int) {
	w.t.Helper()
	for i, obj := range w.addresses(list) {
		if obj != before[i] {
			n++
		}
	}
	return n
}

func (w world) counter(name string) int64 { return heaptest.Counter(w.t, w.heap, "immix."+name) }

func (w world) wantCounter(name string, want int64) {
	w.t.Helper()
	if got := w.counter(name); got != want {
		w.t.Errorf("immix.%s is %d, want %d", name, got, want)
	}
}
