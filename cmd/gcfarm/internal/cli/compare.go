package cli

import (
	"bytes"
	"fmt"
	"io"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/gcfarm/gcfarm/internal/report"
	"github.com/gcfarm/gcfarm/internal/report/analysis"
	"github.com/gcfarm/gcfarm/store/trial"
)

func newCompareCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "compare SWEEP [SWEEP2]",
		GroupID: groupAnalyse,
		Short:   "Compare a sweep's cells with a baseline, or two sweeps",
		Long: `Compare prints each cell's median with its 95% interval, its change from its
baseline with an interval too, and a verdict that is corrected for the size of the
table. With two sweeps, each cell of the second is compared with the same cell of
the first, whatever its build.

` + sweepArgumentHelp,
		Example: `  gcfarm compare latest --baseline collector=g1 --metric wall --metric pause_p99
  gcfarm compare before.jsonl after.jsonl`,
		Args: cobra.RangeArgs(1, 2),
	}
	flags := addComparisonFlags(cmd)
	asJSON := cmd.Flags().Bool("json", false, "print the table as JSON")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		table, err := ask(cmd, args, flags, report.Compare)
		if err != nil {
			return err
		}
		if *asJSON {
			return printJSON(cmd.OutOrStdout(), table)
		}
		var earlier string
		if flags.query.Against != nil {
			earlier = flags.query.Against.Name
		}
		return printTable(cmd.OutOrStdout(), table, earlier)
	}
	return cmd
}

// printComparison prints the table that compare gives without flags.
func printComparison(w io.Writer, records []trial.Record) error {
	if len(records) == 0 {
		return errNoTrials
	}
	table, err := report.Compare(report.Source{Cells: analysis.Group(records)}, report.Query{})
	if err != nil {
		return err
	}
	return printTable(w, table, "")
}

// printTable prints a section for each tested metric. earlier names the sweep
// that the baselines come from, if that is another.
func printTable(w io.Writer, t *analysis.Table, earlier string) error {
	var out bytes.Buffer
	cells := t.Cells()
	for column, m := range t.Metrics[:t.Tested] {
		if column > 0 {
			fmt.Fprintln(&out)
		}
		heading := m.Title + ", median [95% interval]"
		switch {
		case earlier != "" && t.Baseline != analysis.Selector{}:
			heading += fmt.Sprintf(", against %s of %s", t.Baseline, earlier)
		case earlier != "":
			heading += ", against " + earlier
		case t.Baseline != analysis.Selector{}:
			heading += ", against " + t.Baseline.String()
		}
		fmt.Fprintln(&out, plain(heading))
		if common := cells[0].Without(t.Axes()...).String(); common != "" {
			fmt.Fprintln(&out, "All cells:", plain(common))
		}
		fmt.Fprintln(&out)
		printRows(&out, t, column, earlier != "")
		printGeomeans(&out, t, m)
	}
	if t.Comparisons > 1 {
		fmt.Fprintf(&out, "\nVerdicts are corrected for %d comparisons; p is from before the correction.\n", t.Comparisons)
	}
	printFailures(&out, cells)
	if len(t.Missing) > 0 && earlier == "" {
		fmt.Fprintf(&out, "\nBaselines that lack a counterpart: %s\n", plain(listCells(t.Missing, nil)))
	} else if len(t.Missing) > 0 {
		fmt.Fprintf(&out, "\nOnly in %s: %s\n", plain(earlier), plain(listCells(t.Missing, nil)))
	}
	printWarnings(&out, t.Warnings)
	for line := range strings.Lines(out.String()) {
		if _, err := fmt.Fprintln(w, strings.TrimRight(line, " \n")); err != nil {
			return err
		}
	}
	return nil
}

func printRows(w io.Writer, t *analysis.Table, column int, withBase bool) {
	m, axes, beside := t.Metrics[column], t.Axes(), t.Beside(column)
	var header []string
	for _, axis := range axes {
		header = append(header, string(axis))
	}
	header = append(header, "trials")
	if withBase {
		header = append(header, "before")
	}
	header = append(header, m.Name, "change", "verdict")
	for _, i := range beside {
		header = append(header, t.Metrics[i].Name)
	}
	table := newTable(w)
	fmt.Fprintln(table, strings.ToUpper(tabbed(header)))
	for i, row := range t.RowsJudgedIn(column) {
		if i > 0 && row.IsBaseline {
			fmt.Fprintln(table, strings.Repeat("\t", len(header)-1))
		}
		var fields []string
		for _, axis := range axes {
			fields = append(fields, row.Label(axis))
		}
		fields = append(fields, strconv.Itoa(row.OK))
		figure := row.Figures[column]
		if withBase {
			var before analysis.Estimate
			if row.Base != nil {
				before = row.Base.Estimate(m)
			}
			fields = append(fields, m.Unit.FormatEstimate(before))
		}
		change, verdict := "", row.Verdict(column)
		if figure.Change != nil {
			change = figure.Change.String()
			verdict += " (" + figure.Change.Evidence() + ")"
		}
		if len(row.Warnings) > 0 {
			verdict += " !"
		}
		fields = append(fields, m.Unit.FormatEstimate(figure.Estimate), change, verdict)
		for _, i := range beside {
			fields = append(fields, t.Metrics[i].Unit.FormatMedian(row.Figures[i].Estimate))
		}
		fmt.Fprintln(table, tabbed(fields))
	}
	table.Flush()
}

// tabbed makes one line of a table from any text.
func tabbed(fields []string) string {
	safe := make([]string, len(fields))
	for i, field := range fields {
		safe[i] = plain(field)
	}
	return strings.Join(safe, "\t")
}

func printGeomeans(w io.Writer, t *analysis.Table, m analysis.Metric) {
	fixed := analysis.Fixed(t.Cells())
	table := newTable(w)
	defer table.Flush()
	var previous string
	for _, g := range t.Geomeans {
		if g.Metric != m.Name {
			continue
		}
		heading := "Geometric mean over " + strings.Join(g.Workloads, ", ")
		if len(g.LeftOut) > 0 {
			heading += " (left out: " + strings.Join(g.LeftOut, ", ") + ")"
		}
		if heading != previous {
			fmt.Fprintf(table, "\n%s\n", plain(heading))
		}
		previous = heading
		for _, r := range g.Ratios {
			fmt.Fprintln(table, "  "+tabbed([]string{analysis.Name(r.Config, fixed), r.String()}))
		}
	}
}

func printFailures(w io.Writer, cells []*analysis.Cell) {
	for _, failed := range analysis.Failures(cells) {
		reason, _, _ := strings.Cut(failed[0].Error, "\n")
		fmt.Fprintf(w, "\n%s: %s\n", plain(string(failed[0].Status)), plain(listCells(failed, analysis.Fixed(cells))))
		if reason != "" {
			fmt.Fprintf(w, "  %s\n", plain(reason))
		}
	}
}

// listCells names the first few cells, without the axes that go without saying.
func listCells(cells []*analysis.Cell, fixed []trial.Axis) string {
	const most = 4
	var names []string
	for _, c := range cells[:min(len(cells), most)] {
		names = append(names, analysis.Name(c.Cell, fixed))
	}
	if len(cells) > most {
		names = append(names, fmt.Sprintf("and %d more", len(cells)-most))
	}
	return strings.Join(names, "; ")
}
