package runtimes

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/gcfarm/gcfarm/gcengine"
)

// Kind is a family of runtimes.
type Kind string

// The kinds of runtime.
const (
	JVM  Kind = "jvm"
	Mono Kind = "mono"
	Go   Kind = "go"
)

func kinds() []Kind { return []Kind{JVM, Mono, Go} }

// KindOf returns the kind of runtime that has a collector, or "" for a
// collector of the engine.
func KindOf(collector string) Kind {
	prefix, _, found := strings.Cut(collector, "/")
	if !found || !slices.Contains(kinds(), Kind(prefix)) {
		return ""
	}
	return Kind(prefix)
}

// CompactCollector names the collector of this kind that needs the least
// memory. It defines the minimum heap of a user's program.
func (k Kind) CompactCollector() string {
	return map[Kind]string{JVM: "jvm/serial", Mono: "mono/sgen", Go: "go/gc"}[k]
}

// Collector is a real runtime's collector. Options is an allow-list: nothing
// else of a sweep reaches the runtime's command line.
type Collector struct {
	Name    string
	Kind    Kind
	Help    string
	Options []gcengine.Option
}

// runtimeDefault is the value of an option that is left to the runtime.
const runtimeDefault = "default"

// Collectors lists the collectors of every kind of runtime.
func Collectors() []Collector {
	return []Collector{
		{"jvm/serial", JVM, "HotSpot's Serial collector: generational, one thread, the least memory",
			slices.Concat(generationOptions(), jvmOptions())},
		{"jvm/parallel", JVM, "HotSpot's Parallel collector: generational, stop-the-world, for throughput",
			slices.Concat(parallelOptions(), generationOptions(), jvmOptions())},
		{"jvm/g1", JVM, "HotSpot's G1: regions, concurrent marking and a pause goal",
			slices.Concat(g1Options(), threadOptions(), generationOptions(), jvmOptions())},
		{"jvm/zgc", JVM, "HotSpot's ZGC: concurrent compaction, generational by default from JDK 23",
			slices.Concat(zgcOptions(), threadOptions(), jvmOptions())},
		{"jvm/shenandoah", JVM, "HotSpot's Shenandoah: concurrent compaction with pacing",
			slices.Concat(shenandoahOptions(), threadOptions(), jvmOptions())},
		{"mono/sgen", Mono, "Mono's SGen: a copying nursery and a mark-sweep major collector", monoOptions()},
		{"go/gc", Go, "Go's concurrent mark-sweep collector; the heap is GOMEMLIMIT, a soft limit", goOptions()},
	}
}

func lookupCollector(name string) (Collector, bool) {
	for _, c := range Collectors() {
		if c.Name == name {
			return c, true
		}
	}
	return Collector{}, false
}

// normalize checks values against a table, and returns them under the table's
// own names and in their canonical spelling. It adds no defaults.
func normalize(what string, table []gcengine.Option, given map[string]string) (map[string]string, error) {
	values := make(map[string]string, len(given))
	for _, name := range slices.Sorted(maps.Keys(given)) {
		i := slices.IndexFunc(table, func(o gcengine.Option) bool { return strings.EqualFold(o.Name, name) })
		if i < 0 {
			return nil, fmt.Errorf("unknown %s %q; %s", what, name, validNames(table))
		}
		value, err := table[i].Normalize(given[name])
		if err != nil {
			return nil, fmt.Errorf("%s %w", what, err)
		}
		values[table[i].Name] = value
	}
	return values, nil
}

func validNames(table []gcengine.Option) string {
	if len(table) == 0 {
		return "there are none"
	}
	names := make([]string, len(table))
	for i, o := range table {
		names[i] = o.Name
	}
	return "the valid ones are " + strings.Join(names, ", ")
}
