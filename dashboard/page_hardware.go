package dashboard

import (
	"maps"
	"net/http"
	"slices"
	"strings"

	"github.com/gin-gonic/gin"

	"github.com/gcfarm/gcfarm/internal/report"
	"github.com/gcfarm/gcfarm/internal/report/analysis"
	"github.com/gcfarm/gcfarm/store/trial"
)

type hardwarePage struct {
	sweepHead
	Filters       filterBar
	Metric        analysis.Metric
	Menus         []menu
	Carried       []hidden
	Classes       []hardwareClass
	Prices        priceForm
	Headings      []string
	Rows          []hardwareRow
	Pager         pager
	Reversals     []reversal
	MoreReversals link
	// Pairs counts the orders that were compared, and Unranked is what they leave out.
	Pairs        int
	Unranked     []unranked
	MoreUnranked link
	MoreClasses  int
	Problem      string
}

// hardwareClass is a class with the machines that stood for it.
type hardwareClass struct {
	Name     string
	Machines []trial.Machine
	Workers  []string
}

type hardwareRow struct {
	Labels  []link
	Entries []hardwareEntry
}

type hardwareEntry struct {
	Figure              figureText
	Verdict             verdictText
	Class, Stalls, Cost string
	Cheapest, Tainted   bool
}

type reversal struct {
	analysis.Reversal
	Place string
	Names [2]link
}

type unranked struct {
	analysis.Unranked
	Name  link
	Place string
}

func (s *server) hardwarePage(c *gin.Context) error {
	loaded, err := s.load(c.Request.Context(), c.Param("id"))
	if err != nil {
		return err
	}
	a := addressOf(c, sweepPath(loaded.status.ID)+"/hardware")
	page := hardwarePage{sweepHead: newSweepHead(loaded.status, a), Filters: newFilterBar(a, loaded.Cells), Prices: newPriceForm(a, loaded.Cells)}
	q := a.ask(page.Filters)
	if q.Prices, q.Baseline = page.Prices.texts(), ""; a.query.Get("class") != "" {
		q.Baseline = "hardware=" + a.query.Get("class")
	}
	cells, err := report.Select(loaded.Source, q)
	if err != nil {
		return render(s, c, http.StatusOK, "hardware", page) // nothing matches the filters
	}
	table, err := report.Hardware(loaded.Source, q)
	if report.Blames(err, "price") || report.Blames(err, "baseline") {
		page.Problem, q.Prices, q.Baseline = err.Error(), nil, ""
		table, err = report.Hardware(loaded.Source, q)
	}
	if err != nil {
		return err
	}
	page.Metric, page.MoreClasses = table.Metric, table.OmittedClasses
	var classes []menuItem
	for i, name := range table.Classes {
		class, err := s.describeClass(name, loaded.Cells)
		if err != nil {
			return err
		}
		page.Classes, classes = append(page.Classes, class), append(classes, menuItem{name, name, i == 0})
	}
	page.Menus = []menu{metricMenu("metric", loaded.samples, page.Metric), {Name: "class", Label: "Baseline class", Groups: []menuGroup{{"Classes", classes}}}}
	page.Carried = a.carried(append(page.Prices.names(), "metric", "class")...)

	fixed := append(analysis.Fixed(cells), trial.HardwareAxis)
	axes := slices.DeleteFunc([]trial.Axis{trial.WorkloadAxis, trial.CPUsAxis, trial.HeapAxis, trial.CollectorAxis, trial.BuildAxis},
		func(axis trial.Axis) bool { return axis != trial.CollectorAxis && slices.Contains(fixed, axis) })
	for _, axis := range axes {
		page.Headings = append(page.Headings, axisHeading(axis))
	}
	var rows []analysis.HardwareRow
	rows, page.Pager = paginate(a, table.Rows)
	for _, row := range rows {
		page.Rows = append(page.Rows, hardwareRow{axisLabels(row.Config, axes), hardwareEntries(loaded.status.ID, table, row)})
	}
	page.describeOrders(a, table)
	return render(s, c, http.StatusOK, "hardware", page)
}

