package runtimes

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"strconv"

	"github.com/gcfarm/gcfarm/internal/measure"
	"github.com/gcfarm/gcfarm/store/trial"
)

// marker is a line with which a program or driver starts or ends a round.
type marker struct {
	Event          string              `json:"gcfarm"`
	Operations     *int64              `json:"operations"`
	Errors         *int64              `json:"errors"`
	Latency        *trial.Distribution `json:"latency"`
	Checksum       json.Number         `json:"checksum"`
	AllocatedBytes *int64              `json:"allocated_bytes"`
	// Only peers are trusted with these two: the round by their own clock.
	StartNS int64 `json:"start_ns"`
	WallNS  int64 `json:"wall_ns"`
	// Only the built-in load is trusted with these.
	Warnings []trial.Warning `json:"warnings"`
}

func isMarker(line []byte) bool {
	return bytes.HasPrefix(bytes.TrimSpace(line), []byte("{")) && containsAny(line, `"gcfarm":`, `"gcfarm" :`)
}

func parseMarker(line []byte) (marker, error) {
	var m marker
	if err := json.Unmarshal(line, &m); err != nil {
		return m, err
	}
	if m.Event != "start" && m.Event != "end" {
		return m, fmt.Errorf(`"gcfarm" is %q, and must be "start" or "end"`, m.Event)
	}
	if _, err := strconv.ParseUint(m.Checksum.String(), 10, 64); m.Checksum != "" && err != nil {
		return m, errors.New("the checksum is not an unsigned 64-bit number")
	}
	figures := []*int64{m.Operations, m.Errors, m.AllocatedBytes}
	if l := m.Latency; l != nil {
		figures = append(figures, &l.Count, l.TotalNS, l.P50NS, l.P90NS, l.P99NS, l.P999NS, l.MaxNS)
		if l.Histogram != "" {
			if err := new(measure.Accumulator).Merge(l); err != nil {
				return m, err
			}
		}
		if l.Count == 0 && m.Operations != nil {
			l.Count = *m.Operations
		}
	}
	for _, n := range figures {
		if n != nil && *n < 0 {
			return m, fmt.Errorf("%d is negative", *n)
		}
	}
	return m, nil
}

// moment is a reading of the monotonic clock and of the program's CPU time.
type moment struct {
	at, cpu int64
	// hasCPU is false where the system does not tell, or the program had ended.
	hasCPU bool
	// each has the CPU time that each process had used by itself.
	each map[int]int64
}

// round is a stretch of the program's life, with what it reported at the end.
type round struct {
	start, end moment
	report     marker
}

// rounds follows the markers of a program and its driver.
type rounds struct {
	// start is where the next round begins, unless a marker moves it.
	start moment
	// open says that a start marker has had no end.
	open bool
	// last is the latest round that was ended, and ended counts those.
	last  *round
	ended int
	// invalid is the first marker that could not be read.
	invalid error
}

func (r *rounds) mark(line []byte, now moment) {
	m, err := parseMarker(line)
	switch {
	case err != nil:
		if r.invalid == nil {
			r.invalid = fmt.Errorf("the marker %.200s is invalid: %w", line, err)
		}
		return
	case m.Event == "end":
		r.last = &round{start: r.start, end: now, report: m}
		r.ended++
	}
	r.start, r.open = now, m.Event == "start"
}
