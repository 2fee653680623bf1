package diagnosis

import (
	"fmt"
	"math"
	"slices"

	"github.com/gcfarm/gcfarm/store/trial"
)

const (
	// startUp is the share of a run in which a rise is no sign of a leak.
	startUp = 0.2
	// After it, a leak rises for this long, over this many collections,
	leakSpan        = 500 * millisecond
	leakCollections = 4
	// by at least the largest of a size, a share of its level and one of the heap,
	leakBytes, leakOfLevel, leakOfHeap = 4 * mib, 0.1, 0.02
	// (G1 leaves garbage in regions that are mostly live, so there also a tenth of
	// the heap or this size, whichever is less)
	leakBytesInG1 = 64 * mib
	// and each third of that time has this share of the rise.
	leakPerThird = 0.15
	// A program that dies of it spends ever more time collecting, which slows the rise.
	leakPerThirdIfDied = 0.05
)

// nearDeath is the share of the fullest heap from which a program does little but collect.
const nearDeath = 0.9

// untilDeath drops the collections from there on: a full heap cannot go on rising,
// and a dying thread lets go of what it held. It also returns the most that was live.
func untilDeath(samples []trial.Survivors) (_ []trial.Survivors, peak int64) {
	for _, s := range samples {
		if s.Whole {
			peak = max(peak, s.Bytes)
		}
	}
	if i := slices.IndexFunc(samples, func(s trial.Survivors) bool { return s.Whole && share(s.Bytes, peak) >= nearDeath }); i >= 0 {
		return samples[:i+1], peak
	}
	return samples, peak
}

// liveSet is the median of the later half of what survived collections of the
// whole heap. If none of those was recent, it is the least that the last quarter of all left.
func liveSet(samples []trial.Survivors) (live *int64, upperBound bool) {
	var whole, all []int64
	for _, s := range samples {
		if all = append(all, s.Bytes); s.Whole {
			whole = append(whole, s.Bytes)
		}
	}
	recent := slices.ContainsFunc(samples[len(samples)/2:], func(s trial.Survivors) bool { return s.Whole })
	switch {
	case recent:
		later := whole[len(whole)/2:]
		slices.Sort(later)
		return &later[len(later)/2], false
	case len(all) > 0:
		return new(slices.Min(all[len(all)*3/4:])), true
	}
	return nil, false
}

// floor gives each sample the least size from it onwards. Memory that a later
// collection gave back had not leaked, so old garbage and passing peaks drop out.
func floor(samples []trial.Survivors, timed bool) []trial.Survivors {
	levels := slices.Clone(samples)
	least := int64(math.MaxInt64)
	for i := range slices.Backward(levels) {
		least = min(least, levels[i].Bytes)
		if levels[i].Bytes = least; !timed {
			levels[i].AtNS = int64(i) * second
		}
	}
	return levels
}

// rise returns the ends of the levels after start-up, if they rise throughout.
func rise(levels []trial.Survivors, least, perThird float64) (from, to trial.Survivors, ok bool) {
	// The last levels have no later ones to take their noise away.
	levels = levels[:len(levels)-len(levels)/20]
	to = levels[len(levels)-1]
	levels = levels[slices.IndexFunc(levels, func(s trial.Survivors) bool {
		return s == to || float64(s.AtNS) >= startUp*float64(to.AtNS)
	}):]
	from = levels[0]
	length, gain := to.AtNS-from.AtNS, float64(to.Bytes-from.Bytes)
	if len(levels) < leakCollections || length < leakSpan || length < to.AtNS/3 ||
		gain < max(least, leakOfLevel*float64(from.Bytes)) {
		return from, to, false
	}
	level := from.Bytes
	for third := int64(2); third >= 0; third-- {
		reached := levelAt(levels, to.AtNS-third*(length/3), length/2)
		if float64(reached-level) < perThird*gain {
			return from, to, false
		}
		level = reached
	}
	return from, to, true
}

