package immix

import (
	"github.com/gcfarm/gcfarm/gcengine/internal/compact"
	"github.com/gcfarm/gcfarm/gcengine/internal/mem"
	"github.com/gcfarm/gcfarm/gcengine/internal/space"
)

// makeRoom follows the full collection of a last effort, and gathers what is free
// into one run of pages, as far as pins allow.
func (c *collector) makeRoom() {
	c.squeeze()
	c.large.Walk(c.marks.Unset)
	space.Slide(c.heap, c.pages, nil, c.blocks, c.large)
	c.large.Walk(c.marks.Set)
}

// squeeze evacuates the sparsest blocks, again and again. Each pass knows them
// exactly, and has the room that the one before has won. It must add an eighth to
// that, which bounds the passes.
func (c *collector) squeeze() {
	for {
		free := c.pages.Free()
		if gain := c.evacuation.chooseSparse(blockSize, bySparseness); gain < blockSize {
			c.evacuation.candidates.Clear()
			return
		}
		if c.full(true); c.pages.Free() <= free+free/8 {
			return
		}
	}
}

// EachRun implements space.Slider.
func (s *blocks) EachRun(visit func(mem.Range, mem.Size)) {
	for b := range s.all {
		visit(b.bounds(), blockSize)
	}
}

// Slid implements space.Slider.
func (s *blocks) Slid(moves compact.Moves) {
	for _, move := range moves {
		from, to := s.of(move.From.Start), s.of(move.To)
		if from.start == 0 {
			continue // a large object
		}
		s.unlist(from)
		*to = *from
		to.start = move.To
		copy(s.marks.Words(to.bounds()), s.marks.Words(from.bounds()))
		copy(s.lineMarks(to), s.lineMarks(from))
		s.unmark(from)
		*from = block{}
		if _, longest := to.survey(); longest > 0 {
			s.enlist(to, longest)
		}
	}
}
