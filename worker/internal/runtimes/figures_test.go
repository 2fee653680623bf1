package runtimes

import (
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/gcfarm/gcfarm/internal/catalog"
	"github.com/gcfarm/gcfarm/store/trial"
)

func needsProc(t *testing.T) {
	t.Helper()
	if runtime.GOOS != "linux" {
		t.Skip("only Linux tells of other processes")
	}
}

func TestWaitsForJNICriticalSectionsAreStalls(t *testing.T) {
	t.Parallel()
	onEach(t, catalog.JVM, func(t *testing.T, host *Host) {
		r := runCommand(t, host, "jvm/serial", 48*mib, "-cp", compileJobs(t, host), "Lock")
		if expect(t, r, trial.OK, ""); r.Stalls.Count == 0 || *r.Stalls.MaxNS < int64(10*time.Millisecond) || r.Counters["jvm.jni_stalls"] == 0 {
			t.Errorf("stalls %+v, counters %v", r.Stalls, r.Counters)
		}
	})
}

func TestGoOverItsLimitSaysWhatWasLive(t *testing.T) {
	t.Parallel()
	cycle := func(heap string) trial.Record {
		return runCommand(t, &Host{}, "go/gc", 128*mib, self(t), asProgram, "trace",
			"gc 1 @0.001s 25%: 0+0+0 ms clock, 0+0/0/0+0 ms cpu, "+heap+" MB, 58 MB goal, 2 P")
	}
	r := cycle("50->543->533")
	expect(t, r, trial.OK, "")
	if text := warning(r, "over-heap-limit"); !strings.Contains(text, "415MiB over") || !strings.Contains(text, "40MiB was live") {
		t.Errorf("warnings %v", r.Warnings)
	}
	expect(t, cycle("150->170->160"), trial.OutOfMemory, "42MiB over its limit of 128MiB, and 140MiB was live")
}

func TestOptionsThatDoNotTakeEffectAreUnsupported(t *testing.T) {
	t.Parallel()
	try := func(t *testing.T, host *Host, collector, want string, options ...string) {
		t.Helper()
		spec := specOf(collector, "binary-trees", 64*mib, "depth=4")
		spec.Options = map[string]string{}
		for pair := range slices.Chunk(options, 2) {
			spec.Options[pair[0]] = pair[1]
		}
		if r := host.Run(t.Context(), spec, nil); r.Status != trial.Unsupported || !strings.Contains(r.Error, want) {
			t.Errorf("%s %v: %s (%s), want %q", collector, options, r.Status, r.Error, want)
		}
	}
	onEach(t, catalog.JVM, func(t *testing.T, host *Host) {
		try(t, host, "jvm/serial", "NewSize=1GiB was asked for, and the JVM makes it ", "NewSize", "1GiB")
		try(t, host, "jvm/g1", "NewSize=1GiB was asked for, and the JVM makes it at most the heap of 64MiB", "NewSize", "1GiB")
		try(t, host, "jvm/g1", "3MiB is not a power of two", "G1HeapRegionSize", "3MiB")
		try(t, host, "jvm/g1", "ignores it beside MaxNewSize", "NewRatio", "3", "MaxNewSize", "8MiB")
		try(t, host, "jvm/zgc", "UseCompressedOops=true was asked for, and the JVM makes it false", "UseCompressedOops", "true")
		if host.Runtimes[0].major() == 17 {
			try(t, host, "jvm/serial", "makes it false", "UseStringDeduplication", "true")
		}
	})
	onEach(t, catalog.Mono, func(t *testing.T, host *Host) {
		try(t, host, "mono/sgen", "minor=simple-par was asked for, and Mono makes it simple", "minor", "simple-par")
	})
}

func TestBatchJobClaimsOnlyTheWarmupThatItHad(t *testing.T) {
	t.Parallel()
	const end = `{"gcfarm":"end"}`
	for want, lines := range map[int][]string{0: {"done"}, 2: {end, end, end}} {
		host := &Host{}
		name, _ := host.AddCommand(catalog.Go, append([]string{self(t), asProgram, "print"}, lines...))
		spec := specOf("go/gc", name, 64*mib)
		spec.Warmup = 5
		if r := host.Run(t.Context(), spec, nil); r.Status != trial.OK || r.Warmup != want || *r.Service {
			t.Errorf("%s with %d warm-up rounds, want %d", r.Status, r.Warmup, want)
		}
	}
}

func TestForkedJVMIsTheOneMeasured(t *testing.T) {
	needsProc(t)
	t.Parallel()
	onEach(t, catalog.JVM, func(t *testing.T, host *Host) {
		r := runCommand(t, host, "jvm/serial", 64*mib, "-cp", compileJobs(t, host), "Job", "collect", "fork", "spin", "collect", "collect", "collect")
		if expect(t, r, trial.OK, ""); *r.Collections != 3 || *r.CPUNS < int64(250*time.Millisecond) || !warned(r, "several-jvms") {
			t.Errorf("%d collections, %d ns of CPU, warnings %v", *r.Collections, *r.CPUNS, r.Warnings)
		}
	})
}

func TestRSSCoversTheProcessesThatRunTogether(t *testing.T) {
	needsProc(t)
	t.Parallel()
	onEach(t, catalog.JVM, func(t *testing.T, host *Host) {
		// Each of the two holds 100 MiB, and cannot have more than its heap and some 50 MiB.
		r := runCommand(t, host, "jvm/serial", 160*mib, "-cp", compileJobs(t, host), "Job", "hold", "fork", "hold")
		if expect(t, r, trial.OK, ""); *r.MaxRSSBytes < 250*mib || *r.MaxRSSBytes > 450*mib {
			t.Errorf("the RSS is %d MiB", *r.MaxRSSBytes/mib)
		}
	})
}

func TestGoProgramThatForksItsWorkIsUnsupported(t *testing.T) {
	needsProc(t)
	t.Parallel()
	expect(t, runCommand(t, &Host{}, "go/gc", 64*mib, self(t), asProgram, "fork", "spin"), trial.Unsupported, "other processes")
	const first = "gc 1 @0.001s 25%: 0+0+0 ms clock, 0+0/0/0+0 ms cpu, 4->4->1 MB, 5 MB goal, 2 P"
	expect(t, runCommand(t, &Host{}, "go/gc", 64*mib, self(t), asProgram, "trace", first+"\n"+first), trial.Unsupported, "2 processes printed")
	r := runCommand(t, &Host{}, "go/gc", 64*mib, "/bin/sh", "-c", `"$0" "$@"; true`, self(t), asProgram, "spin")
	if expect(t, r, trial.OK, ""); *r.Collections == 0 || r.Runtime.Version == "" {
		t.Errorf("behind a script: %d collections, runtime %+v", *r.Collections, r.Runtime)
	}
}
