package eventlog

import (
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/gcfarm/gcfarm/gcengine/internal/event"
)

const (
	// Threads share a buffer only if their IDs are a multiple of this apart.
	bufferCount = 64
	// bufferRecords is a full buffer, which is flushed even inside a pause.
	bufferRecords = 2048
	// flushPeriod bounds what a killed process loses.
	flushPeriod = 100 * time.Millisecond
	// hungPeriods is how long a pause holds flushes off. One that never ends is
	// what a log is most wanted for.
	hungPeriods = 20
)

type record struct {
	number uint64
	event.Event
}

type buffer struct {
	mu      sync.Mutex
	records []record
	// taken is what the last flush took; it and records change places.
	taken []record
	_     [8]byte // one buffer to a cache line
}

// Log is the listener that writes an event log.
type Log struct {
	buffers [bufferCount]buffer
	// numbered counts the records. A number is taken and used under one
	// buffer's lock, so whoever holds all the locks sees no gap.
	numbered atomic.Uint64
	paused   atomic.Bool
	// overdue asks for a flush as soon as the pause ends.
	overdue atomic.Bool

	// mu is held for a whole flush, and comes before the buffers' locks.
	mu      sync.Mutex
	flushed uint64
	merged  []*event.Event
	out     *output

	stop    chan struct{}
	flusher sync.WaitGroup
}

// Create starts a log of a stream's events at path, or with a limit above 0 in
// files of that size, at path.0, path.1 and so on. No event may have been sent.
func Create(stream *event.Stream, path string, limit int64) (*Log, error) {
	header := Header{Started: time.Now().Add(-stream.Now()), Objects: stream.Objects, Rotated: limit > 0}
	out, err := newOutput(path, limit, header)
	if err != nil {
		return nil, fmt.Errorf("event log: %w", err)
	}
	l := &Log{out: out, stop: make(chan struct{})}
	l.flusher.Go(l.flushPeriodically)
	stream.Add(l)
	return l, nil
}

// Listen implements event.Listener.
func (l *Log) Listen(e event.Event) {
	b := &l.buffers[e.Thread%bufferCount]
	b.mu.Lock()
	b.records = append(b.records, record{l.numbered.Add(1) - 1, e})
	held := len(b.records)
	b.mu.Unlock()

	flush := held >= bufferRecords
	if held == bufferRecords/2 {
		l.overdue.Store(true) // so that it does not fill up in a later pause
	}
	switch e.Kind {
	case event.StopRequested:
		l.paused.Store(true)
	case event.Pause, event.Inspection:
		l.paused.Store(false)
		flush = flush || l.overdue.Load()
	case event.Round, event.ThreadEnd, event.Failure:
		// A thread may be ending because it is about to take the process with
		// it. None of these is sent in a pause that will end in the usual way.
		l.paused.Store(false)
		flush = true
	default:
	}
	if flush {
		l.flush()
	}
}

func (l *Log) flushPeriodically() {
	ticker := time.NewTicker(flushPeriod)
	defer ticker.Stop()
	for skipped := 0; ; {
		select {
		case <-l.stop:
			return
		case <-ticker.C:
		}
		switch {
		case !l.paused.Load() || skipped == hungPeriods:
			l.flush()
			skipped = 0
		case l.overdue.Swap(true):
			skipped++
		default:
			skipped = 1
		}
	}
}

// flush writes all records so far, in the order of their numbers.
func (l *Log) flush() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.overdue.Store(false)
	if l.numbered.Load() == l.flushed {
		return
	}
	for i := range l.buffers {
		l.buffers[i].mu.Lock()
	}
	n := int(l.numbered.Load() - l.flushed)
	for i := range l.buffers {
		b := &l.buffers[i]
		b.records, b.taken = b.taken[:0], b.records
		b.mu.Unlock()
	}

	l.merged = slices.Grow(l.merged[:0], n)[:n]
	for i := range l.buffers {
		taken := l.buffers[i].taken
		for j := range taken {
			l.merged[taken[j].number-l.flushed] = &taken[j].Event
		}
	}
	l.flushed += uint64(n)
	l.out.write(l.merged)
}

// Close completes the log, once no thread sends events. It returns the first
// error in writing it.
func (l *Log) Close() error {
	close(l.stop)
	l.flusher.Wait()
	l.flush()
	if err := l.out.close(); err != nil {
		return fmt.Errorf("event log: %w", err)
	}
	return nil
}
