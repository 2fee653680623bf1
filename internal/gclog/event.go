// Package gclog reads the logs of real collectors: HotSpot's unified log, that of
// JDK 8 and earlier, flight recordings, Go's gctrace and Mono's GC log.
//
// A parser turns the lines of one run into Events, and a Summary turns Events into
// the figures and findings of a trial record, in bounded memory. Live trials and
// Import share both, so a figure has one definition whichever way it arrived.
//
// An imported file takes these steps to its parsers, all as a stream:
//
//  1. source.go unpacks it and makes it text.
//  2. wrapper.go takes its lines out of JSON or CSV.
//  3. order.go turns it round if the newest line comes first.
//  4. reader.go finds its format.
//  5. runs.go gives each line to its run, and copies.go drops what was logged twice.
package gclog

import (
	"strings"

	"github.com/gcfarm/gcfarm/internal/report/diagnosis"
)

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
	// PauseCPU is the CPU time of a pause that lasted Period.
	PauseCPU
	// AssistCPU is the CPU time that goroutines gave to marking in one cycle.
	AssistCPU
	// OtherSafepoint is a HotSpot stop that held no Pause.
	OtherSafepoint
	// Trigger gives the Cause of a collection.
	Trigger
	// Collected is the end of a collection of some Scope, which took the heap from
	// Before to Bytes.
	Collected
	// Allocation and Promotion are Bytes since the last such event.
	Allocation
	Promotion
	// EvacuationFailure is a collection that had no room for what survived.
	EvacuationFailure
	// OutOfMemory is the runtime's report of that, in the words of Name.
	OutOfMemory
)

// Event is one fact from a log. Times are nanoseconds.
type Event struct {
	Kind  EventKind
	Scope diagnosis.Scope
	Name  string
	Cause string
	// End is when it ended, on the log's own clock, if the log has one.
	End      int64
	Duration int64
	// ToSafepoint is the part of a Safepoint before all threads had stopped.
	ToSafepoint int64
	Period      int64
	Bytes       int64
	// Capacity is the heap that was committed, or 0 if that is unknown.
	Before, Capacity int64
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
	// FirstID and LastID number the first and the last collection, counting from 0.
	FirstID, LastID int64
	// Missing counts the collections that the log skips, or whose lines are broken.
	Missing int64
	// FromStart says that the log holds the start of a run, and Rotated that it
	// says that it does not.
	FromStart, Rotated bool
	// LiveCounted says that ZGC logged what it found live. The heap after one of its
	// cycles also holds all that was allocated meanwhile.
	LiveCounted bool
	// AllocationUnknown says that some collections did not tell what had been allocated.
	AllocationUnknown bool
	// Legacy says that the log is of JDK 8 or earlier, and Recording that it is a flight recording.
	Legacy, Recording bool

	// PausesLogged and StallsLogged say that the log would have shown them, so
	// that finding none means there were none.
	PausesLogged, StallsLogged bool
	// JNIWaits says that a collection had to wait for JNI critical sections.
	JNIWaits bool
}

// at notes a reading of the log's clock, and returns it.
func (f *Facts) at(reading int64) int64 {
	if !f.Timed {
		f.Timed, f.First, f.Last = true, reading, reading
	}
	f.First, f.Last = min(f.First, reading), max(f.Last, reading)
	return reading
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
	s := strings.ToValidUTF8(string(name), "?")
	n[string(name)] = s
	return s
}
