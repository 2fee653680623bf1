package immix

import (
	"github.com/gcfarm/gcfarm/gcengine/internal/mem"
	"github.com/gcfarm/gcfarm/gcengine/internal/object"
	"github.com/gcfarm/gcfarm/gcengine/internal/trace"
)

func (s *blocks) lineMarks(b *block) []uint8 {
	return s.lines.Marks[b.start>>trace.LineShift:][:linesPerBlock]
}

// clearMarks starts a full collection, whose sweep looks at every block.
func (s *blocks) clearMarks() {
	for b := range s.all {
		if s.touch(b); b.live > 0 {
			s.unmark(b)
		}
	}
}

func (s *blocks) unmark(b *block) {
	b.live = 0
	s.marks.Clear(b.bounds())
	clear(s.lineMarks(b))
}

// sweep finds the holes of the touched blocks from their line marks, and frees those
// with no mark. It returns the size of the objects that the trace marked in them.
func (s *blocks) sweep() (marked mem.Size) {
	slack := int64(0)
	var free mem.Range // neighbours are given back together
	for _, b := range s.touched.Items {
		for _, bytes := range s.lines.Bytes {
			found := &bytes[b.start>>trace.BlockShift]
			b.live, marked, *found = b.live+*found, marked+mem.Size(*found), 0
		}
		if s.heap.Verifying {
			s.poisonUnmarked(b)
		}
		s.unlist(b)
		slack -= int64(b.free.size())
		if b.live == 0 {
			if b.start != free.End {
				s.release(free)
				free.Start = b.start
			}
			free.End, *b = b.bounds().End, block{}
			continue
		}
		b.free, b.fresh, b.touched = packLines(s.lineMarks(b)).not(), lineSet{}, false
		holes, longest := b.survey()
		if b.holes = uint8(holes); holes > 0 {
			s.enlist(b, longest)
			slack += int64(b.free.size())
		}
	}
	s.release(free)
	s.touched.Clear()
	s.slack.Add(slack)
	return marked
}

func (s *blocks) release(r mem.Range) {
	if r.Size() > 0 {
		s.pages.Give(r)
	}
}

// poisonUnmarked also covers the dead objects on marked lines.
func (s *blocks) poisonUnmarked(b *block) {
	gap := b.bounds()
	s.eachMarked(gap, func(obj mem.Addr) {
		s.heap.Poison(mem.Range{Start: gap.Start, End: obj})
		gap.Start = obj.Plus(object.Load(s.heap.Memory, obj).Size())
	})
	s.heap.Poison(gap)
}

// freshBytes returns what has been handed out since the last sweep.
func (s *blocks) freshBytes() (size mem.Size) {
	for _, b := range s.touched.Items {
		size += b.fresh.size()
	}
	return size
}

// markedBytes returns the size of the marked lines.
func (s *blocks) markedBytes() (size mem.Size) {
	for b := range s.all {
		size += b.marked().size()
	}
	return size
}
