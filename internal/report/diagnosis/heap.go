package diagnosis

import (
	"fmt"
	"slices"
	"strings"

	"github.com/gcfarm/gcfarm/store/trial"
)

const (
	// A full collection is futile if it frees at most futileFreed of the heap, and
	// leaves at least futileLeft: Parallel cannot use its survivor spaces.
	futileFreed, futileLeft = 0.02, 0.7
	// A run has died if it ends in this many, and few other collections follow.
	futileFulls, afterDeath = 2, 4
)

// futileEnd returns the futile full collections in which the run ends.
func (e *examination) futileEnd() []Collection {
	futile := func(c Collection) bool {
		return share(c.Before-c.After, e.limit) <= futileFreed && share(c.After, e.limit) >= futileLeft
	}
	fulls, later := e.recentFulls, e.sinceFull
	// The last one can free what the dying thread held.
	if n := len(fulls); n > 0 && !futile(fulls[n-1]) && share(fulls[n-1].After, fulls[n-1].Before) < 0.5 {
		fulls, later = fulls[:n-1], later+1
	}
	start := len(fulls)
	for start > 0 && futile(fulls[start-1]) {
		start--
	}
	if len(fulls)-start < futileFulls || later > afterDeath {
		return nil
	}
	return fulls[start:]
}

func (e *examination) outOfMemory() *trial.Finding {
	futile := e.futileEnd()
	if e.reported == "" && futile == nil {
		return nil
	}
	from, to := e.reportedNS, e.reportedNS
	var sentences []string
	evidence := map[string]float64{}
	if e.limit > 0 {
		evidence["heap_bytes"] = float64(e.limit)
	}
	if e.reported != "" {
		sentences = append(sentences, "It ran out of memory: "+strings.TrimPrefix(strings.TrimRight(e.reported, "."), "out of memory: ")+".")
	}
	if futile != nil {
		last := futile[len(futile)-1]
		from, to = futile[0].AtNS, max(last.AtNS, to)
		evidence["futile_collections"], evidence["left_bytes"] = float64(len(futile)), float64(last.After)
		sentences = append(sentences, fmt.Sprintf("The log ends in %s that free next to nothing, and leave %s in %s.",
			plural(int64(len(futile)), "full collection"), size(last.After), e.heapName()))
	}
	remedy := "Give it a larger heap. If that fills too, it leaks, and a heap dump shows what it holds (-XX:+HeapDumpOnOutOfMemoryError)."
	switch reported := strings.ToLower(e.reported); {
	case e.metaspaceRanOut():
		remedy = "The heap was not the cause. Raise -XX:MaxMetaspaceSize, or find the class loaders that stay alive."
	case strings.Contains(reported, "direct buffer"):
		remedy = "The heap was not the cause. Raise -XX:MaxDirectMemorySize, or release direct buffers sooner."
	case strings.Contains(reported, "native thread"):
		remedy = "The heap was not the cause. Start fewer threads, or raise the limits on processes and memory."
	case !strings.HasPrefix(e.Collector, "jvm/"):
		remedy = "Give it a larger heap. If that fills too, find what it holds on to."
	}
	return e.finding(trial.FindingOutOfMemory, from, to, strings.Join(sentences, " "), remedy, evidence)
}

const (
	// repeated is how often something must happen to be more than an accident.
	repeated = 3
	// Serial and Parallel rely on full collections, so theirs count only if they
	// leave this share of the heap. The old generation is two thirds of it.
	tightFull = 0.55
	// The shares of the run that stalls and Shenandoah's pacing must take.
	stalledShare, pacedShare = 0.01, 0.1
	// The share that is much time paused, in at least manyPauses: more for a run
	// that is short, and so mostly start-up.
	pausedShare, pausedShareIfShort, manyPauses = 0.1, 0.3, 10
	shortRun                                    = 60 * second
)

// forcedFulls returns the full collections that show a lack of room.
func (e *examination) forcedFulls() incidents {
	if slices.Contains([]string{"jvm/g1", "jvm/cms", "jvm/shenandoah"}, e.Collector) {
		return e.fulls
	}
	var tight incidents
	for _, c := range e.recentFulls {
		if share(c.After, e.limit) >= tightFull {
			tight.add(c.AtNS, 0)
		}
	}
	return tight
}

