package build

import (
	"strings"
	"testing"

	"github.com/gcfarm/gcfarm/gcengine/workload"
)

func TestWrongSetsOfWorkloadsAreRefused(t *testing.T) {
	run := func(*workload.Round) error { return nil }
	for want, workloads := range map[string][]workload.Workload{
		"at least one":            nil,
		"no Run function":         {{Name: "mine"}},
		"a built-in one has that": {{Name: "splay", Run: run}},
		"two workloads are named": {{Name: "mine", Run: run}, {Name: "mine", Run: run}},
		"can be Portable":         {{Name: "mine", Run: run, Portable: true}},
	} {
		if _, err := normalize(workloads); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
