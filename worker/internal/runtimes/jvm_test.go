package runtimes

import (
	"fmt"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/gcfarm/gcfarm/internal/catalog"
	"github.com/gcfarm/gcfarm/store/trial"
)

func TestJVMOutOfMemory(t *testing.T) {
	t.Parallel()
	onEach(t, catalog.JVM, func(t *testing.T, host *Host) {
		classes := compileJobs(t, host)
		for step, want := range map[string]string{"fill": "Java heap space", "fill-thread": "Java heap space", "fill-direct": "irect buffer"} {
			expect(t, runCommand(t, host, "jvm/serial", 16*mib, "-cp", classes, "Job", step), trial.OutOfMemory, want)
		}
		for _, collector := range host.Runtimes[0].Collectors {
			for _, heap := range []int64{mib, 2 * mib} {
				expect(t, runCommand(t, host, collector, heap, "-cp", classes, "Job", "churn"), trial.OutOfMemory, "")
			}
		}
	})
}

func TestJVMJobs(t *testing.T) {
	t.Parallel()
	onEach(t, catalog.JVM, func(t *testing.T, host *Host) {
		classes := compileJobs(t, host)
		job := func(steps ...string) trial.Record {
			return runCommand(t, host, "jvm/serial", 64*mib, append([]string{"-cp", classes, "Job"}, steps...)...)
		}
		r := job("collect", "collect", "collect")
		if expect(t, r, trial.OK, ""); *r.Collections != 3 || r.Pauses.Count != 3 || !warned(r, "whole-process") || r.Operations != nil {
			t.Errorf("a job with no markers: %d collections, warnings %v", *r.Collections, r.Warnings)
		}
		r = job("collect", "start", "collect", "end", "collect", "start", "collect", "collect", "end", "collect")
		if expect(t, r, trial.OK, ""); *r.Collections != 2 || r.Pauses.Count != 2 || len(r.Warnings) > 0 {
			t.Errorf("the last round: %d collections, %d pauses, warnings %v", *r.Collections, r.Pauses.Count, r.Warnings)
		}
		if *r.Operations != 7 || *r.Errors != 1 || *r.Latency.P99NS != 5000 || r.Latency.MaxNS != nil {
			t.Errorf("the round's report: %d operations, %d errors, latency %+v", *r.Operations, *r.Errors, r.Latency)
		}
		expect(t, runCommand(t, host, "jvm/serial", 64*mib, "-XX:MaxHeapSise=1", "Job"), trial.Unsupported, "Did you mean")
		r = job("fly")
		expect(t, r, trial.Crashed, "exit status 1")
		expect(t, r, trial.Crashed, "cannot fly")

		// One is unknown or ignored, and the other is larger than the heap.
		for option, value := range map[string]string{"ZGenerational": "true", "SoftMaxHeapSize": "1GiB"} {
			if jdk := host.Runtimes[0].major(); jdk < 21 || jdk > 23 {
				spec := specOf("jvm/zgc", "Job", 128*mib)
				spec.Options = map[string]string{option: value}
				expect(t, host.Run(t.Context(), spec, nil), trial.Unsupported, option)
			}
		}
	})
}

func TestNothingOverridesHeapOrCollector(t *testing.T) {
	for _, name := range []string{"_JAVA_OPTIONS", "JAVA_TOOL_OPTIONS", "JDK_JAVA_OPTIONS"} {
		t.Setenv(name, "-Xmx1g -XX:+UseParallelGC")
	}
	t.Setenv("GCFARM_TOKEN", "sesame")
	t.Run("all", func(t *testing.T) {
		onEach(t, catalog.JVM, func(t *testing.T, host *Host) {
			var out output
			host.Output = &out
			name, err := host.AddCommand(catalog.JVM, []string{"testdata/Job.java", "report"})
			if err != nil {
				t.Fatal(err)
			}
			// On one CPU a JVM would choose Serial by itself, and the record checks the log.
			spec := specOf("jvm/g1", name, 65*mib)
			spec.CPUs = 1
			expect(t, host.Run(t.Context(), spec, nil), trial.OK, "")
			if text := out.text.String(); !strings.Contains(text, "heap=67108864 ") || strings.Contains(text, "-Xmx1g") || strings.Contains(text, "sesame") {
				t.Error("the program saw another heap, or variables that should have been cleared")
			}

			name, _ = host.AddCommand(catalog.JVM, []string{"-XX:MaxGCPauseMillis=50", "Other"})
			spec.Workload, spec.Options = name, map[string]string{"MaxGCPauseMillis": "5"}
			expect(t, host.Run(t.Context(), spec, nil), trial.Unsupported, "would override the option")
		})
	})
}

