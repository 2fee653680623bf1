package catalog

import (
	"github.com/gcfarm/gcfarm/gcengine"
	"github.com/gcfarm/gcfarm/gcengine/workload"
	"github.com/gcfarm/gcfarm/internal/runtimes"
)

// Builtin returns what this executable can run without a programs file, given
// the runtimes.
func Builtin() Catalog {
	var c Catalog
	for _, collector := range gcengine.Collectors() {
		c.Collectors = append(c.Collectors, Collector{Name: collector.Name, Summary: collector.Summary, Options: collector.Options})
	}
	for _, collector := range runtimes.Collectors() {
		c.Collectors = append(c.Collectors, Collector{Name: collector.Name, Summary: collector.Help, Options: collector.Options})
	}
	for _, w := range workload.All() {
		kinds := []string{Engine}
		if w.Portable {
			kinds = append(kinds, string(runtimes.JVM), string(runtimes.Mono), string(runtimes.Go))
		}
		c.Workloads = append(c.Workloads, Workload{Name: w.Name, Summary: w.Summary, Params: w.Params, DefaultHeap: w.DefaultHeap, Kinds: kinds})
	}
	return c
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
