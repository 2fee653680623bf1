package coordinator

import (
	"cmp"
	"encoding/json"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/gcfarm/gcfarm/internal/catalog"
	"github.com/gcfarm/gcfarm/internal/wire"
)

const (
	// settleTime is how long workers take to answer a roll call, reconnection
	// included. Before it is over, a missing class or CPU count means nothing.
	settleTime = 1500 * time.Millisecond
	// maxGrace bounds the time for which a trial's holder is given the benefit of
	// the doubt after the coordinator could not hear it.
	maxGrace = 10 * time.Second
)

// The roster knows the live workers from their heartbeats. It has a lock of its
// own, so that no worker looks dead because a commit was slow.
type roster struct {
	// silence ends a worker's life. It is less than a lease, so a dead worker is
	// off the list by the time that its job is redelivered.
	silence, grace time.Duration

	mu      sync.Mutex
	members map[string]*member
	classes map[string]*class
	// known merges the catalogs of all workers since the start, newest first, so
	// that a sweep may name the program of a worker that is restarting.
	known catalog.Catalog
	// hearingSince is when the coordinator last began to hear workers, and
	// lastExpiry when it last ran.
	hearingSince, lastExpiry time.Time
	settledAt                time.Time
}

type member struct {
	wire.Worker
	// group is equal for workers with equal offers.
	group string
	seen  time.Time
	// troubled is when it was first heard to be unable to deliver its present result.
	troubled time.Time
}

type class struct {
	firstSeen time.Time
	mostCPUs  int
}

// newRoster waits for returning workers only if the farm has run before.
func newRoster(lease time.Duration, resumed bool) *roster {
	now := time.Now()
	r := &roster{
		silence: lease * 3 / 4, grace: min(lease, maxGrace),
		members: map[string]*member{}, classes: map[string]*class{}, hearingSince: now, lastExpiry: now, settledAt: now,
	}
	if resumed {
		r.settledAt = now.Add(settleTime)
	}
	return r
}

// hear notes a heartbeat. A stranger is listed only once it sends its catalog.
func (r *roster) hear(beat *wire.Heartbeat) (listed, joined, troubled bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	w, now := beat.Worker, time.Now()
	m := r.members[w.ID]
	if joined = m == nil; joined {
		if beat.Catalog == nil {
			return false, false, false
		}
		group, _ := json.Marshal(w.Offer) // it came from JSON
		m = &member{group: string(group)}
		r.members[w.ID] = m
		r.known = beat.Catalog.Merge(catalog.Catalog{Hardware: []string{w.Hardware}, Builds: w.Builds}, r.known)
		if r.classes[w.Hardware] == nil {
			r.classes[w.Hardware] = &class{firstSeen: now}
		}
		r.classes[w.Hardware].mostCPUs = max(r.classes[w.Hardware].mostCPUs, w.CPUs)
	}
	if w.Trial == nil || w.Trial.Undelivered == "" {
		m.troubled = time.Time{}
	} else if troubled = m.troubled.IsZero() || m.Trial.ID != w.Trial.ID; troubled {
		m.troubled = now
	}
	m.Worker, m.seen = w, now
	m.SeenAt = now.UTC()
	return true, joined, troubled
}

func (r *roster) remove(id string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	delete(r.members, id)
}

// expire removes the workers that have fallen silent, and returns their names.
func (r *roster) expire() (lost []string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	now := time.Now()
	if now.Sub(r.lastExpiry) > r.silence {
		r.hearingSince = now // it was the coordinator that stood still
	}
	r.lastExpiry = now
	for id, m := range r.members {
		if now.Sub(m.seen) > r.silence {
			lost = append(lost, m.Name)
			delete(r.members, id)
		}
	}
	return lost
}

// wasDeaf notes that heartbeats could not arrive until now.
func (r *roster) wasDeaf() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.hearingSince = time.Now()
}

// complete reports whether every live worker has had time to be heard.
func (r *roster) complete() bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	return time.Since(r.hearingSince) >= r.grace && time.Since(r.lastExpiry) <= r.silence
}

func (r *roster) catalog() catalog.Catalog {
	r.mu.Lock()
	defer r.mu.Unlock()
	return catalog.Builtin().Merge(r.known)
}

// live calls fn, under the lock, with each worker that has not fallen silent.
func (r *roster) live(fn func(*member)) {
	r.mu.Lock()
	defer r.mu.Unlock()
	now := time.Now()
	for _, m := range r.members {
		if now.Sub(m.seen) <= r.silence {
			fn(m)
		}
	}
}

func (r *roster) workers() []wire.Worker {
	workers := []wire.Worker{}
	r.live(func(m *member) { workers = append(workers, m.Worker) })
	slices.SortFunc(workers, func(a, b wire.Worker) int {
		return cmp.Or(cmp.Compare(a.Hardware, b.Hardware), cmp.Compare(a.Name, b.Name), cmp.Compare(a.ID, b.ID))
	})
	return workers
}

// held returns the IDs of the trials that live workers hold, but for one worker.
func (r *roster) held(exceptWorker string) map[string]bool {
	held := map[string]bool{}
	r.live(func(m *member) {
		if m.Trial != nil && m.ID != exceptWorker {
			held[m.Trial.ID] = true
		}
	})
	return held
}

// troubled returns a live worker that cannot deliver its result, and since when.
// Of several, it is the one whose trouble began last.
func (r *roster) troubled() (name, why string, since time.Time) {
	r.live(func(m *member) {
		if m.Trial != nil && m.Trial.Undelivered != "" && m.troubled.After(since) {
			name, why, since = m.Name, m.Trial.Undelivered, m.troubled
		}
	})
	return name, why, since
}

// fleet takes a snapshot for one scheduling decision.
func (r *roster) fleet() *fleet {
	groups := map[string]*group{}
	r.live(func(m *member) {
		if groups[m.group] == nil {
			groups[m.group] = &group{offer: m.Offer}
		}
		groups[m.group].workers++
	})
	f := &fleet{
		groups:   slices.Collect(maps.Values(groups)),
		mostCPUs: map[string]int{}, byNeed: map[wire.Need]*pool{}, byGroups: map[string]*pool{},
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	f.announced = r.known
	for name, c := range r.classes {
		f.mostCPUs[name], f.settled = c.mostCPUs, f.settled || time.Since(c.firstSeen) >= settleTime
	}
	return f
}
