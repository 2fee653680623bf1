package document

import (
	"slices"
	"strings"

	"github.com/gcfarm/gcfarm/internal/report/analysis"
	"github.com/gcfarm/gcfarm/internal/report/chart"
	"github.com/gcfarm/gcfarm/internal/report/diagnosis"
	"github.com/gcfarm/gcfarm/store/trial"
)

// OfLog reports on the record of one GC log.
func OfLog(title string, r *trial.Record) *Document {
	d := &Document{Title: title, Summary: sentence(strings.TrimSpace("a log of " + r.Collector + " " + r.Runtime.Version))}
	var findings Block
	for _, f := range r.Findings {
		findings.Alerts = append(findings.Alerts, Alert{strings.TrimSpace(f.Code + " " + diagnosis.When(f)), findingText(f)})
	}
	if findings.Alerts == nil {
		findings.Text = "The log shows none of the troubles that gcfarm looks for."
	}
	d.add("Findings", findings)
	d.add("Figures", logFigures(r)...)
	figures := []*chart.Figure{chart.AfterCollection(r), chart.PausesByCause(r), chart.Timeline(r)}
	var charts []Block
	for _, f := range slices.DeleteFunc(figures, func(f *chart.Figure) bool { return f == nil }) {
		charts = append(charts, Block{Figures: []*chart.Figure{f}})
	}
	d.add("Charts", charts...)
	var all []analysis.Warning
	for _, w := range r.Warnings {
		all = append(all, analysis.Warning{Code: w.Code, Message: w.Message})
	}
	d.add("Warnings", warnings(nil, all))
	d.add("Method", Block{Text: "Every figure was read from the log, which is one run: none has an interval. The live set is what " +
		"survived collections of the whole heap. 'gcfarm import --suggest' writes a sweep that tests the remedies."})
	return d
}

func logFigures(r *trial.Record) []Block {
	table := &Table{Header: []string{"Figure", "Value"}}
	row := func(name string, unit analysis.Unit, value *int64) {
		if value != nil {
			table.Rows = append(table.Rows, []string{name, unit.Format(float64(*value))})
		}
	}
	if r.WallNS != nil {
		table.Rows = append(table.Rows, []string{"covers", diagnosis.Duration(*r.WallNS)})
	}
	if r.HeapBytes > 0 {
		row("heap", analysis.Bytes, &r.HeapBytes)
	}
	row("collections", analysis.Count, r.Collections)
	for _, f := range diagnosis.Figures(r) {
		table.Rows = append(table.Rows, []string{f.Name, f.String()})
	}
	waits := &Table{Header: []string{"Waits", "Count", "Total", "Median", "p99", "Longest"}}
	add := func(name string, count int64, times ...*int64) {
		fields := []string{name, analysis.GroupDigits(count)}
		for _, ns := range times {
			if fields = append(fields, "–"); ns != nil {
				fields[len(fields)-1] = analysis.Nanoseconds.Format(float64(*ns))
			}
		}
		waits.Rows = append(waits.Rows, fields)
	}
	for i, d := range []*trial.Distribution{r.Pauses, r.Stalls, r.TimeToSafepoint} {
		if d != nil {
			add([]string{"Pauses", "Stalls", "Time to safepoint"}[i], d.Count, d.TotalNS, d.P50NS, d.P99NS, d.MaxNS)
		}
	}
	for _, c := range r.PausesByCause {
		add("Pauses for "+c.Cause, c.Count, &c.TotalNS, nil, nil, &c.MaxNS)
	}
	return []Block{{Table: table}, {Table: waits}}
}
