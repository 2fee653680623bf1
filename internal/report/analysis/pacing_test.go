package analysis

import (
	"testing"

	"github.com/gcfarm/gcfarm/internal/testing/trialtest"
	"github.com/gcfarm/gcfarm/store/trial"
)

func TestOneTrialWithUnseenWaitsLeavesItsCellNoMMU(t *testing.T) {
	for name, hide := range map[string]trialtest.Change{
		"pacing":   func(r *trial.Record) { r.Warnings = []trial.Warning{{Code: "pacing-by-cycle"}} },
		"unlogged": func(r *trial.Record) { r.Warnings = []trial.Warning{{Code: "no-stalls"}} },
		"assists":  func(r *trial.Record) { r.Counters = map[string]int64{"go.assist_cpu_ns": 1} },
	} {
		t.Run(name, func(t *testing.T) { checkNoMMU(t, hide) })
	}
}

func checkNoMMU(t *testing.T, hide trialtest.Change) {
	t.Helper()
	records := trialtest.Cell("jvm/shenandoah", trialtest.From(100), func(r *trial.Record) {
		r.MMU = []trial.MMUPoint{{WindowNS: 100e6, Utilization: 0.9}}
	})
	check := func(trials, points int) {
		t.Helper()
		c := Group(records)[0]
		if sample, curve := c.Sample(MustMetric("mmu_100ms")), c.MMUCurve(); len(sample) != trials || len(curve) != points {
			t.Errorf("MMU %v and the curve %v, want %d values and %d points", sample, curve, trials, points)
		}
	}
	check(6, 1)
	hide(&records[3])
	check(0, 0)
	for i := range records {
		if _, has := MustMetric("mmu_100ms").Of(nil, &records[i]); has != (i != 3) {
			t.Errorf("trial %d by itself has an MMU: %v", i, has)
		}
	}
}
