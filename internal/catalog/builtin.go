package catalog

import (
	"github.com/gcfarm/gcfarm/internal/runtimes"
)

// Builtin returns what this executable can run without a programs file, given
// the runtimes.
func Builtin() Catalog {
	var c Catalog
	var peers Catalog
	kinds := []string{string(runtimes.JVM), string(runtimes.Mono), string(runtimes.Go)}
	for _, collector := range runtimes.Collectors() {
		peers.Collectors = append(peers.Collectors, Collector{Name: collector.Name, Summary: collector.Help, Options: collector.Options})
	}
	for _, w := range runtimes.Workloads() {
		peers.Workloads = append(peers.Workloads, Workload{Name: w.Name, Params: w.Params, DefaultHeap: w.DefaultHeap, Kinds: kinds})
	}
	return c.Merge(peers)
}

// FromOffer returns the programs and the named runtimes that a worker offers.
func FromOffer(offer runtimes.Offer) Catalog {
	var c Catalog
	for _, p := range offer.Programs {
		summary := "a batch job from a programs file"
		if p.Service {
			summary = "a service from a programs file"
		}
		c.Workloads = append(c.Workloads, Workload{
			Name: p.Name, Summary: summary, Params: p.Params, DefaultHeap: p.DefaultHeap,
			Kinds: []string{string(p.Kind)}, Program: true,
		})
	}
	for _, r := range offer.Runtimes {
		if r.Name != "" {
			c.Runtimes = append(c.Runtimes, r.Name)
		}
	}
	return c
}
