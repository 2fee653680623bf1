package zgc

import (
	"github.com/gcfarm/gcfarm/gcengine/internal/cycler"
	"github.com/gcfarm/gcfarm/gcengine/internal/relocate"
	"github.com/gcfarm/gcfarm/gcengine/internal/vm"
)

// mutator is the collector's state for one thread: its allocator and barriers.
type mutator struct {
	cycler.Allocator
	c     *collector
	t     *vm.Thread
	stack cycler.Stack
	log   markLog
	// healed and probes are added to the heap's counters by Retire.
	healed, probes int64
	copier         relocate.Copier
}

// Retire implements vm.Allocator.
func (m *mutator) Retire() {
	m.copier.Retire()
	m.c.healed.Add(m.healed)
	m.c.probes.Add(m.probes)
	m.healed, m.probes = 0, 0
}

// Detach implements vm.Detacher. What the thread has logged may have been stored
// elsewhere, so the marker forgets it only once it has taken that.
func (m *mutator) Detach() {
	m.log.mu.Lock()
	defer m.log.mu.Unlock()
	if m.log.ended = true; m.log.objects.Len() == 0 {
		m.log.objects.Free()
		m.c.forget(m)
	}
}
