package eventlog

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/gcfarm/gcfarm/gcengine/internal/event"
)

func create(tb testing.TB, limit int64) (*event.Stream, *Log, string) {
	tb.Helper()
	stream, path := event.NewStream(), filepath.Join(tb.TempDir(), "log")
	log, err := Create(stream, path, limit)
	if err != nil {
		tb.Fatal(err)
	}
	return stream, log, path
}

func closeLog(tb testing.TB, log *Log) {
	tb.Helper()
	if err := log.Close(); err != nil {
		tb.Fatal(err)
	}
}

func readFile(tb testing.TB, path string) []byte {
	tb.Helper()
	data, err := os.ReadFile(path)
	if err != nil {
		tb.Fatal(err)
	}
	return data
}

// decode returns the records of a file, and the error that ended them.
func decode(data []byte) (records []Record, err error) {
	r, err := NewReader(bytes.NewReader(data))
	for err == nil {
		var record Record
		if record, err = r.Next(); err == nil {
			records = append(records, record)
		}
	}
	return records, err
}

// randomEvents have fields of every size, and no Round, whose B the log sets.
func randomEvents(n int) []event.Event {
	r := rand.New(rand.NewPCG(1, 2))
	value := func() uint64 { return r.Uint64() >> r.IntN(70) }
	events := make([]event.Event, n)
	for i := range events {
		events[i] = event.Event{
			Kind: event.ThreadStart + event.Kind(r.IntN(int(event.Remember)-1)), Thread: uint32(value()),
			At: time.Duration(value() | 1), Duration: time.Duration(value()),
			Name: strings.Repeat("né", r.IntN(5)), A: value(), B: value(), C: value(),
		}
	}
	return events
}

func encode(tb testing.TB, events []event.Event) []byte {
	stream, log, path := create(tb, 0)
	for _, e := range events {
		stream.Send(e)
	}
	closeLog(tb, log)
	return readFile(tb, path)
}

func TestEventsReadBackAsTheyWereSent(t *testing.T) {
	events := randomEvents(5000)
	for i := range maxNames + 10 {
		events = append(events, event.Event{Kind: event.Phase, At: 1, Name: fmt.Sprint(i)})
	}
	events = append(events, events[len(events)-20:]...)
	long := strings.Repeat("x", 3*maxName)
	records, err := decode(encode(t, append(events, event.Event{Kind: event.Failure, Name: long})))
	if !errors.Is(err, io.EOF) || len(records) != len(events)+1 {
		t.Fatalf("read %d of %d records: %v", len(records), len(events)+1, err)
	}
	for i, e := range events {
		if records[i] != (Record{Event: e, Number: uint64(i)}) {
			t.Fatalf("record %d is %+v, want %+v", i, records[i], e)
		}
	}
	if records[len(events)].Name != long[:maxName] {
		t.Error("a long name was not cut at the limit")
	}
}

func TestALogCutAtAnyByteGivesItsWholeRecords(t *testing.T) {
	events := randomEvents(60)
	data := encode(t, events)
	whole, _ := decode(data)
	// ends[i] is the offset after record i.
	var ends []int
	r, err := NewReader(bytes.NewReader(data))
	if err != nil {
		t.Fatal(err)
	}
	for range events {
		if _, err := r.Next(); err != nil {
			t.Fatal(err)
		}
		ends = append(ends, int(r.offset))
	}
	for size := range data {
		want, _ := slices.BinarySearch(ends, size+1)
		if records, err := decode(data[:size]); !errors.Is(err, ErrCut) || !slices.Equal(records, whole[:want]) {
			t.Fatalf("cut at %d of %d: %d records, want %d; %v", size, len(data), len(records), want, err)
		}
	}
}

