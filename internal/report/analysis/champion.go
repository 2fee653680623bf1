package analysis

import (
	"cmp"
	"math"
	"slices"

	"github.com/gcfarm/gcfarm/store/trial"
)

// Champion is the configuration with the best geometric mean for one goal,
// among those that completed every workload.
type Champion struct {
	Goal   string     `json:"goal"`
	Config trial.Cell `json:"config"`
	// Mean is that of its medians in Metric. Both are absent if the workloads are
	// judged by different metrics.
	Metric *Metric `json:"metric,omitempty"`
	Mean   float64 `json:"mean,omitempty"`
	// Next is the runner-up, if any, and Delta the change from its mean. A mean has no verdict.
	Next  *trial.Cell `json:"next,omitempty"`
	Delta float64     `json:"delta,omitempty"`
	// Leads is on how many of the Workloads it is best, or tied with the best.
	Leads     int `json:"leads"`
	Workloads int `json:"workloads"`
	// Warnings are those of its cells.
	Warnings []Warning `json:"warnings,omitempty"`

	cells []*Cell
	// score is the mean of its logarithms, with lower as better.
	score float64
}

func (f Findings) champions(cells []*Cell) []Champion {
	across := acrossWorkloads(cells)
	configs := Partition(cells, across...)
	var champions []Champion
	for goal, first := range f.Workloads[0].Winners {
		// A workload counts if some cell could win it; a service has no throughput.
		contested := map[string]Winner{}
		var metrics []Metric
		for _, w := range f.Workloads {
			if winner := w.Winners[goal]; winner.Best != nil {
				contested[w.Workload], metrics = winner, append(metrics, winner.Metric)
			}
		}
		var candidates []Champion
		for _, config := range configs {
			if c := contend(config, contested); c.Workloads == len(contested) && c.Workloads > 0 {
				c.Goal, c.Config = first.Goal, config[0].Without(across...)
				candidates = append(candidates, c)
			}
		}
		if len(candidates) == 0 {
			continue
		}
		slices.SortStableFunc(candidates, func(a, b Champion) int { return cmp.Compare(a.score, b.score) })
		best, m := candidates[0], metrics[0]
		if len(distinct(metrics, func(m Metric) string { return m.Name })) == 1 {
			best.Metric, best.Mean = &m, math.Exp(m.badness(best.score))
		}
		if len(candidates) > 1 {
			best.Next, best.Delta = &candidates[1].Config, math.Expm1(m.badness(best.score-candidates[1].score))
		}
		if best.Warnings = Warnings(best.cells); slices.ContainsFunc(best.cells, (*Cell).few) {
			best.Warnings = append(best.Warnings, fewTrials())
		}
		champions = append(champions, best)
	}
	return champions
}

// contend scores one configuration's cells against the winners of their workloads.
func contend(config []*Cell, winners map[string]Winner) (candidate Champion) {
	for _, c := range config {
		w, ok := winners[c.Label(trial.WorkloadAxis)]
		if !ok || !c.sound() || !c.mayWin(w.Metric) {
			continue
		}
		candidate.score += w.Metric.badness(math.Log(max(c.Estimate(w.Metric).Median, 1e-3))) / float64(len(winners))
		candidate.Workloads, candidate.cells = candidate.Workloads+1, append(candidate.cells, c)
		if c == w.Best || slices.Contains(w.Tied, c) {
			candidate.Leads++
		}
	}
	return candidate
}
