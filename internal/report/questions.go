package report

import (
	"cmp"
	"errors"
	"slices"

	"github.com/gcfarm/gcfarm/internal/report/analysis"
	"github.com/gcfarm/gcfarm/store/trial"
)

// DefaultThreshold is the worsening that a gate tolerates, unless the sweep
// repeated until it could decide another.
const DefaultThreshold = 0.03

// Compare compares each cell with its baseline, in the same sweep or in q.Against.
func Compare(s Source, q Query) (*analysis.Table, error) {
	metrics, metricErr := q.metrics()
	where, whereErr := q.where(s)
	baseline, baselineErr := q.baseline(s)
	tolerated, requireErr := q.tolerated()
	if err := cmp.Or(metricErr, whereErr, baselineErr, requireErr); err != nil {
		return nil, err
	}
	cells, err := s.cells(metrics...)
	if err != nil {
		return nil, err
	}
	options := analysis.CompareOptions{Baseline: baseline, Where: where, Metrics: metrics, Tolerate: tolerated}
	if q.Against == nil {
		t := analysis.Compare(cells, options)
		t.Warnings = append(s.Warnings(), t.Warnings...)
		return t, nil
	}
	earlier, err := q.Against.cells(metrics...)
	if err != nil {
		return nil, err
	}
	t := analysis.CompareSweeps(earlier, cells, options)
	t.Warnings = slices.Compact(slices.Concat(q.Against.Warnings(), s.Warnings(), t.Warnings))
	return t, nil
}

// Gate says whether the table of Compare shows a regression or rules one out. The
// decision has no table if the query names cells that an unfinished sweep has yet to run.
func Gate(s Source, q Query) (*analysis.Decision, error) {
	d, err := Undecided(q, "")
	if err != nil {
		return nil, err
	}
	if q.Against == nil {
		own, decide := s.design()
		if q.Baseline == "" && own.Value == "" && len(s.Cells) > 0 {
			return nil, blame("", errors.New("gate needs a second sweep, or a baseline such as build=base"))
		}
		d.Limits, _ = q.limits(decide) // Undecided has checked them
	}
	table, err := Compare(s, q)
	if err == nil {
		d = analysis.Gate(table, d.Limits)
	} else if !errors.As(err, new(QueryError)) {
		return nil, err
	}
	for _, side := range []*Source{cmp.Or(q.Against, &s), &s} {
		switch {
		case !side.Finished():
			d.Result, d.Reason, d.RepeatsNeeded = analysis.Undecided, "Sweep "+side.Name+" is unfinished.", 0
			return d, nil
		case len(side.Cells) == 0:
			return Undecided(q, "Sweep "+side.Name+" has no finished trials.")
		}
	}
	return d, err
}

// Undecided is the answer of a gate that has no trials to go by, unless the
// query is wrong whatever the trials are.
func Undecided(q Query, reason string) (*analysis.Decision, error) {
	_, metricErr := q.metrics()
	_, requireErr := q.tolerated()
	limits, err := q.limits(0)
	return analysis.Undecidable(reason, limits), cmp.Or(metricErr, requireErr, err)
}

// Recommend names the best configurations that meet the query's requirements.
func Recommend(s Source, q Query) (*analysis.Recommendation, error) {
	options, err := analysis.ParseRecommendOptions(q.Require, q.Minimize, q.Prices, s.Cells)
	if err != nil {
		return nil, blame("", err)
	}
	cells, err := Select(s, q, options.Metrics()...)
	if err != nil {
		return nil, err
	}
	r := analysis.Recommend(cells, options)
	r.Warnings = append(s.Warnings(), r.Warnings...)
	return r, nil
}

// Findings names the best configurations for throughput, latency and memory.
func Findings(s Source, q Query) ([]analysis.Findings, error) {
	cells, err := Select(s, q)
	classes := analysis.Find(cells)
	for i := range classes {
		classes[i].Warnings = s.Warnings()
	}
	return classes, err
}

// Hardware sets the first metric of the same cells side by side by hardware
// class. A baseline must be a class.
func Hardware(s Source, q Query) (*analysis.HardwareTable, error) {
	q.Against = nil
	where, whereErr := q.where(s)
	metric, metricErr := q.metric(analysis.Filter(s.Cells, where))
	baseline, baselineErr := q.baseline(s)
	prices, priceErr := analysis.ParsePrices(q.Prices, s.Cells)
	if err := cmp.Or(metricErr, whereErr, baselineErr, blame("price", priceErr)); err != nil {
		return nil, err
	}
	if baseline.Axis != trial.HardwareAxis {
		if q.Baseline != "" {
			return nil, blame("baseline", errors.New("the baseline of hardware classes is hardware=CLASS"))
		}
		baseline = analysis.Selector{}
	}
	if slices.ContainsFunc(where, func(f analysis.Selector) bool { return f.Axis == baseline.Axis }) {
		where = append(where, baseline)
	}
	cells, err := s.cells(metric)
	t := analysis.AcrossHardware(analysis.Filter(cells, where), metric, baseline.Value, prices)
	t.Warnings = s.Warnings()
	return t, err
}

// History follows the first metric through sources that each hold one cell's
// builds, oldest first.
func History(sources []Source, q Query) (*analysis.Trend, error) {
	var all []*analysis.Cell
	var runs []analysis.Run
	for _, s := range sources {
		for _, c := range s.Cells {
			all, runs = append(all, c), append(runs, analysis.Run{Sweep: s.Name, Commit: s.Commit, Finished: s.Finished(), Cell: c})
		}
	}
	metric, metricErr := q.metric(all)
	limits, limitsErr := q.limits(0)
	if err := cmp.Or(metricErr, limitsErr); err != nil {
		return nil, err
	}
	return analysis.Follow(runs, metric, limits.Threshold), nil
}
