package workload

import (
	"github.com/gcfarm/gcfarm/gcengine"
	"github.com/gcfarm/gcfarm/gcengine/internal/option"
)

const (
	// The objects' size doubles with each phase, and starts again after
	// fragmentSizes phases.
	smallestFragment = 32
	fragmentSizes    = 12
	// survivorPhases is how many further phases a phase's survivors last.
	survivorPhases = 4
)

func fragment() Workload {
	return Workload{
		Name:    "fragment",
		Summary: "Phases of rising object sizes that leave sparse survivors behind",
		Params: []gcengine.Option{
			{Name: "phases", Kind: option.Int, Default: "36", Min: 1, Max: 1e6, Help: "Phases; object sizes double from 32 bytes to 64 KiB and start again"},
			{Name: "phase-size", Kind: option.Size, Default: "32MiB", Min: 1024, Max: 32 << 30, Help: "What a phase allocates and holds until its end"},
			{Name: "keep", Kind: option.Int, Default: "8", Min: 1, Max: 1e9, Help: "One object in so many outlives its phase, by four more"},
		},
		DefaultHeap: engineHeap,
		Run:         copies(runFragment),
		Checksum: perThread(func(params Params) (sum uint64, _ bool) {
			for phase := range params.Int("phases") {
				_, objects := fragmentPhase(params, phase)
				sum += sumTo(objects)
			}
			return sum, true
		}),
	}
}

// fragmentPhase returns the size of a phase's objects, header included, and their
// number.
func fragmentPhase(params Params, phase int) (size, objects int) {
	size = smallestFragment << (phase % fragmentSizes)
	return size, max(int(params.Size("phase-size"))/size, 1)
}

// runFragment numbers each phase's objects, and adds each number when its object
// is dropped.
func runFragment(t *Thread) error {
	m, keep := t.Mutator, t.Params.Int("keep")
	page := defineTable(m, "fragment.Table")
	piece := m.Define(gcengine.TypeSpec{Name: "fragment.Piece", Layout: gcengine.RawArray})
	drop := func(objects table) {
		objects.each(m, func(_ int, obj gcengine.Ref) { t.Checksum += numberOf(m, obj) })
		m.Release(objects.root)
	}

	var survivors []table
	for phase := range t.Params.Int("phases") {
		size, n := fragmentPhase(t.Params, phase)
		all, kept := newTableOf(m, page, n), newTableOf(m, page, (n-1)/keep+1)
		for i := range n {
			all.swap(m, i, newNumbered(m, piece, size-8, uint64(i+1)))
		}
		for i := range kept.size {
			m.Poll()
			kept.swap(m, i, all.swap(m, i*keep, gcengine.Nil))
		}
		drop(all)
		if survivors = append(survivors, kept); len(survivors) > survivorPhases {
			drop(survivors[0])
			survivors = survivors[1:]
		}
		t.Operations += int64(n)
	}
	for _, kept := range survivors {
		drop(kept)
	}
	return nil
}
