package dashboard

import (
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"time"

	"github.com/gin-gonic/gin"

	"github.com/gcfarm/gcfarm/coordinator"
	"github.com/gcfarm/gcfarm/internal/measure"
	"github.com/gcfarm/gcfarm/internal/report/analysis"
	"github.com/gcfarm/gcfarm/internal/report/chart"
	"github.com/gcfarm/gcfarm/internal/tune"
	"github.com/gcfarm/gcfarm/store/trial"
)

// tuningPatience is how long a tuning may be between two sweeps. The command drives
// it, and tells the farm nothing when it ends early.
const tuningPatience = 30 * time.Second

type tuningPage struct {
	frame
	// Whole is the tuning as if it were one sweep, and Steps its sweeps, oldest first.
	Whole   coordinator.SweepStatus
	Steps   []coordinator.SweepStatus
	Goal    trial.Goal
	Classes []tunedClass
	Note    string
}

type tunedClass struct {
	*tune.Result
	Answer, Mattered textTable
	Chart            panel
}

type textTable struct {
	Header []string
	Rows   [][]string
}

func newTextTable(header []string, rows [][]string) textTable { return textTable{header, rows} }

func tuningPath(id string) string { return "/tunings/" + url.PathEscape(id) }

func (s *server) tuningPage(c *gin.Context) error {
	steps, err := s.stepsOf(c.Param("id"))
	if err != nil {
		return err
	}
	page := tuningPage{Whole: asOneSweep(steps), Steps: steps, Goal: tune.Place(steps[0].Labels).Goal, Note: tune.EffectsNote}
	page.frame = frame{Title: page.Whole.Name, Section: "sweeps", Live: page.Whole.State == coordinator.Running}
	results, err := s.tuned(steps)
	if err != nil {
		return err
	}
	cellOf := func(c *analysis.Cell) string {
		return "/trials/" + url.PathEscape(c.Trials[len(c.Trials)-1].ID) + "/cell"
	}
	for _, r := range results {
		file := address{path: tuningPath(page.Whole.ID) + "/charts/search"}.with("panel", r.Hardware)
		page.Classes = append(page.Classes, tunedClass{
			Result: r, Answer: newTextTable(r.Table(func(m analysis.Metric) string { return m.Title })), Mattered: newTextTable(r.EffectsTable()),
			Chart: newPanel(chart.Tuning(r, cellOf), file),
		})
	}
	return render(s, c, http.StatusOK, "tuning", page)
}

// tuningChart serves the course of the search on one hardware class as a file.
func (s *server) tuningChart(c *gin.Context) error {
	steps, err := s.stepsOf(c.Param("id"))
	if err != nil {
		return err
	}
	results, err := s.tuned(steps)
	if err != nil {
		return err
	}
	for _, r := range results {
		if class := c.Query("panel"); chartName(c) == "search" && (class == "" || class == r.Hardware) {
			return sendChart(c, chart.Tuning(r, nil), "tuning")
		}
	}
	return refuse(http.StatusNotFound, "the tuning has no such chart")
}

// tuned returns what a tuning's sweeps answer for each hardware class.
func (s *server) tuned(steps []coordinator.SweepStatus) ([]*tune.Result, error) {
	var records []trial.Record
	for _, step := range steps {
		place := tune.Place(step.Labels)
		// A proof is read once, when it has ended: to watch it would be to stop when it looks good.
		if tune.Phase(place.Phase) == tune.Prove && step.State == coordinator.Running {
			continue
		}
		summaries, err := s.farm.Summaries(step.ID)
		if err != nil {
			return nil, err
		}
		for _, r := range summaries {
			r.Tuning = place
			records = append(records, measure.WithoutHistograms(r))
		}
	}
	results, err := tune.Read(records)
	if err != nil {
		return nil, badRequest(fmt.Errorf("the labels of these sweeps are not those of a tuning: %w", err))
	}
	return results, nil
}

// stepsOf returns the sweeps of a tuning, oldest first.
func (s *server) stepsOf(id string) (steps []coordinator.SweepStatus, err error) {
	const pageSize = 1000
	for cursor := ""; ; {
		page, err := s.farm.Sweeps(cursor, pageSize)
		if err != nil {
			return nil, err
		}
		before := len(steps)
		steps = append(steps, slices.DeleteFunc(page.Sweeps, func(sweep coordinator.SweepStatus) bool { return tuningOf(sweep) != id })...)
		if cursor = page.Next; cursor == "" || before > 0 && len(steps) == before {
			break
		}
	}
	if len(steps) == 0 {
		return nil, refuse(http.StatusNotFound, "there is no tuning %q", id)
	}
	slices.Reverse(steps)
	return steps, nil
}

// tuningOf returns the ID of a sweep's tuning, if it is part of one.
func tuningOf(sweep coordinator.SweepStatus) string {
	if place := tune.Place(sweep.Labels); place != nil {
		return place.ID
	}
	return ""
}

// asOneSweep sums up the sweeps of a tuning, which come oldest first. It is done once
// every class has had its proof, and cancelled if it has stopped short of that.
func asOneSweep(steps []coordinator.SweepStatus) coordinator.SweepStatus {
	whole := coordinator.SweepStatus{
		ID: tuningOf(steps[0]), Name: tune.Name(steps[0].Name), CreatedAt: steps[0].CreatedAt, State: coordinator.Done, Statuses: map[trial.Status]int{},
	}
	last := map[string]coordinator.SweepStatus{}
	for _, step := range steps {
		whole.Total, whole.Finished, whole.Waiting = whole.Total+step.Total, whole.Finished+step.Finished, append(whole.Waiting, step.Waiting...)
		for status, n := range step.Statuses {
			whole.Statuses[status] += n
		}
		for _, class := range step.Hardware {
			if last[class] = step; !slices.Contains(whole.Hardware, class) {
				whole.Hardware = append(whole.Hardware, class)
			}
		}
	}
	for _, step := range last {
		proved := tune.Phase(tune.Place(step.Labels).Phase) == tune.Prove
		switch {
		case step.State == coordinator.Running, !proved && time.Since(step.EndedAt) < tuningPatience:
			whole.State = coordinator.Running
		case !proved && whole.State != coordinator.Running:
			whole.State = coordinator.Cancelled
		}
	}
	return whole
}
