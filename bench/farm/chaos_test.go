package farm

import (
	"flag"
	"os"
	"testing"

	"github.com/gcfarm/gcfarm/internal/testing/farmtest"
)

var (
	seed     = flag.Uint64("seed", 1, "seed of the chaos run")
	faults   = flag.Int("faults", 100, "least number of faults in the chaos run")
	trials   = flag.Int("trials", 2000, "least number of trials in the chaos run")
	embedded = flag.Bool("embedded", false, "use the coordinator's embedded NATS in the chaos run")
)

func TestMain(m *testing.M) { os.Exit(farmtest.Main(m)) }

func BenchmarkChaos(b *testing.B) {
	for b.Loop() {
		report := farmtest.Chaos{Seed: *seed, Faults: *faults, Trials: *trials, Embedded: *embedded}.Run(b)
		b.ReportMetric(float64(report.Faults), "faults")
		b.ReportMetric(float64(report.Trials), "trials")
		b.ReportMetric(float64(report.Retried), "retried")
		b.ReportMetric(float64(report.GivenUp), "given-up")
	}
}
