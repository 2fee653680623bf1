package coordinator

import (
	"fmt"
	"slices"
	"strings"

	"github.com/gcfarm/gcfarm/internal/catalog"
	"github.com/gcfarm/gcfarm/internal/report/analysis"
	"github.com/gcfarm/gcfarm/internal/wire"
)

// A fleet is the live workers at one moment.
type fleet struct {
	groups []*group
	// mostCPUs is the largest trial that any worker of a class has offered to run.
	mostCPUs map[string]int
	// settled says that the first workers have had time to join.
	settled bool
	// announced holds the names that workers have used since the start.
	announced catalog.Catalog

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

// meetsElsewhere reports whether a worker of any class could run a need's trials.
func (f *fleet) meetsElsewhere(need wire.Need) bool {
	return slices.ContainsFunc(f.groups, func(g *group) bool {
		need.Hardware = g.offer.Hardware
		return f.pool(need).workers > 0
	})
}

// gathered reports whether there are workers, and those that started together
// have all had time to join.
func (f *fleet) gathered() bool { return len(f.groups) > 0 && f.settled }

func (f *fleet) classes() []string {
	var names []string
	for _, g := range f.groups {
		names = append(names, g.offer.Hardware)
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// waitsFor says what a need that no worker meets is waiting for.
func (f *fleet) waitsFor(need wire.Need) string { return fmt.Sprintf("%v (%s)", need, f.lack(need)) }

// lack says why no worker meets a need.
func (f *fleet) lack(need wire.Need) string {
	classes := f.classes()
	switch {
	case len(classes) == 0:
		return `no worker is connected; start one with "gcfarm worker"`
	case need.Hardware == "":
		return "the first workers are still joining"
	case !slices.Contains(classes, need.Hardware):
		return "the live workers are of hardware " + strings.Join(classes, ", ")
	}
	var reasons []string
	most := 0
	for _, g := range f.groups {
		if g.offer.Hardware != need.Hardware {
			continue
		}
		if err := g.offer.CheckSoftware(need); err != nil {
			reasons = append(reasons, err.Error())
		} else {
			most = max(most, g.offer.CPUs)
		}
	}
	switch {
	case len(reasons) == 0:
		return fmt.Sprintf("the largest live worker of that class has %s", analysis.Plural(most, "CPU"))
	case most > 0:
		return fmt.Sprintf("the largest live worker of that class with that software has %s", analysis.Plural(most, "CPU"))
	}
	return slices.Min(reasons)
}
