package tune

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v4"

	"github.com/gcfarm/gcfarm/store/trial"
)

// A tuning is ordinary sweeps, which their labels tie together. Nothing else is stored.

// Label is the label whose value is the ID of a sweep's tuning.
const Label = "tuning"

// Sweep returns the sweep file that runs a round, as the step after so many others.
func (p Plan) Sweep(id string, before int, round *Round) ([]byte, error) {
	type entry struct {
		Name    string            `yaml:"name"`
		Options map[string]string `yaml:"options,omitempty,flow"`
		Params  map[string]string `yaml:"params,omitempty,flow"`
		Runtime string            `yaml:"runtime,omitempty"`
		Heaps   string            `yaml:"heaps,omitempty"`
		CPUs    int               `yaml:"cpus,omitempty"`
	}
	base, goal := p.Space.Base, p.Goal.asked
	labels := map[string]string{
		Label: id, "step": strconv.Itoa(before + 1), "phase": string(round.Phase),
		"require": strings.Join(goal.Require, ","), "minimize": strings.Join(goal.Minimize, ","), "price": strings.Join(goal.Prices, ""),
	}
	maps.DeleteFunc(labels, func(_, value string) bool { return value == "" })
	var collectors []entry
	for _, c := range round.Cells {
		collectors = append(collectors, entry{Name: c.Collector, Options: c.Options, Runtime: c.Runtime, Heaps: c.Heap, CPUs: c.CPUs})
	}
	return yaml.Dump(struct {
		Name       string            `yaml:"name"`
		Labels     map[string]string `yaml:"labels"`
		Collectors []entry           `yaml:"collectors"`
		Workloads  []entry           `yaml:"workloads"`
		Hardware   string            `yaml:"hardware"`
		Builds     string            `yaml:"builds,omitempty"`
		Repeats    int               `yaml:"repeats"`
		Warmup     int               `yaml:"warmup"`
		Timeout    string            `yaml:"timeout"`
	}{
		fmt.Sprintf("Tuning of %s%s%d (%s)", base.Workload, stepWord, before+1, round.Phase), labels, collectors,
		[]entry{{Name: base.Workload, Params: base.Params}}, base.Hardware, base.Build, round.Repeats, p.Warmup, round.Timeout.String(),
	}, yaml.WithCompactSeqIndent(false))
}

const stepWord = ", step "

// Name returns the name of a tuning, given that of one of its sweeps.
func Name(sweep string) string {
	if i := strings.LastIndex(sweep, stepWord); i >= 0 {
		return sweep[:i]
	}
	return sweep
}

// Place returns where a sweep's labels put it in a tuning, or nil if they do not.
func Place(labels map[string]string) *trial.Tuning {
	step, err := strconv.Atoi(labels["step"])
	if err != nil || labels[Label] == "" || labels["minimize"] == "" {
		return nil
	}
	list := func(text string) []string { return strings.FieldsFunc(text, func(r rune) bool { return r == ',' }) }
	t := &trial.Tuning{ID: labels[Label], Step: step, Phase: labels["phase"], Goal: trial.Goal{Require: list(labels["require"]), Minimize: list(labels["minimize"])}}
	if price := labels["price"]; price != "" {
		t.Goal.Prices = []string{price}
	}
	return t
}

// IsOne reports whether records are all of one tuning.
func IsOne(records []trial.Record) bool {
	return len(records) > 0 && !slices.ContainsFunc(records, func(r trial.Record) bool {
		return r.Tuning == nil || r.Tuning.ID != records[0].Tuning.ID
	})
}

// Read returns the answer for each hardware class from the records of one tuning,
// the best first.
func Read(records []trial.Record) ([]*Result, error) {
	classes := map[string]map[int][]trial.Record{}
	for _, r := range records {
		if classes[r.Hardware] == nil {
			classes[r.Hardware] = map[int][]trial.Record{}
		}
		classes[r.Hardware][r.Tuning.Step] = append(classes[r.Hardware][r.Tuning.Step], r)
	}
	var results []*Result
	for _, class := range slices.Sorted(maps.Keys(classes)) {
		var steps []Step
		for _, number := range slices.Sorted(maps.Keys(classes[class])) {
			records := classes[class][number]
			steps = append(steps, Step{Phase: Phase(records[0].Tuning.Phase), Records: records})
		}
		goal, err := NewGoal(steps[0].Records[0].Tuning.Goal, class)
		if err != nil {
			return nil, err
		}
		if r := Judge(goal, steps); r != nil {
			results = append(results, r)
		}
	}
	slices.SortStableFunc(results, compareResults)
	return results, nil
}

// compareResults orders hardware classes by their answers' medians.
func compareResults(a, b *Result) int {
	answered := func(r *Result) int {
		if r.Best == nil || !r.Confirmed {
			return 1
		}
		return 0
	}
	if answered(a)+answered(b) > 0 {
		return answered(a) - answered(b)
	}
	for _, m := range a.Metrics {
		order := cmp.Compare(a.Best.Figures[m.Name].Median, b.Best.Figures[m.Name].Median)
		if m.HigherIsBetter {
			order = -order
		}
		if order != 0 {
			return order
		}
	}
	return 0
}
