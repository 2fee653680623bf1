package gclog

import (
	"bufio"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/gcfarm/gcfarm/internal/report/diagnosis"
	"github.com/gcfarm/gcfarm/store/trial"
)

const recordedEvents = "jdk.GarbageCollection,jdk.G1GarbageCollection,jdk.GCPhasePause,jdk.GCPhaseConcurrent,jdk.GCHeapSummary," +
	"jdk.PSHeapSummary,jdk.GCCPUTime,jdk.EvacuationFailed,jdk.ZAllocationStall,jdk.GCConfiguration,jdk.GCHeapConfiguration," +
	"jdk.JVMInformation,jdk.ContainerConfiguration,jdk.CPULoad"

// maxRecorded bounds the collections, phases and stalls of a recording. It does not
// keep them in order, so they are all held until its end.
const maxRecorded = 1 << 20

// recordedEvent has the fields that are read of any of recordedEvents.
type recordedEvent struct {
	Type   string
	Values struct {
		StartTime                      time.Time
		Duration                       isoDuration
		UserTime, SystemTime, RealTime isoDuration
		GCID                           int64
		Name, Cause, When, Type        string
		OldCollector, JVMVersion       string
		HeapUsed, MaxSize              int64
		EffectiveCPUCount              int
		HeapSpace                      struct{ CommittedSize int64 }
		OldObjectSpace                 struct{ Used int64 }
	}
}

// isoDuration is a time written as "PT0.0071S". One that makes no sense is 0.
type isoDuration int64

func (d *isoDuration) UnmarshalText(text []byte) error {
	parsed, err := time.ParseDuration(strings.ToLower(strings.TrimPrefix(string(text), "PT")))
	if err == nil && parsed > 0 && parsed < maxDuration {
		*d = isoDuration(parsed)
	}
	return nil
}

// recordedCollection gathers the events that share a collection's number.
type recordedCollection struct {
	name string
	kind pauseKind
	end  int64
	// heap and old are the whole heap and the old generation around it.
	heap, old change
	// summaries has a bit for the heap before it, and one for the heap after.
	summaries uint8
}

// recording is the events of a flight recording.
type recording struct {
	facts       Facts
	names       names
	collections map[int64]*recordedCollection
	// timed holds pauses, phases and stalls.
	timed []recordedSpan
}

type recordedSpan struct {
	kind                  EventKind
	name                  string
	id                    int64
	end, duration, period int64
}

// readRecording reads what "jfr print --json" writes.
func readRecording(printed io.Reader) (trial.Record, error) {
	r := &recording{facts: Facts{Recording: true}, names: names{}, collections: map[int64]*recordedCollection{}}
	decoder := json.NewDecoder(bufio.NewReader(printed))
	for {
		token, err := decoder.Token()
		if err != nil {
			return trial.Record{}, fmt.Errorf("reading what jfr prints: %w", err)
		} else if token == json.Delim('[') {
			break
		}
	}
	for decoder.More() {
		var e recordedEvent
		if err := decoder.Decode(&e); err != nil {
			return trial.Record{}, fmt.Errorf("reading what jfr prints: %w", err)
		}
		if r.add(&e); len(r.timed)+len(r.collections) > maxRecorded {
			return trial.Record{}, fmt.Errorf("it has more than %d collections and phases; split it with jfr disassemble", maxRecorded)
		}
	}
	if r.facts.Collector == "" && len(r.collections) == 0 {
		return trial.Record{}, errors.New("the recording has no events of a collector; record with the default settings")
	}
	a := &account{summary: &Summary{pauseKind: Pause}, watch: watch{pauseKind: Pause, origin: r.facts.First}}
	r.replay(func(e Event) { a.add(&e) })
	return newRecord(r.facts, a.summary, a.watch.conclude(r.facts, r.facts.Last-r.facts.First), false), nil
}

func (r *recording) collection(id int64) *recordedCollection {
	if r.collections[id] == nil {
		r.collections[id] = &recordedCollection{}
	}
	return r.collections[id]
}

