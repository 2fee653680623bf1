package document

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/gcfarm/gcfarm/internal/report"
	"github.com/gcfarm/gcfarm/internal/report/analysis"
	"github.com/gcfarm/gcfarm/internal/report/chart"
	"github.com/gcfarm/gcfarm/internal/report/deploy"
	"github.com/gcfarm/gcfarm/store/trial"
)

// mostPanels bounds the panels of one kind of chart, and so the file's size.
const mostPanels = 8

// OfSweep reports on a sweep. Its answers are those of the commands to the same query.
func OfSweep(title string, s report.Source, q report.Query) (*Document, error) {
	cells, selectErr := report.Select(s, q)
	findings, findErr := report.Findings(s, q)
	// A comparison takes only the bounds that tolerate failed operations.
	tolerant := q
	tolerant.Require = slices.DeleteFunc(slices.Clone(q.Require), func(text string) bool {
		r, err := analysis.ParseRequirement(text, nil)
		return err != nil || !r.ToleratesErrors()
	})
	table, compareErr := report.Compare(s, tolerant)
	recommendation, recommendErr := report.Recommend(s, q)
	if err := cmp.Or(selectErr, findErr, compareErr, recommendErr); err != nil {
		return nil, err
	}
	charts, err := sweepCharts(cells)
	if err != nil {
		return nil, err
	}
	d := &Document{Title: title, Summary: summary(cells)}
	d.add("Findings", append(winners(findings, cells), troubles(cells)...)...)
	d.add("Recommendation", picks(recommendation)...)
	d.add("Comparison", comparison(table)...)
	d.add("Charts", charts...)
	d.add("Warnings", warnings(cells, slices.Concat(table.Warnings, recommendation.Warnings)))
	d.add("Method", method(cells), Block{Text: statistics})
	return d, nil
}

const statistics = "Each trial ran in a fresh process. A figure is the median of a configuration's trials, with its 95% interval in square " +
	"brackets, or its range in round ones if there are fewer than six. A change is a 20% trimmed mean of log ratios with its 95% " +
	"interval, taken repeat by repeat where the trials took turns. Verdicts are corrected for the number of comparisons in the table."

func summary(cells []*analysis.Cell) string {
	var trials int
	var last time.Time
	for _, c := range cells {
		trials += c.OK + c.Failed
		for _, r := range c.Trials {
			if r.EndedAt.After(last) {
				last = r.EndedAt
			}
		}
	}
	text := analysis.Plural(trials, "trial") + " of " + analysis.Plural(len(cells), "configuration")
	if !last.IsZero() {
		text += ", the last on " + last.UTC().Format("2 January 2006 at 15:04 UTC")
	}
	return text + "."
}

func winners(findings []analysis.Findings, cells []*analysis.Cell) (blocks []Block) {
	fixed := append(analysis.Fixed(cells), trial.WorkloadAxis, trial.HardwareAxis)
	for _, class := range findings {
		table := &Table{Header: []string{"Workload", "Best for", "Configuration", "Figure", "Standing"}}
		for _, w := range class.Workloads {
			for _, winner := range w.Winners {
				if winner.Best != nil {
					figure := winner.Metric.Title + " " + winner.Metric.Unit.FormatEstimate(winner.Estimate)
					if stalls := winner.Best.Stalls(winner.Metric); stalls.Median > 0 {
						figure += ", stalls " + analysis.Nanoseconds.FormatMedian(stalls)
					}
					table.Rows = append(table.Rows, []string{w.Workload, winner.Goal, analysis.Name(winner.Best.Cell, fixed), figure, winner.Standing(fixed)})
				}
			}
		}
		block := Block{Table: table}
		if len(table.Rows) == 0 {
			block = Block{Text: "No configuration completed its work."}
		}
		if len(findings) > 1 {
			block.Heading = "On " + class.Hardware
		}
		blocks = append(blocks, block)
	}
	return blocks
}

