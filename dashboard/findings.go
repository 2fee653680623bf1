package dashboard

import (
	"fmt"
	"slices"
	"strings"

	"github.com/gcfarm/gcfarm/internal/report/analysis"
	"github.com/gcfarm/gcfarm/store/trial"
)

// findingsBox is the findings of one hardware class in words.
type findingsBox struct {
	Hardware string
	Cards    []card
	// Rows is empty if there is one workload, whose winners are then the cards.
	Rows []findingsRow
	More int
}

type findingsRow struct {
	Workload string
	Cards    []card
}

// card names the best configuration for a goal. It has no label if there is none.
type card struct {
	link
	Goal, Setting, Metric, Help string
	Figure                      figureText
	// Standing says how sure the lead is.
	Standing string
	Tied     int
	Tainted  bool
}

func findingsBoxes(sweep string, cells []*analysis.Cell, findings []analysis.Findings) []findingsBox {
	const mostRows = 12
	fixed := analysis.Fixed(cells)
	var boxes []findingsBox
	for _, f := range findings {
		box := findingsBox{More: max(len(f.Workloads)-mostRows, 0)}
		if !slices.Contains(fixed, trial.HardwareAxis) {
			box.Hardware = f.Hardware
		}
		for _, w := range f.Workloads[:len(f.Workloads)-box.More] {
			row := findingsRow{Workload: w.Workload}
			for _, winner := range w.Winners {
				row.Cards = append(row.Cards, winnerCard(sweep, winner, fixed))
			}
			box.Rows = append(box.Rows, row)
		}
		if len(box.Rows) == 1 {
			box.Cards, box.Rows = box.Rows[0].Cards, nil
		}
		for _, champion := range f.Overall {
			c := configCard(champion.Goal, champion.Config)
			c.Standing = fmt.Sprintf("Best geometric mean; first or tied on %d of %d workloads.", champion.Leads, champion.Workloads)
			box.Cards = append(box.Cards, c)
		}
		boxes = append(boxes, box)
	}
	return boxes
}

func configCard(goal string, c trial.Cell) card {
	return card{
		link: link{Label: c.Label(trial.CollectorAxis), Collector: c.Collector}, Goal: goal,
		Setting: c.Without(trial.CollectorAxis, trial.WorkloadAxis, trial.HardwareAxis).String(),
	}
}

func winnerCard(sweep string, w analysis.Winner, fixed []trial.Axis) card {
	if w.Best == nil {
		return card{Goal: w.Goal}
	}
	c := configCard(w.Goal, w.Best.Cell)
	c.Href, c.Metric, c.Help, c.Figure = cellPath(sweep, w.Best), w.Metric.Title, w.Metric.Help, textOf(w.Metric, w.Estimate)
	c.Tainted, c.Tied = len(w.Best.Warnings) > 0, len(w.Tied)
	const named = 2
	var names []string
	for _, tied := range w.Tied[:min(len(w.Tied), named)] {
		names = append(names, analysis.Name(tied.Cell, append(slices.Clone(fixed), trial.WorkloadAxis, trial.HardwareAxis)))
	}
	switch {
	case w.Rivals == 0:
		c.Standing = "The only configuration whose figure counts."
	case len(w.Tied) == 0:
		c.Standing = "Significantly ahead of the rest."
	case w.CouldMiss == nil:
		c.Standing = "Too few trials to tell it from " + analysis.Plural(len(w.Tied), "other") + "."
	case len(w.Tied) > named:
		c.Standing = fmt.Sprintf("Tied with %s and %d more; the trials %s.", strings.Join(names, "; "), len(w.Tied)-named, analysis.FormatMiss(w.CouldMiss))
	default:
		c.Standing = "Tied with " + strings.Join(names, " and ") + "; the trials " + analysis.FormatMiss(w.CouldMiss) + "."
	}
	return c
}
