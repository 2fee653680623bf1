package space

import (
	"cmp"
	"slices"

	"github.com/gcfarm/gcfarm/gcengine/internal/compact"
	"github.com/gcfarm/gcfarm/gcengine/internal/mem"
	"github.com/gcfarm/gcfarm/gcengine/internal/vm"
)

// Slider is a space whose runs of pages can each move as a whole.
type Slider interface {
	// EachRun visits them, with the alignment that they need.
	EachRun(visit func(r mem.Range, align mem.Size))
	// Slid brings the space's tables up to date. The moves are those of all spaces.
	Slid(moves compact.Moves)
}

// Slide moves the spaces' runs down, but for those with a pin, so that the free
// pages lie together. It runs in a pause, straight after the sweep of a full
// collection, and reports whether anything moved. own is the collector's own slots
// outside the heap. A remembered set is stale afterwards.
func Slide(h *vm.Heap, pages *Pages, own []mem.Range, spaces ...Slider) bool {
	type run struct {
		mem.Range
		align mem.Size
	}
	var runs []run
	pins := compact.PinsOf(h)
	for _, s := range spaces {
		s.EachRun(func(r mem.Range, align mem.Size) {
			if !pins.Hold(r) {
				runs = append(runs, run{r, align})
			}
		})
	}
	slices.SortFunc(runs, func(a, b run) int { return cmp.Compare(a.Start, b.Start) })

	var moves compact.Moves
	next := pages.Bounds().Start
	for _, r := range runs {
		// The search cannot fail: at worst it finds the run's own pages.
		pages.Give(r.Range)
		to := pages.find(next, r.Size(), r.Size(), r.align)
		pages.Claim(to)
		if next = to.End; to != r.Range {
			moves = append(moves, compact.Move{From: r.Range, To: to.Start})
		}
	}
	if len(moves) == 0 {
		return false
	}
	compact.Shift(h, moves, own...)
	for _, s := range spaces {
		s.Slid(moves)
	}
	return true
}

// EachRun implements Slider.
func (l *Large) EachRun(visit func(mem.Range, mem.Size)) {
	for _, r := range l.objects.Items {
		visit(r, PageSize)
	}
}

// Slid implements Slider.
func (l *Large) Slid(moves compact.Moves) {
	clear(l.back)
	for i, r := range l.objects.Items {
		start := moves.Forward(r.Start)
		l.objects.Items[i] = mem.Range{Start: start, End: start.Plus(r.Size())}
		l.index(l.objects.Items[i])
	}
}

// EachRun implements Slider.
func (b *Blocks) EachRun(visit func(mem.Range, mem.Size)) {
	b.each(func(r mem.Range, _ *block) { visit(r, BlockSize) })
}

// Slid implements Slider.
func (b *Blocks) Slid(moves compact.Moves) {
	for _, move := range moves {
		if from := b.info(move.From.Start); from.class.Load() != 0 {
			to := b.info(move.To)
			to.class.Store(from.class.Load())
			to.survivors, to.next = from.survivors, from.next
			*from = block{}
			copy(b.live.Words(blockOf(move.To)), b.live.Words(move.From))
			b.live.Clear(move.From)
		}
	}
	for c := range b.partial {
		for link := &b.partial[c]; *link != 0; link = &b.info(*link).next {
			*link = moves.Forward(*link)
		}
	}
}
