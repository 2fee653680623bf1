package dashboard

import (
	"maps"
	"net/url"
	"slices"
	"strconv"

	"github.com/gin-gonic/gin"

	"github.com/gcfarm/gcfarm/internal/report"
	"github.com/gcfarm/gcfarm/internal/report/analysis"
	"github.com/gcfarm/gcfarm/store/trial"
)

// address is a page's path and query. All that a user chose lives there, so any
// view can be bookmarked or sent to a colleague.
type address struct {
	path  string
	query url.Values
}

func addressOf(c *gin.Context, path string) address { return address{path, c.Request.URL.Query()} }

func (a address) String() string {
	if len(a.query) == 0 {
		return a.path
	}
	return a.path + "?" + a.query.Encode()
}

// with sets a parameter, or with no values removes it.
func (a address) with(name string, values ...string) address {
	a.query = maps.Clone(a.query)
	if a.query == nil {
		a.query = url.Values{}
	}
	if a.query[name] = values; len(values) == 0 {
		delete(a.query, name)
	}
	return a
}

func (a address) at(path string) address { return address{path, a.query} }

// hidden is a parameter that a form carries along.
type hidden struct{ Name, Value string }

// carried returns the parameters other than those that a form sets itself.
func (a address) carried(own ...string) []hidden {
	var fields []hidden
	for _, name := range slices.Sorted(maps.Keys(a.query)) {
		for _, value := range a.query[name] {
			if !slices.Contains(own, name) && name != pageParam {
				fields = append(fields, hidden{name, value})
			}
		}
	}
	return fields
}

func sweepPath(id string) string { return "/sweeps/" + url.PathEscape(id) }

func cellPath(sweep string, c *analysis.Cell) string {
	return sweepPath(sweep) + "/cells/" + analysis.ID(c.Cell)
}

// link is a choice that is made by following it.
type link struct {
	ID, Label, Href string
	Current         bool
	// Collector, if set, puts that collector's colour before the label.
	Collector string
}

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
	a = a.with(pageParam)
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

const (
	pageParam   = "page"
	rowsPerPage = 150
)

// pager leads through the pages of a long table.
type pager struct {
	From, To, Total int
	Previous, Next  string
}

// paginate returns the rows of the page that the address asks for.
func paginate[T any](a address, rows []T) ([]T, pager) {
	last := max(1, (len(rows)+rowsPerPage-1)/rowsPerPage)
	page, _ := strconv.Atoi(a.query.Get(pageParam)) // anything else means the first
	page = min(max(page, 1), last)
	p := pager{From: (page-1)*rowsPerPage + 1, To: min(page*rowsPerPage, len(rows)), Total: len(rows)}
	if page > 1 {
		p.Previous = a.with(pageParam, strconv.Itoa(page-1)).String()
	}
	if page < last {
		p.Next = a.with(pageParam, strconv.Itoa(page+1)).String()
	}
	return rows[p.From-1 : p.To], p
}

// menu is a select element.
type menu struct {
	Name, Label string
	Groups      []menuGroup
}

type menuGroup struct {
	Label string
	Items []menuItem
}

type menuItem struct {
	Value, Label string
	Selected     bool
}

// metricMenu offers the metrics and counters that the cells have.
func metricMenu(name string, cells []*analysis.Cell, chosen analysis.Metric) menu {
	metrics, counters := analysis.Measured(cells)
	if !chosen.In(cells) {
		metrics = append(metrics, chosen)
	}
	m := menu{Name: name, Label: "Metric", Groups: []menuGroup{{Label: "Metrics"}, {Label: "Counters"}}}
	for i, group := range [][]analysis.Metric{metrics, counters} {
		for _, metric := range group {
			m.Groups[i].Items = append(m.Groups[i].Items, menuItem{metric.Name, metric.Title, metric.Name == chosen.Name})
		}
	}
	return m
}

// ask returns the query that a page's address and filters make.
func (a address) ask(filters filterBar) report.Query {
	q := report.Query{Where: filters.where, Baseline: a.query.Get("baseline")}
	if metric := a.query.Get("metric"); metric != "" {
		q.Metrics = []string{metric}
	}
	return q
}
