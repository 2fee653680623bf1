package gclog

import (
	"fmt"

	"github.com/gcfarm/gcfarm/store/trial"
)

// warnOfGaps says what the log lacks, and which setting would log it.
func warnOfGaps(r *trial.Record, facts Facts) {
	isJVM := r.Runtime.Name == "jvm"
	// say picks the advice for the kind of log.
	say := func(unified, legacy, recording string) string {
		switch {
		case facts.Legacy:
			return legacy
		case facts.Recording:
			return recording
		}
		return unified
	}
	const withFile, withDefaults = "log to a file with -Xloggc:gc.log -XX:+PrintGCDetails", "record with the default settings"
	for _, gap := range []struct {
		applies       bool
		code, message string
	}{
		// By this code an imported record is known.
		{true, "whole-log",
			"the figures cover the log from its first line to its last, start-up included, and the process was not pinned"},
		{isJVM && facts.PausesLogged, "no-time-to-safepoint",
			"pauses are as the collector reports them, and leave out the time to safepoint; those of a live trial include it"},
		{!facts.PausesLogged, "no-pauses",
			"pauses were not logged, so they are unknown; " + say("log with -Xlog:gc*, or at least -Xlog:gc,gc+phases", withFile, withDefaults)},
		{facts.Collector == "jvm/shenandoah" && !facts.StallsLogged, "no-stalls",
			say("Shenandoah's pacing was not logged, so stalls are unknown; log with -Xlog:gc*, or at least -Xlog:gc,gc+stats",
				"Shenandoah's pacing is not read from a log of JDK 8, so stalls are unknown",
				"a recording does not hold Shenandoah's pacing, so stalls are unknown")},
		{facts.JNIWaits && !facts.StallsLogged, "no-stalls",
			"threads waited for JNI critical sections, and the log does not say for how long" + say("; add gc+jni=debug to -Xlog", "", "")},
		{facts.Collector == "jvm/zgc" && !facts.StallsLogged, "no-stalls",
			"stalls were not logged, so they are unknown; log with -Xlog:gc*"},
		{facts.Collector == "go/gc", "no-stalls",
			"gctrace does not time the waits of goroutines that assist marking, so stalls are unknown; see the counter go.assist_cpu_ns"},
		{facts.Collector == "", "unknown-collector",
			"the log does not name its collector; " + say("include its first file, or log with -Xlog:gc*", withFile, withDefaults)},
		{isJVM && facts.HeapBytes == 0, "no-heap",
			"the heap limit was not logged; " + say("include the log's first file, and log with -Xlog:gc*", withFile, withDefaults)},
		{isJVM && !facts.Timed, "no-timestamps",
			"the log has no times, so there is no wall time, MMU or timeline; " +
				say("add the uptime decorator, as in -Xlog:gc*:file=gc.log:uptime,level,tags", "add -XX:+PrintGCTimeStamps", withDefaults)},
		{facts.Collector == "mono/sgen", "no-timestamps", "Mono logs no times, so there is no wall time, MMU or timeline"},
		{facts.FirstID > 0, "partial-log",
			fmt.Sprintf("the log begins after %d collections", facts.FirstID) + say("; if it was rotated, name all its files", "", "")},
		{facts.Rotated, "partial-log", "the log begins with a later file of a rotated set; name all its files"},
	} {
		if gap.applies {
			warn(r, gap.code, gap.message)
		}
	}
}
