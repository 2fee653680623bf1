package catalog

import (
	"slices"

	"github.com/gcfarm/gcfarm/gcengine"
)

// The allow-lists. Options keep the names that their runtime gives them. None
// may take free text: a string that reaches a JVM can name a command or a file.

const (
	kib = 1 << 10
	mib = 1 << 20
	gib = 1 << 30
)

// RuntimeDefault is the value of an option that is left to the runtime.
const RuntimeDefault = "default"

// RuntimeCollectors lists the collectors of every real runtime.
func RuntimeCollectors() []Collector {
	return []Collector{
		{"jvm/serial", "HotSpot's Serial collector: generational, one thread, the least memory",
			slices.Concat(generationOptions(), jvmOptions())},
		{"jvm/parallel", "HotSpot's Parallel collector: generational, stop-the-world, for throughput",
			slices.Concat(parallelOptions(), generationOptions(), jvmOptions())},
		{"jvm/g1", "HotSpot's G1: regions, concurrent marking and a pause goal",
			slices.Concat(g1Options(), threadOptions(), generationOptions(), jvmOptions())},
		{"jvm/zgc", "HotSpot's ZGC: concurrent compaction, generational by default from JDK 23",
			slices.Concat(zgcOptions(), threadOptions(), jvmOptions())},
		{"jvm/shenandoah", "HotSpot's Shenandoah: concurrent compaction with pacing",
			slices.Concat(shenandoahOptions(), threadOptions(), jvmOptions())},
		{"mono/sgen", "Mono's SGen: a copying nursery and a mark-sweep major collector", monoOptions()},
		{"go/gc", "Go's concurrent mark-sweep collector; the heap is GOMEMLIMIT, a soft limit", goOptions()},
	}
}

// tunable leaves an option to the runtime unless it is given.
func tunable(o gcengine.Option, words ...string) gcengine.Option {
	o.Default, o.Choices = RuntimeDefault, append([]string{RuntimeDefault}, words...)
	return o
}

func intOption(name string, lo, hi float64, help string, words ...string) gcengine.Option {
	return tunable(gcengine.Option{Name: name, Kind: "int", Min: lo, Max: hi, Help: help}, words...)
}

func floatOption(name string, lo, hi float64, help string) gcengine.Option {
	return tunable(gcengine.Option{Name: name, Kind: "float", Min: lo, Max: hi, Help: help})
}

func sizeOption(name string, lo, hi float64, help string) gcengine.Option {
	return tunable(gcengine.Option{Name: name, Kind: "size", Min: lo, Max: hi, Help: help})
}

func powerOfTwoOption(name string, lo, hi float64, help string) gcengine.Option {
	return tunable(gcengine.Option{Name: name, Kind: "size", Min: lo, Max: hi, PowerOfTwo: true, Help: help + ", a power of two"})
}

func boolOption(name, help string) gcengine.Option {
	return tunable(gcengine.Option{Name: name, Kind: "bool", Help: help})
}

func choiceOption(name, help string, words ...string) gcengine.Option {
	return tunable(gcengine.Option{Name: name, Kind: "choice", Help: help}, words...)
}

func jvmOptions() []gcengine.Option {
	return []gcengine.Option{
		boolOption("UseTransparentHugePages", "back the heap with huge pages; on by default for the portable workloads"),
		boolOption("AlwaysPreTouch", "touch every page of the heap at start"),
		boolOption("UseCompressedOops", "32-bit references in heaps under 32 GiB"),
		boolOption("UseCompactObjectHeaders", "8-byte object headers (JDK 24 and later)"),
		boolOption("UseStringDeduplication", "let equal strings share their bytes"),
		boolOption("DisableExplicitGC", "ignore System.gc()"),
		boolOption("ExplicitGCInvokesConcurrent", "let System.gc() start a concurrent cycle, where the collector has one"),
		sizeOption("MetaspaceSize", mib, 0, "class metadata at which the first collection for it starts"),
		boolOption("UseCountedLoopSafepoints", "poll for safepoints within counted loops"),
		intOption("SoftRefLRUPolicyMSPerMB", 0, 1e6, "milliseconds that a soft reference survives for each free MiB"),
	}
}

