package dashboard

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sync"

	"golang.org/x/sync/singleflight"

	"github.com/gcfarm/gcfarm/internal/report/analysis"
)

// The cache holds the sweeps that were read last, within both of these bounds.
const (
	cachedSweeps = 8
	cachedTrials = 30_000
)

// contents is what has been read of a sweep. It is shared, and never changed.
type contents struct {
	cells []*analysis.Cell
	// samples has one whole trial of each collector on each workload, which
	// tells what metrics and counters there are.
	samples []*analysis.Cell
}

// sweepCache spares a page's filters, charts and downloads from reading the
// same trials again.
type sweepCache struct {
	reading singleflight.Group
	mu      sync.Mutex
	entries []cacheEntry // the latest first
}

type cacheEntry struct {
	name, version string
	trials        int
	contents
}

// get returns one version of what a name stands for, and forgets any other.
func (c *sweepCache) get(ctx context.Context, name, version string, read func() (contents, error)) (contents, error) {
	for {
		// The read that it shared may have been that of a client which left.
		if found, err := c.share(name, version, read); !errors.Is(err, context.Canceled) || ctx.Err() != nil {
			return found, cmp.Or(err, ctx.Err())
		}
	}
}

func (c *sweepCache) share(name, version string, read func() (contents, error)) (contents, error) {
	found, err, _ := c.reading.Do(name+" "+version, func() (any, error) {
		if entry, ok := c.find(name, version); ok {
			return entry.contents, nil
		}
		fresh, err := read()
		if err == nil {
			c.put(cacheEntry{name: name, version: version, contents: fresh})
		}
		return fresh, err
	})
	return found.(contents), err
}

func (c *sweepCache) find(name, version string) (cacheEntry, bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, e := range c.entries {
		if e.name == name && e.version == version {
			return e, true
		}
	}
	return cacheEntry{}, false
}

func (c *sweepCache) put(entry cacheEntry) {
	for _, cell := range entry.cells {
		entry.trials += len(cell.Trials)
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	older := slices.DeleteFunc(c.entries, func(e cacheEntry) bool { return e.name == entry.name })
	c.entries = nil
	trials := 0
	for _, e := range append([]cacheEntry{entry}, older...) {
		if trials+e.trials <= cachedTrials && len(c.entries) < cachedSweeps {
			c.entries, trials = append(c.entries, e), trials+e.trials
		}
	}
}
