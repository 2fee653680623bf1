package analysis

import (
	"math"
	"slices"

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
	// Tied holds the cells that the trials do not show to be worse.
	Tied []*Cell `json:"tied,omitempty"`
	// CouldMiss is the largest difference from one of them that the trials allow.
	// It is absent if they set no bound.
	CouldMiss *float64 `json:"could_miss,omitempty"`
	// Rivals is the number of other cells that had the metric.
	Rivals int `json:"rivals"`
}

// Champion is the configuration with the best geometric mean for one goal,
// among those that completed every workload.
type Champion struct {
	Goal   string     `json:"goal"`
	Config trial.Cell `json:"config"`
	// Leads is on how many of the Workloads it is best, or tied with the best.
	Leads     int `json:"leads"`
	Workloads int `json:"workloads"`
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
		w.Best, w.Estimate, w.Rivals, w.CouldMiss = best, best.Estimate(m), len(measured)-1, couldMiss(tied)
		for _, t := range tied {
			w.Tied = append(w.Tied, t.Cell)
		}
	}
	return w
}

func (f Findings) champions(cells []*Cell) []Champion {
	across := acrossWorkloads(cells)
	configs := Partition(cells, across...)
	winners := map[string][]Winner{}
	for _, w := range f.Workloads {
		winners[w.Workload] = w.Winners
	}
	var champions []Champion
	for goal, first := range f.Workloads[0].Winners {
		var best Champion
		least := math.Inf(1)
		// A workload counts if some cell could win it; a service has no throughput.
		contested := len(slices.DeleteFunc(slices.Clone(f.Workloads), func(w WorkloadFindings) bool { return w.Winners[goal].Best == nil }))
		for _, config := range configs {
			candidate := Champion{Goal: first.Goal, Config: config[0].Without(across...)}
			var logs float64
			for _, c := range config {
				w := winners[c.Label(trial.WorkloadAxis)][goal]
				if w.Best != nil && c.sound() && c.mayWin(w.Metric) {
					logs += w.Metric.badness(math.Log(max(c.Estimate(w.Metric).Median, 1e-3)))
					candidate.Workloads++
				}
				if c == w.Best || slices.Contains(w.Tied, c) {
					candidate.Leads++
				}
			}
			if candidate.Workloads == contested && logs < least {
				best, least = candidate, logs
			}
		}
		if best.Workloads > 0 {
			champions = append(champions, best)
		}
	}
	return champions
}