func TestConcurrentCollectorsShowPausesAndStalls(t *testing.T) {
	t.Parallel()
	onEach(t, catalog.JVM, func(t *testing.T, host *Host) {
		for _, collector := range []string{"jvm/zgc", "jvm/shenandoah"} {
			if !slices.Contains(host.Runtimes[0].Collectors, collector) {
				continue
			}
			// Allocation at full speed, in a heap that is half full, outruns them.
			r := host.Run(t.Context(), specOf(collector, "splay", 48*mib, "size=3000", "steps=15000"), nil)
			expect(t, r, trial.OK, "")
			if r.Pauses.Count == 0 || *r.Stalls.TotalNS == 0 || *r.Pauses.TotalNS != *r.TimeToSafepoint.TotalNS+*r.PausesAtSafepoint.TotalNS {
				t.Errorf("%s: pauses %+v, stalls %+v", collector, r.Pauses, r.Stalls)
			}
		}
	})
}

// flight is what the flight recorder saw of a round.
type flight struct {
	collections, pauses int64
	pausedNS            int64
}

// readFlight counts the events of the round, without and with those near its ends.
func readFlight(t *testing.T, java, classes, file string) (narrow, wide flight) {
	t.Helper()
	out, err := exec.Command(java, "-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC", "-cp", classes, "Recorded", "print", file).Output()
	if err != nil {
		t.Fatal(err)
	}
	if _, err := fmt.Sscan(string(out), &narrow.collections, &narrow.pauses, &narrow.pausedNS,
		&wide.collections, &wide.pauses, &wide.pausedNS); err != nil {
		t.Fatalf("%v in %q", err, out)
	}
	return narrow, wide
}

// A concurrent collector may start a cycle just as a marker is printed, and it
// may then fall on either side. Without one, narrow and wide are the same.
func TestFiguresAgreeWithTheFlightRecorder(t *testing.T) {
	if testing.Short() {
		t.Skip("it records every collector of every JDK")
	}
	t.Parallel()
	onEach(t, catalog.JVM, func(t *testing.T, host *Host) {
		classes := compileJobs(t, host)
		for _, collector := range host.Runtimes[0].Collectors {
			t.Run(collector, func(t *testing.T) {
				t.Parallel()
				file := filepath.Join(t.TempDir(), "run.jfr")
				r := runCommand(t, host, collector, 128*mib, "-XX:TieredStopAtLevel=1", "-cp", classes, "Recorded", "run", file)
				expect(t, r, trial.OK, "")
				narrow, wide := readFlight(t, host.Runtimes[0].Path, classes, file)
				got := flight{*r.Collections, r.Pauses.Count, *r.PausesAtSafepoint.TotalNS}
				t.Logf("%s: %+v; recorded %+v to %+v", collector, got, narrow, wide)
				if narrow.collections < 2 || got.collections < narrow.collections || got.collections > wide.collections ||
					got.pauses < narrow.pauses || got.pauses > wide.pauses {
					t.Errorf("%s: the counts differ", collector)
				}
				// The recorder times the collector's work, which the safepoint encloses.
				if got.pausedNS < narrow.pausedNS*99/100 {
					t.Errorf("%s: the pauses are shorter than the work in them", collector)
				}
			})
		}
	})
}
