package tune

import (
	"slices"
	"strconv"
	"strings"

	"github.com/gcfarm/gcfarm/gcengine"
	"github.com/gcfarm/gcfarm/internal/catalog"
)

// A knob is an option with the values that are worth trying, besides its default.
type knob struct {
	name   string
	values []string
}

// changesBehaviour reports whether an option changes what a program does, and not
// only how fast: whether a collection that it asks for happens, or how long its
// caches live.
func changesBehaviour(option string) bool {
	return option == "DisableExplicitGC" || option == "SoftRefLRUPolicyMSPerMB"
}

// knobs returns what can be set in a configuration, in the order of its table.
func (s Space) knobs(c config) (knobs []knob) {
	collector, _ := s.collector(c.collector)
	for _, o := range collector.Options {
		values, asked := s.Try[o.Name]
		if !asked {
			values = s.usualValues(o, c)
		}
		k := knob{name: o.Name}
		for _, text := range values {
			if value, err := o.Normalize(text); err == nil && value != o.Default && !slices.Contains(k.values, value) {
				k.values = append(k.values, value)
			}
		}
		if len(k.values) > 0 {
			knobs = append(knobs, k)
		}
	}
	return knobs
}

// usualValues returns the sensible values of an option. One that it does not name
// is for testing, changes behaviour, or repeats another, and is left alone.
func (s Space) usualValues(o gcengine.Option, c config) []string {
	only := func(condition bool, values string) []string {
		if !condition {
			return nil
		}
		return strings.Fields(values)
	}
	always := strings.Fields
	g1 := c.collector == "jvm/g1"
	switch o.Name {
	case catalog.FlagsOption, "major", "remset", "defrag":
		return o.Choices
	case "UseTransparentHugePages", "AlwaysPreTouch":
		return always("true")
	case "UseCompactObjectHeaders":
		return only(s.JDK >= 24, "true")
	case "UseStringDeduplication":
		return only(g1, "true")
	case "NewRatio":
		return only(!g1, "1 4 8") // G1 would stop sizing its young generation for the pause goal
	case "NewSize":
		return only(!g1, gcengine.FormatSize(roundHeap(c.heap*5/8))+" "+gcengine.FormatSize(roundHeap(c.heap*3/4)))
	case "SurvivorRatio":
		return always("2 4 16")
	case "MaxTenuringThreshold", "max-tenuring":
		return always("1 4")
	case "UseAdaptiveSizePolicy", "ZProactive":
		return always("false")
	case "ParallelGCThreads", "gc-threads":
		return only(c.cpus > 1, "1 "+strconv.FormatInt(c.cpus/2, 10))
	case "ConcGCThreads", "conc-threads":
		return only(c.cpus > 1, strconv.FormatInt(max(c.cpus/2, 2), 10))
	case "MaxGCPauseMillis":
		return only(g1, "2 5 20 50 1000")
	case "pause-goal":
		return always("1ms 2ms 5ms 20ms 1s")
	case "G1HeapRegionSize", "region-size":
		return powersOfTwo(2*mib, min(c.heap/16, 32*mib))
	case "InitiatingHeapOccupancyPercent":
		return always("25 70")
	case "ihop":
		return always("25% 70%")
	case "G1NewSizePercent":
		return always("20 40 55")
	case "young-min":
		return always("20% 40%")
	case "G1MaxNewSizePercent":
		return always("10 30 80")
	case "young-max":
		return always("10% 30% 80%")
	case "G1ReservePercent":
		return always("2 20")
	case "ZAllocationSpikeTolerance", "spike-tolerance":
		return always("1 5")
	case "fragmentation-limit":
		return always("10% 50%")
	case "ZGenerational":
		return only(s.JDK == 21 || s.JDK == 22, "true")
	case "ShenandoahGCHeuristics":
		return always("static compact")
	case "ShenandoahGCMode":
		return only(s.JDK >= 24, "generational")
	case "nursery", "nursery-size":
		return powersOfTwo(max(mib, c.heap/128), c.heap/4)
	case "minor":
		return always("split")
	case "GOGC":
		return always("50 200 400 800 off")
	}
	return nil
}

// powersOfTwo returns the sizes of that kind from least to most.
func powersOfTwo(least, most int64) (sizes []string) {
	for size := int64(mib); size <= most; size *= 2 {
		if size >= least {
			sizes = append(sizes, gcengine.FormatSize(size))
		}
	}
	return sizes
}

// fits reports whether a runtime would take a configuration's options together, and
// as they are written.
func (c config) fits() bool {
	size := func(name string) int64 {
		bytes, _ := gcengine.ParseSize(strings.TrimSuffix(c.options[name], "%")) // 0 if it is not set
		return bytes
	}
	inOrder := func(low, high string) bool { return size(high) == 0 || size(low) <= size(high) }
	return size("NewSize") <= c.heap*4/5 && (size("NewSize") == 0 || size("NewRatio") == 0) &&
		max(size("G1HeapRegionSize"), size("region-size")) <= c.heap/16 && c.heap%max(size("G1HeapRegionSize"), 1) == 0 &&
		max(size("nursery"), size("nursery-size")) <= c.heap/4 &&
		inOrder("G1NewSizePercent", "G1MaxNewSizePercent") && inOrder("young-min", "young-max") &&
		inOrder("ConcGCThreads", "ParallelGCThreads") &&
		max(size("ParallelGCThreads"), size("ConcGCThreads"), size("gc-threads"), size("conc-threads")) <= c.cpus
}
