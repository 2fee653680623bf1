// Package event is the one stream on which the engine says what it does.
// Statistics and the event log are both listeners.
package event

import (
	"sync/atomic"
	"time"
)

// Kind says what happened, and what the fields of an Event mean.
type Kind uint8

// The kinds of event. Their numbers are part of the log's format.
const (
	// Round starts a round on an empty heap. Name: the collector. A: the heap
	// limit.
	Round Kind = iota + 1
	// ThreadStart and ThreadEnd frame a mutator. Name: its name.
	ThreadStart
	ThreadEnd
	// TypeDefined names a type. A: its ID.
	TypeDefined
	// StopRequested begins a pause, and Stopped says that all have arrived.
	StopRequested
	Stopped
	// Pause follows the release. Name: what it did. A: the time to safepoint.
	// B: the process's CPU time in it.
	Pause
	// Inspection replaces Pause for a stop that is left out of the figures.
	Inspection
	// Resumed is the span from a release until one mutator really ran.
	Resumed
	// Phase is a span of work within a pause or a concurrent phase.
	Phase
	// Concurrent is a span of collector work beside the mutators.
	Concurrent
	// Stall is a span in which a mutator waited outside a pause.
	Stall
	// CollectionStart and CollectionEnd frame a collection. A: its number,
	// from 1. B: the bytes in use.
	CollectionStart
	CollectionEnd
	// Failure is a fatal error. Name: its message.
	Failure

	// The rest are sent only if Stream.Objects is set.

	// Allocate: A is the address, B the size, C the type.
	Allocate
	// Copy: A is the old address, B the size, C the new address.
	Copy
	// Pin: A is the address, B the size, C the causes.
	Pin
	// Cleared: A is the reference, B its referent, C the reference's type.
	Cleared
	// Remember: A is a slot or card, B the object or region that it points to.
	Remember
)

// Event is one thing that happened.
type Event struct {
	Kind Kind
	// Thread is the sender. 0 stands for the collector as a whole, and is the
	// only ID that several threads may use at once.
	Thread uint32
	// At is the time since the stream began; for a span, its start.
	At       time.Duration
	Duration time.Duration
	Name     string
	A, B, C  uint64
}

// Listener receives events, from many threads at once.
type Listener interface{ Listen(Event) }

// Stream passes events to its listeners and keeps their clock.
type Stream struct {
	// Objects asks for an event for each allocation, copy, pin and clearing.
	Objects   bool
	origin    time.Time
	listeners []Listener
	threads   atomic.Uint32
}

// NewStream returns a stream whose clock starts now.
func NewStream() *Stream { return &Stream{origin: time.Now()} }

// Add adds a listener, before any event is sent.
func (s *Stream) Add(l Listener) { s.listeners = append(s.listeners, l) }

// NewThread returns an unused thread ID.
func (s *Stream) NewThread() uint32 { return s.threads.Add(1) }

// Now reads the stream's monotonic clock.
func (s *Stream) Now() time.Duration { return time.Since(s.origin) }

// Send passes on an event, timed now unless it has a time.
func (s *Stream) Send(e Event) {
	if e.At == 0 {
		e.At = s.Now()
	}
	for _, l := range s.listeners {
		l.Listen(e)
	}
}

// Span sends a Phase, Concurrent or Stall that began at start and ends now. It
// returns now, so that the next span can start there.
func (s *Stream) Span(kind Kind, thread uint32, name string, start time.Duration) time.Duration {
	now := s.Now()
	s.Send(Event{Kind: kind, Thread: thread, Name: name, At: start, Duration: now - start})
	return now
}

// Phase sends a Phase of the collector, as Span does.
func (s *Stream) Phase(name string, start time.Duration) time.Duration {
	return s.Span(Phase, 0, name, start)
}
