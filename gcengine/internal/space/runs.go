package space

import (
	"github.com/gcfarm/gcfarm/gcengine/internal/mem"
	"github.com/gcfarm/gcfarm/gcengine/internal/trace"
)

// WalkRuns visits the objects that a stopped thread has allocated in its current
// runs. Walk knows of them only once the runs are retired.
func (b *Blocks) WalkRuns(runs *trace.Buffers, visit func(mem.Addr)) {
	for c, run := range runs {
		if run.End == 0 {
			continue
		}
		start := blockOf(run.End - 1).Start
		for cell := start + mem.Addr(b.info(start).swept.Load()); cell < run.Start; cell = cell.Plus(b.classes.size[c]) {
			visit(cell)
		}
	}
}
