package diagnosis

import (
	"slices"

	"github.com/gcfarm/gcfarm/store/trial"
)

// Scope says how much of the heap a collection covered.
type Scope uint8

// The scopes of a collection.
const (
	// Part leaves old garbage behind, as a young collection does.
	Part Scope = iota
	// Cycle ends a concurrent collection of the whole heap.
	Cycle
	// Full collects the whole heap in one pause.
	Full
)

// Collection is what one collection did to the heap.
type Collection struct {
	AtNS          int64
	Scope         Scope
	Cause         string
	Before, After int64
	// Capacity is the heap that was committed, or 0 if that is unknown.
	Capacity int64
}

// incidents counts the times that one thing happened.
type incidents struct {
	count, totalNS, maxNS int64
	firstNS, lastNS       int64
}

func (n *incidents) add(at, duration int64) {
	if n.count++; n.count == 1 {
		n.firstNS = at
	}
	n.firstNS, n.lastNS = min(n.firstNS, at), max(n.lastNS, at)
	n.totalNS, n.maxNS = n.totalNS+duration, max(n.maxNS, duration)
}

// origin is what a cause says of who asked for a collection.
type origin uint8

const (
	heapFilled origin = iota
	explicitCall
	humongousObject
	metaspaceFilled
	// byTool is a heap dump, a histogram or the like.
	byTool
	origins
)

func originOf(cause string) origin {
	switch cause {
	case "System.gc()", "runtime.GC()", "GC.Collect()":
		return explicitCall
	case "G1 Humongous Allocation":
		return humongousObject
	case "Metadata GC Threshold", "Metadata GC Clear Soft References", "Last ditch collection":
		return metaspaceFilled
	case "Heap Dump Initiated GC", "Heap Inspection Initiated GC", "Diagnostic Command", "JvmtiEnv ForceGarbageCollection",
		"CodeCache GC Threshold", "CodeCache GC Aggressive":
		return byTool
	}
	return heapFilled
}

// History gathers what the rules need of one run, in bounded memory. Its times
// count from the start of the record's timeline. The zero value knows nothing.
type History struct {
	// Timed says that the run has a clock.
	Timed bool

	collections int64
	// triggered counts collections by their origin, and paused their pauses.
	triggered, paused [origins]incidents

	survivors series
	capacity  int64
	// fulls counts the full collections that a lack of room forced. recentFulls
	// holds the latest of them, and sinceFull counts the collections after those.
	fulls       incidents
	recentFulls []Collection
	sinceFull   int

	evacuationFailures, stalls, pacing, slowSafepoints, starved incidents
	// reported holds the runtime's own words for running out of memory.
	reported   string
	reportedNS int64
}

// keptFulls bounds recentFulls.
const keptFulls = 512

// Trigger notes that a collection was asked for.
func (h *History) Trigger(at int64, cause string) {
	h.collections++
	h.triggered[originOf(cause)].add(at, 0)
}

// Pause notes a pause that ended at a time.
func (h *History) Pause(at, duration int64, cause string) {
	h.paused[originOf(cause)].add(at, duration)
}

// Collected notes the end of a collection.
func (h *History) Collected(c Collection) {
	h.capacity = max(h.capacity, c.Capacity, c.Before)
	h.survivors.add(trial.Survivors{AtNS: c.AtNS, Bytes: c.After, Whole: c.Scope != Part})
	if origin := originOf(c.Cause); c.Scope != Full || (origin != heapFilled && origin != humongousObject) {
		h.sinceFull++
		return
	}
	h.fulls.add(c.AtNS, 0)
	if len(h.recentFulls) == keptFulls {
		h.recentFulls = slices.Delete(h.recentFulls, 0, keptFulls/2)
	}
	h.recentFulls, h.sinceFull = append(h.recentFulls, c), 0
}

// EvacuationFailure notes a collection that had no room for what survived.
func (h *History) EvacuationFailure(at int64) { h.evacuationFailures.add(at, 0) }

// AllocationStall notes a thread's wait for free memory.
func (h *History) AllocationStall(at, duration int64) { h.stalls.add(at, duration) }

// Pacing notes the delays that Shenandoah gave to threads during one cycle.
func (h *History) Pacing(at, duration int64) { h.pacing.add(at, duration) }

// Safepoint notes how long it took to stop all threads, for any purpose.
func (h *History) Safepoint(at, reaching int64) {
	if reaching >= slowSafepoint {
		h.slowSafepoints.add(at, reaching)
	}
}

// PauseCPU notes the CPU time that a pause of some length got.
func (h *History) PauseCPU(at, length, cpu int64) {
	if length >= starvedPause && float64(cpu) < starvedCPUShare*float64(length) {
		h.starved.add(at, length)
	}
}

// OutOfMemory notes that the runtime reported so. The first report stands.
func (h *History) OutOfMemory(at int64, words string) {
	if h.reported == "" {
		h.reported, h.reportedNS = words, at
	}
}

// Survivors returns the heap after collections, with at most limit entries.
func (h *History) Survivors(limit int) []trial.Survivors { return Thin(h.survivors.kept, limit) }

// Thin returns at most limit of the samples: those that say most about the live set.
func Thin(samples []trial.Survivors, limit int) []trial.Survivors {
	kept := slices.Clone(samples)
	for len(kept) > limit {
		kept = halve(kept)
	}
	return kept
}

// series keeps, of each group of collections, the one that says most about the
// live set. Groups double in size whenever it is full.
type series struct {
	kept     []trial.Survivors
	seen     int64
	halvings uint
}

const seriesLimit = 2048

func (s *series) add(sample trial.Survivors) {
	if s.seen++; (s.seen-1)&(1<<s.halvings-1) != 0 {
		s.kept[len(s.kept)-1] = telling(s.kept[len(s.kept)-1], sample)
		return
	}
	if len(s.kept) == seriesLimit {
		s.kept = halve(s.kept)
		s.halvings++
	}
	s.kept = append(s.kept, sample)
}

func telling(a, b trial.Survivors) trial.Survivors {
	if (a.Whole == b.Whole && b.Bytes < a.Bytes) || (b.Whole && !a.Whole) {
		return b
	}
	return a
}

func halve(samples []trial.Survivors) []trial.Survivors {
	n := len(samples)
	for i := 0; i < n; i += 2 {
		samples[i/2] = telling(samples[i], samples[min(i+1, n-1)])
	}
	return samples[:(n+1)/2]
}
