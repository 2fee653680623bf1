package space

import (
	"sync"
	"sync/atomic"

	"github.com/gcfarm/gcfarm/gcengine/internal/mem"
	"github.com/gcfarm/gcfarm/gcengine/internal/trace"
	"github.com/gcfarm/gcfarm/gcengine/internal/vm"
)

// MaxSmall is the largest object that goes into a block.
const MaxSmall mem.Size = 8000

// class indexes trace.Buffers. 0 is no class.
type class uint8

// classes is the table of cell sizes: every size up to trace.ExactCell, and then
// the largest that still give a block so many cells.
type classes struct {
	size   [len(trace.Buffers{})]mem.Size
	ofSize [MaxSmall/mem.Word + 1]class
}

func (t *classes) init() {
	sizes := t.size[:0]
	for size := mem.Size(0); size <= trace.ExactCell; size += mem.Word {
		sizes = append(sizes, size)
	}
	for _, cells := range [...]mem.Size{56, 50, 44, 39, 35, 31, 28, 25, 22, 20, 18, 16, 15, 14, 13, 12, 11, 10, 9, 8, 7, 6, 5, 4, 3, 2} {
		sizes = append(sizes, BlockSize/cells&^(mem.Word-1))
	}
	c := class(0)
	for words := range t.ofSize {
		for sizes[c] < mem.Size(words)*mem.Word {
			c++
		}
		t.ofSize[words] = c
	}
}

type block struct {
	// A cell holds an object if it lies below swept bytes into the block, or
	// survived the last collection. Cards are scanned while other threads
	// allocate in the block, so swept and class are atomic.
	swept, class atomic.Uint32
	survivors    uint32
	next         mem.Addr // in the list of its class
}

// Blocks is a space of blocks, each cut into cells of one size. Sweeping is
// lazy: a collection only counts each block's marks, and a thread finds the
// runs of free cells as it allocates, without touching dead objects.
type Blocks struct {
	// Filled, if set, is told of each run of cells that has been allocated,
	// once its thread has left it.
	Filled func(cells mem.Range, cellSize mem.Size)
	// Reserve is the bytes of free pages that the space leaves alone.
	Reserve atomic.Uint64
	// Squeeze makes TakeSparse count every block with a free cell as sparse.
	Squeeze bool

	heap    *vm.Heap
	pages   *Pages
	classes classes
	blocks  []block
	// live has the marks of the last collection.
	live mem.Bitmap
	// slack is the bytes of the free cells.
	slack atomic.Int64

	mu      sync.Mutex
	partial [len(trace.Buffers{})]mem.Addr // blocks with free cells, by class
}

// NewBlocks returns an empty space.
func NewBlocks(h *vm.Heap, pages *Pages) *Blocks {
	b := &Blocks{
		heap: h, pages: pages,
		blocks: mem.Alloc[block](h.Meta.Account("blocks"), int(h.Objects.End>>BlockShift)+1),
		live:   mem.NewBitmap(h.Meta.Account("mark-bits"), h.Objects.End),
	}
	b.classes.init()
	return b
}

func blockOf(a mem.Addr) mem.Range {
	start := a &^ mem.Addr(BlockSize-1)
	return mem.Range{Start: start, End: start.Plus(BlockSize)}
}

func (b *Blocks) info(a mem.Addr) *block { return &b.blocks[a>>BlockShift] }

// Allocate returns a cell for size bytes from a thread's runs, or 0. With zero
// set, each new run is cleared.
func (b *Blocks) Allocate(runs *trace.Buffers, size mem.Size, zero bool) mem.Addr {
	c := b.classes.ofSize[size/mem.Word]
	run, cellSize := &runs[c], b.classes.size[c]
	if cell := run.Take(cellSize); cell != 0 {
		return cell
	}
	if run.End != 0 {
		b.leave(*run, cellSize)
		*run = b.nextRun(blockOf(run.End-1).Start, cellSize)
	}
	for run.Size() == 0 {
		start := b.takeBlock(c)
		if start == 0 {
			return 0
		}
		*run = b.nextRun(start, cellSize)
	}
	if zero {
		b.heap.Memory.Zero(run.Start, run.Size())
	}
	return run.Take(cellSize)
}

