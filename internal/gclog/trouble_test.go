package gclog

import (
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/gcfarm/gcfarm/store/trial"
)

// troubles are those of testdata/trouble/Trouble.java, with the flags that they
// need beside a heap of 96 MiB.
var troubles = map[string]struct {
	flags, findings []string
	only            string
}{
	"healthy":     {},
	"cache":       {},
	"old-garbage": {},
	"leak":        {findings: []string{trial.FindingLeak}},
	"fatal-leak":  {findings: []string{trial.FindingOutOfMemory, trial.FindingLeak}},
	"oom":         {findings: []string{trial.FindingOutOfMemory}},
	"tight":       {findings: []string{trial.FindingHeapTooSmall}},
	"explicit":    {findings: []string{trial.FindingExplicitGC}},
	"humongous":   {findings: []string{trial.FindingHumongous}, only: "G1"},
	"metaspace":   {flags: []string{"-XX:MetaspaceSize=1m"}, findings: []string{trial.FindingMetaspace}},
	"safepoints":  {flags: []string{"-XX:-UseCountedLoopSafepoints", "-Xbatch"}, findings: []string{trial.FindingSlowSafepoints}},
}

func TestLogsOfPlantedTroubles(t *testing.T) {
	paths, err := filepath.Glob("testdata/trouble/*.log.gz")
	if err != nil || len(paths) != 62 {
		t.Fatalf("%d logs: %v", len(paths), err)
	}
	for _, path := range paths {
		name, _, _ := strings.Cut(filepath.Base(path), ".")
		r, err := Import(t.Context(), []string{path}, nil)
		if want := troubles[name].findings; err != nil || !slices.Equal(ofTheProgram(r), want) {
			t.Errorf("%s: %v, %+v; want %v", path, err, r.Findings, want)
			continue
		}
		if (r.Status == trial.OutOfMemory) != slices.Contains(codes(r), trial.FindingOutOfMemory) || warning(r, "missing-collections") != "" {
			t.Errorf("%s: %s, %v", path, r.Status, r.Warnings)
		}
		// The program keeps 8 MiB and allocates 375 more, some of that after the last collection.
		if name == "explicit" && (*r.LiveBytes < 8*mib || *r.LiveBytes > 11*mib || r.LiveIsUpperBound || *r.AllocatedBytes < 340*mib || *r.AllocatedBytes > 420*mib) {
			t.Errorf("%s: %d MiB live, %d MiB allocated", path, *r.LiveBytes/mib, *r.AllocatedBytes/mib)
		}
		if name == "leak" {
			e, rate := r.Findings[0].Evidence, 600*60*kib/(float64(*r.WallNS)/second)
			if e["bytes_per_second"] < rate/2 || e["bytes_per_second"] > 2*rate || e["full_in_ns"] <= 0 {
				t.Errorf("%s: %v, want about %.0f bytes a second", path, e, rate)
			}
		}
	}
}
