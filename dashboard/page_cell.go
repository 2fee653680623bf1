package dashboard

import (
	"net/http"

	"github.com/gin-gonic/gin"

	"github.com/gcfarm/gcfarm/coordinator"
	"github.com/gcfarm/gcfarm/internal/report/analysis"
	"github.com/gcfarm/gcfarm/store/trial"
)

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
	history, err := s.history(cell.Trials[0].ID, a.ask(filterBar{}))
	if err != nil {
		return err
	}
	only := []*analysis.Cell{cell}
	page := cellPage{
		frame: frame{Title: cell.String(), Section: "sweeps", Live: loaded.status.State == coordinator.Running},
		Sweep: loaded.status, Cell: cell, Columns: analysis.Beside(only), Metric: metricMenu("metric", only, history.Metric), Runs: history.rows(cell.Trials[0].ID),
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
	page.History = newPanel(history.figure(), a.at(a.path+"/charts/history"))
	return render(s, c, http.StatusOK, "cell", page)
}
