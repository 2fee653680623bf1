package coordinator

import (
	"fmt"
	"slices"

	"github.com/gcfarm/gcfarm/internal/wire"
)

// A fleet is the live workers at one moment.
type fleet struct {
	groups []*group
	// mostCPUs is the largest trial that any worker of a class has offered to run.
	// A class is in it once its workers have had time to join.
	mostCPUs map[string]int

	byNeed   map[wire.Need]*pool
	byGroups map[string]*pool
}

// A group is the workers that make one offer.
type group struct {
	offer   wire.Offer
	workers int
}

// A pool is the workers that meet a need. Needs that the same workers meet share
// a pool and its room, so their trials are queued in the sweep's own order
// instead of each need filling a window of its own.
type pool struct {
	workers int
	// room is how many more tasks it takes.
	room int
}

func (f *fleet) pool(need wire.Need) *pool {
	if p := f.byNeed[need]; p != nil {
		return p
	}
	members, workers := make([]byte, len(f.groups)), 0
	for i, g := range f.groups {
		if g.offer.Meets(need) {
			members[i] = 1
			workers += g.workers
		}
	}
	p := f.byGroups[string(members)]
	if p == nil {
		p = &pool{workers: workers, room: tasksPerWorker * workers}
		f.byGroups[string(members)] = p
	}
	f.byNeed[need] = p
	return p
}

// gathered reports whether there are workers, and those that started together
// have all had time to join.
func (f *fleet) gathered() bool { return len(f.groups) > 0 && len(f.mostCPUs) > 0 }

func (f *fleet) classes() []string {
	var names []string
	for _, g := range f.groups {
		names = append(names, g.offer.Hardware)
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// lacks says what a need that no worker meets is waiting for.
func (f *fleet) lacks(need wire.Need) string {
	classes := f.classes()
	if len(classes) == 0 {
		return fmt.Sprintf("%v (no worker is connected; start one with \"gcfarm worker\")", need)
	}
	if !slices.Contains(classes, need.Hardware) && need.Hardware != "" {
		return fmt.Sprintf("%v (the live workers are of hardware %q)", need, classes)
	}
	var reasons []string
	for _, g := range f.groups {
		if err := g.offer.CheckSoftware(need); err != nil && g.offer.Hardware == need.Hardware {
			reasons = append(reasons, err.Error())
		}
	}
	if len(reasons) > 0 {
		return fmt.Sprintf("%v (%s)", need, slices.Min(reasons))
	}
	return need.String()
}
