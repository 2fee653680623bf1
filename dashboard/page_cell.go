package dashboard

import (
	"cmp"
	"net/http"
	"slices"

	"github.com/gin-gonic/gin"

	"github.com/gcfarm/gcfarm/coordinator"
	"github.com/gcfarm/gcfarm/internal/report"
	"github.com/gcfarm/gcfarm/internal/report/analysis"
	"github.com/gcfarm/gcfarm/internal/report/chart"
	"github.com/gcfarm/gcfarm/store/trial"
)

// historyLength is the number of sweeps that a cell's history reaches back.
const historyLength = 40

type cellPage struct {
	frame
	Sweep   coordinator.SweepStatus
	Cell    *analysis.Cell
	Name    link
	Setting string
	Figures []namedFigure
	Columns []analysis.Metric
	Trials  []trialRow
	Pager   pager
	Metric  menu
	History panel
	Runs    []runRow
}

// namedFigure is a metric with its value.
type namedFigure struct {
	analysis.Metric
	figureText
}

type trialRow struct {
	*trial.Record
	Values []string
}

type runRow struct {
	chart.Run
	Sweep   coordinator.SweepStatus
	Figure  figureText
	Stalls  string
	Current bool
}

func (s *server) findCell(c *gin.Context) (*loadedSweep, *analysis.Cell, error) {
	loaded, err := s.load(c.Request.Context(), c.Param("id"))
	if err != nil {
		return nil, nil, err
	}
	for _, cell := range loaded.Cells {
		if analysis.ID(cell.Cell) == c.Param("cell") {
			whole, err := loaded.expand([]*analysis.Cell{cell})
			return loaded, whole[0], err
		}
	}
	return nil, nil, refuse(http.StatusNotFound, "sweep %s has no trials of a cell %q", loaded.status.ID, c.Param("cell"))
}

func (s *server) cellPage(c *gin.Context) error {
	loaded, cell, err := s.findCell(c)
	if err != nil {
		return err
	}
	a := addressOf(c, cellPath(loaded.status.ID, cell))
	trend, runs, err := s.history(cell.Trials[0].ID, a.ask(filterBar{}))
	if err != nil {
		return err
	}
	only := []*analysis.Cell{cell}
	page := cellPage{
		frame: frame{Title: cell.String(), Section: "sweeps", Live: loaded.status.State == coordinator.Running},
		Sweep: loaded.status, Cell: cell, Columns: analysis.Beside(only), Metric: metricMenu("metric", only, trend.Metric), Runs: runs,
		Name:    link{Label: cell.Label(trial.CollectorAxis) + " on " + cell.Label(trial.WorkloadAxis), Collector: cell.Collector},
		Setting: cell.Without(trial.CollectorAxis, trial.WorkloadAxis).String(),
	}
	measured, _ := analysis.Measured(only)
	for _, m := range measured {
		page.Figures = append(page.Figures, namedFigure{m, textOf(m, cell.Estimate(m))})
	}
	var records []*trial.Record
	records, page.Pager = paginate(a, cell.Trials)
	for _, r := range records {
		row := trialRow{Record: r}
		for _, m := range page.Columns {
			text := "–"
			if value, ok := m.Of(cell, r); ok {
				text = m.Unit.Format(value)
			}
			row.Values = append(row.Values, text)
		}
		page.Trials = append(page.Trials, row)
	}
	page.History = newPanel(historyFigure(runs, trend.Metric), a.at(a.path+"/charts/history"))
	slices.Reverse(page.Runs)
	return render(s, c, http.StatusOK, "cell", page)
}

// history returns the runs of a trial's cell in every sweep and build, oldest first.
func (s *server) history(trialID string, q report.Query) (trend *report.Trend, rows []runRow, err error) {
	found, err := s.farm.History(trialID, historyLength)
	if err != nil {
		return nil, nil, err
	}
	var sources []report.Source
	sweeps := map[string]coordinator.SweepStatus{}
	for _, f := range found {
		sources, sweeps[f.Sweep.ID] = append(sources, sourceOf(f.Sweep, analysis.Group(f.Records))), f.Sweep
	}
	if trend, err = report.History(sources, q); err != nil {
		return nil, nil, err
	}
	for _, run := range trend.Runs {
		sweep, c := sweeps[run.Sweep], run.Cell
		name := sweepName(sweep) + ", " + sweep.CreatedAt.UTC().Format("2 Jan 2006 15:04 UTC")
		if c.Build != "" {
			name += ", build " + c.Build
		}
		rows = append(rows, runRow{
			Run:   chart.Run{Cell: c, Label: cmp.Or(sweep.Labels["commit"], sweep.ID), Name: name, Link: cellPath(sweep.ID, c)},
			Sweep: sweep, Figure: textOf(trend.Metric, run.Estimate), Stalls: stallsText(run.Stalls), Current: c.Trials[0].ID == trialID,
		})
	}
	return trend, rows, nil
}

func historyFigure(rows []runRow, m analysis.Metric) *chart.Figure {
	runs := make([]chart.Run, len(rows))
	for i, row := range rows {
		runs[i] = row.Run
	}
	return chart.History(runs, m)
}

func (s *server) historyChart(c *gin.Context) error {
	_, cell, err := s.findCell(c)
	if err != nil {
		return err
	}
	if chartName(c) != "history" {
		return refuse(http.StatusNotFound, "a cell has no chart %q", chartName(c))
	}
	trend, rows, err := s.history(cell.Trials[0].ID, addressOf(c, "").ask(filterBar{}))
	if err != nil {
		return err
	}
	return sendChart(c, historyFigure(rows, trend.Metric), analysis.ID(cell.Cell))
}
