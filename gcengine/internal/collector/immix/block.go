package immix

import (
	"encoding/binary"
	"math/bits"

	"github.com/gcfarm/gcfarm/gcengine/internal/mem"
	"github.com/gcfarm/gcfarm/gcengine/internal/trace"
)

const (
	lineSize      = mem.Size(1) << trace.LineShift
	blockSize     = mem.Size(1) << trace.BlockShift
	linesPerBlock = int(blockSize / lineSize)
)

// lineSet has a bit for each line of a block.
type lineSet [linesPerBlock / 64]uint64

// packLines returns the lines whose mark is 1.
func packLines(marks []uint8) (s lineSet) {
	for i := range linesPerBlock / 8 {
		// The product gathers the lowest bit of each byte in the highest byte.
		s[i/8] |= binary.LittleEndian.Uint64(marks[8*i:]) * 0x0102040810204080 >> 56 << (i % 8 * 8)
	}
	return s
}

// linesOf returns the lines from first up to but not including end.
func linesOf(first, end int) (s lineSet) {
	below := func(n int) uint64 { return 1<<max(n, 0) - 1 }
	for i := range s {
		s[i] = below(end-64*i) &^ below(first-64*i)
	}
	return s
}

func (s lineSet) not() lineSet { return lineSet{^s[0], ^s[1]} }

func (s lineSet) or(t lineSet) lineSet { return lineSet{s[0] | t[0], s[1] | t[1]} }

func (s lineSet) without(t lineSet) lineSet { return lineSet{s[0] &^ t[0], s[1] &^ t[1]} }

func (s lineSet) size() mem.Size {
	return mem.Size(bits.OnesCount64(s[0])+bits.OnesCount64(s[1])) * lineSize
}

// next returns the first line of the set from line on, or linesPerBlock.
func (s lineSet) next(line int) int {
	for ; line < linesPerBlock; line = line&^63 + 64 {
		if word := s[line/64] >> (line % 64); word != 0 {
			return line + bits.TrailingZeros64(word)
		}
	}
	return linesPerBlock
}

// runs yields the first line and the end of each run of the set.
func (s lineSet) runs(yield func(first, end int) bool) {
	for first := s.next(0); first < linesPerBlock; {
		end := s.not().next(first)
		if !yield(first, end) {
			return
		}
		first = s.next(end)
	}
}

// block describes 32 KiB of the heap. It lies outside Go's heap.
type block struct {
	// start is 0 unless the block is in use.
	start mem.Addr
	// free are the lines of its holes, and fresh those that have been handed out
	// since the last collection. The others are marked.
	free, fresh lineSet
	// live is the size of its marked objects, and holes counts those that the last
	// sweep found.
	live  uint32
	holes uint8
	// list is 1 + the list of partly free blocks that it is on, or 0.
	list uint8
	// touched says that the next sweep must look at it.
	touched bool
}

func (b *block) bounds() mem.Range { return b.stretch(0, linesPerBlock) }

func (b *block) stretch(first, end int) mem.Range {
	return mem.Range{Start: b.start.Plus(mem.Size(first) * lineSize), End: b.start.Plus(mem.Size(end) * lineSize)}
}

func (b *block) marked() lineSet { return b.free.or(b.fresh).not() }

// takeHole hands out the first hole of at least size bytes, or an empty range.
func (b *block) takeHole(size mem.Size) mem.Range {
	for first, end := range b.free.runs {
		if hole := b.stretch(first, end); hole.Size() >= size {
			lines := linesOf(first, end)
			b.free, b.fresh = b.free.without(lines), b.fresh.or(lines)
			return hole
		}
	}
	return mem.Range{}
}

// survey returns the number of holes, and the lines of the longest.
func (b *block) survey() (holes, longest int) {
	for first, end := range b.free.runs {
		holes, longest = holes+1, max(longest, end-first)
	}
	return holes, longest
}

// eachFresh visits the stretches of fresh lines.
func (b *block) eachFresh(visit func(mem.Range)) {
	for first, end := range b.fresh.runs {
		visit(b.stretch(first, end))
	}
}