// troubles gives each kind of finding once, with the configurations that had it.
func troubles(cells []*analysis.Cell) []Block {
	var first []trial.Finding
	having := map[string][]*analysis.Cell{}
	for _, c := range cells {
		for _, r := range c.Trials {
			for _, f := range r.Findings {
				if having[f.Code] == nil {
					first = append(first, f)
				}
				if known := having[f.Code]; known == nil || known[len(known)-1] != c {
					having[f.Code] = append(known, c)
				}
			}
		}
	}
	var alerts []Alert
	for _, f := range first {
		alerts = append(alerts, Alert{f.Code, fmt.Sprintf("In %s. %s", names(having[f.Code], analysis.Fixed(cells)), findingText(f))})
	}
	return []Block{{Alerts: alerts}}
}

func findingText(f trial.Finding) string { return sentence(f.Message) + " " + sentence(f.Remedy) }

func sentence(text string) string {
	if text == "" {
		return ""
	}
	_, first := utf8.DecodeRuneInString(text)
	return strings.ToUpper(text[:first]) + strings.TrimSuffix(text[first:], ".") + "."
}

func names(cells []*analysis.Cell, fixed []trial.Axis) string {
	all := make([]string, len(cells))
	for i, c := range cells {
		all[i] = analysis.Name(c.Cell, fixed)
	}
	return strings.Join(all, "; ")
}

func picks(r *analysis.Recommendation) []Block {
	blocks := []Block{{Text: question(r.Require, r.Order)}}
	for _, p := range slices.Concat(r.Overall, r.Picks) {
		fixed := []trial.Axis{trial.WorkloadAxis}
		if p.Hardware != "" {
			fixed = append(fixed, trial.HardwareAxis)
		}
		block := Block{
			Heading: p.Workload + " on " + cmp.Or(p.Hardware, "any class"),
			Text:    fmt.Sprintf("%d of %s qualified.", p.Qualified, analysis.Plural(p.Considered, "configuration")),
		}
		for _, unmet := range p.Unmet {
			block.Alerts = append(block.Alerts, Alert{"unmet", unmet.Reason})
		}
		for _, out := range p.RuledOut {
			block.Alerts = append(block.Alerts, Alert{"ruled-out", analysis.Name(out.Cell.Cell, fixed) + ": " + out.Reason})
		}
		if p.Best != nil {
			block.Table = &Table{Header: []string{"Rank", "Configuration"}}
			for _, m := range r.Metrics {
				block.Table.Header = append(block.Table.Header, p.Heading(m, m.Title))
			}
			for _, choice := range append([]analysis.Choice{*p.Best}, p.RunnersUp...) {
				row := []string{p.Standing(choice), analysis.Name(choice.Cell.Cell, fixed)}
				for _, m := range r.Metrics {
					row = append(row, m.Unit.FormatEstimate(choice.Figures[m.Name]))
				}
				block.Table.Rows = append(block.Table.Rows, row)
			}
		}
		blocks = append(append(blocks, block), settings(p.Deploy)...)
	}
	return blocks
}

func settings(s *deploy.Settings) (blocks []Block) {
	if s == nil {
		return nil
	}
	for _, snippet := range s.Snippets() {
		blocks = append(blocks, Block{Text: snippet.Title + ":", Code: snippet.Text})
	}
	return append(blocks, Block{Text: s.Note()})
}

func comparison(t *analysis.Table) (blocks []Block) {
	axes := t.Axes()
	for column, m := range t.Metrics[:t.Tested] {
		table := &Table{}
		for _, axis := range axes {
			table.Header = append(table.Header, string(axis))
		}
		table.Header = append(table.Header, "Trials", m.Title, "Change", "Verdict")
		for _, i := range t.Beside(column) {
			table.Header = append(table.Header, t.Metrics[i].Title)
		}
		for _, row := range t.RowsJudgedIn(column) {
			var fields []string
			for _, axis := range axes {
				fields = append(fields, row.Label(axis))
			}
			figure, change := row.Figures[column], ""
			if figure.Change != nil {
				change = figure.Change.String()
			}
			fields = append(fields, strconv.Itoa(row.OK), m.Unit.FormatEstimate(figure.Estimate), change, row.Verdict(column))
			for _, i := range t.Beside(column) {
				fields = append(fields, t.Metrics[i].Unit.FormatMedian(row.Figures[i].Estimate))
			}
			table.Rows = append(table.Rows, fields)
		}
		block := Block{Heading: m.Title, Table: table}
		if t.Baseline != (analysis.Selector{}) {
			block.Heading += ", against " + t.Baseline.String()
		}
		if common := t.Rows[0].Without(axes...).String(); common != "" {
			block.Text = "All cells: " + common + "."
		}
		blocks = append(blocks, block)
	}
	return blocks
}

