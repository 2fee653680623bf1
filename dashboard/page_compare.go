package dashboard

import (
	"cmp"
	"net/http"
	"slices"

	"github.com/gin-gonic/gin"

	"github.com/gcfarm/gcfarm/coordinator"
	"github.com/gcfarm/gcfarm/internal/report/analysis"
)

type comparePage struct {
	frame
	Menus         []menu
	Carried       []hidden
	Filters       filterBar
	Before, After coordinator.SweepStatus
	// Decision is nil until there are two sweeps to compare.
	Decision *analysis.Decision
	Table    comparisonTable
	Missing  []link
	Command  string
}

// comparePage compares two sweeps: by default the latest with the one before it.
func (s *server) comparePage(c *gin.Context) error {
	const offered, threshold = 100, 0.03
	a := addressOf(c, "/compare")
	page := comparePage{frame: frame{Title: "Compare sweeps", Section: "compare"}}
	list, err := s.farm.Sweeps("", offered)
	if err != nil {
		return err
	}
	if len(list.Sweeps) < 2 {
		return render(s, c, http.StatusOK, "compare", page)
	}
	after, metric, err := s.loadForMetric(cmp.Or(a.query.Get("after"), list.Sweeps[0].ID), a)
	if err != nil {
		return err
	}
	before, err := s.load(cmp.Or(a.query.Get("before"), predecessor(list.Sweeps, after.status)), metric)
	if err != nil {
		return err
	}
	a = a.with("before", before.status.ID).with("after", after.status.ID)
	page.Before, page.After = before.status, after.status
	page.Live = before.status.State == coordinator.Running || after.status.State == coordinator.Running
	page.Filters, page.Carried = newFilterBar(a, after.cells), a.carried("before", "after", "metric", "baseline")
	earlier, later := analysis.Filter(before.cells, page.Filters.selectors), analysis.Filter(after.cells, page.Filters.selectors)
	options := analysis.CompareOptions{Metrics: []analysis.Metric{metric}}
	// A baseline that the other sweep lacks is left from an earlier choice of sweeps.
	if baseline, err := analysis.ParseSelector(a.query.Get("baseline"), before.cells); err == nil {
		options.Baseline, earlier = baseline, withBaseline(before.cells, page.Filters.selectors, baseline)
	}
	baselines := baselineMenu(before.cells, analysis.Varying(slices.Concat(before.cells, after.cells)), options.Baseline)
	baselines.Groups = slices.Insert(baselines.Groups, 0, menuGroup{"Default", []menuItem{{Label: "the same cell"}}})
	page.Menus = []menu{
		sweepMenu("before", "Before", list.Sweeps, before.status), sweepMenu("after", "After", list.Sweeps, after.status),
		metricMenu("metric", after.samples, metric), baselines,
	}
	table := analysis.CompareSweeps(earlier, later, options)
	page.Table, page.Decision = newComparisonTable(a, table, after.status.ID, before.status.ID), analysis.Gate(table, threshold)
	if page.Live {
		page.Decision.Result, page.Decision.Reason = analysis.Undecided, "A sweep is still running; these are its trials so far."
	}
	for _, cell := range table.Missing[:min(len(table.Missing), rowsPerPage)] {
		page.Missing = append(page.Missing, cellLink(before.status.ID, cell, nil))
	}
	command := commandLine{"gcfarm", "gate", before.status.ID, after.status.ID}.flag("--metric", metric.Name)
	if options.Baseline != (analysis.Selector{}) {
		command = command.flag("--baseline", options.Baseline.String())
	}
	for _, selector := range page.Filters.selectors {
		command = command.flag("--where", selector.String())
	}
	page.Command = command.String()
	return render(s, c, http.StatusOK, "compare", page)
}

// predecessor picks, of at least two sweeps with the newest first, the last
// earlier run of a sweep, or else its nearest neighbour.
func predecessor(sweeps []coordinator.SweepStatus, of coordinator.SweepStatus) string {
	at := slices.IndexFunc(sweeps, func(s coordinator.SweepStatus) bool { return s.ID == of.ID })
	older := sweeps[at+1:]
	if len(older) == 0 {
		return sweeps[at-1].ID
	}
	return older[max(slices.IndexFunc(older, func(s coordinator.SweepStatus) bool { return s.Name == of.Name }), 0)].ID
}

func sweepMenu(name, label string, sweeps []coordinator.SweepStatus, chosen coordinator.SweepStatus) menu {
	if !slices.ContainsFunc(sweeps, func(s coordinator.SweepStatus) bool { return s.ID == chosen.ID }) {
		sweeps = append(slices.Clone(sweeps), chosen)
	}
	var items []menuItem
	for _, s := range sweeps {
		items = append(items, menuItem{s.ID, s.ID + " " + s.Name, s.ID == chosen.ID})
	}
	return menu{Name: name, Label: label, Groups: []menuGroup{{"Sweeps, newest first", items}}}
}
