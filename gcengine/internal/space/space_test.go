package space_test

import (
	"maps"
	"slices"
	"sync"
	"testing"

	"pgregory.net/rapid"

	_ "github.com/gcfarm/gcfarm/internal/testing/seeded"

	"github.com/gcfarm/gcfarm/gcengine"
	"github.com/gcfarm/gcfarm/gcengine/internal/mem"
	"github.com/gcfarm/gcfarm/gcengine/internal/object"
	"github.com/gcfarm/gcfarm/gcengine/internal/space"
	"github.com/gcfarm/gcfarm/gcengine/internal/testing/heaptest"
	"github.com/gcfarm/gcfarm/gcengine/internal/trace"
	"github.com/gcfarm/gcfarm/gcengine/internal/vm"
)

// emptyHeap returns a heap whose own collector leaves the memory alone.
func emptyHeap(t *testing.T, size int64) *vm.Heap {
	return heaptest.Core(heaptest.Open(t, gcengine.Config{Collector: "nogc", HeapSize: size}))
}

func expectDisjoint(t rapid.TB, bounds mem.Range, ranges []mem.Range) {
	sorted := slices.SortedFunc(slices.Values(ranges), func(a, b mem.Range) int { return int(a.Start) - int(b.Start) })
	for _, r := range sorted {
		if r.Start < bounds.Start || r.End > bounds.End {
			t.Fatalf("%#x overlaps another range or lies outside the space", r)
		}
		bounds.Start = r.End
	}
}

func TestBumpHandsOutEachByteOnce(t *testing.T) {
	bounds := mem.Range{Start: 4096, End: 1 << 20}
	var b space.Bump
	b.Reset(bounds, bounds.Start)
	var taken [4][]mem.Range
	var threads sync.WaitGroup
	for i := range taken {
		threads.Go(func() {
			for r := b.Take(8, 64); r.Size() > 0; r = b.Take(8, 64) {
				if b.Return(mem.Range{Start: r.Start + 8, End: r.End}) {
					r.End = r.Start + 8
				}
				taken[i] = append(taken[i], r)
			}
		})
	}
	threads.Wait()
	all, total := slices.Concat(taken[:]...), mem.Size(0)
	expectDisjoint(t, bounds, all)
	for _, r := range all {
		total += r.Size()
	}
	if total != bounds.Size() {
		t.Errorf("%d of %d bytes were handed out", total, bounds.Size())
	}
}

func TestPagesFailOnlyWhenNothingFits(t *testing.T) {
	h := emptyHeap(t, 300<<10)
	rapid.Check(t, func(t *rapid.T) {
		pages := space.NewPages(h)
		var held []mem.Range
		fits := func(size, align mem.Size) bool {
			for a := h.Objects.Start; a.Plus(size) <= h.Objects.End; a = a.Plus(align) {
				if !slices.ContainsFunc(held, func(r mem.Range) bool { return r.Start < a.Plus(size) && a < r.End }) {
					return true
				}
			}
			return false
		}
		keep := func(t *rapid.T, r mem.Range, least, most, align mem.Size) {
			if r.Size() == 0 && fits(least, align) || r.Size() > 0 && (r.Size() < least || r.Size() > most || mem.Size(r.Start)%align != 0) {
				t.Fatalf("asked for %d to %d bytes at a multiple of %d, and got %#x", least, most, align, r)
			}
			if r.Size() > 0 {
				held = append(held, r)
			}
		}
		t.Repeat(map[string]func(*rapid.T){
			"take": func(t *rapid.T) {
				align := space.PageSize << rapid.IntRange(0, 3).Draw(t, "align")
				size := align * mem.Size(rapid.IntRange(1, 7).Draw(t, "units"))
				keep(t, pages.Take(size, align), size, size, align)
			},
			"take blocks": func(t *rapid.T) {
				want := space.BlockSize * mem.Size(rapid.IntRange(1, 4).Draw(t, "blocks"))
				keep(t, pages.TakeBlocks(want), space.BlockSize, want, space.BlockSize)
			},
			"give": func(t *rapid.T) {
				if i := rapid.IntRange(0, 8).Draw(t, "which"); i < len(held) {
					pages.Give(held[i])
					held = slices.Delete(held, i, i+1)
				}
			},
			"": func(t *rapid.T) {
				expectDisjoint(t, h.Objects, held)
				used := pages.Used()
				for _, r := range held {
					used -= r.Size()
				}
				if used != 0 {
					t.Fatalf("Used is off by %d", int64(used))
				}
			},
		})
	})
}

