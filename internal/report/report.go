// Package report answers the questions that users ask of a sweep. Each is one
// function from a source of trials and a query to an answer. The commands, the
// API and the pages only parse, call and print, so they cannot disagree.
package report

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/gcfarm/gcfarm/internal/report/analysis"
	"github.com/gcfarm/gcfarm/store/trial"
)

// Source is the trials of one sweep, so far.
type Source struct {
	Name string
	// Commit is the sweep's label of that name.
	Commit string
	// Partial says that the sweep still runs, or was stopped.
	Partial bool
	Cells   []*analysis.Cell
	// Detailed returns the cells with their counters. It must be set if Cells
	// have only briefs, and is called for just the metrics that need more.
	Detailed func() ([]*analysis.Cell, error)
}

// Finished reports whether the sweep has all its trials. No filter changes that.
func (s Source) Finished() bool {
	return !s.Partial && !slices.ContainsFunc(s.Cells, (*analysis.Cell).Unfinished)
}

// design returns the baseline that the sweep's file gave, and the threshold at which
// it repeated until decided. Every trial carries both, so that an export does too.
func (s Source) design() (baseline analysis.Selector, decide float64) {
	if len(s.Cells) == 0 {
		return baseline, 0
	}
	first := s.Cells[0].Trials[0]
	axis, value, _ := strings.Cut(first.Baseline, "=")
	return analysis.Selector{Axis: trial.Axis(axis), Value: value}, first.Decide
}

// Warnings returns what every answer from the source must carry.
func (s Source) Warnings() []analysis.Warning {
	if s.Finished() {
		return nil
	}
	return []analysis.Warning{{Code: "unfinished", Message: "sweep " + s.Name + " is unfinished; these are the trials so far"}}
}

// cells returns the cells with enough of each trial to give the metrics.
func (s Source) cells(metrics ...analysis.Metric) ([]*analysis.Cell, error) {
	if s.Detailed != nil && slices.ContainsFunc(metrics, func(m analysis.Metric) bool { return !m.InBrief() }) {
		return s.Detailed()
	}
	return s.Cells, nil
}

// Query is what a user asks, in the words of the commands' flags. What is empty
// has its default, and a question ignores what does not concern it.
type Query struct {
	// Against is an earlier sweep, which then holds the baselines.
	Against *Source
	// Where and Baseline are AXIS=VALUE.
	Where     []string
	Baseline  string
	Metrics   []string
	Threshold string
	RuleOut   string

	Require, Minimize, Prices []string
}

// QueryError says that the query is at fault, and not the source.
type QueryError struct {
	error
	// Flag names the part at fault, if one part is.
	Flag string
}

// Blames reports whether err is a QueryError about the flag.
func Blames(err error, flag string) bool {
	fault, ok := errors.AsType[QueryError](err)
	return ok && fault.Flag == flag
}

// blame makes a QueryError of any error but nil.
func blame(flag string, err error) error {
	if err == nil {
		return nil
	}
	return QueryError{err, flag}
}

// metrics returns the metrics that are asked for.
func (q Query) metrics() ([]analysis.Metric, error) {
	metrics, err := analysis.LookupMetrics(q.Metrics)
	return metrics, blame("metric", err)
}

// metric returns the first of them, or else the one that judges the cells.
func (q Query) metric(cells []*analysis.Cell) (analysis.Metric, error) {
	metrics, err := q.metrics()
	return append(metrics, analysis.Headline(cells))[0], err
}

// limits returns those of a gate. decide, unless 0, replaces the default threshold.
func (q Query) limits(decide float64) (limits analysis.Limits, err error) {
	if limits.Threshold = cmp.Or(decide, DefaultThreshold); q.Threshold != "" {
		limits.Threshold, err = analysis.ParsePercent("threshold", q.Threshold)
	}
	if limits.RuleOut = analysis.DefaultRuleOut(limits.Threshold); q.RuleOut != "" && err == nil {
		if limits.RuleOut, err = analysis.ParsePercent("rule-out", q.RuleOut); err == nil && limits.RuleOut == 0 {
			err = errors.New("no trials can rule out a worsening of 0%; give rule-out a larger one")
		}
	}
	return limits, blame("", err)
}

// tolerated returns the requirements of a comparison, which may bound only error_rate.
func (q Query) tolerated() (bounds []analysis.Requirement, err error) {
	for _, text := range q.Require {
		bound, err := analysis.ParseRequirement(text, nil)
		if err == nil && !bound.ToleratesErrors() {
			err = fmt.Errorf("a comparison takes only a bound such as 'error_rate<1%%'; ask recommend about %q", text)
		}
		if err != nil {
			return nil, blame("require", err)
		}
		bounds = append(bounds, bound)
	}
	return bounds, nil
}

// where reads the filters, which must leave some cell of the source.
func (q Query) where(s Source) (filters []analysis.Selector, err error) {
	known := s.Cells
	if q.Against != nil {
		known = slices.Concat(q.Against.Cells, known)
	}
	for _, text := range q.Where {
		filter, err := analysis.ParseSelector(text, known)
		if err != nil {
			return nil, blame("where", err)
		}
		filters = append(filters, filter)
	}
	if len(filters) > 0 && len(analysis.Filter(s.Cells, filters)) == 0 {
		err = fmt.Errorf("no cell of %s has %s", s.Name, strings.Join(q.Where, " and "))
	}
	return filters, blame("where", err)
}

// baseline finds the chosen baseline, or else within one sweep that of its file. It
// is zero if there is neither.
func (q Query) baseline(s Source) (baseline analysis.Selector, err error) {
	switch {
	case q.Baseline == "" && q.Against == nil:
		baseline, _ = s.design()
	case q.Baseline == "":
	case q.Against == nil:
		baseline, err = analysis.ParseSelector(q.Baseline, s.Cells)
	default:
		// An option that only the later sweep sets has its default in the earlier.
		baseline, err = analysis.ParseSelector(q.Baseline, slices.Concat(q.Against.Cells, s.Cells))
		if err != nil || len(analysis.Filter(q.Against.Cells, []analysis.Selector{baseline})) == 0 {
			baseline, err = analysis.ParseSelector(q.Baseline, q.Against.Cells)
		}
	}
	return baseline, blame("baseline", err)
}

// CheckBaseline says why the query's baseline, if it has one, cannot be used.
func CheckBaseline(s Source, q Query) error {
	_, err := q.baseline(s)
	return err
}

// Select returns the cells that the query's filters leave, with the metrics.
func Select(s Source, q Query, metrics ...analysis.Metric) ([]*analysis.Cell, error) {
	filters, err := q.where(s)
	if err != nil {
		return nil, err
	}
	cells, err := s.cells(metrics...)
	return analysis.Filter(cells, filters), err
}