func TestOtherFilesAreRefused(t *testing.T) {
	header := string(Header{}.append(nil))
	for data, want := range map[string]string{
		"x":                                 "not an event log",
		"[0.004s][info][gc] Using G1\n":     "not an event log",
		"\x89PNG\r\n\x1a\n":                 "not an event log",
		magic + "\x02":                      "format version 2",
		magic + "\x00":                      "format version 0",
		header + "\x00\x00\x00":             "cannot have 0 bytes",
		header + "\xff\xff\xff\x7f":         "cannot have",
		header + "\x03\x0a\x08\x05":         "do not fit",
		header + "\x04\x0a\x08\x00\x09":     "do not fit",
		header + "\x03\x0a\x00\x00":         "do not fit",
		header + "\x02\x00\x00" + header:    "after its end",
		header + strings.Repeat("\xff", 12): "too large",
	} {
		if _, err := decode([]byte(data)); !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want an error with %q", data, err, want)
		}
	}
}

func TestThreadsKeepTheirOrder(t *testing.T) {
	const threads, each = bufferCount + 6, 3000
	stream, log, path := create(t, 0)
	var senders sync.WaitGroup
	for thread := range uint32(threads) {
		senders.Go(func() {
			for i := range uint64(each) {
				stream.Send(event.Event{Kind: event.Allocate, Thread: thread, A: i})
			}
		})
	}
	senders.Wait()
	closeLog(t, log)
	records, err := decode(readFile(t, path))
	if !errors.Is(err, io.EOF) || len(records) != threads*each {
		t.Fatalf("read %d of %d records: %v", len(records), threads*each, err)
	}
	var next [threads]uint64
	for _, r := range records {
		if r.A != next[r.Thread] {
			t.Fatalf("thread %d has event %d in place of %d", r.Thread, r.A, next[r.Thread])
		}
		next[r.Thread]++
	}
}

func TestWhenBuffersAreFlushed(t *testing.T) {
	// The periodic flusher is left out, so that only the events decide.
	path := filepath.Join(t.TempDir(), "log")
	out, err := newOutput(path, 0, Header{})
	if err != nil {
		t.Fatal(err)
	}
	log, sent := &Log{out: out, stop: make(chan struct{})}, 0
	defer closeLog(t, log)
	send := func(kind event.Kind, n, wantWritten int) {
		t.Helper()
		for range n {
			log.Listen(event.Event{Kind: kind})
		}
		sent += n
		if records, err := decode(readFile(t, path)); len(records) != wantWritten || !errors.Is(err, ErrCut) {
			t.Fatalf("%d of %d records are written, want %d; %v", len(records), sent, wantWritten, err)
		}
	}
	send(event.StopRequested, 1, 0)
	send(event.Copy, bufferRecords-3, 0)
	send(event.Pause, 1, sent+1)
	before := sent
	send(event.StopRequested, 1, before)
	send(event.Copy, bufferRecords, before+bufferRecords)
	send(event.Failure, 1, sent+1)
}

func TestAnIdleLogIsFlushed(t *testing.T) {
	for _, kind := range []event.Kind{event.Phase, event.StopRequested} {
		stream, log, path := create(t, 0)
		stream.Send(event.Event{Kind: kind})
		for deadline := time.Now().Add(time.Minute); ; time.Sleep(10 * time.Millisecond) {
			if records, _ := decode(readFile(t, path)); len(records) == 1 {
				break
			} else if time.Now().After(deadline) {
				t.Fatalf("an event of kind %d was never written", kind)
			}
		}
		closeLog(t, log)
	}
}

