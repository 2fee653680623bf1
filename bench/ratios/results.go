package main

import (
	"fmt"
	"maps"
	"math"
	"slices"

	"github.com/gcfarm/gcfarm/internal/measure"
	"github.com/gcfarm/gcfarm/internal/report/analysis"
	"github.com/gcfarm/gcfarm/store/trial"
)

// A setup is a collector with what sets it apart from one with huge pages, in our
// own build.
type setup struct {
	collector             string
	smallPages, noProfile bool
}

// setupOf goes by the pages that were asked for. Go and Mono ask for no huge ones.
func setupOf(cell *analysis.Cell) setup {
	small := cell.Options["huge-pages"] == "false" || cell.Options["UseTransparentHugePages"] == "false" ||
		cell.Collector == "go/gc" || cell.Collector == "mono/sgen"
	return setup{collector: cell.Collector, smallPages: small, noProfile: cell.Build == "library"}
}

func (s setup) String() string {
	name := "`" + s.collector + "`"
	if s.smallPages {
		name += ", small pages"
	}
	if s.noProfile {
		name += ", no profile"
	}
	return name
}

// A testCase is one workload with its parameters and heap, under every setup.
type testCase struct {
	workload, name string
	cells          map[setup]*analysis.Cell
}

type results []testCase

func group(records []trial.Record) (all results) {
	byName := map[string]testCase{}
	for _, cell := range analysis.Group(records) {
		name := cell.Workload
		for _, param := range slices.Sorted(maps.Keys(cell.Params)) {
			name += fmt.Sprintf(" %s=%s", param, cell.Params[param])
		}
		name += " " + cell.Heap
		if byName[name].cells == nil {
			byName[name] = testCase{workload: cell.Workload, name: name, cells: map[setup]*analysis.Cell{}}
		}
		byName[name].cells[setupOf(cell)] = cell
	}
	for _, name := range slices.Sorted(maps.Keys(byName)) {
		all = append(all, byName[name])
	}
	return all
}

// time is the median, or NaN if the setup did not complete the case.
func (c testCase) time(s setup) float64 {
	if cell := c.cells[s]; cell != nil && cell.Completed() {
		return cell.Estimate(analysis.MustMetric("wall")).Median
	}
	return math.NaN()
}

// bestAgainst compares each of the peers with the engine's best on the same size of
// page, and returns the ratio that is least in our favour, or NaN.
func (c testCase) bestAgainst(peers ...setup) float64 {
	worst := math.NaN()
	for _, peer := range peers {
		best := math.NaN()
		for s := range c.cells {
			if isEngine(s) && s == (setup{collector: s.collector, smallPages: peer.smallPages}) && (math.IsNaN(best) || c.time(s) < best) {
				best = c.time(s)
			}
		}
		if ratio := best / c.time(peer); math.IsNaN(worst) || ratio > worst {
			worst = ratio
		}
	}
	return worst
}

// mean returns the geometric mean of a ratio over the n cases that have one. An empty
// workload stands for all.
func (all results) mean(workload string, ratio func(testCase) float64) (mean float64, n int) {
	logs := 0.0
	for _, c := range all {
		if r := ratio(c); !math.IsNaN(r) && (workload == "" || c.workload == workload) {
			logs += math.Log(r)
			n++
		}
	}
	return math.Exp(logs / float64(n)), n
}

// trials returns those of a setup's completed cells.
func (all results) trials(s setup) (trials []*trial.Record) {
	for _, c := range all {
		if cell := c.cells[s]; cell != nil && cell.Completed() {
			trials = append(trials, cell.Trials...)
		}
	}
	return slices.DeleteFunc(trials, func(r *trial.Record) bool { return r.Status != trial.OK })
}

// pauseP99 returns the 99th percentile of all of a setup's pauses.
func (all results) pauseP99(s setup) float64 {
	var parts []*trial.Distribution
	for _, r := range all.trials(s) {
		parts = append(parts, r.Pauses)
	}
	merged, err := measure.MergeDistributions(parts...)
	if err != nil || merged == nil || merged.P99NS == nil {
		return math.NaN()
	}
	return float64(*merged.P99NS)
}
