package eventview

import (
	"time"

	"github.com/gcfarm/gcfarm/gcengine"
)

// Round is the totals of one round. Its JSON names are a promise to users.
type Round struct {
	Round        int64         `json:"round"`
	Collector    string        `json:"collector"`
	HeapBytes    int64         `json:"heap_bytes"`
	Records      int64         `json:"records"`
	Collections  int64         `json:"collections"`
	Pauses       int64         `json:"pauses"`
	PauseTotal   time.Duration `json:"pause_total_ns"`
	LongestPause time.Duration `json:"pause_max_ns"`
	Stalls       int64         `json:"stalls"`
	StallTotal   time.Duration `json:"stall_total_ns"`
}

// Summary adds up each round of a log.
type Summary struct {
	Rounds   []Round
	mutators map[uint32]bool
	// lastEnd is when a mutator last ended.
	lastEnd time.Duration
}

// Add takes the next event into account.
func (s *Summary) Add(e gcengine.Event) {
	if len(s.Rounds) == 0 || s.Rounds[len(s.Rounds)-1].Round != e.Round {
		s.Rounds, s.mutators = append(s.Rounds, Round{Round: e.Round}), map[uint32]bool{}
	}
	r := &s.Rounds[len(s.Rounds)-1]
	if !e.Repeated {
		r.Records++
	}
	switch e.Kind {
	case "round":
		r.Collector, r.HeapBytes = e.Name, e.Bytes
	case "thread-start":
		s.mutators[e.Thread] = true
	case "thread-end":
		delete(s.mutators, e.Thread)
		s.lastEnd = max(s.lastEnd, e.At)
	case "collection-end":
		r.Collections++
	case "pause":
		// A concurrent collector may go on pausing when no mutator is left to
		// stop. A trial's record leaves such pauses out too.
		if len(s.mutators) > 0 || e.At < s.lastEnd {
			r.Pauses++
			r.PauseTotal, r.LongestPause = r.PauseTotal+e.Duration, max(r.LongestPause, e.Duration)
		}
	case "stall":
		r.Stalls++
		r.StallTotal += e.Duration
	}
}
