package dashboard

import (
	"maps"
	"net/url"
	"slices"

	"github.com/gcfarm/gcfarm/internal/report/analysis"
	"github.com/gcfarm/gcfarm/store/trial"
)

// filterBar offers each value of each axis that varies.
type filterBar struct {
	Rows []filterRow
	// Clear is empty if nothing is filtered.
	Clear string

	where []string
}

type filterRow struct {
	Name  string
	Links []link
}

// newFilterBar reads the filters, which are parameters named after axes.
func newFilterBar(a address, cells []*analysis.Cell) filterBar {
	var bar filterBar
	a = a.with(pageParam).respelled(cells)
	cleared := a
	for _, axis := range analysis.Axes(cells) {
		for _, value := range a.query[string(axis)] {
			bar.where = append(bar.where, string(axis)+"="+value)
			cleared = cleared.with(string(axis))
			bar.Clear = cleared.String()
		}
	}
	for _, axis := range offeredAxes(cells) {
		row, chosen := filterRow{Name: axis.Name()}, a.query[string(axis)]
		for _, value := range analysis.Values(cells, axis) {
			l := link{ID: "filter-" + url.QueryEscape(string(axis)+"-"+value), Label: value, Current: slices.Contains(chosen, value)}
			others := slices.DeleteFunc(slices.Clone(chosen), func(v string) bool { return v == value })
			if !l.Current {
				others = append(others, value)
			}
			if l.Href = a.with(string(axis), others...).String(); axis == trial.CollectorAxis {
				l.Collector = value
			}
			row.Links = append(row.Links, l)
		}
		bar.Rows = append(bar.Rows, row)
	}
	return bar
}

// respelled writes the filters as the cells do, from any spelling that --where takes.
// A value that no cell has stays, and so matches nothing.
func (a address) respelled(cells []*analysis.Cell) address {
	// A program's parameter of one of these names goes by params.NAME.
	taken := []string{"after", "baseline", "before", "chart", "class", "metric", "minimize", "require", "sort", "x", "y"}
	query := url.Values{}
	for _, name := range slices.Sorted(maps.Keys(a.query)) {
		axis, err := analysis.ParseAxis(name, cells)
		if err != nil || slices.Contains(taken, name) {
			query[name] = a.query[name]
			continue
		}
		for _, value := range a.query[name] {
			if filter, err := analysis.ParseSelector(string(axis)+"="+value, cells); err == nil {
				value = filter.Value
			}
			if value != "" && !slices.Contains(query[string(axis)], value) {
				query.Add(string(axis), value)
			}
		}
	}
	return address{a.path, query}
}

// offeredAxes returns the axes that vary, the workload first. It leaves out the
// settings that have one value wherever they are set, such as a workload's size.
func offeredAxes(cells []*analysis.Cell) []trial.Axis {
	axes := slices.DeleteFunc(analysis.Varying(cells), func(axis trial.Axis) bool {
		return axis.Owner() != "" && len(analysis.Values(analysis.OnAxis(cells, axis), axis)) < 2
	})
	if last := len(axes) - 1; last > 0 && axes[last] == trial.WorkloadAxis {
		axes = slices.Insert(axes[:last], 0, trial.WorkloadAxis)
	}
	return axes
}
