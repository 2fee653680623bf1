package child

import (
	"slices"
	"testing"
	"time"

	"github.com/gcfarm/gcfarm/gcengine"
	"github.com/gcfarm/gcfarm/gcengine/workload"
	"github.com/gcfarm/gcfarm/store/trial"
)

func TestFiguresCoverTheRoundWithoutItsCensuses(t *testing.T) {
	pause := func(start, duration, cpu time.Duration) gcengine.Pause {
		return gcengine.Pause{Span: gcengine.Span{Start: start, Duration: duration}, CPU: cpu}
	}
	r := round{
		begin: 1000, wall: 200, cpu: 180,
		stats: gcengine.Stats{
			Pauses:      []gcengine.Pause{pause(1010, 4, 3), pause(1116, 4, 2), pause(1250, 9, 9)},
			Inspections: []gcengine.Pause{pause(1015, 100, 90)},
		},
		result: workload.Result{Requests: [][]workload.Request{{{Start: 12, Latency: 110}}}},
	}
	var record trial.Record
	r.fill(&record)
	if want := []trial.Span{{StartNS: 10, DurationNS: 4}, {StartNS: 16, DurationNS: 4}}; !slices.Equal(record.Timeline.Pauses, want) {
		t.Errorf("pauses %v, want %v", record.Timeline.Pauses, want)
	}
	got := []int64{*record.WallNS, *record.CPUNS, *record.PauseCPUNS, *record.Latency.MaxNS}
	if want := []int64{100, 90, 5, 10}; !slices.Equal(got, want) {
		t.Errorf("wall, CPU, CPU in pauses and latency are %v, want %v", got, want)
	}
	if len(record.Warnings) != 1 || record.Warnings[0].Code != "retainer-census" {
		t.Errorf("warnings %v", record.Warnings)
	}
}

func TestAStallIsTimeLost(t *testing.T) {
	r := round{wall: 100, stats: gcengine.Stats{Stalls: []gcengine.Span{{Start: 5, Duration: 40}, {Start: 50, Duration: 45}}}}
	var record trial.Record
	if r.fill(&record); !slices.Equal(record.MMU, []trial.MMUPoint{{WindowNS: 100, Utilization: 0.15}}) {
		t.Errorf("the MMU is %v", record.MMU)
	}
}
