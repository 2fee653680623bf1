package child

import (
	"strings"
	"testing"

	"github.com/gcfarm/gcfarm/gcengine/workload"
	"github.com/gcfarm/gcfarm/store/trial"
)

func TestAKnownChecksumIsEnforced(t *testing.T) {
	e := Executable{Own: []workload.Workload{{
		Name: "mine", Run: func(*workload.Round) error { return nil },
		Checksum: func(p workload.Params) (uint64, bool) { return 1000 + uint64(p.Int("threads")), true },
	}}}
	for want, record := range map[string]trial.Record{
		"1348956": {Workload: "binary-trees", Params: map[string]string{"depth": "12", "threads": "2"}},
		"1003":    {Workload: "mine", Params: map[string]string{"threads": "3"}},
	} {
		record.Status, record.Checksum = trial.OK, "674478"
		if e.checkKnownChecksum(&record); record.Status != trial.WrongChecksum || !strings.Contains(record.Error, want) {
			t.Errorf("%s is %s: %s", record.Workload, record.Status, record.Error)
		}
	}
}

func TestATrialCanGoWithoutHugePages(t *testing.T) {
	const heap = 128 << 20
	record := Executable{}.runOnEngine(trial.Spec{
		Cell: trial.Cell{
			Collector: "semispace", Options: map[string]string{"huge-pages": "false"},
			Workload: "binary-trees", Params: map[string]string{"depth": "15"},
		},
		HeapBytes: heap,
	}, "")
	if record.Status != trial.OK || len(record.Warnings) != 0 {
		t.Fatalf("%s, %s, %v", record.Status, record.Error, record.Warnings)
	}
	// Go's own heap may have a few.
	if had := record.HugePageBytes; had != nil && *had > heap/4 {
		t.Errorf("it had %d bytes in huge pages", *had)
	}
}
