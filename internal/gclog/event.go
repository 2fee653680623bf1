// Package gclog reads the logs of real collectors: HotSpot's unified log, Go's
// gctrace and Mono's GC log.
//
// A parser turns lines into Events, and a Summary turns Events into the figures
// of a trial record, in bounded memory. Live trials and Import share both, so a
// figure has one definition whichever way it arrived.
package gclog

// EventKind says what an Event reports.
type EventKind uint8

// The kinds of event.
const (
	// Collection marks the first sign of a collection.
	Collection EventKind = iota
	// Pause is a stop as the collector logs it. HotSpot leaves out the time to safepoint.
	Pause
	// Safepoint is a whole HotSpot stop that held at least one Pause.
	Safepoint
	// Stall is a wait of one thread for the collector, outside a pause.
	Stall
	// Pacing is all that Shenandoah delayed its threads over a Period.
	Pacing
	// Concurrent is a phase that ran beside the program.
	Concurrent
	// Occupancy is the heap in use, in Bytes.
	Occupancy
	// Live is what a cycle found reachable, in Bytes.
	Live
	// PauseCPU is the CPU time of a pause.
	PauseCPU
	// AssistCPU is the CPU time that goroutines gave to marking in one cycle.
	AssistCPU
)

// Event is one fact from a log. Times are nanoseconds.
type Event struct {
	Kind EventKind
	Name string
	// End is when it ended, on the log's own clock, if the log has one.
	End      int64
	Duration int64
	// ToSafepoint is the part of a Safepoint before all threads had stopped.
	ToSafepoint int64
	Period      int64
	Bytes       int64
}

// Facts is what a log says of its run as a whole.
type Facts struct {
	// Collector is empty if the log does not tell.
	Collector string
	Version   string
	HeapBytes int64
	CPUs      int

	// Lines counts the lines that belong to the log, and not to the program.
	Lines int64
	// Timed says that the log has a clock, which ran from First to Last.
	Timed       bool
	First, Last int64
	// FirstID numbers the first collection, counting from 0.
	FirstID int64
	// Missing counts the collections whose numbers the log skips.
	Missing int64
	// FromStart says that the log holds the start of a run.
	FromStart bool
	// Restarts counts the further runs that the log holds.
	Restarts int
	// Mixed names a second collector that one of those runs used.
	Mixed string

	// PausesLogged and StallsLogged say that the log would have shown them, so
	// that finding none means there were none.
	PausesLogged, StallsLogged bool
	// JNIWaits says that a collection had to wait for JNI critical sections.
	JNIWaits bool
}

// timeline joins the clocks of the runs in one log into one that never goes back far.
type timeline struct {
	// offset is added to the clock of the current run.
	offset int64
	// rebase says that a new run has begun, and its first time is still to come.
	rebase bool
}

// advance notes a reading of the log's clock, and returns it on the joined one.
func (t *timeline) advance(facts *Facts, reading int64) int64 {
	if t.rebase {
		t.offset, t.rebase = facts.Last-reading, false
	}
	now := reading + t.offset
	if !facts.Timed {
		facts.Timed, facts.First, facts.Last = true, now, now
	}
	facts.First, facts.Last = min(facts.First, now), max(facts.Last, now)
	return now
}

func (t *timeline) restart(facts *Facts) {
	facts.Restarts++
	t.rebase = facts.Timed
}

// names interns the phase names of a log, so that its lines cost no allocation.
type names map[string]string

// maxNames bounds the table against a file that is not what it seems.
const maxNames = 256

func (n names) intern(name []byte) string {
	if s, ok := n[string(name)]; ok {
		return s
	}
	if len(n) >= maxNames || len(name) > 80 {
		return "other"
	}
	s := string(name)
	n[s] = s
	return s
}
