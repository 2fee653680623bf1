package dashboard

import (
	"crypto/rand"
	"net/http"
	"net/url"
	"slices"

	"github.com/gin-gonic/gin"

	"github.com/gcfarm/gcfarm/coordinator"
	"github.com/gcfarm/gcfarm/internal/report"
	"github.com/gcfarm/gcfarm/internal/report/analysis"
	"github.com/gcfarm/gcfarm/store/trial"
)

// sweepHead is the top of each page of one sweep.
type sweepHead struct {
	frame
	// Tuning is the page of the tuning that the sweep is part of, if any.
	Tuning string
	Sweep  coordinator.SweepStatus
	Path   string
	Tabs   []link
	// Key makes a double click on "Run again" one sweep.
	Key string
}

func newSweepHead(status coordinator.SweepStatus, a address) sweepHead {
	head := sweepHead{
		frame: frame{Title: sweepName(status), Section: "sweeps", Live: status.State == coordinator.Running},
		Sweep: status, Path: sweepPath(status.ID), Key: rand.Text(),
	}
	for _, tab := range [][2]string{{"Results", ""}, {"Across hardware", "/hardware"}, {"Recommend", "/recommend"}} {
		path := head.Path + tab[1]
		head.Tabs = append(head.Tabs, link{Label: tab[0], Href: a.at(path).with(pageParam).String(), Current: a.path == path})
	}
	if id := tuningOf(status); id != "" {
		head.Tuning = tuningPath(id)
	}
	return head
}

type sweepPage struct {
	sweepHead
	Runtimes []string
	Findings []findingsBox
	Alerts   []alert
	Filters  filterBar
	// HasTrials and HasMatches tell the two ways of being empty apart.
	HasTrials, HasMatches bool
	Baseline, Metric      menu
	Carried               []hidden
	Table                 comparisonTable
	Charts                gallery
}

func (s *server) sweepPage(c *gin.Context) error {
	loaded, err := s.load(c.Request.Context(), c.Param("id"))
	if err != nil {
		return err
	}
	findings, err := report.Findings(loaded.Source, report.Query{})
	if err != nil {
		return err
	}
	id, all := loaded.status.ID, loaded.Cells
	a := addressOf(c, sweepPath(id))
	page := sweepPage{
		sweepHead: newSweepHead(loaded.status, a), HasTrials: len(all) > 0, Runtimes: analysis.RuntimesOf(all),
		Findings: findingsBoxes(a, id, all, findings), Alerts: alerts(a, loaded), Filters: newFilterBar(a, all),
		Carried: a.carried("baseline", "metric"),
	}
	q := a.ask(page.Filters)
	shown, err := report.Select(loaded.Source, q)
	if page.HasMatches = err == nil && len(shown) > 0; !page.HasMatches {
		return render(s, c, http.StatusOK, "sweep", page)
	}
	table, err := report.Compare(loaded.Source, q)
	if report.Blames(err, "baseline") {
		// The cell may simply not have a trial yet, so this is no failure.
		page.Alerts = append(page.Alerts, unusedBaseline(err))
		q.Baseline = ""
		table, err = report.Compare(loaded.Source, q)
	}
	if err != nil {
		return err
	}
	page.Table = newComparisonTable(a, table, id, nil)
	var unset string
	if table.Baseline.Axis == "" {
		unset = "none"
	}
	page.Baseline, page.Metric = baselineMenu(all, analysis.Swept(all), table.Baseline, unset), judgedMenu(loaded.samples, table, q)
	if page.Charts, err = s.newGallery(a, loaded, shown); err != nil {
		return err
	}
	return render(s, c, http.StatusOK, "sweep", page)
}

// alert is a failure or a warning.
type alert struct {
	Class, Title, Detail string
	// The rest is set if it is about some cells.
	ID    string
	Cells []link
	More  link
	Open  bool
}

func unusedBaseline(why error) alert {
	return alert{Class: "warning", Title: "The baseline in the address was not used", Detail: why.Error()}
}

func alerts(at address, loaded *loadedSweep) []alert {
	var all []alert
	for _, w := range loaded.status.Warnings {
		all = append(all, alert{Class: "failure", Title: w.Code, Detail: w.Message})
	}
	for _, w := range loaded.Warnings() {
		all = append(all, alert{Class: "warning", Title: w.Code, Detail: w.Message})
	}
	fixed := analysis.Fixed(loaded.Cells)
	about := func(a alert, code string, cells []*analysis.Cell) alert {
		a.ID = "alert-" + url.QueryEscape(code)
		a.Open = at.showsAll(a.ID)
		cells, a.More = abridge(at, a.ID, cells, 8)
		for _, c := range cells {
			a.Cells = append(a.Cells, cellLink(loaded.status.ID, c, fixed))
		}
		return a
	}
	for _, failed := range analysis.Failures(loaded.Cells) {
		a := alert{Class: "failure", Title: string(failed[0].Status) + " in " + analysis.Plural(len(failed), "cell"), Detail: failed[0].Error}
		// These two are findings about a cell, not faults.
		if failed[0].Status == trial.OutOfMemory || failed[0].Status == trial.Unsupported {
			a.Class = "warning"
		}
		all = append(all, about(a, string(failed[0].Status), failed))
	}
	for _, w := range analysis.Warnings(loaded.Cells) {
		tainted := slices.DeleteFunc(slices.Clone(loaded.Cells), func(c *analysis.Cell) bool {
			return !slices.ContainsFunc(c.Warnings, func(o analysis.Warning) bool { return o.Code == w.Code })
		})
		all = append(all, about(alert{Class: "warning", Title: w.Code + " in " + analysis.Plural(w.Trials, "trial"), Detail: w.Message}, w.Code, tainted))
	}
	return all
}

func cellLink(sweep string, c *analysis.Cell, fixed []trial.Axis) link {
	return link{Label: analysis.Name(c.Cell, fixed), Href: cellPath(sweep, c), Collector: c.Collector}
}

func (s *server) cancelFromPage(c *gin.Context) error {
	status, err := s.farm.Cancel(c.Request.Context(), c.Param("id"))
	return showSweep(c, status, err)
}

func (s *server) runAgain(c *gin.Context) error {
	form, err := readForm(c, 4<<10)
	if err != nil {
		return err
	}
	earlier, err := s.farm.Sweep(c.Param("id"))
	if err != nil {
		return err
	} else if tuningOf(earlier) != "" {
		return refuse(http.StatusConflict, "another run of this sweep would join its tuning and change the answer; run gcfarm tune again")
	}
	file, err := s.sweepFile(earlier.ID)
	if err != nil {
		return err
	}
	status, err := s.farm.Submit(c.Request.Context(), file, formKey(form, file))
	return showSweep(c, status, err)
}

func (s *server) deleteFromPage(c *gin.Context) error {
	if err := s.farm.Delete(c.Request.Context(), c.Param("id")); err != nil {
		return err
	}
	c.Redirect(http.StatusSeeOther, "/")
	return nil
}

func showSweep(c *gin.Context, status coordinator.SweepStatus, err error) error {
	if err == nil {
		c.Redirect(http.StatusSeeOther, sweepPath(status.ID))
	}
	return err
}
