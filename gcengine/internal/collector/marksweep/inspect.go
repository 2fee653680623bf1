package marksweep

import (
	"github.com/gcfarm/gcfarm/gcengine/internal/mem"
	"github.com/gcfarm/gcfarm/gcengine/internal/retainer"
)

var _ retainer.Hoarder = (*allocator)(nil)

// WalkUnretired implements retainer.Hoarder.
func (a *allocator) WalkUnretired(visit func(mem.Addr)) { a.blocks.WalkRuns(a.runs, visit) }