// paged is the two spaces of a mark-sweep heap, and the objects that it should have.
type paged struct {
	heap    *vm.Heap
	pages   *space.Pages
	blocks  *space.Blocks
	large   *space.Large
	runs    trace.Buffers
	marks   mem.Bitmap
	objects map[mem.Addr]mem.Size
}

func (p *paged) allocate(t *rapid.T, size mem.Size) {
	var obj mem.Addr
	if size <= space.MaxSmall {
		obj = p.blocks.Allocate(&p.runs, size, true)
	} else {
		obj = p.large.Allocate(size)
	}
	if obj == 0 {
		return
	}
	r := mem.Range{Start: obj, End: obj.Plus(size)}
	if p.objects[obj] != 0 || slices.Max(p.heap.Memory.Words(r)) != 0 {
		t.Fatalf("%#x is in use or not zeroed", r)
	}
	p.heap.Memory.Poison(r)
	object.Fill(p.heap.Memory, r)
	p.objects[obj] = size
}

func (p *paged) sweep(keep func(i int) bool) {
	p.blocks.Retire(&p.runs)
	for i, obj := range slices.Sorted(maps.Keys(p.objects)) {
		if keep(i) {
			p.marks.Set(obj)
		} else {
			delete(p.objects, obj)
		}
	}
	p.blocks.Sweep(p.marks)
	p.large.Sweep(p.marks)
}

func (p *paged) check(t *rapid.T) {
	p.blocks.Retire(&p.runs)
	var walked []mem.Range
	visit := func(obj mem.Addr) {
		r := mem.Range{Start: obj, End: obj.Plus(p.objects[obj])}
		if r.Size() == 0 || max(p.blocks.ObjectAt(r.End-1), p.large.ObjectAt(r.End-1)) != obj {
			t.Fatalf("the walk met %#x, which is dead or cannot be found from its last byte", r)
		}
		walked = append(walked, r)
	}
	p.blocks.Walk(visit)
	p.large.Walk(visit)
	expectDisjoint(t, p.heap.Objects, walked)
	if len(walked) != len(p.objects) || p.blocks.Verify() != nil || p.large.Verify() != nil {
		t.Fatalf("the walk met %d of %d objects; %v; %v", len(walked), len(p.objects), p.blocks.Verify(), p.large.Verify())
	}
}

func TestBlocksAndLargeObjectsHoldExactlyTheMarked(t *testing.T) {
	h := emptyHeap(t, 512<<10)
	marks := mem.NewBitmap(h.Meta.Account("test"), h.Objects.End)
	rapid.Check(t, func(t *rapid.T) {
		pages := space.NewPages(h)
		p := &paged{heap: h, pages: pages, blocks: space.NewBlocks(h, pages), large: space.NewLarge(h, pages), marks: marks, objects: map[mem.Addr]mem.Size{}}
		words := rapid.OneOf(rapid.SampledFrom([]int{1, 3, 32, 33, 1000, 1001}), rapid.IntRange(1, 3000))
		t.Repeat(map[string]func(*rapid.T){
			"allocate": func(t *rapid.T) {
				size := mem.Size(words.Draw(t, "words")) * mem.Word
				for range rapid.IntRange(1, 200).Draw(t, "count") {
					p.allocate(t, size)
				}
			},
			"sweep": func(t *rapid.T) {
				n, sparse := rapid.IntRange(1, 9).Draw(t, "every"), rapid.Bool().Draw(t, "sparse")
				p.sweep(func(i int) bool { return (i%n == 0) == sparse })
			},
			"": p.check,
		})
		if p.sweep(func(int) bool { return false }); p.pages.Used() != 0 {
			t.Fatalf("an empty heap uses %d bytes", p.pages.Used())
		}
	})
}
