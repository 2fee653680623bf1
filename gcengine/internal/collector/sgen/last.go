package sgen

import (
	"github.com/gcfarm/gcfarm/gcengine/internal/compact"
	"github.com/gcfarm/gcfarm/gcengine/internal/mem"
	"github.com/gcfarm/gcfarm/gcengine/internal/object"
	"github.com/gcfarm/gcfarm/gcengine/internal/space"
)

// makeRoom follows the major collection of a last effort, and gathers all that is
// free into one run of pages, as far as pins allow.
func (c *collector) makeRoom() {
	if blocks, ok := c.old.(blockSpace); ok && blocks.Slack() > c.pages.Free()/16 {
		// Only now is it known which blocks have free cells.
		blocks.Squeeze = true
		c.major(true)
		blocks.Squeeze = false
	}
	if space.Slide(c.heap, c.pages, c.table.Ranges(nil), c.old, c.large) {
		c.major(true) // for the remembered set
	}
}

func (s *sections) EachRun(visit func(mem.Range, mem.Size)) {
	s.each(func(_ *section, r mem.Range) { visit(r, s.size) })
}

func (s *sections) Slid(moves compact.Moves) {
	for _, move := range moves {
		if from, objects := s.at(move.From.Start); from.top.Load() != 0 {
			to, _ := s.at(move.To)
			moved := mem.Range{Start: move.To, End: move.To.Plus(objects.Size())}
			from.top.Store(0)
			to.top.Store(uint64(moved.End))
			s.starts.Forget(move.From)
			object.Walk(s.heap.Memory, moved, s.starts.Note)
		}
	}
	for i, rest := range s.open.Items {
		start := moves.Forward(rest.Start)
		s.open.Items[i] = mem.Range{Start: start, End: start.Plus(rest.Size())}
	}
}
