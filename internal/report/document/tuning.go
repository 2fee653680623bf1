package document

import (
	"strings"

	"github.com/gcfarm/gcfarm/internal/report/analysis"
	"github.com/gcfarm/gcfarm/internal/report/chart"
	"github.com/gcfarm/gcfarm/internal/tune"
)

// OfTuning reports on the answers of a tuning, one for each hardware class.
func OfTuning(results []*tune.Result) *Document {
	if len(results) == 0 {
		return &Document{Title: "Tuning", Summary: "It was stopped before any trial had ended."}
	}
	first := results[0]
	d := &Document{Title: "Tuning of " + first.Workload, Summary: question(first.Require, first.Order)}
	var cells []*analysis.Cell
	var all []analysis.Warning
	for _, r := range results {
		answer := []Block{
			{Text: r.Verdict},
			{Text: sentence(r.Basis()), Table: newTable(r.Table(func(m analysis.Metric) string { return m.Title }))},
		}
		cells, all = append(cells, r.Baseline.Cell), append(all, r.Warnings...)
		if r.Best != nil {
			answer = append(answer, settings(r.Best.Settings)...)
		}
		d.add("Findings on "+r.Hardware, append(answer, troubles([]*analysis.Cell{r.Baseline.Cell})...)...)
		search := []Block{{Figures: []*chart.Figure{chart.Tuning(r, nil)}}}
		if len(r.Effects) > 0 {
			search = append(search, Block{Heading: "What mattered", Text: tune.EffectsNote, Table: newTable(r.EffectsTable())})
		}
		d.add("The search on "+r.Hardware, search...)
	}
	d.add("Warnings", warnings(cells, all))
	d.add("Method", method(cells), Block{Text: "Candidates raced in interleaved rounds. The finalist and the baseline then took turns in " +
		"fresh trials, whose number was fixed beforehand, and only those give the answer's figures."}, Block{Text: statistics})
	return d
}

func newTable(header []string, rows [][]string) *Table { return &Table{header, rows} }

func question(require, order []string) string {
	text := "Nothing was required. "
	if len(require) > 0 {
		text = "Required: " + strings.Join(require, ", ") + ". "
	}
	return text + "Ordered by " + strings.Join(order, ", then ") + "."
}
