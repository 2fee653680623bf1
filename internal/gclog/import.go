package gclog

import (
	"cmp"
	"fmt"
	"io"
	"strings"

	"github.com/gcfarm/gcfarm/gcengine"
	"github.com/gcfarm/gcfarm/store/trial"
)

// Import reads one log, or the files of one rotated log in any order, and
// returns it as a trial record with no workload. What the log lacks is absent
// from the record, with a warning that says how to get it.
func Import(paths []string, stdin io.Reader) (trial.Record, error) {
	paths, err := inOrder(paths)
	if err != nil {
		return trial.Record{}, err
	}
	summary := NewSummary(Pause, nil)
	events := newRelay(summary.Add)
	r := newReader(events.add)
	var cutFiles []string
	for _, path := range paths {
		cut, err := readFile(path, stdin, func(line []byte) bool { r.line(line); return true })
		if err != nil {
			events.close()
			return trial.Record{}, err
		}
		if cut && !r.whole {
			cutFiles = append(cutFiles, path)
		}
	}
	facts, err := r.finish()
	events.close()
	if err == nil {
		err = usable(facts, summary)
	}
	if err != nil {
		return trial.Record{}, fmt.Errorf("%s: %w", strings.Join(paths, ", "), err)
	}

	record := newRecord(facts)
	summary.Fill(&record, facts)
	warnOfGaps(&record, facts)
	if len(cutFiles) > 0 {
		warn(&record, "cut-off", strings.Join(cutFiles, ", ")+" does not end with a whole line, so its last line was left out")
	}
	if r.outOfMemory {
		warn(&record, "out-of-memory", "the program's output in the log shows an OutOfMemoryError")
	}
	return record, nil
}

func usable(facts Facts, summary *Summary) error {
	switch {
	case facts.Mixed != "":
		return fmt.Errorf("it holds runs of both %s and %s; split it where the JVM starts again", facts.Mixed, facts.Collector)
	case facts.Collector == "" && summary.collections == 0:
		return fmt.Errorf("it is a JVM's log, but shows neither a collector nor a collection; %s", howToLog)
	}
	return nil
}

func newRecord(facts Facts) trial.Record {
	collector := cmp.Or(facts.Collector, "jvm/unknown")
	kind, _, _ := strings.Cut(collector, "/")
	record := trial.Record{
		Attempt: 1, Status: trial.OK, Collector: collector, Options: map[string]string{}, Params: map[string]string{},
		Runtime:   trial.Runtime{Name: kind, Version: strings.ToValidUTF8(facts.Version, "?"), Flags: []string{}},
		HeapBytes: facts.HeapBytes, CPUs: facts.CPUs,
	}
	if facts.HeapBytes > 0 {
		record.Heap = gcengine.FormatSize(facts.HeapBytes)
	}
	if wall := facts.Last - facts.First; wall > 0 {
		record.WallNS = &wall
	}
	return record
}

// warnOfGaps says what the log lacks, and which setting would log it.
func warnOfGaps(r *trial.Record, facts Facts) {
	isJVM := r.Runtime.Name == "jvm"
	for _, gap := range []struct {
		applies       bool
		code, message string
	}{
		{r.WallNS != nil, "whole-log",
			"the figures cover the log from its first line to its last, start-up included, and the process was not pinned"},
		{isJVM && facts.PausesLogged, "no-time-to-safepoint",
			"pauses are HotSpot's Pause lines, which leave out the time to safepoint; those of a live trial include it"},
		{!facts.PausesLogged, "no-pauses",
			"pauses were not logged, so they are unknown; log with -Xlog:gc*, or at least -Xlog:gc,gc+phases"},
		{facts.Collector == "jvm/shenandoah" && !facts.StallsLogged, "no-stalls",
			"Shenandoah's pacing was not logged, so stalls are unknown; log with -Xlog:gc*, or at least -Xlog:gc,gc+stats"},
		{facts.JNIWaits && !facts.StallsLogged, "no-stalls",
			"threads waited for JNI critical sections, and the log does not say for how long; add gc+jni=debug to -Xlog"},
		{facts.Collector == "jvm/zgc" && !facts.StallsLogged, "no-stalls",
			"stalls were not logged, so they are unknown; log with -Xlog:gc*"},
		{facts.Collector == "go/gc", "no-stalls",
			"gctrace does not time the waits of goroutines that assist marking, so stalls are unknown; see the counter go.assist_cpu_ns"},
		{facts.Collector == "", "unknown-collector",
			"the log does not name its collector; include its first file, or log with -Xlog:gc*"},
		{isJVM && facts.HeapBytes == 0, "no-heap",
			"the heap limit was not logged; include the log's first file, and log with -Xlog:gc*"},
		{isJVM && !facts.Timed, "no-timestamps",
			"the log has no times, so there is no wall time, MMU or timeline; add the uptime decorator, as in -Xlog:gc*:file=gc.log:uptime,level,tags"},
		{facts.Collector == "mono/sgen", "no-timestamps", "Mono logs no times, so there is no wall time, MMU or timeline"},
		{facts.FirstID > 0, "partial-log",
			fmt.Sprintf("the log begins after %d collections; if it was rotated, name all its files", facts.FirstID)},
		{facts.Restarts > 0, "several-runs",
			fmt.Sprintf("the log holds %d runs of the program, which are counted together", facts.Restarts+1)},
	} {
		if gap.applies {
			warn(r, gap.code, gap.message)
		}
	}
}