func (e *examination) heapTooSmall() *trial.Finding {
	var signs []string
	var when incidents
	evidence := map[string]float64{}
	note := func(n incidents, name string, value float64, words string) {
		when.add(n.firstNS, 0)
		when.add(n.lastNS, 0)
		signs, evidence[name] = append(signs, words), value
	}
	if n := e.forcedFulls(); n.count >= repeated {
		noun := "full collection"
		if e.Collector == "jvm/shenandoah" {
			noun = "full or degenerate collection"
		}
		note(n, "full_collections", float64(n.count), plural(n.count, noun)+" for lack of room")
	}
	if n := e.evacuationFailures; n.count >= repeated {
		note(n, "evacuation_failures", float64(n.count), plural(n.count, "evacuation failure"))
	}
	// A collector that waits for a late thread would stall the others in any heap.
	if n := e.stalls; n.count >= repeated && float64(n.totalNS-e.slowSafepoints.totalNS) >= stalledShare*float64(e.WallNS) {
		evidence["stalled_ns"] = float64(n.totalNS)
		note(n, "allocation_stalls", float64(n.count), plural(n.count, "allocation stall")+" of "+Duration(n.totalNS)+" in all")
	}
	if n := e.pacing; n.count >= repeated && share(n.totalNS, e.WallNS) >= pacedShare {
		note(n, "paced_ns", float64(n.totalNS), "threads held back for "+Duration(n.totalNS))
	}
	much := pausedShare
	if e.WallNS < shortRun {
		much = pausedShareIfShort
	}
	// Pauses that got no CPU would be as long in any heap.
	if n := e.paused[heapFilled]; n.count >= manyPauses && share(n.totalNS-e.starved.totalNS, e.WallNS) >= much {
		paused := min(share(n.totalNS, e.WallNS), 1)
		note(n, "pause_share", paused, percent(paused)+" of the time paused")
	}
	if signs == nil {
		return nil
	}
	message := "The collector is short of room: " + strings.Join(signs, "; ") + "."
	remedy := "Give it a larger heap, or have it allocate less."
	if e.LiveBytes != nil && !e.LiveIsUpperBound && e.limit > 0 {
		live := *e.LiveBytes
		evidence["live_bytes"], evidence["heap_bytes"] = float64(live), float64(e.limit)
		message += fmt.Sprintf(" About %s is live in %s.", size(live), e.heapName())
		if 3*live > e.limit {
			remedy = "Give it a heap of about three times the live set, " + size(3*live) + "."
		}
	}
	return e.finding(trial.FindingHeapTooSmall, when.firstNS, when.lastNS, message, remedy, evidence)
}

const (
	// A heap is oversized if this much of it is committed,
	oversizedBytes = 512 * mib
	// that is this many times the most that survived,
	oversizedFactor = 10
	// and under this share of the time is paused.
	oversizedPaused = 0.02
)

func (e *examination) oversized() *trial.Finding {
	if len(e.samples) < repeated || e.WallNS == 0 || e.stalls.count > 0 {
		return nil
	}
	var most int64
	for _, s := range e.samples {
		if s.Whole || e.LiveIsUpperBound {
			most = max(most, s.Bytes)
		}
	}
	// Young collections that leave more than any whole one may hide a larger live set.
	most = max(most, e.samples[len(e.samples)-1].Bytes)
	if e.capacity < oversizedBytes || e.capacity/oversizedFactor < most || share(e.pausedNS(), e.WallNS) >= oversizedPaused {
		return nil
	}
	return e.finding(trial.FindingHeapOversized, 0, e.WallNS,
		fmt.Sprintf("The heap takes %s, and at most %s of it survives collection.", size(e.capacity), size(most)),
		"If memory costs, try a heap of "+size(roundHeap(4*most))+". It will collect more often.",
		map[string]float64{"committed_bytes": float64(e.capacity), "survived_bytes": float64(most)})
}
