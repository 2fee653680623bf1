package main

import (
	"log"
	"maps"
	"math"
	"slices"

	"github.com/gcfarm/gcfarm/internal/measure"
	"github.com/gcfarm/gcfarm/internal/report/analysis"
	"github.com/gcfarm/gcfarm/store/trial"
)

// engine lists the engine's collectors that the tables cover.
func engine() []string { return []string{"semispace", "marksweep", "sgen", "g1", "zgc"} }

// results holds the cells of each configuration, by workload.
type results map[string]map[string]*analysis.Cell

// add files a cell under its collector, with what sets it apart from one with
// default options on two CPUs in our own build.
func (all results) add(cell *analysis.Cell) {
	name := cell.Collector
	for _, option := range slices.Sorted(maps.Keys(cell.Options)) {
		if cell.Options[option] != "default" {
			name += " " + option + "=" + cell.Options[option]
		}
	}
	if cell.Build == "library" {
		name += ", no profile"
	}
	if cell.CPUs == 1 {
		name += ", 1 CPU"
	}
	if all[name] == nil {
		all[name] = map[string]*analysis.Cell{}
	}
	if all[name][cell.Workload] != nil {
		log.Fatalf("%s ran %s in two ways, which one table cannot show", name, cell.Workload)
	}
	all[name][cell.Workload] = cell
}

// median is NaN if the configuration did not complete the workload.
func (all results) median(name, workload, metric string) float64 {
	if cell := all[name][workload]; cell != nil && cell.Completed() {
		return cell.Estimate(analysis.MustMetric(metric)).Median
	}
	return math.NaN()
}

// best returns the lowest median time of any of the configurations, or NaN.
func (all results) best(names []string, workload string) float64 {
	lowest := math.NaN()
	for _, name := range names {
		if time := all.median(name, workload, "wall"); math.IsNaN(lowest) || time < lowest {
			lowest = time
		}
	}
	return lowest
}

// timeRatio compares the best of these with the best of those. It returns the
// geometric mean over the n workloads that both completed, or NaN.
func (all results) timeRatio(these, those []string) (mean float64, n int) {
	logs := 0.0
	for _, workload := range workloads {
		if ratio := all.best(these, workload) / all.best(those, workload); !math.IsNaN(ratio) {
			logs += math.Log(ratio)
			n++
		}
	}
	return math.Exp(logs / float64(n)), n
}

// trials returns those of a configuration's completed cells.
func (all results) trials(name string) (trials []*trial.Record) {
	for _, cell := range all[name] {
		for _, r := range cell.Trials {
			if cell.Completed() && r.Status == trial.OK {
				trials = append(trials, r)
			}
		}
	}
	return trials
}

// pauseP99 returns the 99th percentile of all of a configuration's pauses.
func (all results) pauseP99(name string) float64 {
	var parts []*trial.Distribution
	for _, r := range all.trials(name) {
		parts = append(parts, r.Pauses)
	}
	merged, err := measure.MergeDistributions(parts...)
	if err != nil || merged == nil || merged.P99NS == nil {
		return math.NaN()
	}
	return float64(*merged.P99NS)
}
