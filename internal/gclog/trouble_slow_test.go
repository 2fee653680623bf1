//go:build slow

package gclog

import (
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

var (
	update = flag.Bool("update", false, "run every planted trouble, and keep the logs in testdata")
)

// jdks returns the java of each JDK to test, and the classes of Trouble.java.
func jdks(t *testing.T) (javas []string, classes string) {
	javas = filepath.SplitList(os.Getenv("GCFARM_TEST_JDKS"))
	if len(javas) == 0 {
		javas = []string{"java"}
	}
	classes = t.TempDir()
	if out, err := exec.CommandContext(t.Context(), "javac", "-d", classes, "testdata/trouble/Trouble.java").CombinedOutput(); err != nil {
		if os.Getenv("CI") == "" {
			t.Skipf("this needs a JDK: %v", err)
		}
		t.Fatalf("%v: %s", err, out)
	}
	return javas, classes
}

// runTrouble returns the log of one run.
func runTrouble(t *testing.T, java, classes, collector, trouble string, flags ...string) string {
	path := filepath.Join(t.TempDir(), "gc.log")
	args := slices.Concat([]string{"-Xms96m", "-Xmx96m", "-XX:+Use" + collector + "GC", "-Xlog:gc*,safepoint,jfr:file=" + path}, troubles[trouble].flags, flags)
	out, failure := exec.CommandContext(t.Context(), java, append(args, "-cp", classes, "Trouble", trouble)...).CombinedOutput()
	log, err := os.ReadFile(path)
	if err != nil || (failure != nil && !slices.Contains(troubles[trouble].findings, "out-of-memory")) {
		t.Fatalf("%v, %v: %s", err, failure, out)
	}
	return string(log)
}

// Findings that rest on times can differ on a loaded machine, so only -update runs those.
func TestPlantedTroubles(t *testing.T) {
	javas, classes := jdks(t)
	for name, trouble := range troubles {
		if !*update && name != "explicit" && name != "humongous" && name != "healthy" {
			continue
		}
		for _, collector := range []string{"G1", "Parallel", "Z"} {
			if trouble.only != "" && trouble.only != collector {
				continue
			}
			t.Run(name+"/"+collector, func(t *testing.T) {
				for _, java := range javas {
					log := runTrouble(t, java, classes, collector, name)
					r := importText(t, log)
					if !slices.Equal(ofTheProgram(r), trouble.findings) {
						t.Errorf("%s: %+v, want %v", r.Runtime.Version, r.Findings, trouble.findings)
					}
					if *update {
						log = keep(log, `\[gc *\]|Version|Max Capacity: .*M$|Region Size|Pause|Collection \(|Live:|Reclaimed:|Promoted:|Old regions|OldGen|User=|Safepoint`)
						path := fmt.Sprintf("testdata/trouble/%s.%s-%s.log.gz", name, r.Runtime.Version[:2], collector)
						if err := os.WriteFile(path, []byte(compress(log)), 0o666); err != nil {
							t.Fatal(err)
						}
					}
				}
			})
		}
	}
}

func TestRecordingsAgreeWithTheirLogs(t *testing.T) {
	javas, classes := jdks(t)
	for _, collector := range []string{"G1", "Parallel", "Z"} {
		path := filepath.Join(t.TempDir(), "run.jfr")
		log := runTrouble(t, javas[len(javas)-1], classes, collector, "explicit", "-XX:StartFlightRecording=filename="+path)
		recorded, err := Import(t.Context(), []string{path}, nil)
		if err != nil {
			t.Fatal(err)
		}
		// Writing the recording out can cause a collection that it does not hold.
		before, _, stopped := strings.Cut(log, "Stopped recording")
		if !stopped {
			t.Fatal("the log does not say when the recording stopped")
		}
		checkAgreement(t, recorded, before[:strings.LastIndex(before, "\n")+1])
	}
}
