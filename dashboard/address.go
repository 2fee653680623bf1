package dashboard

import (
	"maps"
	"net/url"
	"slices"
	"strconv"

	"github.com/gin-gonic/gin"

	"github.com/gcfarm/gcfarm/internal/report"
	"github.com/gcfarm/gcfarm/internal/report/analysis"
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
