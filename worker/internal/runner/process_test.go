package runner

import "testing"

func TestAnUnpinnedTrialSaysSo(t *testing.T) {
	for _, found := range [][]int{nil, {0, 1}} {
		if warnings := pinningWarnings([]int{1}, found); len(warnings) != 1 || warnings[0].Code != "unpinned" {
			t.Errorf("on %v: %v", found, warnings)
		}
	}
}
