package dashboard

import (
	"cmp"
	"net/http"
	"slices"
	"strings"

	"github.com/gin-gonic/gin"

	"github.com/gcfarm/gcfarm/coordinator"
	"github.com/gcfarm/gcfarm/internal/report"
	"github.com/gcfarm/gcfarm/internal/report/analysis"
	"github.com/gcfarm/gcfarm/store/trial"
)

type comparePage struct {
	frame
	Menus         []menu
	Carried       []hidden
	Filters       filterBar
	Before, After side
	// Decision is nil until there are two sweeps to compare.
	Decision *analysis.Decision
	Alerts   []alert
	// Regressions are the first of the decision's; the table begins with them all.
	// If it has none, the one line is what came nearest.
	Regressions     []regressionLine
	MoreRegressions link
	Table           comparisonTable
	Missing         []link
	MoreMissing     link
	AllMissing      bool
	Command         string
}

// side is one of the two sweeps.
type side struct{ coordinator.SweepStatus }

// Commit returns the sweep's commit, if it names one.
func (s side) Commit() string { return analysis.ShortCommit(s.Labels[commitLabel]) }

type regressionLine struct {
	link
	// What is the fault, or the metric with its two figures.
	What    string
	Verdict verdictText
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
	page.Before, page.After = side{before.status}, side{after.status}
	page.Live = before.status.State == coordinator.Running || after.status.State == coordinator.Running
	page.Filters, page.Carried = newFilterBar(a, after.Cells), a.carried("before", "after", "metric", "baseline")
	q := a.ask(page.Filters)
	q.Against = &before.Source
	if err := report.CheckBaseline(after.Source, q); err != nil {
		// It may be left from an earlier choice of sweeps.
		page.Alerts, q.Baseline = []alert{unusedBaseline(err)}, ""
	}
	page.Decision, err = report.Gate(after.Source, q)
	if report.Blames(err, "where") {
		page.Decision, err = report.Undecided(q, "Nothing matches the filters: "+err.Error())
	}
	if err != nil {
		return err
	}
	page.Menus = []menu{sweepMenu("before", "Before", list.Sweeps, before.status), sweepMenu("after", "After", list.Sweeps, after.status)}
	page.Command = commandLine{"gcfarm", "gate", before.Name, after.Name}.asking(q).on(c).String()
	if table := page.Decision.Table; table != nil {
		baselines := baselineMenu(before.Cells, analysis.Axes(slices.Concat(before.Cells, after.Cells)), table.Baseline, "the same cell")
		page.Menus = append(page.Menus, judgedMenu(after.samples, table, q), baselines)
		page.Table = newComparisonTable(a, table, after.Name, &gated{page.Decision, before.Name})
		page.Regressions, page.MoreRegressions = regressionLines(a, page.Decision, after.Name)
		var missing []*analysis.Cell
		missing, page.MoreMissing = abridge(a, "missing", table.Missing, rowsPerPage)
		page.AllMissing = a.showsAll("missing")
		for _, cell := range missing {
			page.Missing = append(page.Missing, cellLink(before.Name, cell, nil))
		}
	}
	return render(s, c, http.StatusOK, "compare", page)
}

func regressionLines(a address, d *analysis.Decision, sweep string) (lines []regressionLine, more link) {
	fixed := slices.DeleteFunc(analysis.Fixed(d.Table.Cells()), func(axis trial.Axis) bool { return axis == trial.CollectorAxis })
	regressions, more := abridge(a, "decision", d.Regressions, 5)
	if nearest := d.Nearest(); len(regressions) == 0 && nearest != nil {
		regressions = []analysis.Regression{*nearest}
	}
	for _, r := range regressions {
		line := regressionLine{link: cellLink(sweep, r.Cell, fixed), What: r.Fault}
		if r.Change != nil {
			m := d.Table.Metrics[slices.IndexFunc(d.Table.Metrics, func(m analysis.Metric) bool { return m.Name == r.Metric })]
			line.What, line.Verdict = m.Title+" from "+m.Unit.FormatMedian(r.Change.Base)+" to "+m.Unit.FormatMedian(r.Estimate), verdictOf(r.Change)
		}
		lines = append(lines, line)
	}
	return lines, more
}

// gated is a gate's decision against an earlier sweep, which holds the baselines.
type gated struct {
	*analysis.Decision
	earlier string
}

// reword keeps the colour of alarm for what the gate counts as a regression.
func (g *gated) reword(v verdictText, r analysis.Row, f analysis.Figure) verdictText {
	switch {
	case f.Regression && f.Change != nil:
		v.Words += ": a regression"
	case f.Regression:
		v.Words, v.Class = v.Words+": a regression", "failed"
	case f.Open:
		v.Words, v.Class = "undecided: "+v.Words, "open"
	case v.Class == string(analysis.Worse):
		v.Words, v.Class = "worse, within the threshold", "none"
	case v.Class == "failed" && r.Base != nil:
		v.Words, v.Class = v.Words+"; before: "+r.Base.Outcome(), "none"
	case v.Class == "failed":
		v.Words, v.Class = v.Words+"; no baseline", "none"
	}
	return v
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
		// A long name would push what follows it out of sight.
		parts := []string{s.CreatedAt.UTC().Format(dateLayout), side{s}.Commit(), s.Name, s.ID}
		items = append(items, menuItem{s.ID, strings.Join(slices.DeleteFunc(parts, func(p string) bool { return p == "" }), " · "), s.ID == chosen.ID})
	}
	return menu{Name: name, Label: label, Groups: []menuGroup{{"Sweeps, newest first", items}}}
}
