package dashboard

import (
	"net/http"
	"slices"

	"github.com/gin-gonic/gin"

	"github.com/gcfarm/gcfarm/coordinator"
	"github.com/gcfarm/gcfarm/internal/report"
	"github.com/gcfarm/gcfarm/internal/report/analysis"
	"github.com/gcfarm/gcfarm/internal/report/chart"
)

const (
	// historyLength is the number of sweeps that a cell's history reaches back.
	historyLength = 40
	commitLabel   = "commit"
	dateLayout    = "2 Jan 2006 15:04 UTC"
)

// cellHistory is a trend with the sweeps of its runs.
type cellHistory struct {
	*analysis.Trend
	sweeps map[string]coordinator.SweepStatus
}

type runRow struct {
	analysis.Run
	Status  coordinator.SweepStatus
	Figure  figureText
	Stalled string
	// Verdict is that of the run's step, and Compare the page that sets its two sweeps side by side.
	Verdict verdictText
	Compare string
	Current bool
}

// history returns the runs of a trial's cell in every sweep and build.
func (s *server) history(trialID string, q report.Query) (h cellHistory, err error) {
	found, err := s.farm.History(trialID, historyLength)
	if err != nil {
		return h, err
	}
	var sources []report.Source
	h.sweeps = map[string]coordinator.SweepStatus{}
	for _, f := range found {
		source := sourceOf(f.Sweep, analysis.Group(f.Records))
		source.Commit = f.Sweep.Labels[commitLabel]
		sources, h.sweeps[f.Sweep.ID] = append(sources, source), f.Sweep
	}
	h.Trend, err = report.History(sources, q)
	return h, err
}

// rows returns the runs, newest first. That of the trial is the current one.
func (h cellHistory) rows(trialID string) (rows []runRow) {
	for _, run := range slices.Backward(h.Runs) {
		row := runRow{
			Run: run, Status: h.sweeps[run.Sweep], Figure: textOf(h.Metric, run.Estimate), Stalled: stallsText(run.Stalls),
			Current: run.Cell.Trials[0].ID == trialID,
		}
		row.Figure.Href = cellPath(run.Sweep, run.Cell)
		if step := run.Step; step != nil {
			row.Verdict = verdictOf(step.Change)
			row.Compare = address{path: "/compare"}.with("before", step.After).with("after", run.Sweep).with("metric", h.Metric.Name).String()
			if !step.Confirmed {
				row.Verdict.Words, row.Verdict.Class = row.Verdict.Words+", unconfirmed", "open"
			}
		}
		rows = append(rows, row)
	}
	return rows
}

func (h cellHistory) figure() *chart.Figure {
	return chart.History(h.Trend, func(run analysis.Run) (name, link string) {
		sweep := h.sweeps[run.Sweep]
		return sweepName(sweep) + ", " + sweep.CreatedAt.UTC().Format(dateLayout), cellPath(sweep.ID, run.Cell)
	})
}

func (s *server) historyChart(c *gin.Context) error {
	_, cell, err := s.findCell(c)
	if err != nil {
		return err
	}
	if chartName(c) != "history" {
		return refuse(http.StatusNotFound, "a cell has no chart %q", chartName(c))
	}
	history, err := s.history(cell.Trials[0].ID, addressOf(c, "").ask(filterBar{}))
	if err != nil {
		return err
	}
	return sendChart(c, history.figure(), analysis.ID(cell.Cell))
}
