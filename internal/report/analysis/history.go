package analysis

import (
	"cmp"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/gcfarm/gcfarm/store/trial"
)

const (
	// levelRuns is how many of the latest runs say where a line stands.
	levelRuns = 5
	// A step must be wanderFactor times the typical move from one run to the next,
	// which takes minMoves to know.
	wanderFactor = 3
	minMoves     = 4
)

// Trend is one metric of a cell over sweeps and builds.
type Trend struct {
	Metric Metric `json:"metric"`
	// Threshold is the least change that is a Step.
	Threshold float64 `json:"threshold"`
	Runs      []Run   `json:"runs"`
}

// Run is one build's trials of a cell in one sweep.
type Run struct {
	Sweep string `json:"sweep"`
	// Commit is the sweep's label of that name.
	Commit   string   `json:"commit,omitempty"`
	Finished bool     `json:"finished"`
	Cell     *Cell    `json:"cell"`
	Estimate Estimate `json:"estimate,omitzero"`
	// Stalls stand beside a metric of pauses.
	Stalls Estimate `json:"stalls,omitzero"`
	// Line is shared by the runs that can be compared with each other.
	Line string `json:"line,omitempty"`
	// LeftOut says why the run is on no line.
	LeftOut string `json:"left_out,omitempty"`
	Step    *Step  `json:"step,omitempty"`
}

// Step says that a line moved to another level with this run.
type Step struct {
	// After is the sweep of the line's last sound run before it, and AfterCommit its commit.
	After       string `json:"after"`
	AfterCommit string `json:"after_commit,omitempty"`
	// Change is from a typical run of the old level to the first that clearly left it.
	Change *Change `json:"change"`
	// Confirmed says that both levels have more than one run.
	Confirmed bool `json:"confirmed"`
}

func (s *Step) String() string {
	text := string(s.Change.Verdict) + ", " + s.Change.String() + ", since " + Run{Sweep: s.After, Commit: s.AfterCommit}.Label()
	if !s.Confirmed {
		text += "; unconfirmed, as one side has only one run"
	}
	return text
}

// Label names the run by its commit, or else by its sweep.
func (r Run) Label() string { return cmp.Or(ShortCommit(r.Commit), r.Sweep) }

// ShortCommit abbreviates a whole hash, and leaves any other name as it is.
func ShortCommit(commit string) string {
	if len(commit) >= 40 && strings.Trim(commit, "0123456789abcdefABCDEF") == "" {
		return commit[:8]
	}
	return commit
}

// Follow sorts runs, oldest first, into lines, and finds the steps in each. The
// caller gives each run's sweep, commit, cell and whether it has finished.
func Follow(runs []Run, m Metric, threshold float64) *Trend {
	t := &Trend{Metric: m, Threshold: threshold, Runs: append([]Run{}, runs...)}
	plain := slices.ContainsFunc(runs, func(r Run) bool { return r.Cell.OK > 0 && !r.Cell.verified() })
	var drawn []*Run
	for i := range t.Runs {
		r := &t.Runs[i]
		if r.Estimate, r.Stalls = r.Cell.Estimate(m), r.Cell.Stalls(m); plain && r.Cell.verified() {
			r.LeftOut = "the figures include verification of the heap"
		} else {
			drawn = append(drawn, r)
		}
	}
	nameLines(drawn)
	for _, line := range groupBy(drawn, func(r *Run) string { return r.Line }) {
		t.findSteps(slices.DeleteFunc(line, func(r *Run) bool { return !r.Finished || !r.Cell.sound() || r.Estimate.N == 0 }))
	}
	return t
}

// nameLines names each run by its build, and by whatever else differs between the
// runs although it is no axis of their cell.
func nameLines(runs []*Run) {
	for _, r := range runs {
		r.Line = "build " + r.Cell.Value(trial.BuildAxis)
	}
	for _, trait := range []func(*Cell) string{
		func(c *Cell) string {
			if c.HeapBytes == 0 {
				return "" // it failed before it had a size
			}
			return "heap " + Bytes.Format(float64(c.HeapBytes))
		},
		func(c *Cell) string { return "warm-up " + strconv.Itoa(c.Trials[0].Warmup) },
		func(c *Cell) string { return map[bool]string{true: "from a log"}[c.imported] },
	} {
		if len(distinct(runs, func(r *Run) string { return trait(r.Cell) })) > 1 {
			for _, r := range runs {
				r.Line = strings.TrimSuffix(r.Line+", "+trait(r.Cell), ", ")
			}
		}
	}
}

// findSteps marks each run that leaves the level of those before it, unless the next
// run is back: a machine can be slow for the length of one sweep.
func (t *Trend) findSteps(line []*Run) {
	least := wanderFactor * wander(line)
	for from, i := 0, 1; i < len(line); i++ {
		level := line[max(from, i-levelRuns):i]
		change, last := t.departure(level, line[i], least), i == len(line)-1
		if change == nil {
			continue
		}
		if !last {
			if next := t.departure(level, line[i+1], least); next == nil || next.Verdict != change.Verdict {
				continue
			}
		}
		// The first runs of the new level may have been too noisy to show it.
		first := i
		for first > from+1 && math.Abs(line[first-1].Estimate.Median-line[i].Estimate.Median) < math.Abs(line[first-1].Estimate.Median-change.Base.Median) {
			first--
		}
		before := line[first-1]
		line[first].Step = &Step{After: before.Sweep, AfterCommit: before.Commit, Change: change, Confirmed: first > from+1 && !last}
		from = first
	}
}

// departure returns a run's change from the middle of a level, if that is significant
// and large enough. Of an even number of runs, it must leave both middle ones.
func (t *Trend) departure(level []*Run, r *Run, least float64) (found *Change) {
	level = slices.SortedFunc(slices.Values(level), func(a, b *Run) int { return cmp.Compare(a.Estimate.Median, b.Estimate.Median) })
	for _, middle := range level[(len(level)-1)/2 : len(level)/2+1] {
		c := apart(middle.Cell, r.Cell, t.Metric)
		switch {
		case c.Verdict != Better && c.Verdict != Worse, found != nil && found.Verdict != c.Verdict:
			return nil
		case c.Delta != nil && math.Abs(*c.Delta) <= t.Threshold, move(middle, r) < least:
			return nil
		case found == nil || math.Abs(c.worsening) < math.Abs(found.worsening):
			found = c
		}
	}
	return found
}

// wander returns the median move between neighbouring runs, which is what the trials of
// one sweep cannot know of a machine. It is 0 for a short line.
func wander(line []*Run) float64 {
	var moves []float64
	for i := 1; i < len(line); i++ {
		moves = append(moves, move(line[i-1], line[i]))
	}
	if slices.Sort(moves); len(moves) < minMoves {
		return 0
	}
	return moves[(len(moves)-1)/2]
}

// move is the distance between two runs' medians, in logarithms. From 0 it is infinite.
func move(a, b *Run) float64 {
	if a.Estimate.Median == b.Estimate.Median {
		return 0
	}
	return math.Abs(math.Log(math.Abs(b.Estimate.Median / a.Estimate.Median)))
}