// nextRun sweeps a block up to its next run of free cells, and returns that.
func (b *Blocks) nextRun(start mem.Addr, cellSize mem.Size) mem.Range {
	info, end := b.info(start), start.Plus(BlockSize/cellSize*cellSize)
	cell := start + mem.Addr(info.swept.Load())
	for cell < end && b.live.Has(cell) {
		cell = cell.Plus(cellSize)
	}
	info.swept.Store(uint32(cell - start))
	if cell == end {
		return mem.Range{}
	}
	return mem.Range{Start: cell, End: b.live.Next(cell, end)}
}

// leave records that the cells before what is left of a run hold objects.
func (b *Blocks) leave(rest mem.Range, cellSize mem.Size) {
	start := blockOf(rest.End - 1).Start
	info := b.info(start)
	filled := mem.Range{Start: start + mem.Addr(info.swept.Load()), End: rest.Start}
	b.slack.Add(-int64(filled.Size()))
	if b.Filled != nil {
		b.Filled(filled, cellSize)
	}
	info.swept.Store(uint32(rest.Start - start))
}

func (b *Blocks) takeBlock(c class) mem.Addr {
	b.mu.Lock()
	start := b.partial[c]
	if start != 0 {
		b.partial[c] = b.info(start).next
	}
	b.mu.Unlock()
	if start == 0 && b.pages.Free() > mem.Size(b.Reserve.Load()) {
		if start = b.pages.TakeBlocks(BlockSize).Start; start != 0 {
			b.info(start).class.Store(uint32(c))
			b.slack.Add(int64(BlockSize - BlockSize%b.classes.size[c]))
		}
	}
	return start
}

// Retire gives a thread's blocks back.
func (b *Blocks) Retire(runs *trace.Buffers) {
	for c := range runs {
		if run := runs[c]; run.End != 0 {
			b.leave(run, b.classes.size[c])
			b.mu.Lock()
			b.link(blockOf(run.End-1).Start, class(c))
			b.mu.Unlock()
			runs[c] = mem.Range{}
		}
	}
}

func (b *Blocks) link(start mem.Addr, c class) {
	b.info(start).next, b.partial[c] = b.partial[c], start
}

// Slack returns the bytes of the free cells, with the runs that threads hold.
func (b *Blocks) Slack() mem.Size { return mem.Size(b.slack.Load()) }

// Overlapping visits the objects whose cells overlap r, which lies in one block
// or none. It leaves out those in a run that a thread still holds.
func (b *Blocks) Overlapping(r mem.Range, visit func(mem.Addr)) {
	start := blockOf(r.Start).Start
	info := b.info(start)
	cellSize := b.classes.size[info.class.Load()]
	if cellSize == 0 {
		return
	}
	swept, end := start+mem.Addr(info.swept.Load()), min(r.End, start.Plus(BlockSize/cellSize*cellSize))
	for cell := r.Start - (r.Start-start)%mem.Addr(cellSize); cell < end; cell = cell.Plus(cellSize) {
		if cell < swept || b.live.Has(cell) {
			visit(cell)
		}
	}
}

// ObjectAt returns the object in the cell that contains a, or 0.
func (b *Blocks) ObjectAt(a mem.Addr) (obj mem.Addr) {
	b.Overlapping(mem.Range{Start: a, End: a + 1}, func(cell mem.Addr) { obj = cell })
	return obj
}

// Walk visits every object.
func (b *Blocks) Walk(visit func(mem.Addr)) {
	b.each(func(r mem.Range, _ *block) { b.Overlapping(r, visit) })
}

// each visits the blocks in use, from the highest down.
func (b *Blocks) each(visit func(mem.Range, *block)) {
	for i := len(b.blocks) - 1; i >= 0; i-- {
		if b.blocks[i].class.Load() != 0 {
			visit(blockOf(mem.Addr(i)<<BlockShift), &b.blocks[i])
		}
	}
}
