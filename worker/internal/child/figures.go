package child

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"time"

	"github.com/gcfarm/gcfarm/gcengine"
	"github.com/gcfarm/gcfarm/internal/measure"
	"github.com/gcfarm/gcfarm/store/trial"
)

// fill derives a record's figures from the round.
func (r *round) fill(record *trial.Record) {
	clock := newClock(r.begin, r.stats.Inspections)
	wall, cpu := clock.at(r.begin+r.wall), r.cpu
	for _, census := range r.stats.Inspections {
		cpu -= census.CPU
	}
	record.Checksum, record.Operations = strconv.FormatUint(r.result.Checksum, 10), new(r.result.Operations)
	record.WallNS, record.CPUNS = &wall, new(int64(cpu))
	record.AllocatedBytes, record.Collections = new(r.stats.AllocatedBytes), new(r.stats.Collections)
	record.Errors = new(int64) // any error would have ended the round
	if r.peakRSS > 0 {
		record.MaxRSSBytes = new(r.peakRSS)
	}

	record.Counters = map[string]int64{"go.alloc_bytes": r.goAllocated, "go.gc_cycles": r.goCycles}
	maps.Copy(record.Counters, r.stats.Counters)
	record.PhaseNS = map[string]int64{}
	for phase, total := range r.stats.Phases {
		record.PhaseNS[phase] = int64(total)
	}
	r.fillPauses(record, clock, wall)
	r.fillLatency(record, clock)
	if n := len(r.stats.Inspections); n > 0 {
		record.Warnings = append(record.Warnings, trial.Warning{Code: "retainer-census", Message: fmt.Sprintf(
			"%d retainer censuses took %s, which the figures leave out; they still disturb caches and any queue of requests",
			n, (r.wall - time.Duration(wall)).Round(time.Microsecond))})
	}
}

func (r *round) fillPauses(record *trial.Record, clock clock, wall int64) {
	timeline := &trial.Timeline{
		Stalls:     clock.spans(r.stats.Stalls, wall),
		Concurrent: clock.spans(r.stats.Concurrent, wall),
	}
	var toSafepoint, atSafepoint []time.Duration
	var cpu time.Duration
	for _, pause := range r.stats.Pauses {
		// A concurrent collector may go on pausing after the workload has ended.
		if span := clock.span(pause.Span); span.StartNS < wall {
			timeline.Pauses = append(timeline.Pauses, span)
			toSafepoint, atSafepoint = append(toSafepoint, pause.ToSafepoint), append(atSafepoint, pause.Duration-pause.ToSafepoint)
			cpu += pause.CPU
		}
	}
	for _, sample := range r.stats.Occupancy {
		if at := clock.at(sample.At); at < wall {
			timeline.Occupancy = append(timeline.Occupancy, trial.Occupancy{AtNS: at, Bytes: sample.Bytes})
		}
	}
	timeline.Occupancy = slices.Concat([]trial.Occupancy{{}}, timeline.Occupancy, []trial.Occupancy{{AtNS: wall, Bytes: r.stats.UsedBytes}})

	record.Pauses, record.Stalls = measure.SpanDistribution(timeline.Pauses), measure.SpanDistribution(timeline.Stalls)
	record.TimeToSafepoint, record.PausesAtSafepoint = measure.NewDistribution(toSafepoint), measure.NewDistribution(atSafepoint)
	record.ResumeDelay, record.PauseCPUNS = measure.NewDistribution(r.stats.ResumeDelays), new(int64(cpu))
	record.MMU = measure.MMU(slices.Concat(timeline.Pauses, timeline.Stalls), wall)
	measure.Thin(timeline, measure.TimelineLimit)
	record.Timeline = timeline
}

func (r *round) fillLatency(record *trial.Record, clock clock) {
	count := 0
	for _, thread := range r.result.Requests {
		count += len(thread)
	}
	if count == 0 {
		return
	}
	var simple, metered measure.Accumulator
	starts, latencies := make([]int64, 0, count), make([]int64, 0, count)
	for _, thread := range r.result.Requests {
		for _, request := range thread {
			span := clock.span(gcengine.Span{Start: r.begin + request.Start, Duration: request.Latency})
			starts, latencies = append(starts, span.StartNS), append(latencies, span.DurationNS)
			simple.Add(span.DurationNS)
		}
	}
	for _, latency := range measure.MeteredLatencies(starts, latencies) {
		metered.Add(latency)
	}
	record.Latency, record.MeteredLatency = simple.Distribution(), metered.Distribution()
}

// clock turns the engine's offsets into a record's: it starts with the measured
// round, and stands still during retainer censuses.
type clock struct {
	begin    time.Duration
	censuses []gcengine.Pause
	// skipped[i] is the time in the censuses before the ith.
	skipped []time.Duration
}

func newClock(begin time.Duration, censuses []gcengine.Pause) clock {
	c := clock{begin: begin, censuses: censuses, skipped: make([]time.Duration, len(censuses)+1)}
	for i, census := range censuses {
		c.skipped[i+1] = c.skipped[i] + census.Duration
	}
	return c
}

func (c clock) at(offset time.Duration) int64 {
	// i is the first census that has not ended before the offset.
	i, _ := slices.BinarySearchFunc(c.censuses, offset, func(census gcengine.Pause, offset time.Duration) int {
		return cmp.Compare(census.Start+census.Duration, offset)
	})
	if i < len(c.censuses) {
		offset = min(offset, c.censuses[i].Start)
	}
	return int64(offset - c.skipped[i] - c.begin)
}

func (c clock) span(s gcengine.Span) trial.Span {
	start := c.at(s.Start)
	return trial.Span{Name: s.Name, StartNS: start, DurationNS: c.at(s.Start+s.Duration) - start}
}

// spans returns those that start before the wall time, in order of their starts.
func (c clock) spans(spans []gcengine.Span, wall int64) []trial.Span {
	var kept []trial.Span
	for _, s := range spans {
		if span := c.span(s); span.StartNS < wall {
			kept = append(kept, span)
		}
	}
	slices.SortStableFunc(kept, func(a, b trial.Span) int { return cmp.Compare(a.StartNS, b.StartNS) })
	return kept
}
