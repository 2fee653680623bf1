package director

import (
	"slices"
	"testing"
	"time"

	"github.com/gcfarm/gcfarm/gcengine/internal/mem"
)

const heap = 1024 * mem.MiB

// program is a mutator with a fixed live set, beside a collector whose cycles
// have a fixed length and free all that was dead at their start.
type program struct {
	live  mem.Size
	cycle time.Duration
	// rate gives the allocation in a millisecond.
	rate func(now time.Duration, inCycle bool) mem.Size
}

func steady(rate mem.Size) func(time.Duration, bool) mem.Size {
	return func(time.Duration, bool) mem.Size { return rate }
}

// simulate runs p for a minute.
func (p program) simulate(d Director) (causes []Cause, stalls int) {
	d.Heap = heap
	r := Reading{Free: heap - p.live}
	d.Start(r)
	var ends time.Duration
	var garbage mem.Size
	for waited := false; r.Now < time.Minute; {
		r.Now += time.Millisecond
		if bytes := p.rate(r.Now, ends != 0); bytes <= r.Free {
			r.Allocated, r.Free = r.Allocated+bytes, r.Free-bytes
		} else if !waited {
			waited = true
			stalls++
		}
		if ends == 0 {
			if cause := d.Decide(r); cause != None {
				causes, ends, garbage = append(causes, cause), r.Now+p.cycle, heap-p.live-r.Free
				d.Begin(r)
			}
		} else if r.Now >= ends {
			r.Free += garbage
			d.End(r, waited)
			ends, waited = 0, false
		}
	}
	return causes, stalls
}

func TestSteadyProgramNeitherStallsNorWastesCycles(t *testing.T) {
	causes, stalls := program{64 * mem.MiB, 50 * time.Millisecond, steady(mem.MiB)}.simulate(Director{SpikeTolerance: 2})
	// 60,000 MiB through 960 MiB of room take at least 62 cycles.
	if stalls > 0 || len(causes) > 90 {
		t.Errorf("%d stalls and %d cycles", stalls, len(causes))
	}
	if want := []Cause{WarmUp, WarmUp, WarmUp, AllocationRate}; !slices.Equal(causes[:4], want) {
		t.Errorf("the first causes are %v, want %v", causes[:4], want)
	}
}

func TestToleranceAbsorbsSpikes(t *testing.T) {
	spiky := program{64 * mem.MiB, 100 * time.Millisecond, func(now time.Duration, inCycle bool) mem.Size {
		if inCycle && now > 30*time.Second {
			return 2 * mem.MiB
		}
		return mem.MiB
	}}
	if _, stalls := spiky.simulate(Director{SpikeTolerance: 2}); stalls > 0 {
		t.Errorf("%d stalls within the tolerance", stalls)
	}
	if _, stalls := spiky.simulate(Director{SpikeTolerance: 1}); stalls == 0 {
		t.Error("no stall beyond the tolerance")
	}
}

func TestSharedCPUNeedsLessLead(t *testing.T) {
	own := program{64 * mem.MiB, 200 * time.Millisecond, steady(mem.MiB)}
	shared := own
	shared.rate = func(_ time.Duration, inCycle bool) mem.Size {
		if inCycle {
			return mem.MiB / 2
		}
		return mem.MiB
	}
	ownCauses, _ := own.simulate(Director{SpikeTolerance: 2})
	sharedCauses, stalls := shared.simulate(Director{SpikeTolerance: 2})
	if stalls > 0 || len(sharedCauses) > len(ownCauses)*3/4 {
		t.Errorf("%d stalls and %d cycles on a shared CPU, %d cycles otherwise", stalls, len(sharedCauses), len(ownCauses))
	}
}

func TestLowMemoryIsTheLastRule(t *testing.T) {
	causes, _ := program{64 * mem.MiB, time.Millisecond, steady(mem.MiB)}.simulate(Director{})
	if last := causes[len(causes)-1]; last != LowMemory {
		t.Errorf("with no tolerance the last cause is %q", last)
	}
}

func TestIdleProgramIsCollectedOnlyByTimer(t *testing.T) {
	idle := program{heap - mem.MiB, 10 * time.Millisecond, steady(0)}
	if causes, _ := idle.simulate(Director{SpikeTolerance: 2}); len(causes) > 0 {
		t.Errorf("cycles with no timer: %v", causes)
	}
	causes, _ := idle.simulate(Director{SpikeTolerance: 2, Interval: 10 * time.Second})
	if want := slices.Repeat([]Cause{Timer}, 5); !slices.Equal(causes, want) {
		t.Errorf("causes %v, want %v", causes, want)
	}
}
