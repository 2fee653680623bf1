package dashboard

import (
	"cmp"
	"net/http"
	"slices"

	"github.com/gin-gonic/gin"

	"github.com/gcfarm/gcfarm/coordinator"
	"github.com/gcfarm/gcfarm/internal/report"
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
	const offered = 100
	a := addressOf(c, "/compare")
	page := comparePage{frame: frame{Title: "Compare sweeps", Section: "compare"}}
	list, err := s.farm.Sweeps("", offered)
	if err != nil {
		return err
	}
	if len(list.Sweeps) < 2 {
		return render(s, c, http.StatusOK, "compare", page)
	}
	after, err := s.load(c.Request.Context(), cmp.Or(a.query.Get("after"), list.Sweeps[0].ID))
	if err != nil {
		return err
	}
	before, err := s.load(c.Request.Context(), cmp.Or(a.query.Get("before"), predecessor(list.Sweeps, after.status)))
	if err != nil {
		return err
	}
	a = a.with("before", before.status.ID).with("after", after.status.ID)
	page.Before, page.After = before.status, after.status
	page.Live = before.status.State == coordinator.Running || after.status.State == coordinator.Running
	page.Filters, page.Carried = newFilterBar(a, after.Cells), a.carried("before", "after", "metric", "baseline")
	q := a.ask(page.Filters)
	q.Against = &before.Source
	page.Decision, err = report.Gate(after.Source, q)
	if q.Baseline != "" && (err != nil || page.Decision.Table == nil) {
		// A baseline that the other sweep lacks is left from an earlier choice of sweeps.
		q.Baseline = ""
		page.Decision, err = report.Gate(after.Source, q)
	}
	if report.Blames(err, "where") {
		page.Decision, err = report.Undecided(q, "Nothing matches the filters: "+err.Error())
	}
	if err != nil {
		return err
	}
	page.Menus = []menu{sweepMenu("before", "Before", list.Sweeps, before.status), sweepMenu("after", "After", list.Sweeps, after.status)}
	page.Command = commandLine{"gcfarm", "gate", before.Name, after.Name}.asking(q).String()
	if table := page.Decision.Table; table != nil {
		baselines := baselineMenu(before.Cells, analysis.Varying(slices.Concat(before.Cells, after.Cells)), table.Baseline, "the same cell")
		page.Menus = append(page.Menus, judgedMenu(after.samples, table, q), baselines)
		page.Table = newComparisonTable(a, table, after.Name, before.Name)
		for _, cell := range table.Missing[:min(len(table.Missing), rowsPerPage)] {
			page.Missing = append(page.Missing, cellLink(before.Name, cell, nil))
		}
	}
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