func (r *recording) add(e *recordedEvent) {
	v, f := &e.Values, &r.facts
	if seconds := v.StartTime.Unix(); seconds < 0 || seconds > maxValue/int64(second) || v.GCID < 0 || v.GCID > maxValue {
		return
	}
	end := f.at(f.at(v.StartTime.UnixNano()) + int64(v.Duration))
	span := recordedSpan{id: v.GCID, end: end, duration: int64(v.Duration)}
	bytes := func(n int64) int64 { return min(max(n, 0), maxSize) }
	name := []byte(v.Name)
	switch e.Type {
	case "jdk.GarbageCollection":
		c := r.collection(v.GCID)
		c.name, c.kind.cause, c.end = r.names.intern(name), r.names.intern([]byte(v.Cause)), end
		f.Collector = cmp.Or(f.Collector, recordedCollector(v.Name))
	case "jdk.G1GarbageCollection":
		kind := &r.collection(v.GCID).kind
		kind.mixed, kind.preparing = v.Type == "Mixed", v.Type == "Prepare Mixed"
	case "jdk.EvacuationFailed":
		r.collection(v.GCID).kind.failed = true
	case "jdk.GCHeapSummary":
		c := r.collection(v.GCID)
		if c.heap.capacity = bytes(v.HeapSpace.CommittedSize); v.When == "Before GC" {
			c.heap.before, c.summaries = bytes(v.HeapUsed), c.summaries|1
		} else {
			c.heap.after, c.summaries = bytes(v.HeapUsed), c.summaries|2
		}
		c.heap.ok = c.summaries == 3
	case "jdk.PSHeapSummary":
		if old := &r.collection(v.GCID).old; v.When == "Before GC" {
			old.before, old.ok = bytes(v.OldObjectSpace.Used), true
		} else {
			old.after = bytes(v.OldObjectSpace.Used)
		}
	case "jdk.GCPhasePause":
		span.kind, span.name = Pause, r.names.intern(name[:phaseNameEnd(name)])
		r.timed = append(r.timed, span)
	case "jdk.GCPhaseConcurrent":
		span.kind, span.name = Concurrent, r.names.intern(name[:phaseNameEnd(name)])
		r.timed = append(r.timed, span)
	case "jdk.ZAllocationStall":
		span.kind, span.name = Stall, "Allocation Stall"
		r.timed = append(r.timed, span)
	case "jdk.GCCPUTime":
		span.kind, span.duration, span.period = PauseCPU, int64(v.UserTime+v.SystemTime), int64(v.RealTime)
		r.timed = append(r.timed, span)
	case "jdk.GCConfiguration":
		f.Collector = cmp.Or(recordedCollector(v.OldCollector), f.Collector)
	case "jdk.GCHeapConfiguration":
		f.HeapBytes = bytes(v.MaxSize)
	case "jdk.ContainerConfiguration":
		f.CPUs = max(v.EffectiveCPUCount, 0)
	case "jdk.JVMInformation":
		version, _ := group(after([]byte(v.JVMVersion), " JRE "))
		f.Version = string(version)
	}
}

func recordedCollector(name string) string {
	for _, sign := range [...]struct{ prefix, collector string }{
		{"G1", "jvm/g1"}, {"Parallel", "jvm/parallel"}, {"DefNew", "jvm/serial"}, {"SerialOld", "jvm/serial"},
		{"Z", "jvm/zgc"}, {"Shenandoah", "jvm/shenandoah"}, {"ParNew", "jvm/cms"}, {"ConcurrentMarkSweep", "jvm/cms"},
	} {
		if strings.HasPrefix(name, sign.prefix) {
			return sign.collector
		}
	}
	return ""
}

// replay emits the events in order of time, as a log would have given them.
func (r *recording) replay(emit func(Event)) {
	f, heap := &r.facts, ledger{emit: emit}
	var count int64
	for id, c := range r.collections {
		if c.name != "" {
			r.timed = append(r.timed, recordedSpan{kind: Collection, id: id, end: c.end})
			if count++; count == 1 || id < f.FirstID {
				f.FirstID = id
			}
		}
	}
	slices.SortFunc(r.timed, func(a, b recordedSpan) int {
		return cmp.Or(cmp.Compare(a.end, b.end), cmp.Compare(a.id, b.id), cmp.Compare(a.kind, b.kind), cmp.Compare(a.duration, b.duration))
	})
	heap.known, f.PausesLogged = f.FirstID == 0, count == 0
	concurrent := f.Collector == "jvm/zgc" || f.Collector == "jvm/shenandoah"
	for _, s := range r.timed {
		c := cmp.Or(r.collections[s.id], &recordedCollection{})
		e := Event{Kind: s.kind, Name: s.name, End: s.end, Duration: s.duration, Period: s.period}
		switch {
		case s.kind == Pause:
			f.PausesLogged, f.JNIWaits = true, f.JNIWaits || c.kind.cause == "GCLocker Initiated GC"
			c.pause(&heap, e)
		case s.kind == Collection && concurrent:
			emit(e)
			c.cycle(&heap, e)
		default:
			emit(e)
		}
	}
	f.StallsLogged = f.PausesLogged && f.Collector != "jvm/shenandoah" && !f.JNIWaits
}

func (c *recordedCollection) pause(heap *ledger, e Event) {
	whole := !strings.HasPrefix(e.Name, "Pause ")
	switch {
	case !whole:
	case slices.Contains([]string{"G1New", "ParallelScavenge", "DefNew", "ParNew"}, c.name):
		e.Name = "Pause Young"
	default:
		e.Name = "Pause Full"
	}
	e.Cause = c.kind.causeOf(e.Name)
	heap.emit(e)
	switch {
	case whole:
		promoted := int64(-1)
		if c.old.ok {
			promoted = max(c.old.after-c.old.before, 0)
		}
		if heap.occupancy(e, c.heap); c.heap.ok {
			heap.flow(e.End, c.heap.before, c.heap.after)
		}
		heap.pause(e, c.kind, c.heap, promoted)
	case e.Name == "Pause Cleanup":
		heap.swept(1)
	case e.Name == "Pause Full", e.Name == "Pause Degenerated GC":
		c.kind.failed = true
	}
}

// cycle accounts for a collection of ZGC or Shenandoah.
func (c *recordedCollection) cycle(heap *ledger, e Event) {
	e.Cause = c.kind.cause
	heap.emit(Event{Kind: Trigger, Cause: e.Cause, End: e.End})
	if !c.heap.ok {
		return
	}
	scope := diagnosis.Cycle
	if c.name == "ZGC Minor" {
		scope = diagnosis.Part
	} else if c.kind.failed {
		scope = diagnosis.Full
	}
	heap.emit(Event{Kind: Occupancy, End: e.End, Bytes: c.heap.after})
	heap.emit(collected(scope, e, c.heap))
}
