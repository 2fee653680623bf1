// Package refs processes soft, weak, final and phantom references and
// ephemerons, for any collector that implements Tracer.
//
// While it traces, a tracer offers each Special object to Discover, and reports
// each Awaited one to Wake. Once everything strongly reachable is traced, with
// the soft referents that the policy keeps, the order is fixed:
//
//  1. Ephemerons: trace the values of live keys, to a fixed point.
//  2. A collector's own step, such as a bridge; then Ephemerons again.
//  3. ClearWeak: clear soft and weak references to dead objects.
//  4. Finalize: keep dead finalizable objects and all they reach.
//  5. Finish: clear phantom references and ephemerons to what is still dead,
//     forget its identity hashes, and hand the results to the mutators.
//
// The processor writes only nil into the heap. Cleared references wait in a
// root table until a mutator links them into their queues through its ordinary
// barriers, so no remembered set needs to know about this package.
package refs

import (
	"sync/atomic"
	"time"

	"github.com/gcfarm/gcfarm/gcengine/internal/mem"
	"github.com/gcfarm/gcfarm/gcengine/internal/option"
	"github.com/gcfarm/gcfarm/gcengine/internal/roots"
)

// Options are the settings of reference processing.
func Options() []option.Option {
	return []option.Option{
		{Name: "ref-discovery", Kind: option.Choice, Default: "reference", Choices: []string{"reference", "referent"},
			Help: "What must lie in the collected area for a reference to be cleared"},
		{Name: "soft-policy", Kind: option.Choice, Default: "lru-max-heap", Choices: []string{"lru-max-heap", "lru-current-heap", "always-clear"},
			Help: "When soft references are cleared"},
		{Name: "soft-ms-per-mib", Kind: option.Int, Default: "1000", Max: 1e9,
			Help: "Milliseconds that an unused soft referent lives for each free MiB"},
		{Name: "refs-per-thread", Kind: option.Int, Default: "1000", Max: 1e9,
			Help: "References that justify one more thread in a phase; 0 uses all"},
		{Name: "ref-balance", Kind: option.Bool, Default: "true",
			Help: "Even out the threads' lists before each phase"},
	}
}

// Registry is what a heap's reference processors and mutators share.
type Registry struct {
	// Finalizable holds, weakly, the objects whose finalizers have not been
	// queued.
	Finalizable *roots.Table
	// Hashed holds, weakly, the objects that have an identity hash.
	Hashed *Hashed
	// Ready holds the objects that wait for their finalizers, and Pending the
	// cleared references that wait to join their queues. Both are roots.
	Ready, Pending *roots.Queue
	// ByReferent says that a stop-the-world collection should also offer
	// Special objects outside the collected area to Discover.
	ByReferent bool

	policy    string
	msPerMiB  int64
	perThread int
	balance   bool

	// The soft clock, in milliseconds, and the age above which a soft
	// reference is cleared. Both change only between collections.
	clock, maxAge atomic.Int64
	cycles        atomic.Uint64
}

// NewRegistry returns the registry of an empty heap of limit bytes.
func NewRegistry(area *roots.Area, values option.Values, limit mem.Size) *Registry {
	r := &Registry{
		Finalizable: roots.NewTable(area),
		Hashed:      &Hashed{Table: roots.NewTable(area)},
		Ready:       roots.NewQueue(area),
		Pending:     roots.NewQueue(area),
		ByReferent:  values.String("ref-discovery") == "referent",
		policy:      values.String("soft-policy"),
		msPerMiB:    int64(values.Int("soft-ms-per-mib")),
		perThread:   values.Int("refs-per-thread"),
		balance:     values.Bool("ref-balance"),
	}
	r.SetFree(limit, limit)
	return r
}

// WeakTables appends the slots of the weak tables to list. A collector that moves
// objects without a Processor must bring them up to date.
func (r *Registry) WeakTables(list []mem.Range) []mem.Range {
	return r.Hashed.Ranges(r.Finalizable.Ranges(list))
}

// Stamp returns the time to put in a soft reference that is being used.
func (r *Registry) Stamp() uint64 { return uint64(r.clock.Load()) }

// SetFree tells the soft policy, after a collection, how much is free of the
// heap limit and of the memory touched so far.
func (r *Registry) SetFree(ofLimit, ofCommitted mem.Size) {
	switch r.policy {
	case "always-clear":
		r.maxAge.Store(-1)
	case "lru-current-heap":
		r.maxAge.Store(int64(ofCommitted/mem.MiB) * r.msPerMiB)
	default:
		r.maxAge.Store(int64(ofLimit/mem.MiB) * r.msPerMiB)
	}
}

// advance moves the soft clock to now, but never backwards.
func (r *Registry) advance(now time.Duration) {
	if ms := now.Milliseconds(); ms > r.clock.Load() {
		r.clock.Store(ms)
	}
}

func (r *Registry) keepsSoft(stamp uint64) bool {
	return max(r.clock.Load()-int64(stamp), 0) <= r.maxAge.Load()
}
