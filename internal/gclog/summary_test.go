package gclog

import (
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/gcfarm/gcfarm/internal/measure"
	"github.com/gcfarm/gcfarm/store/trial"
)

func TestOneSafepointWithTwoPauseLinesIsOnePause(t *testing.T) {
	text := sample(t, "jdk17-serial")
	var count, total, reaching int64
	for _, m := range regexp.MustCompile(`Safepoint "GenCollect.*Reaching safepoint: (\d+).*Total: (\d+)`).FindAllStringSubmatch(text, -1) {
		r, _ := strconv.ParseInt(m[1], 10, 64)
		n, _ := strconv.ParseInt(m[2], 10, 64)
		count, reaching, total = count+1, reaching+r, total+n
	}
	if lines := importText(t, text).Pauses.Count; lines <= count {
		t.Fatalf("the log has %d Pause lines in %d safepoints, and so does not show the case", lines, count)
	}
	summary := NewSummary(Safepoint, nil)
	parser := NewHotSpot(summary.Add)
	for line := range strings.SplitSeq(text, "\n") {
		parser.Line([]byte(line))
	}
	var r trial.Record
	summary.Fill(&r, parser.Finish())
	if r.Pauses.Count != count || *r.Pauses.TotalNS != total || *r.TimeToSafepoint.TotalNS != reaching ||
		*r.PausesAtSafepoint.TotalNS != total-reaching {
		t.Errorf("%d pauses of %d ns, want %d of %d ns", r.Pauses.Count, *r.Pauses.TotalNS, count, total)
	}
}

func TestWindowCutsEvents(t *testing.T) {
	s := NewSummary(Pause, &Window{Start: 1000, End: 2000})
	for _, e := range []Event{
		{Kind: Collection, End: 900},
		{Kind: Pause, Name: "before", End: 1010, Duration: 100},
		{Kind: Concurrent, Name: "mark", End: 1200, Duration: 500},
		{Kind: Collection, End: 1400},
		{Kind: Pause, Name: "within", End: 1500, Duration: 100},
		{Kind: Stall, Name: "Allocation Stall", End: 2300, Duration: 50},
		{Kind: Pause, Name: "after", End: 2500, Duration: 100},
	} {
		s.Add(e)
	}
	var r trial.Record
	s.Fill(&r, Facts{Timed: true, PausesLogged: true, StallsLogged: true})
	if want := []trial.Span{{Name: "within", StartNS: 400, DurationNS: 100}}; !slices.Equal(r.Timeline.Pauses, want) {
		t.Errorf("pauses = %v, want %v", r.Timeline.Pauses, want)
	}
	if *r.Collections != 1 || r.PhaseNS["mark"] != 200 || *r.Stalls.TotalNS != 0 || r.MMU[len(r.MMU)-1].Utilization != 0.9 {
		t.Errorf("%d collections, phases %v, MMU %v", *r.Collections, r.PhaseNS, r.MMU)
	}
}

func TestPacingInTheWindowLeavesNoMMU(t *testing.T) {
	s := NewSummary(Pause, &Window{Start: 1000, End: 2000})
	s.Add(Event{Kind: Pacing, Name: "Pacing", End: 2300, Duration: 80, Period: 400})
	var r trial.Record
	s.Fill(&r, Facts{Timed: true, PausesLogged: true, StallsLogged: true})
	if *r.Stalls.TotalNS != 20 || r.MMU != nil || !strings.Contains(warning(r, "pacing-by-cycle"), "MMU") {
		t.Errorf("stalls of %d ns, MMU %v, warnings %v", *r.Stalls.TotalNS, r.MMU, r.Warnings)
	}
}

func TestLongLogKeepsTotalsAndPeaks(t *testing.T) {
	const n = maxExactPauses + 1
	s := NewSummary(Pause, nil)
	for i := range int64(n) {
		s.Add(Event{Kind: Pause, Name: "p", End: 1000 * i, Duration: 10})
		s.Add(Event{Kind: Occupancy, End: 1000 * i, Bytes: 5})
		if i == 12345 {
			s.Add(Event{Kind: Pause, Name: "p", End: 1000*i + 800, Duration: 700})
			s.Add(Event{Kind: Occupancy, End: 1000*i + 800, Bytes: 9})
		}
	}
	var r trial.Record
	s.Fill(&r, Facts{Timed: true, Last: 1000 * n, PausesLogged: true})
	if *r.Pauses.TotalNS != 10*n+700 || r.MMU != nil || warning(r, "no-mmu") == "" {
		t.Errorf("total %d, %d MMU points, warnings %v", *r.Pauses.TotalNS, len(r.MMU), r.Warnings)
	}
	if line := r.Timeline; !line.Thinned || len(line.Pauses) > measure.TimelineLimit || line.Pauses[len(line.Pauses)-1].StartNS < 990*n ||
		!slices.ContainsFunc(line.Pauses, func(p trial.Span) bool { return p.DurationNS == 700 }) ||
		!slices.ContainsFunc(line.Occupancy, func(o trial.Occupancy) bool { return o.Bytes == 9 }) {
		t.Errorf("the timeline of %d pauses has lost its end or its peaks", len(line.Pauses))
	}
}
