package analysis

import (
	"cmp"
	"slices"
	"strings"

	"github.com/gcfarm/gcfarm/store/trial"
)

// Findings names the best configurations on one hardware class.
type Findings struct {
	Hardware string `json:"hardware,omitempty"`
	// Overall has an entry for each goal if there are several workloads and
	// some configuration completed them all.
	Overall   []Champion         `json:"overall,omitempty"`
	Workloads []WorkloadFindings `json:"workloads"`
	Warnings  []Warning          `json:"warnings,omitempty"`
}

// WorkloadFindings has a winner for throughput, latency and memory, in that order.
type WorkloadFindings struct {
	Workload string   `json:"workload"`
	Winners  []Winner `json:"winners"`
}

// Winner is the best cell of one workload for one goal.
type Winner struct {
	Goal   string `json:"goal"`
	Metric Metric `json:"metric"`
	// Best is absent if no cell completed and measured the metric.
	Best     *Cell    `json:"best,omitempty"`
	Estimate Estimate `json:"estimate,omitzero"`
	// Tied holds the cells in which enough trials found no difference from it.
	Tied []*Cell `json:"tied,omitempty"`
	// CouldMiss is the largest difference from one of them that the trials allow.
	// It is absent if they set no bound.
	CouldMiss *float64 `json:"could_miss,omitempty"`
	// Undecided holds the cells with too few trials to tell.
	Undecided []*Cell `json:"undecided,omitempty"`
	// Rivals is the number of other cells that had the metric.
	Rivals int `json:"rivals"`
}

// Standing says how sure the lead is. It names cells without the fixed axes.
func (w Winner) Standing(fixed []trial.Axis) string {
	const named = 2
	var parts, names []string
	for _, tied := range w.Tied[:min(len(w.Tied), named)] {
		names = append(names, Name(tied.Cell, fixed))
	}
	if more := len(w.Tied) - named; more > 0 {
		names = []string{strings.Join(names, "; "), Plural(more, "other")}
	}
	if len(names) > 0 {
		parts = append(parts, "Tied with "+strings.Join(names, " and ")+"; the trials "+FormatMiss(w.CouldMiss)+".")
	}
	if len(w.Undecided) > 0 {
		parts = append(parts, "Too few trials to tell it from "+Plural(len(w.Undecided), "other")+".")
	}
	if w.Rivals == 0 {
		return "The only configuration whose figure counts."
	}
	return cmp.Or(strings.Join(parts, " "), "Significantly ahead of the rest.")
}

// Find returns the findings of each hardware class.
func Find(cells []*Cell) []Findings {
	all := []Findings{}
	for _, class := range groupBy(cells, func(c *Cell) string { return c.Hardware }) {
		f := Findings{Hardware: class[0].Hardware}
		for _, group := range Partition(class, trial.CollectorAxis, trial.HeapAxis, trial.CPUsAxis, trial.BuildAxis) {
			sound := slices.DeleteFunc(slices.Clone(group), func(c *Cell) bool { return !c.sound() })
			// The pace of a service is that of its load, and a log has none.
			unpaced := slices.DeleteFunc(slices.Clone(sound), func(c *Cell) bool { return c.service || c.imported })
			f.Workloads = append(f.Workloads, WorkloadFindings{group[0].Label(trial.WorkloadAxis), []Winner{
				winner("throughput", unpaced, workRate(unpaced)),
				winner("latency", sound, TailMetric(sound)),
				winner("memory", sound, commonMetric(sound, "rss", "heap")),
			}})
		}
		if len(f.Workloads) > 1 {
			f.Overall = f.champions(class)
		}
		all = append(all, f)
	}
	return all
}

// workRate returns the best measure of speed that all the cells have.
func workRate(cells []*Cell) Metric { return commonMetric(cells, "throughput", "wall") }

// TailMetric returns the best measure of tail latency that all the cells have.
// Metered latency comes first, since a loop of back-to-back requests meets each
// pause only once; a workload without requests has only its pauses and stalls.
func TailMetric(cells []*Cell) Metric {
	if slices.ContainsFunc(cells, func(c *Cell) bool { return c.service }) {
		return commonMetric(cells, "latency_p99", "delay_max") // its requests did queue
	}
	return commonMetric(cells, "metered_p99", "latency_p99", "delay_max")
}

// commonMetric returns the first metric that every completed cell has, or else
// the last.
func commonMetric(cells []*Cell, names ...string) (m Metric) {
	for _, name := range names {
		m = MustMetric(name)
		if m.In(cells) && !slices.ContainsFunc(cells, func(c *Cell) bool { return c.Completed() && !c.has(m) }) {
			break
		}
	}
	return m
}

func winner(goal string, cells []*Cell, m Metric) Winner {
	w := Winner{Goal: goal, Metric: m}
	measured := slices.DeleteFunc(slices.Clone(cells), func(c *Cell) bool { return !c.mayWin(m) })
	if len(measured) > 0 {
		best, tied := rank(measured, []Metric{m})
		var even []tie
		for _, t := range tied {
			if t.change == nil || t.change.Verdict == TooFewTrials {
				w.Undecided = append(w.Undecided, t.Cell)
			} else {
				w.Tied, even = append(w.Tied, t.Cell), append(even, t)
			}
		}
		w.Best, w.Estimate, w.Rivals, w.CouldMiss = best, best.Estimate(m), len(measured)-1, couldMiss(even)
	}
	return w
}
