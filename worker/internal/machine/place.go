package machine

import (
	"maps"
	"slices"
)

// maxDriverCores is the most cores that a service's load generator is given.
const maxDriverCores = 4

// Placement is where one trial runs.
type Placement struct {
	CPUs []int
	// DriverCPUs lie on other cores, for the load generator of a service.
	DriverCPUs []int
	// threads holds every CPU of the cores taken, used or not.
	threads     []int
	sharesCores bool
}

// shape is how many cores a trial takes. It depends on the host alone, never
// on what is free at the moment, so that all repeats of a cell run alike.
type shape struct {
	cpus, cores, driverCores int
	// pools holds the sets of cores from which the trial's may all be drawn.
	pools [][]core
}

// shapeOf gives each CPU a physical core of its own while there are enough,
// and keeps the cores on one NUMA node if any node is large enough.
func (h *Host) shapeOf(cpus int, driver bool) shape {
	s := shape{cpus: cpus, cores: min(cpus, len(h.cores))}
	if driver {
		s.driverCores = min(len(h.cores)-s.cores, maxDriverCores)
	}
	nodes := map[int][]core{}
	for _, c := range h.cores {
		nodes[c.node] = append(nodes[c.node], c)
	}
	for _, node := range slices.Sorted(maps.Keys(nodes)) {
		if len(nodes[node]) >= s.cores {
			s.pools = append(s.pools, nodes[node])
		}
	}
	if len(s.pools) == 0 {
		s.pools = [][]core{h.cores}
	}
	return s
}

// place spreads the trial's CPUs over its cores, one thread of each in turn.
func (s shape) place(cores, driverCores []core) Placement {
	p := Placement{sharesCores: s.cpus > len(cores)}
	for round := 0; len(p.CPUs) < s.cpus; round++ {
		for _, c := range cores {
			if round < len(c.allowed) && len(p.CPUs) < s.cpus {
				p.CPUs = append(p.CPUs, c.allowed[round])
			}
		}
	}
	for _, c := range driverCores {
		p.DriverCPUs = append(p.DriverCPUs, c.allowed...)
	}
	for _, c := range slices.Concat(cores, driverCores) {
		p.threads = append(p.threads, c.threads...)
	}
	slices.Sort(p.CPUs)
	slices.Sort(p.DriverCPUs)
	return p
}
