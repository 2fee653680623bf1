package sgen

import (
	"github.com/gcfarm/gcfarm/gcengine/internal/gang"
	"github.com/gcfarm/gcfarm/gcengine/internal/mem"
)

// remset is the remembered set: the old slots that may point into the nursery.
// All its methods but newLog run in pauses.
type remset interface {
	// newLog returns what a mutator's write barrier adds to.
	newLog() storeLog
	// job takes the entries out, and returns the job that visits them.
	job() gang.Job
	// remember adds a slot during a collection, for the next.
	remember(w *gang.Worker, slot mem.Addr)
	// endCollection follows the job and the trace that it is part of.
	endCollection()
	clear()
	// dropFreed removes the entries of objects that a sweep has freed.
	dropFreed()
	// snapshot returns a test of whether a slot is in the set, for verification.
	snapshot() func(slot mem.Addr) bool
}

// storeLog is one mutator's way into the remembered set.
type storeLog interface {
	add(slot mem.Addr)
	// close is called when the mutator ends.
	close()
}
