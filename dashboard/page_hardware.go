package dashboard

import (
	"cmp"
	"net/http"
	"slices"
	"strings"

	"github.com/gin-gonic/gin"

	"github.com/gcfarm/gcfarm/internal/analysis"
)

type hardwarePage struct {
	sweepHead
	Filters      filterBar
	Metric       analysis.Metric
	Menus        []menu
	Carried      []hidden
	Classes      []analysis.Class
	Prices       priceForm
	Headings     []string
	Rows         []hardwareRow
	Pager        pager
	Reversals    []reversal
	MoreReversal int
	Problem      string
}

type hardwareRow struct {
	Labels  []link
	Entries []hardwareEntry
}

type hardwareEntry struct {
	Figure  figureText
	Verdict verdictText
	Cost    string
	// Cheapest marks the class on which the configuration costs least.
	Cheapest, Tainted bool
}

type reversal struct {
	analysis.Reversal
	Place string
	Names [2]link
}

func (s *server) hardwarePage(c *gin.Context) error {
	loaded, metric, err := s.loadForMetric(c.Param("id"), addressOf(c, ""))
	if err != nil {
		return err
	}
	a := addressOf(c, sweepPath(loaded.status.ID)+"/hardware")
	page := hardwarePage{sweepHead: newSweepHead(loaded.status, a), Filters: newFilterBar(a, loaded.cells), Prices: newPriceForm(a, loaded.cells)}
	page.Metric = metric
	prices, err := analysis.ParsePrices(page.Prices.texts(), loaded.cells)
	if err != nil {
		page.Problem = err.Error()
	}
	cells := analysis.Filter(loaded.cells, page.Filters.selectors)
	table := analysis.AcrossHardware(cells, page.Metric, a.query.Get("class"), prices)
	page.Classes = table.Classes
	var classes []menuItem
	for i, class := range table.Classes {
		classes = append(classes, menuItem{class.Name, class.Name, i == 0})
	}
	page.Menus = []menu{metricMenu("metric", loaded.samples, metric), {Name: "class", Label: "Baseline class", Groups: []menuGroup{{"Classes", classes}}}}
	page.Carried = a.carried(append(page.Prices.names(), "metric", "class")...)

	fixed := append(analysis.Fixed(cells), analysis.Hardware)
	axes := slices.DeleteFunc([]analysis.Axis{analysis.Workload, analysis.CPUs, analysis.Heap, analysis.Collector, analysis.Build},
		func(axis analysis.Axis) bool { return axis != analysis.Collector && slices.Contains(fixed, axis) })
	for _, axis := range axes {
		page.Headings = append(page.Headings, axisHeading(axis))
	}
	var rows []analysis.HardwareRow
	rows, page.Pager = paginate(a, table.Rows)
	for _, row := range rows {
		page.Rows = append(page.Rows, hardwareRow{axisLabels(row.Config, axes), hardwareEntries(loaded.status.ID, page.Metric, row)})
	}
	const most = 20
	page.MoreReversal = max(len(table.Reversals)-most, 0)
	for _, r := range table.Reversals[:min(len(table.Reversals), most)] {
		view := reversal{Reversal: r, Place: r.Where.String()}
		for i, config := range r.Collectors {
			view.Names[i] = link{Label: config.Label(analysis.Collector), Collector: config.Collector}
		}
		page.Reversals = append(page.Reversals, view)
	}
	return render(s, c, http.StatusOK, "hardware", page)
}

func hardwareEntries(sweep string, m analysis.Metric, row analysis.HardwareRow) []hardwareEntry {
	entries := make([]hardwareEntry, len(row.Entries))
	var priced []int
	for i, e := range row.Entries {
		entry := &entries[i]
		entry.Figure = textOf(m, e.Estimate)
		if e.Cell == nil {
			entry.Verdict = verdictText{Words: "not run", Class: "none"}
			continue
		}
		entry.Figure.Href, entry.Tainted = cellPath(sweep, e.Cell), len(e.Cell.Warnings) > 0
		switch {
		case e.Change != nil:
			entry.Verdict = verdictOf(e.Change)
		case !e.Cell.Completed():
			entry.Verdict = verdictText{Words: e.Cell.Outcome(), Class: "failed", Evidence: e.Cell.Error}
		}
		if e.Cost.N > 0 && e.Cell.Completed() {
			entry.Cost, priced = analysis.Money.Format(e.Cost.Median), append(priced, i)
		}
	}
	if len(priced) > 1 {
		least := slices.MinFunc(priced, func(a, b int) int { return cmp.Compare(row.Entries[a].Cost.Median, row.Entries[b].Cost.Median) })
		entries[least].Cheapest = true
	}
	return entries
}

// priceForm has two fields for each hardware class.
type priceForm []classPrice

type classPrice struct{ Class, CPU, GiB string }

func newPriceForm(a address, cells []*analysis.Cell) priceForm {
	var form priceForm
	for _, class := range analysis.Values(cells, analysis.Hardware) {
		form = append(form, classPrice{class, strings.TrimSpace(a.query.Get("cpu." + class)), strings.TrimSpace(a.query.Get("gib." + class))})
	}
	return form
}

func (f priceForm) names() []string {
	var names []string
	for _, p := range f {
		names = append(names, "cpu."+p.Class, "gib."+p.Class)
	}
	return names
}

// texts returns the prices that were given, as --price takes them.
func (f priceForm) texts() []string {
	var texts []string
	for _, p := range f {
		if p.CPU != "" || p.GiB != "" {
			texts = append(texts, p.Class+":cpu="+cmp.Or(p.CPU, "0")+",gib="+cmp.Or(p.GiB, "0"))
		}
	}
	return texts
}
