package analysis_test

import (
	"strconv"
	"testing"

	"github.com/gcfarm/gcfarm/internal/report/analysis"
	"github.com/gcfarm/gcfarm/internal/testing/trialtest"
	"github.com/gcfarm/gcfarm/store/trial"
)

func TestManyCollectorsAreComparedWithTheLeaders(t *testing.T) {
	wall, err := analysis.LookupMetrics([]string{"wall"})
	if err != nil {
		t.Fatal(err)
	}
	// The two classes rank the collectors in opposite orders, so every pair flips.
	for collectors, want := range map[int]int{16: 16 * 15 / 2, 40: 39 + 38} {
		var records []trial.Record
		for i := range collectors {
			option := trialtest.Option("n", strconv.Itoa(i))
			records = append(records, trialtest.Cell("g1", trialtest.From(float64(100+10*i)), option, trialtest.Hardware("a"))...)
			records = append(records, trialtest.Cell("g1", trialtest.From(float64(1000-10*i)), option, trialtest.Hardware("b"))...)
		}
		reversals := analysis.AcrossHardware(analysis.Group(records), wall[0], "a", nil).Reversals
		if len(reversals) != want || reversals[0].Collectors[0].Options["n"] != "0" {
			t.Errorf("%d collectors have %d reversals, want %d; the first is %+v", collectors, len(reversals), want, reversals[0])
		}
	}
}
