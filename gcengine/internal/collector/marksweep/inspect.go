package marksweep

import "github.com/gcfarm/gcfarm/gcengine/internal/mem"

// WalkUnretired implements retainer.Hoarder.
func (a *allocator) WalkUnretired(visit func(mem.Addr)) { a.blocks.WalkRuns(a.runs, visit) }