func (page *hardwarePage) describeOrders(a address, table *analysis.HardwareTable) {
	const most = 8
	page.Pairs = table.Pairs
	var gaps []analysis.Unranked
	gaps, page.MoreUnranked = abridge(a, "unranked", table.Unranked, most)
	for _, u := range gaps {
		view := unranked{u, link{Label: u.Config.Label(trial.CollectorAxis), Collector: u.Config.Collector}, u.Config.Without(trial.CollectorAxis).String()}
		if u.Cell != nil {
			view.Name.Href = cellPath(page.Sweep.ID, u.Cell)
		}
		page.Unranked = append(page.Unranked, view)
	}
	var reversals []analysis.Reversal
	reversals, page.MoreReversals = abridge(a, "reversals", table.Reversals, most)
	for _, r := range reversals {
		view := reversal{Reversal: r, Place: r.Where.String()}
		for i, config := range r.Collectors {
			view.Names[i] = link{Label: config.Label(trial.CollectorAxis), Collector: config.Collector}
		}
		page.Reversals = append(page.Reversals, view)
	}
}

// describeClass reads the machine from one ok trial of each worker.
func (s *server) describeClass(name string, cells []*analysis.Cell) (hardwareClass, error) {
	trialOf := map[string]string{}
	for _, c := range analysis.Filter(cells, []analysis.Selector{{Axis: trial.HardwareAxis, Value: name}}) {
		for _, r := range c.Trials {
			if r.Status == trial.OK {
				trialOf[r.Worker] = r.ID
			}
		}
	}
	records, err := s.farm.SummariesOf(slices.Sorted(maps.Values(trialOf)))
	class := hardwareClass{Name: name}
	for _, r := range records {
		if r.Machine != nil && !slices.Contains(class.Machines, *r.Machine) {
			class.Machines = append(class.Machines, *r.Machine)
		}
		if r.Worker != "" {
			class.Workers = append(class.Workers, r.Worker)
		}
	}
	slices.Sort(class.Workers)
	return class, err
}

func hardwareEntries(sweep string, t *analysis.HardwareTable, row analysis.HardwareRow) []hardwareEntry {
	entries := make([]hardwareEntry, len(row.Entries))
	for i, e := range row.Entries {
		entry := &entries[i]
		entry.Class, entry.Figure, entry.Stalls = t.Classes[i], textOf(t.Metric, e.Estimate), stallsText(e.Stalls)
		if e.Cell == nil {
			entry.Verdict = verdictText{Words: e.Gap(), Class: "none"}
			continue
		}
		entry.Figure.Href, entry.Tainted = cellPath(sweep, e.Cell), len(e.Cell.Warnings) > 0
		switch {
		case e.Change != nil:
			entry.Verdict = verdictOf(e.Change)
		case !e.Cell.Completed() || e.Flaw != "":
			entry.Verdict = verdictText{Words: e.Gap(), Class: "failed", Evidence: e.Cell.Error}
		default:
			entry.Verdict = verdictText{Words: e.Gap(), Class: "none"}
		}
		if e.Cost.N > 0 {
			entry.Cost, entry.Cheapest = analysis.Money.Format(e.Cost.Median)+" "+e.CostBasis, e.Cheapest
		}
	}
	return entries
}

// stallsText words the stalls that stand beside a figure of pauses, if any do.
func stallsText(e analysis.Estimate) string {
	if e.N == 0 {
		return ""
	}
	return "stalls " + analysis.Nanoseconds.FormatMedian(e)
}

// priceForm has two fields for each hardware class.
type priceForm []classPrice

type classPrice struct{ Class, CPU, GiB string }

func newPriceForm(a address, cells []*analysis.Cell) priceForm {
	var form priceForm
	for _, class := range analysis.Values(cells, trial.HardwareAxis) {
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
		parts := slices.DeleteFunc([]string{"cpu=" + p.CPU, "gib=" + p.GiB}, func(part string) bool { return part == "cpu=" || part == "gib=" })
		if len(parts) > 0 {
			texts = append(texts, p.Class+":"+strings.Join(parts, ","))
		}
	}
	return texts
}