// levelAt reads between two levels that are at most gap apart. Across a longer
// gap the rise may have ended at any time, and the earlier level stands.
func levelAt(levels []trial.Survivors, at, gap int64) int64 {
	next := slices.IndexFunc(levels, func(s trial.Survivors) bool { return s.AtNS > at })
	if next <= 0 {
		return levels[(next+len(levels))%len(levels)].Bytes
	}
	a, b := levels[next-1], levels[next]
	if b.AtNS-a.AtNS > gap {
		return a.Bytes
	}
	return a.Bytes + int64(float64(b.Bytes-a.Bytes)*share(at-a.AtNS, b.AtNS-a.AtNS))
}

func (e *examination) leak() *trial.Finding {
	levels := floor(e.samples, e.Timed)
	wholes := slices.DeleteFunc(slices.Clone(levels), func(s trial.Survivors) bool { return !s.Whole })
	// Only a collection of the whole heap proves that what came before it was no garbage.
	if len(wholes) == 0 || wholes[len(wholes)-1].AtNS < levels[len(levels)-1].AtNS/2 {
		return nil
	}
	least := max(leakBytes, leakOfHeap*float64(e.limit))
	if e.Collector == "jvm/g1" {
		least = max(least, float64(min(e.limit/10, leakBytesInG1)))
	}
	perThird := leakPerThird
	if e.died {
		perThird = leakPerThirdIfDied
	}
	// Old garbage between such collections makes steps of the floor, so they come first.
	from, to, ok := rise(wholes, least, perThird)
	if !ok {
		proven := slices.Index(levels, wholes[len(wholes)-1])
		if from, to, ok = rise(levels[:proven+1], least, perThird); !ok {
			return nil
		}
	}
	if !e.died {
		e.LiveBytes, e.LiveIsUpperBound = &to.Bytes, false
	}
	evidence := map[string]float64{"from_bytes": float64(from.Bytes), "to_bytes": float64(to.Bytes)}
	message := fmt.Sprintf("What survives collection kept rising after start-up, from %s to %s", size(from.Bytes), size(to.Bytes))
	rate := share(to.Bytes-from.Bytes, to.AtNS-from.AtNS) * float64(second)
	if e.Timed {
		evidence["bytes_per_second"] = math.Round(rate)
		message += ", by " + describeRate(rate)
	}
	switch {
	case e.died:
		message += ", until the heap was full."
	case !e.Timed:
		message += ". The log has no times, so the rate is unknown."
	case e.limit > to.Bytes && (e.HeapBytes > 0 || e.Collector != "go/gc"):
		left := int64(min(float64(e.limit-to.Bytes)/rate*float64(second), math.MaxInt64/2))
		evidence["full_in_ns"] = float64(left)
		message += fmt.Sprintf(". At that rate %s is full %s later.", e.heapName(), Duration(left))
	default:
		message += "."
	}
	how := "take two heap dumps some time apart (jcmd PID GC.heap_dump FILE) and compare them"
	switch e.Collector {
	case "go/gc":
		how = "take two heap profiles some time apart and compare them (go tool pprof -base)"
	case "mono/sgen":
		how = "take two heap shots some time apart and compare them"
	}
	return e.finding(trial.FindingLeak, from.AtNS, to.AtNS, message,
		"Find what grows: "+how+". A larger heap only delays the end, unless it is a cache that has yet to fill.", evidence)
}

func describeRate(perSecond float64) string {
	switch {
	case perSecond >= mib:
		return size(int64(perSecond)) + " a second"
	case perSecond*60 >= mib:
		return size(int64(perSecond*60)) + " a minute"
	}
	return size(int64(perSecond*3600)) + " an hour"
}

func (e *examination) heapName() string {
	if e.HeapBytes == 0 {
		return "the " + size(e.limit) + " of heap that the log shows"
	}
	return "the heap of " + size(e.HeapBytes)
}
