package farm

import (
	"slices"
	"testing"
	"time"

	"github.com/gcfarm/gcfarm/internal/testing/farmtest"
	"github.com/gcfarm/gcfarm/store/trial"
)

// BenchmarkGap measures the time from one trial's exit to the next one's start,
// on a worker process that serves two queues over TCP.
func BenchmarkGap(b *testing.B) {
	f := farmtest.NewFarm(b, "").Start()
	f.Worker("w")
	var gaps []time.Duration
	for b.Loop() {
		records := f.Finish(f.Submit(farmtest.QuickSweep + "cpus: [1, 2]\nrepeats: 25"))
		records = slices.DeleteFunc(records, func(r trial.Record) bool { return r.Status != trial.OK })
		slices.SortFunc(records, func(a, b trial.Record) int { return a.StartedAt.Compare(b.StartedAt) })
		for i := 1; i < len(records); i++ {
			gaps = append(gaps, records[i].StartedAt.Sub(records[i-1].EndedAt))
		}
	}
	slices.Sort(gaps)
	b.ReportMetric(float64(len(gaps)), "gaps")
	b.ReportMetric(gaps[len(gaps)/2].Seconds()*1000, "ms-median-gap")
	b.ReportMetric(gaps[len(gaps)*99/100].Seconds()*1000, "ms-p99-gap")
}
