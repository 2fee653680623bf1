package catalog

import (
	"runtime/debug"
	"slices"

	"github.com/gcfarm/gcfarm/gcengine"
	"github.com/gcfarm/gcfarm/gcengine/workload"
)

// Builtin returns what this executable can run without a programs file, given
// the runtimes. own are the workloads that a user's build adds.
func Builtin(own ...workload.Workload) Catalog {
	var c Catalog
	for _, collector := range gcengine.Collectors() {
		c.Collectors = append(c.Collectors, Collector{Name: collector.Name, Summary: collector.Summary, Options: collector.Options})
	}
	c.Collectors = append(c.Collectors, RuntimeCollectors()...)
	for _, w := range append(workload.All(), own...) {
		kinds := []Kind{Engine}
		if w.Portable {
			kinds = append(kinds, RuntimeKinds()...)
		}
		c.Workloads = append(c.Workloads, Workload{Name: w.Name, Summary: w.Summary, Params: w.Params, DefaultHeap: w.DefaultHeap, Kinds: kinds})
	}
	return c
}

// Portable finds a workload that does the same work, from the same parameters, on
// the engine and on every runtime.
func Portable(name string) (workload.Workload, bool) {
	w, err := workload.Find(name)
	return w, err == nil && w.Portable && w.Name == name
}

// FromBuild returns the catalog of a named build, with that name on each workload
// that this executable lacks.
func FromBuild(name string, described Catalog) Catalog {
	described.Builds, described.Workloads = []string{name}, slices.Clone(described.Workloads)
	for i, w := range described.Workloads {
		if !IsBuiltin(w.Name) {
			described.Workloads[i].Builds = []string{name}
		}
	}
	return described
}

// IsBuiltin reports whether this executable has a workload of that name.
func IsBuiltin(name string) bool {
	_, err := workload.Find(name)
	return err == nil
}

// FromOffer returns the programs and the named runtimes that a worker offers.
func FromOffer(offer Offer) Catalog {
	var c Catalog
	for _, p := range offer.Programs {
		summary := "a batch job from a programs file"
		if p.Service {
			summary = "a service from a programs file"
		}
		c.Workloads = append(c.Workloads, Workload{
			Name: p.Name, Summary: summary, Params: p.Params, DefaultHeap: p.DefaultHeap,
			Kinds: []Kind{p.Kind}, Program: true, Service: p.Service, FlagSets: p.FlagSets,
		})
		c = c.Merge(Catalog{Builds: p.Builds})
		for _, collector := range RuntimeCollectors() {
			if options := p.Options(); options != nil && KindOf(collector.Name) == p.Kind {
				collector.Options = append(collector.Options, options...)
				c = c.Merge(Catalog{Collectors: []Collector{collector}})
			}
		}
	}
	for _, r := range offer.Runtimes {
		if r.Name != "" {
			c.Runtimes = append(c.Runtimes, r.Name)
		}
	}
	return c
}

// Version returns the version of the module that Go stamped into this
// executable, or "(devel)".
func Version() string {
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "" {
		return info.Main.Version
	}
	return "(devel)"
}
