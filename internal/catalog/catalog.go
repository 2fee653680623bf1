// Package catalog lists what a sweep can name: the collectors and workloads of
// the engine and of real runtimes, with their option tables. One catalog feeds
// validation, "gcfarm list" and the sweep form.
package catalog

import (
	"fmt"
	"slices"
	"strings"

	"github.com/gcfarm/gcfarm/gcengine"
)

// Catalog is what a build, a worker or a whole farm can run.
type Catalog struct {
	Collectors []Collector `json:"collectors"`
	Workloads  []Workload  `json:"workloads"`
	// Hardware, Builds and Runtimes are the names that workers have announced.
	// They only settle the spelling: a sweep may name others and wait for them.
	Hardware []string `json:"hardware,omitempty"`
	Builds   []string `json:"builds,omitempty"`
	Runtimes []string `json:"runtimes,omitempty"`
}

// Collector is a collector and its options. For a real runtime these are an
// allow-list: nothing else of a sweep reaches its command line.
type Collector struct {
	Name    string            `json:"name"`
	Summary string            `json:"summary"`
	Options []gcengine.Option `json:"options,omitempty"`
}

// Workload is a built-in workload or a user's program.
type Workload struct {
	Name        string            `json:"name"`
	Summary     string            `json:"summary"`
	Params      []gcengine.Option `json:"params,omitempty"`
	DefaultHeap int64             `json:"default_heap_bytes"`
	// Kinds lists the kinds of collector that can run it.
	Kinds []Kind `json:"kinds"`
	// Program says that it comes from a programs file.
	Program bool `json:"program,omitempty"`
	Service bool `json:"service,omitempty"`
	// FlagSets are the values that a program gives to the option flags.
	FlagSets []string `json:"flag_sets,omitempty"`
	// Builds names the builds that define it, if gcfarm itself does not.
	Builds []string `json:"builds,omitempty"`
}

// MinHeapCollector names the collector that defines the workload's minimum
// heap: marksweep if that can run it, or for a program the most compact one of its runtime.
func (w Workload) MinHeapCollector() string {
	if _, able := featureOf(w.Name); able != nil && !slices.Contains(able, Engine.CompactCollector()) {
		return able[0]
	}
	if len(w.Kinds) == 0 || slices.Contains(w.Kinds, Engine) {
		return Engine.CompactCollector()
	}
	return w.Kinds[0].CompactCollector()
}

// RunsOn returns nil if a collector can run the workload, or else the reason.
func (w Workload) RunsOn(collector string) error {
	if slices.Contains(w.Kinds, KindOf(collector)) {
		return nil
	}
	owners := make([]string, len(w.Kinds))
	for i, kind := range w.Kinds {
		if owners[i] = string(kind) + "/* collectors"; kind == Engine {
			owners[i] = "the engine's collectors"
		}
	}
	return fmt.Errorf("workload %s runs only on %s, not on %s", w.Name, strings.Join(owners, " and "), collector)
}

// Lacks says what one of this executable's collectors lacks for a workload, if anything.
// Another build's collector of that name may have it.
func Lacks(collector, workload string) error {
	feature, able := featureOf(workload)
	if able == nil || slices.Contains(able, collector) {
		return nil
	}
	return fmt.Errorf("workload %s needs %s, which %s lacks; it runs on %s", workload, feature, collector, strings.Join(able, ", "))
}

// featureOf returns what a built-in workload needs that only some collectors have,
// and those collectors. A test holds it to what the engine does.
func featureOf(workload string) (feature string, able []string) {
	switch workload {
	case "bridge":
		return "a bridge to a foreign heap", []string{"sgen"}
	case "pinned-io":
		return "pinning", []string{"nogc", "marksweep", "markcompact", "immix", "sticky-immix", "sgen", "g1", "zgc", "genzgc"}
	}
	return "", nil
}

// CollectorNames lists the collectors.
func (c Catalog) CollectorNames() []string { return namesOf(c.Collectors, collectorName) }

// WorkloadNames lists the workloads.
func (c Catalog) WorkloadNames() []string { return namesOf(c.Workloads, workloadName) }

// Collector finds a collector by its name, in any letter case.
func (c Catalog) Collector(name string) (Collector, error) {
	return find("collector", name, c.Collectors, collectorName)
}

// Workload finds a workload by its name, in any letter case.
func (c Catalog) Workload(name string) (Workload, error) {
	return find("workload", name, c.Workloads, workloadName)
}

// Option finds one of the collector's options, in any letter case.
func (c Collector) Option(name string) (gcengine.Option, error) {
	return find(c.Name+" option", name, c.Options, optionName)
}

// Param finds one of the workload's parameters, in any letter case.
func (w Workload) Param(name string) (gcengine.Option, error) {
	return find(w.Name+" parameter", name, w.Params, optionName)
}

// Merge returns c with whatever the others add to it. Where two describe the
// same thing, the first stands. No operand is changed.
func (c Catalog) Merge(others ...Catalog) Catalog {
	for _, other := range others {
		c.Collectors = union(c.Collectors, other.Collectors, collectorName, func(a *Collector, b Collector) {
			a.Options = union(a.Options, b.Options, optionName, func(a *gcengine.Option, b gcengine.Option) {
				if a.Name == FlagsOption {
					a.Choices = union(a.Choices, b.Choices, itself, nil)
				}
			})
		})
		c.Workloads = union(c.Workloads, other.Workloads, workloadName, func(a *Workload, b Workload) {
			a.Params = union(a.Params, b.Params, optionName, nil)
			a.FlagSets = union(a.FlagSets, b.FlagSets, itself, nil)
			a.Kinds = union(a.Kinds, b.Kinds, itself, nil)
			if a.Builds != nil {
				a.Builds = union(a.Builds, b.Builds, itself, nil)
			}
		})
		c.Hardware = union(c.Hardware, other.Hardware, itself, nil)
		c.Builds = union(c.Builds, other.Builds, itself, nil)
		c.Runtimes = union(c.Runtimes, other.Runtimes, itself, nil)
	}
	return c
}

func union[T any](first, second []T, name func(T) string, merge func(*T, T)) []T {
	all := slices.Clone(first)
	for _, item := range second {
		i := slices.IndexFunc(all, func(known T) bool { return name(known) == name(item) })
		if i < 0 {
			all = append(all, item)
		} else if merge != nil {
			merge(&all[i], item)
		}
	}
	return all
}

func collectorName(c Collector) string    { return c.Name }
func workloadName(w Workload) string      { return w.Name }
func optionName(o gcengine.Option) string { return o.Name }
func itself[T ~string](name T) string     { return string(name) }
