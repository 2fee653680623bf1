//go:build slow

package cli

import (
	"encoding/json"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

// tuned is what scripts read of --json.
type tuned struct {
	Tuning         string
	Improved       bool
	Best, Baseline struct {
		Collector string
		Options   map[string]string
		HeapBytes int64 `json:"heap_bytes"`
		CPUs      int
		Flags     []string
	}
	Change  struct{ Delta, Low, High float64 }
	Verdict string
	Classes []tuned
}

func tunedBy(o outcome) (answer tuned) {
	o.t.Helper()
	if err := json.Unmarshal([]byte(o.exits(0).stdout), &answer); err != nil {
		o.t.Fatal(err)
	}
	return answer
}

func TestTuneFindsASmallHeapOnEachClass(t *testing.T) {
	if testing.Short() {
		t.Skip("it runs many trials")
	}
	engineOnly(t)
	_, url := serveFarm(t, "alpha", "beta")
	file := filepath.Join(t.TempDir(), "trials.jsonl")
	answer := tunedBy(invoke(t, "", quickTuning+"--collector semispace --collector marksweep --heap 2MiB..32MiB --minimize heap --budget 20s --json -o "+file+" --server "+url))
	if len(answer.Classes) != 2 {
		t.Fatalf("%+v", answer)
	}
	for _, a := range answer.Classes {
		if !a.Improved || a.Baseline.Collector != "semispace" || a.Best.HeapBytes > 8<<20 || a.Best.CPUs != 1 || a.Change.High >= 0 {
			t.Errorf("%+v", a)
		}
	}
	response, err := http.Get(url + "/tunings/" + answer.Tuning)
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	page, _ := io.ReadAll(response.Body)
	for _, text := range []string{string(page), reported(t, "", ".html", file)} {
		mentions(t, text, answer.Classes[0].Verdict, answer.Classes[1].Verdict, "Best so far")
	}
}

func TestTuneExitsWithOneIfNothingQualifies(t *testing.T) {
	if testing.Short() {
		t.Skip("it runs many trials")
	}
	engineOnly(t)
	invoke(t, "", quickTuning+"--collector marksweep --heap 2MiB --require wall<1us --budget 15s").exits(exitFailed).prints("the nearest is marksweep")
}

func TestTuneClaimsNothingForAProgramThatSleeps(t *testing.T) {
	needCommands(t, "java", "javac")
	ownCores(t)
	t.Chdir(t.TempDir())
	const source = "class Sleep { public static void main(String[] args) throws Exception { Thread.sleep(100); } }"
	if err := os.WriteFile("Sleep.java", []byte(source), 0o600); err != nil {
		t.Fatal(err)
	}
	if out, err := exec.Command("javac", "Sleep.java").CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, out)
	}
	answer := tunedBy(invoke(t, "", "tune --budget 2m --json -- -cp . Sleep"))
	if answer.Improved || !strings.HasPrefix(answer.Verdict, "Keep the defaults") || answer.Best.Options == nil {
		t.Errorf("%+v", answer)
	}
	if out, err := exec.Command("java", append(answer.Best.Flags, "-cp", ".", "Sleep")...).CombinedOutput(); err != nil || len(out) > 0 {
		t.Errorf("java %v: %v: %s", answer.Best.Flags, err, out)
	}
}
