package space

import (
	"fmt"

	"github.com/gcfarm/gcfarm/gcengine/internal/gang"
	"github.com/gcfarm/gcfarm/gcengine/internal/mem"
	"github.com/gcfarm/gcfarm/gcengine/internal/object"
)

const (
	blocksPerPart = 256
	// A block is sparse if less than 1/sparseShare of it survived.
	sparseShare = 3
)

// Sweep frees the cells that marks lacks, and clears their blocks' marks. It
// runs in a pause, with all runs retired.
func (b *Blocks) Sweep(marks mem.Bitmap) {
	b.heap.Parallel(gang.Job{Name: "sweep", Parts: (len(b.blocks) + blocksPerPart - 1) / blocksPerPart, Do: func(_ *gang.Worker, part int) {
		for i := part * blocksPerPart; i < min((part+1)*blocksPerPart, len(b.blocks)); i++ {
			if b.blocks[i].class.Load() != 0 {
				b.adoptMarks(blockOf(mem.Addr(i)<<BlockShift), marks)
			}
		}
	}})

	clear(b.partial[:])
	slack := mem.Size(0)
	var empty mem.Range // adjacent empty blocks are given back together
	b.each(func(r mem.Range, info *block) {
		switch c := class(info.class.Load()); {
		case info.survivors == 0:
			*info = block{}
			if r.End != empty.Start {
				b.give(empty)
				empty.End = r.End
			}
			empty.Start = r.Start
		case mem.Size(info.survivors) < BlockSize/b.classes.size[c]:
			b.link(r.Start, c)
			slack += (BlockSize/b.classes.size[c] - mem.Size(info.survivors)) * b.classes.size[c]
		}
	})
	b.give(empty)
	b.slack.Store(int64(slack))
}

func (b *Blocks) give(r mem.Range) {
	if r.Size() > 0 {
		b.pages.Give(r)
	}
}

func (b *Blocks) adoptMarks(r mem.Range, marks mem.Bitmap) {
	info := b.info(r.Start)
	if b.heap.Verifying {
		cellSize := b.classes.size[info.class.Load()]
		b.Overlapping(r, func(cell mem.Addr) {
			if !marks.Has(cell) {
				b.heap.Poison(mem.Range{Start: cell, End: cell.Plus(cellSize)})
			}
		})
	}
	info.swept.Store(0)
	info.survivors = uint32(marks.Count(r))
	copy(b.live.Words(r), marks.Words(r))
	marks.Clear(r)
}

// TakeSparse withholds from allocation the blocks that are worth evacuating,
// until the next Sweep, and reports each to evacuate. They are the sparse ones
// that nothing has filled since the last, less those needed to receive the
// others' objects.
func (b *Blocks) TakeSparse(evacuate func(mem.Range)) {
	for c := range b.partial {
		room, cells := 0, int(BlockSize/max(b.classes.size[c], 1))
		for link := &b.partial[c]; *link != 0; {
			info := b.info(*link)
			survivors := int(info.survivors)
			switch {
			case info.swept.Load() != 0:
			case (b.Squeeze || survivors*sparseShare < cells) && survivors <= room:
				room -= survivors
				evacuate(blockOf(*link))
				*link = info.next
				continue
			default:
				room += cells - survivors
			}
			link = &info.next
		}
	}
}

// Verify checks that each block owns its pages, that each object fits its cell,
// and that the lists hold blocks of their own class, once.
func (b *Blocks) Verify() (err error) {
	total := 0
	b.each(func(r mem.Range, info *block) {
		total++
		cellSize := b.classes.size[info.class.Load()]
		if !b.pages.Taken(r) {
			err = fmt.Errorf("the block at %#x lies on free pages", r.Start)
		}
		b.Overlapping(r, func(obj mem.Addr) {
			if size := object.Load(b.heap.Memory, obj).Size(); size > cellSize {
				err = fmt.Errorf("the object at %#x has %d bytes in a cell of %d", obj, size, cellSize)
			}
		})
	})
	for c, start := range b.partial {
		for ; start != 0; start = b.info(start).next {
			if total--; total < 0 || int(b.info(start).class.Load()) != c {
				return fmt.Errorf("the block at %#x is listed twice or under another size", start)
			}
		}
	}
	return err
}
