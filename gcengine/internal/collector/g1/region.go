package g1

import (
	"math/bits"
	"sync"
	"sync/atomic"

	"github.com/gcfarm/gcfarm/gcengine/internal/collector/g1/remset"
	"github.com/gcfarm/gcfarm/gcengine/internal/mem"
	"github.com/gcfarm/gcfarm/gcengine/internal/space"
	"github.com/gcfarm/gcfarm/gcengine/internal/vm"
)

// kind is what a region is used for.
type kind uint32

const (
	free kind = iota
	eden
	survivor
	old
	humongous
	kinds
)

// region lies outside Go's heap.
type region struct {
	mem.Range
	// top is the end of its objects.
	top mem.Addr
	// object is, in each region of a humongous object, that object.
	object mem.Addr
	// live is what marking found in a region of the snapshot, or what stayed in
	// one that could not be evacuated.
	live mem.Size

	index remset.Region
	// use holds the kind. It is atomic because scrubbing asks about regions that
	// mutators may be taking.
	use atomic.Uint32

	// snapshot says that the current cycle is marking or scrubbing it, and
	// unscrubbed that its unmarked objects are known to be dead.
	snapshot, unscrubbed bool

	// These last for one evacuation. hasCards says that it has cards to scan, up
	// to scanTop, and retained that some of its objects stay.
	hasCards atomic.Bool
	retained bool
	scanTop  mem.Addr
}

func (r *region) kind() kind { return kind(r.use.Load()) }

func (r *region) young() bool { return r.kind() == eden || r.kind() == survivor }

// tenured reports whether the region's slots must be remembered.
func (r *region) tenured() bool { return r.kind() >= old }

// used returns the part that holds objects.
func (r *region) used() mem.Range { return mem.Range{Start: r.Start, End: r.top} }

// regions hands out the heap's regions. Eden is taken from the top of the heap
// and all else from the bottom, so that eden tends to be one run of addresses.
type regions struct {
	heap  *vm.Heap
	size  mem.Size
	shift uint8
	// table is indexed by address, and all is its part that lies in the heap.
	table, all []region
	// usedBytes is the sum of the used parts, whole regions if humongous.
	usedBytes atomic.Int64

	// mu guards what follows, and the tops of the regions being filled.
	mu    sync.Mutex
	count [kinds]int
	// pages has the regions taken whose kind is not free.
	pages *space.Pages
}

func newRegions(h *vm.Heap, size mem.Size) *regions {
	t := &regions{heap: h, size: size, shift: uint8(bits.TrailingZeros64(uint64(size)))}
	low, high := int(h.Objects.Start>>t.shift), int(h.Objects.End>>t.shift)
	t.pages = space.NewPagesOf(h, size)
	t.table = mem.Alloc[region](h.Meta.Account("regions"), high+1)
	t.all = t.table[low:high]
	t.count[free] = len(t.all)
	for i := range t.table {
		r, start := &t.table[i], mem.Addr(i)<<t.shift
		r.index, r.Range, r.top = remset.Region(i), mem.Range{Start: start, End: start.Plus(size)}, start
	}
	return t
}

func (t *regions) indexOf(a mem.Addr) remset.Region { return remset.Region(a >> (t.shift & 63)) }

// of returns the region of an address below the end of the objects.
func (t *regions) of(a mem.Addr) *region { return &t.table[a>>(t.shift&63)] }

// crosses reports whether a reference leads from its slot into another region.
func (t *regions) crosses(slot, target mem.Addr) bool {
	return target != 0 && (slot^target)>>(t.shift&63) != 0
}

func (t *regions) setKind(r *region, k kind) {
	if was := r.kind(); was == free && k != free {
		t.pages.Claim(r.Range)
	} else if was != free && k == free {
		t.pages.Give(r.Range)
	}
	t.count[r.kind()]--
	t.count[k]++
	r.use.Store(uint32(k))
}

func (t *regions) setTop(r *region, top mem.Addr) {
	t.usedBytes.Add(int64(top - r.top))
	r.top = top
}

// take returns an empty region, or nil.
func (t *regions) take(k kind) *region {
	var run mem.Range
	if k == eden {
		run = t.pages.Highest(t.size)
	} else {
		run = t.pages.Lowest(t.size, t.size)
	}
	if run.Size() == 0 {
		return nil
	}
	r := t.of(run.Start)
	t.setKind(r, k)
	return r
}

// takeHumongous returns the start of the lowest run of n free regions, or 0.
func (t *regions) takeHumongous(n int) mem.Addr {
	size := mem.Size(n) * t.size
	run := t.pages.Lowest(size, size)
	t.makeHumongous(run)
	return run.Start
}

func (t *regions) makeHumongous(run mem.Range) {
	for a := run.Start; a < run.End; a = a.Plus(t.size) {
		r := t.of(a)
		r.object = run.Start
		t.setTop(r, r.End)
		t.setKind(r, humongous)
	}
}

// release frees a region, in a pause.
func (t *regions) release(r *region) {
	t.heap.Poison(r.used())
	t.forget(r)
}

// forget is release for a region that another's content may be in already.
func (t *regions) forget(r *region) {
	t.heap.Starts.Forget(r.Range)
	t.setTop(r, r.Start)
	t.setKind(r, free)
	r.object, r.live, r.snapshot, r.unscrubbed = 0, 0, false, false
}

// cut returns from least to want bytes at the top of r, which may be nil, or an
// empty range.
func (t *regions) cut(r *region, least, want mem.Size) mem.Range {
	if r == nil || r.top.Plus(least) > r.End {
		return mem.Range{}
	}
	part := mem.Range{Start: r.top, End: min(r.top.Plus(max(least, want)), r.End)}
	t.setTop(r, part.End)
	return part
}

// uncut takes back the unused tail of a buffer, if nothing lies above it.
func (t *regions) uncut(tail mem.Range) bool {
	if tail.Size() == 0 {
		return true
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	r := t.of(tail.Start)
	if r.top != tail.End {
		return false
	}
	t.setTop(r, tail.Start)
	return true
}