func sweepCharts(cells []*analysis.Cell) (blocks []Block, err error) {
	requests := []chart.Request{{Kind: "time"}, {Kind: "metric", Metric: "rss"}, {Kind: "latency"}, {Kind: "pauses"}, {Kind: "stalls"}}
	for _, request := range requests {
		plan, err := chart.NewPlan(cells, request)
		if err != nil {
			return nil, err
		}
		var block Block
		for i := range min(plan.Panels(), mostPanels) {
			f, err := plan.Figure(i)
			if err != nil {
				return nil, err
			}
			if !f.Empty() {
				block.Figures = append(block.Figures, f)
			}
		}
		if plan.Panels() > mostPanels {
			block.Text = fmt.Sprintf("Below are the first %d of %d panels. A report with --where shows the others.", mostPanels, plan.Panels())
		}
		// Charts without a note share one grid.
		switch last := len(blocks) - 1; {
		case len(block.Figures) == 0:
		case last >= 0 && block.Text == "" && blocks[last].Text == "":
			blocks[last].Figures = append(blocks[last].Figures, block.Figures...)
		default:
			blocks = append(blocks, block)
		}
	}
	return blocks, nil
}

// warnings lists what failed, and each warning once.
func warnings(cells []*analysis.Cell, all []analysis.Warning) Block {
	var block Block
	for _, failed := range analysis.Failures(cells) {
		reason, _, _ := strings.Cut(failed[0].Error, "\n")
		block.Alerts = append(block.Alerts, Alert{string(failed[0].Status), names(failed, analysis.Fixed(cells)) + ". " + sentence(reason)})
	}
	for i, w := range all {
		if slices.IndexFunc(all, func(o analysis.Warning) bool { return o.Code == w.Code }) < i {
			continue
		}
		if w.Trials > 0 {
			w.Message += " (" + analysis.Plural(w.Trials, "trial") + ")"
		}
		block.Alerts = append(block.Alerts, Alert{w.Code, w.Message})
	}
	if block.Alerts == nil {
		block.Text = "None."
	}
	return block
}

// method says what ran, and where.
func method(cells []*analysis.Cell) Block {
	table := &Table{Header: []string{"What", "As measured"}}
	for _, fact := range []struct {
		name string
		of   func(*trial.Record) string
	}{
		{"Workload", func(r *trial.Record) string { return r.Cell().Label(trial.WorkloadAxis) }},
		{"Program digest", func(r *trial.Record) string { return r.ProgramID }},
		{"Runtime", func(r *trial.Record) string { return strings.TrimSpace(r.Runtime.Name + " " + r.Runtime.Version) }},
		{"Hardware class", func(r *trial.Record) string { return r.Hardware }},
		{"Machine", machine},
		{"Warm-up rounds", func(r *trial.Record) string { return strconv.Itoa(r.Warmup) }},
		{"gcfarm build", func(r *trial.Record) string { return r.BuildID }},
	} {
		seen := map[string]bool{"": true}
		for _, c := range cells {
			for _, r := range c.Trials {
				if value := fact.of(r); r.Status == trial.OK && !seen[value] {
					seen[value], table.Rows = true, append(table.Rows, []string{fact.name, value})
				}
			}
		}
	}
	return Block{Table: table}
}

func machine(r *trial.Record) string {
	m := r.Machine
	if m == nil {
		return ""
	}
	return strings.TrimPrefix(fmt.Sprintf("%s, %s, %s, %s/%s %s", m.CPUModel, analysis.Plural(m.Cores, "core"),
		analysis.Bytes.Format(float64(m.MemoryBytes)), m.OS, m.Arch, m.Kernel), ", ")
}