func TestRotation(t *testing.T) {
	const limit, n = 4096, 10_000
	stream, log, path := create(t, limit)
	opening := []event.Event{
		{Kind: event.Round, At: 1, Name: "g1", A: 1 << 20},
		{Kind: event.TypeDefined, At: 2, Name: "node", A: 6},
		{Kind: event.ThreadStart, At: 3, Thread: 2, Name: "thread-2"},
		{Kind: event.CollectionStart, At: 4, A: 2},
	}
	stale := []event.Event{
		{Kind: event.ThreadStart, Thread: 1}, {Kind: event.ThreadEnd, Thread: 1},
		{Kind: event.CollectionStart, A: 1}, {Kind: event.CollectionEnd, A: 1},
	}
	before := slices.Concat([]event.Event{{Kind: event.Round}, {Kind: event.TypeDefined}}, opening, stale)
	for _, e := range before {
		stream.Send(e)
	}
	for i := len(before); i < n; i++ {
		stream.Send(event.Event{Kind: event.Allocate, Thread: 2, A: uint64(i)})
	}
	closeLog(t, log)
	opening[0].B = 2

	last := log.out.header.Part
	if files, _ := filepath.Glob(path + "*"); len(files) != keptParts || last < 5 {
		t.Fatalf("after part %d the files are %v", last, files)
	}
	var next uint64
	for part := last - 1; part <= last; part++ {
		data := readFile(t, fmt.Sprint(path, ".", part))
		records, err := decode(data)
		if !errors.Is(err, io.EOF) || len(data) > limit || part < last && len(data) < limit*9/10 {
			t.Fatalf("part %d has %d bytes: %v", part, len(data), err)
		}
		for i, r := range records {
			switch {
			case i < len(opening) && r != (Record{Event: opening[i], Repeated: true}):
				t.Fatalf("part %d opens with %+v, want %+v", part, r, opening[i])
			case i >= len(opening) && (r.Repeated || r.A != r.Number || next != 0 && r.Number != next):
				t.Fatalf("part %d has %+v after record %d", part, r, next-1)
			case i >= len(opening):
				next = r.Number + 1
			}
		}
	}
	if next != n {
		t.Errorf("the log ends after %d records, want %d", next, n)
	}
}

func TestRotationMakesProgressWithManyTypes(t *testing.T) {
	stream, log, _ := create(t, 4096)
	stream.Send(event.Event{Kind: event.Round})
	for i := range 1000 {
		stream.Send(event.Event{Kind: event.TypeDefined, Name: fmt.Sprint("a type of number ", i)})
	}
	closeLog(t, log)
	if parts := log.out.header.Part; parts > 40 {
		t.Errorf("a thousand types took %d files", parts)
	}
}

func TestWriteErrorsAreReported(t *testing.T) {
	if _, err := Create(event.NewStream(), filepath.Join(t.TempDir(), "no", "log"), 0); !errors.Is(err, os.ErrNotExist) {
		t.Errorf("in a missing folder: %v", err)
	}
	stream, log, path := create(t, 4096)
	if err := os.Mkdir(path+".1", 0o700); err != nil {
		t.Fatal(err)
	}
	for _, e := range randomEvents(1000) {
		stream.Send(e)
	}
	if err := log.Close(); err == nil || !strings.Contains(err.Error(), path+".1") {
		t.Errorf("with a folder in the way of a part: %v", err)
	}
	if _, err := decode(readFile(t, path+".0")); !errors.Is(err, io.EOF) {
		t.Errorf("the part before the failure: %v", err)
	}
}

// FuzzReader checks that no input breaks the reader, and that whatever it reads
// survives being written and read again.
func FuzzReader(f *testing.F) {
	f.Add(encode(f, randomEvents(20)))
	f.Add(readFile(f, filepath.Join("testdata", "version1.events"))[:600])
	f.Add([]byte(magic))
	f.Fuzz(func(t *testing.T, data []byte) {
		records, _ := decode(data)
		var c encoder
		c.reset()
		again := Header{}.append(nil)
		for i := range records {
			again = c.append(again, &records[i].Event, 0)
		}
		reread, err := decode(again)
		if !errors.Is(err, ErrCut) || !slices.EqualFunc(records, reread, func(a, b Record) bool { return a.Event == b.Event }) {
			t.Errorf("%d records became %d: %v", len(records), len(reread), err)
		}
	})
}
