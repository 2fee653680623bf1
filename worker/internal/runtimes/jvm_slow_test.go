//go:build slow

package runtimes

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/gcfarm/gcfarm/internal/catalog"
	"github.com/gcfarm/gcfarm/store/trial"
)

func TestLaunchers(t *testing.T) {
	needsProc(t)
	t.Parallel()
	onEach(t, catalog.JVM, func(t *testing.T, installed *Host) {
		classes, dir := compileJobs(t, installed), t.TempDir()
		var out output
		launch := func(script, keys string, options map[string]string) trial.Record {
			write(t, filepath.Join(dir, "start.sh"), "#!/bin/sh\n"+script)
			host := declare(t, dir, "programs: [{name: job, kind: jvm, command: [start.sh], env: {CLASSPATH: "+classes+"}, "+keys+"}]")
			host.Runtimes, host.Output = installed.Runtimes, &out
			spec := specOf("jvm/g1", "job", 64*mib)
			spec.Options = options
			return host.Run(t.Context(), spec, nil)
		}
		r := launch(`java -version; "$JAVA_HOME/bin/java" Job spin collect collect report; true`,
			`flags: {odd: ["-Dtext=it's \"so\"", -Xss2m]}`, map[string]string{"flags": "odd", "NewRatio": "7"})
		expect(t, r, trial.OK, "")
		if text := out.text.String(); *r.Collections != 2 || !strings.Contains(text, "heap=67108864 ") || !strings.Contains(text, `text=it's "so" `) ||
			strings.Contains(text, "Picked up") || r.ProgramID == "" || !slices.Equal(r.Runtime.FlagSet, []string{`-Dtext=it's "so"`, "-Xss2m"}) {
			t.Errorf("%d collections, program %q, runtime %+v, output %.300s", *r.Collections, r.ProgramID, r.Runtime, text)
		}
		// G1 would ignore NewRatio in JAVA_TOOL_OPTIONS.
		if text := out.text.String(); !strings.Contains(text, "young=8388608 ") {
			t.Errorf("the young generation is not an eighth of the heap: %.300s", text)
		}
		expect(t, launch(`exec java -Xmx1g $OPTS Job collect`, "flags_env: OPTS", nil), trial.OK, "")

		for script, want := range map[string]string{
			"exec java -Xmx1g Job spin":                        "launcher's own -Xmx",
			"java -Xms8m -Xmx8m Job spin fill":                 "launcher's own -Xm",
			"exec java -Xmx32m Job":                            "launcher's own -Xmx or -Xms wins",
			"exec java -XX:+UseSerialGC Job":                   "launcher's own collector",
			"exec java -XX:-UseG1GC -XX:+UseSerialGC Job":      "launcher's own",
			"exec java -XX:MaxGCPauseMillis=50 Job spin":       "own -XX:MaxGCPauseMillis=50 wins over the trial's -XX:MaxGCPauseMillis=5",
			"java -version; JAVA_TOOL_OPTIONS= java Job spin;": "without the trial's flags",
			"true": "started no JVM",
		} {
			expect(t, launch(script, "", map[string]string{"MaxGCPauseMillis": "5"}), trial.Unsupported, want)
		}
		expect(t, launch("echo no such goal; exit 3", "", nil), trial.Crashed, "no such goal")
	})
}

func TestZGCsHeapIsCountedOnceAndItsHugePagesAreKnown(t *testing.T) {
	needsProc(t)
	t.Parallel()
	onEach(t, catalog.JVM, func(t *testing.T, host *Host) {
		name, _ := host.AddCommand(catalog.JVM, []string{"-cp", compileJobs(t, host), "Job", "hold"})
		spec := specOf("jvm/zgc", name, 160*mib)
		spec.Options = map[string]string{"UseTransparentHugePages": "true"}
		r := host.Run(t.Context(), spec, nil)
		if expect(t, r, trial.OK, ""); *r.MaxRSSBytes < 160*mib || *r.MaxRSSBytes > 260*mib {
			t.Errorf("%d MiB resident with a heap of 160", *r.MaxRSSBytes/mib)
		}
		setting, _ := os.ReadFile("/sys/kernel/mm/transparent_hugepage/shmem_enabled")
		if r.HugePageBytes == nil || strings.Contains(string(setting), "[never]") && !strings.Contains(warning(r, "no-huge-pages"), "shmem_enabled") {
			t.Errorf("huge pages %v, warnings %v", r.HugePageBytes, r.Warnings)
		}
		spec.Collector = "jvm/serial"
		if r = host.Run(t.Context(), spec, nil); r.Status == trial.OK && (r.HugePageBytes == nil || (*r.HugePageBytes == 0) != warned(r, "no-huge-pages")) {
			t.Errorf("huge pages %v, warnings %v", r.HugePageBytes, r.Warnings)
		}
	})
}
