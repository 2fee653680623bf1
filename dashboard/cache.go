package dashboard

import (
	"fmt"
	"slices"
	"sync"

	"golang.org/x/sync/singleflight"

	"github.com/gcfarm/gcfarm/internal/analysis"
	"github.com/gcfarm/gcfarm/internal/wire"
)

// The cache holds the sweeps that were read last, within both of these bounds.
const (
	cachedSweeps = 8
	cachedTrials = 30_000
)

// loadedSweep is a sweep's status with its trials so far.
type loadedSweep struct {
	status wire.SweepStatus
	cells  []*analysis.Cell
}

// sweepCache spares a page's filters, charts and downloads from reading the
// same trials again.
type sweepCache struct {
	reading singleflight.Group
	mu      sync.Mutex
	entries []cacheEntry // the latest first
}

type cacheEntry struct {
	id, version string
	trials      int
	cells       []*analysis.Cell
}

// load returns a sweep's present status and cells.
func (s *server) load(ref string) (*loadedSweep, error) {
	status, err := s.farm.Sweep(ref)
	if err != nil {
		return nil, err
	}
	// A stored result changes only in its status, so the counts name the contents.
	version := fmt.Sprint(status.ID, status.State, status.Finished, status.Statuses)
	if cells, ok := s.sweeps.get(version); ok {
		return &loadedSweep{status, cells}, nil
	}
	cells, err, _ := s.sweeps.reading.Do(version, func() (any, error) {
		records, err := s.farm.Summaries(status.ID)
		if err != nil {
			return nil, err
		}
		cells := analysis.Group(records)
		s.sweeps.put(cacheEntry{status.ID, version, len(records), cells})
		return cells, nil
	})
	if err != nil {
		return nil, err
	}
	return &loadedSweep{status, cells.([]*analysis.Cell)}, nil
}

func (c *sweepCache) get(version string) ([]*analysis.Cell, bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, e := range c.entries {
		if e.version == version {
			return e.cells, true
		}
	}
	return nil, false
}

func (c *sweepCache) put(entry cacheEntry) {
	if entry.trials > cachedTrials {
		return
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	older := slices.DeleteFunc(c.entries, func(e cacheEntry) bool { return e.id == entry.id })
	c.entries = []cacheEntry{entry}
	trials := entry.trials
	for _, e := range older {
		if trials += e.trials; trials > cachedTrials || len(c.entries) == cachedSweeps {
			break
		}
		c.entries = append(c.entries, e)
	}
}
