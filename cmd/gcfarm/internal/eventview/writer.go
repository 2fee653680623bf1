package eventview

import (
	"bufio"
	"encoding/json"
	"fmt"
	"io"
	"strconv"
	"strings"
	"time"

	"github.com/gcfarm/gcfarm/gcengine"
)

// Writer writes events in one format.
type Writer interface {
	// Observe is given every event of the log, selected or not, before Write.
	Observe(e gcengine.Event)
	Write(e gcengine.Event) error
	// Close completes the output.
	Close() error
}

// NewWriter returns a writer of the format text, json or perfetto.
func NewWriter(format string, w io.Writer) (Writer, error) {
	out := bufio.NewWriterSize(w, 1<<16)
	switch format {
	case "text":
		return &textWriter{out: out}, nil
	case "json":
		return &jsonWriter{out: out, encoder: json.NewEncoder(out)}, nil
	case "perfetto":
		return newPerfettoWriter(out), nil
	}
	return nil, fmt.Errorf("unknown format %q; the valid ones are text, json, perfetto", format)
}

// details is the fields that only some kinds of event have. Their JSON names are
// a promise to users.
type details struct {
	Collection    int64  `json:"collection,omitempty"`
	Address       string `json:"address,omitempty"`
	Target        string `json:"target,omitempty"`
	Bytes         *int64 `json:"bytes,omitempty"`
	ToSafepointNS *int64 `json:"to_safepoint_ns,omitempty"`
	CPUNS         *int64 `json:"cpu_ns,omitempty"`
}

func detailsOf(e gcengine.Event) details {
	d := details{Collection: e.Collection, Address: hex(e.Address), Target: hex(e.Target)}
	if e.Bytes != 0 || e.Collection != 0 {
		d.Bytes = new(e.Bytes)
	}
	if isStop(e) {
		d.ToSafepointNS, d.CPUNS = new(int64(e.ToSafepoint)), new(int64(e.CPU))
	}
	return d
}

func hex(address uint64) string {
	if address == 0 {
		return ""
	}
	return "0x" + strconv.FormatUint(address, 16)
}

func isStop(e gcengine.Event) bool { return e.Kind == "pause" || e.Kind == "inspection" }

func isSpan(e gcengine.Event) bool {
	return isStop(e) || e.Kind == "resumed" || e.Kind == "phase" || e.Kind == "concurrent" || e.Kind == "stall"
}

// jsonWriter writes JSON Lines.
type jsonWriter struct {
	out     *bufio.Writer
	encoder *json.Encoder
}

func (*jsonWriter) Observe(gcengine.Event) {}

func (w *jsonWriter) Write(e gcengine.Event) error {
	line := struct {
		Number     *uint64 `json:"number,omitempty"`
		Repeated   bool    `json:"repeated,omitempty"`
		Round      int64   `json:"round"`
		Thread     uint32  `json:"thread"`
		Kind       string  `json:"kind"`
		Name       string  `json:"name,omitempty"`
		AtNS       int64   `json:"at_ns"`
		DurationNS *int64  `json:"duration_ns,omitempty"`
		details
	}{Repeated: e.Repeated, Round: e.Round, Thread: e.Thread, Kind: e.Kind, Name: e.Name, AtNS: int64(e.At), details: detailsOf(e)}
	if !e.Repeated {
		line.Number = new(e.Number)
	}
	if isSpan(e) {
		line.DurationNS = new(int64(e.Duration))
	}
	return w.encoder.Encode(line)
}

func (w *jsonWriter) Close() error { return w.out.Flush() }

// textWriter writes a line for each event, under a heading.
type textWriter struct {
	out     *bufio.Writer
	started bool
}

func (*textWriter) Observe(gcengine.Event) {}

func (w *textWriter) Write(e gcengine.Event) error {
	const columns = "%9s %5s %13s %6s  %s\n"
	if !w.started {
		w.started = true
		fmt.Fprintf(w.out, columns, "RECORD", "ROUND", "TIME (ms)", "THREAD", "EVENT")
	}
	number := strconv.FormatUint(e.Number, 10)
	if e.Repeated {
		number = "-"
	}
	_, err := fmt.Fprintf(w.out, columns, number, strconv.FormatInt(e.Round, 10),
		strconv.FormatFloat(float64(e.At)/float64(time.Millisecond), 'f', 3, 64), strconv.FormatUint(uint64(e.Thread), 10), describe(e))
	return err
}

func (w *textWriter) Close() error { return w.out.Flush() }

func describe(e gcengine.Event) string {
	text := e.Kind
	if e.Collection != 0 {
		text += " " + strconv.FormatInt(e.Collection, 10)
	}
	if e.Name != "" {
		text += " " + printable(e.Name)
	}
	switch {
	case isStop(e):
		return fmt.Sprintf("%s: %s, %s to safepoint, %s of CPU", text, e.Duration, e.ToSafepoint, e.CPU)
	case isSpan(e):
		return text + ": " + e.Duration.String()
	case e.Kind == "round":
		return text + ": heap of " + gcengine.FormatSize(e.Bytes)
	case e.Collection != 0:
		return fmt.Sprintf("%s: %d bytes in use", text, e.Bytes)
	}
	if e.Address != 0 {
		text += " " + hex(e.Address)
	}
	if e.Target != 0 {
		text += " -> " + hex(e.Target)
	}
	if e.Bytes != 0 {
		text += ": " + strconv.FormatInt(e.Bytes, 10) + " bytes"
	}
	return text
}

// printable quotes a name that could disturb a terminal.
func printable(name string) string {
	if strings.ContainsFunc(name, func(r rune) bool { return !strconv.IsPrint(r) || r == '\uFFFD' }) {
		return strconv.Quote(name)
	}
	return name
}
