package analysis

import (
	"math"
	"slices"

	"github.com/gcfarm/gcfarm/store/trial"
)

// Geomean sums up, over workloads, how some configurations compare with their
// baseline in one metric.
type Geomean struct {
	Metric string `json:"metric"`
	// Where is what the configurations have in common.
	Where trial.Cell `json:"where"`
	// Workloads are those that every configuration with a ratio completed.
	Workloads []string       `json:"workloads"`
	LeftOut   []string       `json:"left_out,omitempty"`
	Ratios    []GeomeanRatio `json:"ratios"`
}

// GeomeanRatio is one configuration's part of a Geomean.
type GeomeanRatio struct {
	Config trial.Cell `json:"config"`
	// Ratio is the geometric mean of its ratios to the baseline. It is absent if
	// no workload of the configuration has one.
	Ratio *float64 `json:"ratio,omitempty"`
	// Low and High are the same mean of the ends of the intervals, which errs on
	// the wide side.
	Low  *float64 `json:"low,omitempty"`
	High *float64 `json:"high,omitempty"`
}

// Words writes the mean as a change, and its interval if it has one.
func (r GeomeanRatio) Words() (change, interval string) {
	switch {
	case r.Ratio == nil:
		return "no workload to compare", ""
	case r.Low != nil:
		interval = formatInterval(new(*r.Low-1), new(*r.High-1))
	}
	return FormatDelta(*r.Ratio - 1), interval
}

func (r GeomeanRatio) String() string { return withInterval(r.Words()) }

// acrossWorkloads returns the axes that vary within one configuration as it
// goes through the workloads. The heap is one if each workload has its own.
func acrossWorkloads(cells []*Cell) []trial.Axis {
	for _, group := range groupBy(cells, func(c *Cell) string { return c.Label(trial.WorkloadAxis) }) {
		if len(Labels(group, trial.HeapAxis)) > 1 {
			return []trial.Axis{trial.WorkloadAxis}
		}
	}
	if len(Labels(cells, trial.HeapAxis)) == 1 {
		return []trial.Axis{trial.WorkloadAxis}
	}
	return []trial.Axis{trial.WorkloadAxis, trial.HeapAxis}
}

func (t *Table) geomeans() []Geomean {
	across := acrossWorkloads(t.Cells())
	free := across
	if t.Baseline != (Selector{}) {
		free = append(slices.Clone(across), t.Baseline.Axis)
	}
	compared := slices.DeleteFunc(slices.Clone(t.Rows), func(r Row) bool { return r.Base == nil })
	var means []Geomean
	for _, rows := range groupBy(compared, func(r Row) string { return r.Without(free...).Key() }) {
		for column := range t.Tested {
			judged := slices.DeleteFunc(slices.Clone(rows), func(r Row) bool { return !r.Figures[column].Judged })
			if len(judged) == 0 {
				continue
			}
			g := geomean(judged, column, across)
			if g.Where = rows[0].Without(free...); len(g.Workloads) > 0 && len(g.Workloads)+len(g.LeftOut) > 1 {
				means = append(means, g)
			}
		}
	}
	return means
}

func geomean(rows []Row, column int, across []trial.Axis) Geomean {
	g := Geomean{Metric: rows[0].Figures[column].Metric}
	configs := groupBy(rows, func(r Row) string { return r.Without(across...).Key() })
	logs := make([]map[string]shift, len(configs))
	for i, config := range configs {
		logs[i] = map[string]shift{}
		for _, row := range config {
			if f := row.Figures[column]; f.Change != nil && f.Change.shift.logarithmic {
				logs[i][row.Label(trial.WorkloadAxis)] = f.Change.shift
			}
		}
	}
	for _, workload := range groupBy(rows, func(r Row) string { return r.Label(trial.WorkloadAxis) }) {
		name := workload[0].Label(trial.WorkloadAxis)
		var have, lack bool
		for _, completed := range logs {
			_, ok := completed[name]
			have, lack = have || ok, lack || !ok && len(completed) > 0
		}
		if have && !lack {
			g.Workloads = append(g.Workloads, name)
		} else {
			g.LeftOut = append(g.LeftOut, name)
		}
	}
	for i, config := range configs {
		ratio := GeomeanRatio{Config: config[0].Without(across...)}
		if len(logs[i]) > 0 && len(g.Workloads) > 0 {
			sum := shift{bounded: true}
			for _, name := range g.Workloads {
				s := logs[i][name]
				sum = shift{centre: sum.centre + s.centre, low: sum.low + s.low, high: sum.high + s.high, bounded: sum.bounded && s.bounded}
			}
			mean := func(sum float64) *float64 { return new(math.Exp(sum / float64(len(g.Workloads)))) }
			if ratio.Ratio = mean(sum.centre); sum.bounded && !math.IsInf(*mean(sum.high), 0) {
				ratio.Low, ratio.High = mean(sum.low), mean(sum.high)
			}
		}
		g.Ratios = append(g.Ratios, ratio)
	}
	return g
}
