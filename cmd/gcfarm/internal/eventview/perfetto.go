package eventview

import (
	"bufio"
	"cmp"
	"encoding/json"
	"fmt"
	"time"

	"github.com/gcfarm/gcfarm/gcengine"
)

// perfettoWriter writes the Trace Event format, in JSON. Each round is a process.
//
// The slices of one track must nest. So pauses, the phases in them and those
// outside them have tracks of their own, as has each thread; and collections,
// which may overlap, are asynchronous slices.
type perfettoWriter struct {
	out       *bufio.Writer
	separator string
	err       error

	collector string
	threads   map[uint32]string
	// pausedAt is when the current pause was asked for, if there is one.
	pausedAt time.Duration
	paused   bool
	// tracks numbers the tracks of this round that have been named.
	tracks map[string]int
}

type traceEvent struct {
	Name     string     `json:"name"`
	Category string     `json:"cat,omitempty"`
	Phase    string     `json:"ph"`
	Time     float64    `json:"ts"`
	Duration *float64   `json:"dur,omitempty"`
	Process  int64      `json:"pid"`
	Track    int        `json:"tid"`
	ID       *traceID   `json:"id2,omitempty"`
	Args     *traceArgs `json:"args,omitempty"`
}

// traceID pairs the ends of an asynchronous slice, within a process.
type traceID struct {
	Local string `json:"local"`
}

type traceArgs struct {
	Name string `json:"name,omitempty"`
	details
}

func newPerfettoWriter(out *bufio.Writer) *perfettoWriter {
	w := &perfettoWriter{out: out, threads: map[uint32]string{}, tracks: map[string]int{}}
	_, w.err = out.WriteString(`{"displayTimeUnit":"ns","traceEvents":[`)
	return w
}

func (w *perfettoWriter) Observe(e gcengine.Event) {
	switch e.Kind {
	case "round":
		w.collector, w.paused = e.Name, false
		clear(w.threads)
		clear(w.tracks)
	case "thread-start":
		w.threads[e.Thread] = e.Name
	case "stop-requested":
		w.paused, w.pausedAt = true, e.At
	case "pause", "inspection":
		w.paused = false
	}
}

func microseconds(d time.Duration) float64 { return float64(d) / float64(time.Microsecond) }

func (w *perfettoWriter) Write(e gcengine.Event) error {
	t := traceEvent{
		Name: cmp.Or(e.Name, e.Kind), Category: e.Kind, Phase: "X", Time: microseconds(e.At),
		Process: e.Round, Args: &traceArgs{details: detailsOf(e)},
	}
	switch {
	case e.Kind == "type", e.Kind == "stop-requested", e.Kind == "stopped":
		return w.err // pauses and allocations show all that these say
	case e.Collection != 0:
		t.Track = w.track(e)
		w.emit(traceEvent{Name: "heap in use", Phase: "C", Time: t.Time, Process: e.Round, Track: t.Track, Args: &traceArgs{details: details{Bytes: &e.Bytes}}})
		t.Name, t.Category, t.Phase, t.ID = "collection", "collection", "b", &traceID{hex(uint64(e.Collection))}
		if e.Kind == "collection-end" {
			t.Phase, t.Args = "e", &traceArgs{Name: e.Name}
		}
	case isSpan(e):
		t.Track, t.Duration = w.track(e), new(microseconds(e.Duration))
	default:
		t.Track, t.Name, t.Phase, t.Args.Name = w.track(e), e.Kind, "i", e.Name
	}
	w.emit(t)
	if isStop(e) {
		w.emit(traceEvent{Name: "to safepoint", Category: "safepoint", Phase: "X", Time: t.Time, Duration: new(microseconds(e.ToSafepoint)), Process: e.Round, Track: t.Track})
	}
	return w.err
}

// track returns the track of e, which it names on first use.
func (w *perfettoWriter) track(e gcengine.Event) int {
	name := w.threads[e.Thread]
	switch {
	case isStop(e):
		name = "pauses"
	case e.Kind == "phase" && w.paused && e.At >= w.pausedAt:
		name = "phases in pauses"
	case e.Kind == "phase":
		name = "phases outside pauses"
	case e.Kind == "resumed":
		name += " resuming"
	case e.Thread == 0:
		name = "collector"
	case name == "":
		name = fmt.Sprintf("collector thread %d", e.Thread)
	}
	if len(w.tracks) == 0 {
		w.emit(traceEvent{Name: "process_name", Phase: "M", Process: e.Round, Args: &traceArgs{Name: w.collector + ", round"}})
	}
	if w.tracks[name] == 0 {
		// A track's number must be neither that of a process nor of another
		// round's track.
		const perRound = 1 << 12
		w.tracks[name] = int(e.Round)*perRound + len(w.tracks) + 1
		w.emit(traceEvent{Name: "thread_name", Phase: "M", Process: e.Round, Track: w.tracks[name], Args: &traceArgs{Name: name}})
	}
	return w.tracks[name]
}

func (w *perfettoWriter) emit(t traceEvent) {
	data, err := json.Marshal(t)
	if err == nil {
		_, err = fmt.Fprintf(w.out, "%s\n%s", w.separator, data)
	}
	w.separator, w.err = ",", cmp.Or(w.err, err)
}

func (w *perfettoWriter) Close() error {
	_, err := w.out.WriteString("\n]}\n")
	return cmp.Or(w.err, err, w.out.Flush())
}