func generationOptions() []gcengine.Option {
	return []gcengine.Option{
		sizeOption("NewSize", mib, 0, "initial size of the young generation"),
		sizeOption("MaxNewSize", mib, 0, "largest size of the young generation"),
		intOption("NewRatio", 1, 100, "size of the old generation over that of the young"),
		intOption("SurvivorRatio", 1, 1000, "size of eden over that of a survivor space"),
		intOption("MaxTenuringThreshold", 0, 15, "young collections that an object survives before promotion"),
	}
}

func threadOptions() []gcengine.Option {
	return []gcengine.Option{
		intOption("ParallelGCThreads", 1, 1024, "collector threads in a pause"),
		intOption("ConcGCThreads", 1, 1024, "collector threads beside the program"),
	}
}

func parallelOptions() []gcengine.Option {
	return []gcengine.Option{
		intOption("MaxGCPauseMillis", 1, 1e6, "pause goal in milliseconds"),
		intOption("GCTimeRatio", 1, 1000, "goal for the program's time over the collector's"),
		boolOption("UseAdaptiveSizePolicy", "resize the generations to meet the goals"),
		intOption("ParallelGCThreads", 1, 1024, "collector threads in a pause"),
	}
}

func g1Options() []gcengine.Option {
	return []gcengine.Option{
		intOption("MaxGCPauseMillis", 1, 1e6, "pause goal in milliseconds"),
		powerOfTwoOption("G1HeapRegionSize", mib, 512*mib, "size of a region"),
		intOption("InitiatingHeapOccupancyPercent", 0, 100, "old occupancy at which marking starts"),
		boolOption("G1UseAdaptiveIHOP", "adapt that occupancy to the program"),
		intOption("G1ReservePercent", 0, 50, "share of the heap kept free for evacuation"),
		intOption("G1NewSizePercent", 0, 100, "smallest share of the heap for the young generation"),
		intOption("G1MaxNewSizePercent", 1, 100, "largest share of the heap for the young generation"),
		intOption("G1MixedGCCountTarget", 1, 1000, "mixed collections after each marking cycle"),
		intOption("G1HeapWastePercent", 0, 100, "reclaimable share of the heap at which mixed collections stop"),
	}
}

func zgcOptions() []gcengine.Option {
	return []gcengine.Option{
		sizeOption("SoftMaxHeapSize", mib, 0, "size that the heap tries to stay under"),
		floatOption("ZAllocationSpikeTolerance", 0.1, 100, "rise in allocation rate to be ready for"),
		floatOption("ZCollectionInterval", 0, 86400, "most seconds between two cycles; 0 for no limit"),
		boolOption("ZProactive", "collect early when it costs little"),
		boolOption("ZGenerational", "generational mode (JDK 21 to 23)"),
	}
}

func shenandoahOptions() []gcengine.Option {
	return []gcengine.Option{
		choiceOption("ShenandoahGCHeuristics", "when to start a cycle", "adaptive", "static", "compact"),
		choiceOption("ShenandoahGCMode", "barriers and generations (generational: JDK 24 and later)", "satb", "generational"),
		boolOption("ShenandoahPacing", "slow allocating threads while a cycle runs"),
		sizeOption("SoftMaxHeapSize", mib, 0, "size that the heap tries to stay under"),
	}
}

func monoOptions() []gcengine.Option {
	return []gcengine.Option{
		powerOfTwoOption("nursery-size", 256*kib, 32*gib, "size of the nursery"),
		choiceOption("major", "the major collector", "marksweep", "marksweep-conc", "marksweep-conc-par"),
		choiceOption("minor", "the minor collector", "simple", "simple-par", "split"),
		sizeOption("soft-heap-limit", mib, 0, "heap size above which major collections come sooner"),
		intOption("evacuation-threshold", 0, 100, "occupancy in percent under which blocks are evacuated"),
	}
}

func goOptions() []gcengine.Option {
	return []gcengine.Option{
		intOption("GOGC", 1, 1e6, "growth of the heap in percent that starts a cycle; off collects only at the limit", "off"),
	}
}
