package diagnosis

import (
	"fmt"
	"strings"

	"github.com/gcfarm/gcfarm/store/trial"
)

const (
	// realShare is the share of pause time or of collections that makes a cause matter.
	realShare = 0.2
	// longExplicit is the pause time for which even one explicit collection matters.
	longExplicit = second
	// manyHumongous is how many collections large objects must cause.
	manyHumongous = 5
)

// byOrigin reports the collections of one origin.
func (e *examination) byOrigin(o origin, code, subject, remedy string) *trial.Finding {
	n, paused := e.triggered[o], e.paused[o]
	message := fmt.Sprintf("%s caused %d of %s", subject, n.count, plural(e.collections, "collection"))
	evidence := map[string]float64{"collections": float64(n.count), "share_of_collections": share(n.count, e.collections)}
	if paused.count > 0 {
		part := share(paused.totalNS, e.pausedNS())
		evidence["paused_ns"], evidence["share_of_pauses"] = float64(paused.totalNS), part
		message += fmt.Sprintf(", and %s of the pause time: %s, the longest %s", percent(part), Duration(paused.totalNS), Duration(paused.maxNS))
	}
	return e.finding(code, n.firstNS, n.lastNS, message+".", remedy, evidence)
}

func (e *examination) explicitGC() *trial.Finding {
	n, paused := e.triggered[explicitCall], e.paused[explicitCall]
	part := share(paused.totalNS, e.pausedNS())
	if paused.count == 0 {
		part = share(n.count, e.collections)
	}
	if (n.count < repeated && paused.totalNS < longExplicit) || part < realShare {
		return nil
	}
	call, remedy := "System.gc()", "Remove the calls, which may be a library's or RMI's. -XX:+DisableExplicitGC ignores them, but direct buffers may then be freed late."
	switch e.Collector {
	case "go/gc":
		call, remedy = "runtime.GC()", "Remove the calls, and those of debug.FreeOSMemory."
	case "mono/sgen":
		call, remedy = "GC.Collect()", "Remove the calls."
	case "jvm/g1", "jvm/cms":
		remedy += " -XX:+ExplicitGCInvokesConcurrent keeps them, with short pauses."
	}
	return e.byOrigin(explicitCall, trial.FindingExplicitGC, call, remedy)
}

func (e *examination) humongous() *trial.Finding {
	if n := e.triggered[humongousObject]; n.count < manyHumongous || share(n.count, e.collections) < realShare {
		return nil
	}
	return e.byOrigin(humongousObject, trial.FindingHumongous, "Objects of half a region or more",
		"Raise -XX:G1HeapRegionSize to more than twice their size, or reuse or split the large arrays.")
}

func (e *examination) metaspaceRanOut() bool {
	return strings.Contains(e.reported, "Metaspace") || strings.Contains(e.reported, "Compressed class space")
}

func (e *examination) metaspace() *trial.Finding {
	if n := e.triggered[metaspaceFilled].count; n == 0 || (n < repeated && !e.metaspaceRanOut()) {
		return nil
	}
	return e.byOrigin(metaspaceFilled, trial.FindingMetaspace, "Class metadata",
		"Set -XX:MetaspaceSize above what the classes need. If the collections go on after start-up, find what keeps making classes or class loaders.")
}

// A safepoint is slow if stopping the threads takes slowSafepoint. One that takes
// verySlowSafepoint matters alone.
const slowSafepoint, verySlowSafepoint = 50 * millisecond, 500 * millisecond

func (e *examination) safepoints() *trial.Finding {
	n := e.slowSafepoints
	if n.count < repeated && n.maxNS < verySlowSafepoint {
		return nil
	}
	return e.finding(trial.FindingSlowSafepoints, n.firstNS, n.lastNS,
		fmt.Sprintf("Stopping the threads took %s or more at %s: %s in all, the longest %s.",
			Duration(slowSafepoint), plural(n.count, "safepoint"), Duration(n.totalNS), Duration(n.maxNS)),
		"Find the late thread with -XX:+SafepointTimeout -XX:SafepointTimeoutDelay=50. For a long counted loop, add -XX:+UseCountedLoopSafepoints; "+
			"otherwise look for large array copies, paging or a lack of CPU.",
		map[string]float64{"safepoints": float64(n.count), "total_ns": float64(n.totalNS), "max_ns": float64(n.maxNS)})
}

// A pause is starved if it lasts starvedPause, which is well above the 10 ms in
// which CPU time is logged, and gets less than starvedCPUShare of one CPU.
const starvedPause, starvedCPUShare = 50 * millisecond, 0.5

func (e *examination) starvation() *trial.Finding {
	n := e.starved
	part := min(share(n.totalNS, e.pausedNS()), 1)
	if n.count < repeated || part < realShare {
		return nil
	}
	return e.finding(trial.FindingStarvedOfCPU, n.firstNS, n.lastNS,
		fmt.Sprintf("In %s the collector got less than half of one CPU. They make %s of the pause time: %s, the longest %s.",
			plural(n.count, "pause"), percent(part), Duration(n.totalNS), Duration(n.maxNS)),
		"Look for a CPU quota, busy neighbours, swapping or a slow disk under the log. Under a quota, give it more CPU or fewer -XX:ParallelGCThreads.",
		map[string]float64{"pauses": float64(n.count), "total_ns": float64(n.totalNS), "max_ns": float64(n.maxNS), "share_of_pauses": part})
}
