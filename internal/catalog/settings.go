package catalog

import (
	"cmp"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/gcfarm/gcfarm/gcengine"
	"github.com/gcfarm/gcfarm/store/trial"
)

// FlagsOption is the option with which a sweep picks one of a program's named
// sets of flags.
const FlagsOption = "flags"

// Choice is what was chosen for a real runtime.
type Choice struct {
	Collector string
	// Options are in the spelling of the collector's table.
	Options   map[string]string
	HeapBytes int64
	// FlagSet is what the option flags stands for.
	FlagSet []string
	// Version is the runtime's, and may be empty.
	Version string
}

// ChoiceOf returns what a trial ran with. It needs only what a brief record has.
func ChoiceOf(r *trial.Record) Choice {
	return Choice{Collector: r.Collector, Options: r.Options, HeapBytes: r.HeapBytes, FlagSet: r.Runtime.FlagSet, Version: r.Runtime.Version}
}

// Settings give a runtime a collector, a heap and options.
type Settings struct {
	// Flags follow java or mono.
	Flags []string
	// Env holds NAME=VALUE.
	Env []string
}

// Settings returns the choice as a person would write it. Trials run with exactly
// these, and with what sets their CPUs and log. The engine's collectors have none.
func (c Choice) Settings() Settings {
	var s Settings
	tuning := c.Tuning()
	switch KindOf(c.Collector) {
	case JVM:
		return Settings{Flags: append(c.jvmFlags(tuning), c.FlagSet...)}
	case Mono:
		// Mono would round the limit up to a page, of at most this size.
		params := []string{"max-heap-size=" + shortSize(c.HeapBytes&^(16*kib-1))}
		for _, name := range slices.Sorted(maps.Keys(tuning)) {
			params = append(params, name+"="+tuning[name])
		}
		s.Env = []string{"MONO_GC_PARAMS=" + strings.Join(params, ",")}
	case Go:
		s.Env = []string{"GOGC=" + cmp.Or(tuning["GOGC"], "100"), "GOMEMLIMIT=" + gcengine.FormatSize(c.HeapBytes)}
	default:
		return s
	}
	for _, word := range c.FlagSet {
		if strings.HasPrefix(word, "-") {
			s.Flags = append(s.Flags, word)
		} else {
			s.Env = append(s.Env, word)
		}
	}
	return s
}

// Tuning returns the options of the collector's table that are not left to the
// runtime, with sizes as in -Xmx.
func (c Choice) Tuning() map[string]string {
	values := map[string]string{}
	collector, _ := Catalog{Collectors: RuntimeCollectors()}.Collector(c.Collector) // any other has no options
	for _, o := range collector.Options {
		value, given := c.Options[o.Name]
		if !given || value == RuntimeDefault {
			continue
		}
		if bytes, err := gcengine.ParseSize(value); err == nil && o.Kind == "size" {
			value = shortSize(bytes)
		}
		values[o.Name] = value
	}
	return values
}

// jvmHeapAlignment is the unit in which HotSpot sizes a heap, unless its regions are larger.
const jvmHeapAlignment = 2 * mib

func (c Choice) jvmFlags(tuning map[string]string) []string {
	var flags []string
	if c.experimental(tuning) {
		flags = append(flags, "-XX:+UnlockExperimentalVMOptions")
	}
	if flag := JVMCollectorFlag(c.Collector); flag != "" {
		flags = append(flags, flag)
	}
	if c.HeapBytes > 0 {
		// HotSpot would round the heap up, and so have more than was chosen.
		heap := shortSize(cmp.Or(c.HeapBytes&^(jvmHeapAlignment-1), c.HeapBytes))
		flags = append(flags, "-Xms"+heap, "-Xmx"+heap)
	}
	for _, name := range slices.Sorted(maps.Keys(tuning)) {
		switch value := tuning[name]; value {
		case "true":
			flags = append(flags, "-XX:+"+name)
		case "false":
			flags = append(flags, "-XX:-"+name)
		default:
			flags = append(flags, "-XX:"+name+"="+value)
		}
	}
	return flags
}

// experimental reports whether HotSpot takes the choice only once it is unlocked.
func (c Choice) experimental(tuning map[string]string) bool {
	jdk := MajorVersion(c.Version)
	given := func(names ...string) bool {
		return slices.ContainsFunc(names, func(name string) bool { return tuning[name] != "" })
	}
	return given("G1NewSizePercent", "G1MaxNewSizePercent", "ShenandoahPacing") ||
		jdk < 25 && (given("UseCompactObjectHeaders") || tuning["ShenandoahGCMode"] == "generational") ||
		0 < jdk && jdk < 15 && (c.Collector == "jvm/zgc" || c.Collector == "jvm/shenandoah")
}

// JVMVariable names the environment variable through which a JVM takes the choice
// as it would on its command line. That is JAVA_TOOL_OPTIONS, except that G1 ignores
// the sizes of its young generation there.
func (c Choice) JVMVariable() string {
	sized := slices.ContainsFunc(c.Settings().Flags, func(flag string) bool {
		name, _, _ := strings.Cut(flag, "=")
		return name == "-XX:NewSize" || name == "-XX:MaxNewSize" || name == "-XX:NewRatio"
	})
	if sized && c.Collector == "jvm/g1" {
		return "JDK_JAVA_OPTIONS"
	}
	return "JAVA_TOOL_OPTIONS"
}

// JVMCollectorFlag returns the flag that selects a collector, or "" for one that
// gcfarm does not run.
func JVMCollectorFlag(collector string) string {
	return map[string]string{
		"jvm/serial": "-XX:+UseSerialGC", "jvm/parallel": "-XX:+UseParallelGC", "jvm/g1": "-XX:+UseG1GC",
		"jvm/zgc": "-XX:+UseZGC", "jvm/shenandoah": "-XX:+UseShenandoahGC",
	}[collector]
}

// MajorVersion returns the first number of a version, which is 1 for JDK 8, or 0.
func MajorVersion(version string) int {
	n, _ := strconv.Atoi(strings.TrimSuffix(version, strings.TrimLeft(version, "0123456789")))
	return n
}

// shortSize writes a size exactly, as HotSpot and Mono read it: 96m.
func shortSize(bytes int64) string {
	unit := ""
	for _, next := range []string{"k", "m", "g"} {
		if bytes == 0 || bytes%kib != 0 {
			break
		}
		bytes, unit = bytes/kib, next
	}
	return strconv.FormatInt(bytes, 10) + unit
}
