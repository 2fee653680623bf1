// Package report answers the questions that users ask of a sweep. Each is one
// function from a source of trials and a query to an answer. The commands, the
// API and the pages only parse, call and print, so they cannot disagree.
package report

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/gcfarm/gcfarm/internal/report/analysis"
)

// Source is the trials of one sweep, so far.
type Source struct {
	Name string
	// Partial says that the sweep still runs, or was stopped.
	Partial bool
	Cells   []*analysis.Cell
	// Detailed returns the cells with their counters. It must be set if Cells
	// have only briefs, and is called for just the metrics that need more.
	Detailed func() ([]*analysis.Cell, error)
}

// Finished reports whether the sweep has all its trials. No filter changes that.
func (s Source) Finished() bool {
	return !s.Partial && !slices.ContainsFunc(s.Cells, (*analysis.Cell).WasCancelled)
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

// metrics returns the metrics that get verdicts: at least one.
func (q Query) metrics() ([]analysis.Metric, error) {
	if len(q.Metrics) == 0 {
		q.Metrics = []string{"wall"}
	}
	metrics, err := analysis.LookupMetrics(q.Metrics)
	return metrics, blame("metric", err)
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

// baseline finds the chosen baseline in a source. It is zero if none was chosen.
func (q Query) baseline(s Source) (baseline analysis.Selector, err error) {
	if q.Baseline != "" {
		baseline, err = analysis.ParseSelector(q.Baseline, s.Cells)
	}
	return baseline, blame("baseline", err)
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
