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
	More link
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
	// Standing says how sure the lead is, and Doubt is its gist if it is not sure.
	Standing, Doubt string
	Warnings        []analysis.Warning
}

func findingsBoxes(a address, sweep string, cells []*analysis.Cell, findings []analysis.Findings) []findingsBox {
	fixed := analysis.Fixed(cells)
	unnamed := append(slices.Clone(fixed), trial.WorkloadAxis, trial.HardwareAxis)
	var boxes []findingsBox
	for _, f := range findings {
		var box findingsBox
		if !slices.Contains(fixed, trial.HardwareAxis) {
			box.Hardware = f.Hardware
		}
		f.Workloads, box.More = abridge(a, "findings", f.Workloads, 12)
		for _, w := range f.Workloads {
			row := findingsRow{Workload: w.Workload}
			for _, winner := range w.Winners {
				row.Cards = append(row.Cards, winnerCard(sweep, winner, unnamed))
			}
			box.Rows = append(box.Rows, row)
		}
		if len(box.Rows) == 1 {
			box.Cards, box.Rows = box.Rows[0].Cards, nil
		}
		for _, champion := range f.Overall {
			box.Cards = append(box.Cards, championCard(sweep, champion, fixed, unnamed))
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

func winnerCard(sweep string, w analysis.Winner, unnamed []trial.Axis) card {
	if w.Best == nil {
		return card{Goal: w.Goal}
	}
	c := configCard(w.Goal, w.Best.Cell)
	c.Href, c.Metric, c.Help, c.Figure = cellPath(sweep, w.Best), w.Metric.Title, w.Metric.Help, textOf(w.Metric, w.Estimate)
	c.Warnings, c.Standing = w.Best.Warnings, w.Standing(unnamed)
	if len(w.Undecided) > 0 {
		c.Doubt = "too few trials"
	} else if len(w.Tied) > 0 {
		c.Doubt = fmt.Sprint(len(w.Tied), " tied")
	}
	return c
}

// championCard leads to the configuration's rows in the table.
func championCard(sweep string, best analysis.Champion, fixed, unnamed []trial.Axis) card {
	c := configCard(best.Goal, best.Config)
	rows := address{path: sweepPath(sweep)}
	for _, axis := range []trial.Axis{trial.CollectorAxis, trial.HeapAxis, trial.CPUsAxis, trial.HardwareAxis, trial.BuildAxis} {
		// A configuration has no heap if each workload has its own.
		if !slices.Contains(fixed, axis) && (axis != trial.HeapAxis || best.Config.Heap != "") {
			rows = rows.with(string(axis), best.Config.Label(axis))
		}
	}
	c.Warnings, c.Help = best.Warnings, "The geometric mean of its medians over the workloads."
	standing := []string{fmt.Sprintf("First or tied on %d of %d workloads.", best.Leads, best.Workloads)}
	switch m := best.Metric; {
	case m != nil:
		rows = rows.with("metric", m.Name)
		c.Metric, c.Figure = m.Title, figureText{Median: m.Unit.Format(best.Mean), Range: "geometric mean"}
		if best.Next != nil {
			standing = slices.Insert(standing, 0, analysis.FormatDelta(best.Delta)+" against the next, "+analysis.Name(*best.Next, unnamed)+".")
		}
	case best.Next != nil:
		c.Metric, c.Figure = "Geometric mean", figureText{Median: analysis.FormatDelta(best.Delta), Range: "against the next, " + analysis.Name(*best.Next, unnamed)}
	default:
		standing = append(standing, "No other configuration counts on all of them.")
	}
	c.Href, c.Standing = rows.String()+"#table", strings.Join(standing, " ")
	return c
}
