package dashboard

import (
	"cmp"
	"net/http"
	"slices"

	"github.com/gin-gonic/gin"

	"github.com/gcfarm/gcfarm/coordinator"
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
	Current bool
}

func (s *server) findCell(c *gin.Context) (*loadedSweep, *analysis.Cell, error) {
	loaded, err := s.load(c.Param("id"))
	if err != nil {
		return nil, nil, err
	}
	for _, cell := range loaded.cells {
		if analysis.ID(cell.Cell) == c.Param("cell") {
			whole, err := s.expand([]*analysis.Cell{cell})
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
	metric, err := chosenMetric(a, "metric")
	if err != nil {
		return err
	}
	only := []*analysis.Cell{cell}
	page := cellPage{
		frame: frame{Title: cell.String(), Section: "sweeps", Live: loaded.status.State == coordinator.Running},
		Sweep: loaded.status, Cell: cell, Columns: besideMetrics(only), Metric: metricMenu("metric", only, metric),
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
	if page.Runs, err = s.history(cell, metric); err != nil {
		return err
	}
	page.History = newPanel(historyFigure(page.Runs, metric), a.at(a.path+"/charts/history"))
	slices.Reverse(page.Runs)
	return render(s, c, http.StatusOK, "cell", page)
}

// history returns the cell's runs in every sweep and build, oldest first.
func (s *server) history(cell *analysis.Cell, m analysis.Metric) ([]runRow, error) {
	sweeps, err := s.farm.History(cell.Trials[0].ID, historyLength)
	if err != nil {
		return nil, err
	}
	var rows []runRow
	for _, sweep := range sweeps {
		for _, c := range analysis.Group(sweep.Records) {
			name := sweepName(sweep.Sweep) + ", " + sweep.Sweep.CreatedAt.UTC().Format("2 Jan 2006 15:04 UTC")
			if c.Build != "" {
				name += ", build " + c.Build
			}
			rows = append(rows, runRow{
				Run:   chart.Run{Cell: c, Label: cmp.Or(sweep.Sweep.Labels["commit"], sweep.Sweep.ID), Name: name, Link: cellPath(sweep.Sweep.ID, c)},
				Sweep: sweep.Sweep, Figure: textOf(m, c.Estimate(m)), Current: c.Trials[0].ID == cell.Trials[0].ID,
			})
		}
	}
	return rows, nil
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
	metric, err := chosenMetric(addressOf(c, ""), "metric")
	if err != nil {
		return err
	}
	if chartName(c) != "history" {
		return refuse(http.StatusNotFound, "a cell has no chart %q", chartName(c))
	}
	rows, err := s.history(cell, metric)
	if err != nil {
		return err
	}
	return sendChart(c, historyFigure(rows, metric), analysis.ID(cell.Cell))
}
