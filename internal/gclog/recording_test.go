package gclog

import (
	"fmt"
	"math"
	"strings"
	"testing"

	"github.com/gcfarm/gcfarm/store/trial"
)

// checkAgreement compares a recording with the log of its run. A recording starts
// after the JVM has, so the log is cut to the same collections.
func checkAgreement(t *testing.T, recorded trial.Record, log string) {
	t.Helper()
	var first int64
	_, _ = fmt.Sscanf(warning(recorded, "partial-log"), "the log begins after %d", &first) // With no warning it is 0.
	for id := range first {
		log = replace(fmt.Sprintf(`^.*GC\(%d\).*\n`, id), "")(log)
	}
	logged := importText(t, log)
	near := func(a, b *int64, slack float64) bool {
		return math.Abs(float64(*a-*b)) <= slack+0.1*float64(*b)
	}
	// ZGC can be in a cycle as the JVM exits, when the recording has ended.
	var unended int64
	if logged.Collector == "jvm/zgc" {
		unended = 8
	}
	if recorded.Collector != logged.Collector || recorded.HeapBytes != logged.HeapBytes || recorded.Runtime.Version != logged.Runtime.Version ||
		abs(logged.Pauses.Count-recorded.Pauses.Count) > unended || !near(recorded.Pauses.TotalNS, logged.Pauses.TotalNS, millisecond) ||
		(!recorded.LiveIsUpperBound && !near(recorded.LiveBytes, logged.LiveBytes, 8*mib)) ||
		(unended == 0 && recorded.PausesByCause[0].Cause != logged.PausesByCause[0].Cause) ||
		fmt.Sprint(ofTheProgram(recorded)) != fmt.Sprint(ofTheProgram(logged)) {
		t.Errorf("recorded: %s %v, live %d, %v\nlogged: %s %v, live %d, %v", recorded.Runtime.Version, figures(recorded), *recorded.LiveBytes, codes(recorded),
			logged.Runtime.Version, figures(logged), *logged.LiveBytes, codes(logged))
	}
}

func TestPrintedRecordingsAgreeWithTheirLogs(t *testing.T) {
	for _, name := range []string{"g1", "zgc"} {
		recorded, err := readRecording(strings.NewReader(unzip(t, "recorded/"+name+".json.gz")))
		if err != nil {
			t.Fatal(err)
		}
		checkAgreement(t, recorded, sample(t, "recorded/"+name))
	}
}

func TestARecordingNeedsJFR(t *testing.T) {
	t.Setenv("PATH", t.TempDir())
	t.Setenv("JAVA_HOME", "")
	if _, err := Import(t.Context(), []string{Stdin}, strings.NewReader("FLR\x00\x00\x02")); err == nil || !strings.Contains(err.Error(), "needs the jfr tool") {
		t.Errorf("error = %v", err)
	}
}
