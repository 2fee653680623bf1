package cli

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/gcfarm/gcfarm/internal/report"
	"github.com/gcfarm/gcfarm/internal/report/analysis"
	"github.com/gcfarm/gcfarm/internal/report/document"
	"github.com/gcfarm/gcfarm/store/trial"
)

// exitUndecided is the status of a gate that cannot tell.
const exitUndecided = 3

func newGateCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "gate SWEEP [NEW_SWEEP]",
		GroupID: groupAnalyse,
		Short:   "Fail on a regression, and summarise it for a pull request",
		Long: `Gate matches cells on everything but the build, or the baseline's axis, and prints
a summary in Markdown. One sweep needs a baseline, from its file or --baseline.
The exit status is

  0  every interval rules out a worsening of --rule-out
  1  a significant change worse than the threshold, failed trials, more failed
     operations, or another checksum
  2  bad usage or input
  3  it cannot decide: too much noise for the repeats, a cell or metric that only
     the baseline has, an unfinished sweep, no server, or an interrupt

` + sweepArgumentHelp,
		Example: `  gcfarm gate results.jsonl --baseline build=base --metric wall --metric pause_p99
  gcfarm gate 3f9c latest --threshold 5%`,
		Args: cobra.RangeArgs(1, 2),
	}
	flags := addComparisonFlags(cmd)
	cmd.Flags().StringVar(&flags.query.Threshold, "threshold", "", "the `PERCENT` by which a metric may get worse (default 3%, or the sweep's decide)")
	cmd.Flags().StringVar(&flags.query.RuleOut, "rule-out", "", "the worsening, in `PERCENT`, that a pass must rule out (default twice the threshold, at least 10%)")
	asJSON := cmd.Flags().Bool("json", false, "print the decision as JSON")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		decision, err := decide(cmd, args, flags)
		if err != nil {
			return blameFlag(err)
		}
		if *asJSON {
			err = printJSON(cmd.OutOrStdout(), decision)
		} else {
			err = printDecision(cmd.OutOrStdout(), decision)
		}
		switch {
		case err != nil:
			return exitWith(exitUndecided, err)
		case decision.Result == analysis.Regressed:
			return exitWith(exitFailed, errors.New(decision.Reason))
		case decision.Result == analysis.Undecided:
			return exitWith(exitUndecided, errors.New(decision.Reason))
		}
		return nil
	}
	return cmd
}

// decide returns an error only for bad usage. Whatever else goes wrong must not
// look like a regression, so it leaves the gate undecided.
func decide(cmd *cobra.Command, args []string, flags *analysisFlags) (*analysis.Decision, error) {
	switch source, err := flags.load(cmd, args); {
	case err == nil:
		return report.Gate(source, flags.query)
	case exitStatus(err) == exitUsage:
		return nil, err
	default:
		return report.Undecided(flags.query, "The trials could not be read: "+err.Error()+".")
	}
}

func printDecision(w io.Writer, d *analysis.Decision) error {
	var out bytes.Buffer
	title := map[analysis.GateResult]string{analysis.Pass: "passed", analysis.Regressed: "regression", analysis.Undecided: "undecided"}
	fmt.Fprintf(&out, "### GC gate: %s\n\n%s\n", title[d.Result], markdown(d.Reason))
	if d.Table != nil {
		printEvidence(&out, d.Table)
	}
	_, err := out.WriteTo(w)
	return err
}

// printEvidence prints the regressions, and folds the other comparisons away.
func printEvidence(w io.Writer, t *analysis.Table) {
	// A comment on a pull request holds 65,536 characters.
	const mostRows = 100
	var bad, open, rest []string
	compared, bases, unmatched := t.Pairs()
	fixed := analysis.Fixed(compared)
	for column, m := range t.Metrics {
		for _, row := range t.Rows {
			if row.Base == nil {
				continue
			}
			f := row.Figures[column]
			fields := []string{analysis.Name(row.Cell.Cell, fixed), m.Name, m.Unit.FormatEstimate(row.Base.Estimate(m)), m.Unit.FormatEstimate(f.Estimate), "", "shown only"}
			if f.Judged {
				fields[5] = row.Verdict(column)
			}
			if f.Change != nil {
				fields[4], fields[5] = f.Change.String(), fields[5]+" ("+f.Change.Evidence()+")"
			}
			for i, field := range fields {
				fields[i] = markdown(field)
			}
			line := "| " + strings.Join(fields, " | ") + " |\n"
			switch {
			case f.Regression:
				bad = append(bad, line)
			case f.Open:
				open = append(open, line)
			default:
				rest = append(rest, line)
			}
		}
	}
	table := func(lines []string) {
		fmt.Fprint(w, "\n| Cell | Metric | Before | After | Change | Verdict |\n| --- | --- | ---: | ---: | ---: | --- |\n")
		fmt.Fprint(w, strings.Join(lines[:min(len(lines), mostRows)], ""))
		if len(lines) > mostRows {
			fmt.Fprintf(w, "\n%d more rows are left out; `--json` has them all.\n", len(lines)-mostRows)
		}
	}
	if len(bad) > 0 {
		table(bad)
	}
	if len(open) > 0 {
		fmt.Fprint(w, "\nUndecided:\n")
		table(open)
	}
	if len(rest) > 0 {
		fmt.Fprintf(w, "\n<details><summary>%s without a regression</summary>\n", analysis.Plural(len(rest), "row"))
		table(rest)
		fmt.Fprint(w, "\n</details>\n")
	}
	var notes []string
	if len(compared) > 0 {
		both := slices.Concat(compared, bases)
		shared := analysis.Fixed(both)
		varying := slices.DeleteFunc(analysis.Axes(both), func(a trial.Axis) bool { return slices.Contains(shared, a) || a.Owner() != "" })
		if common := compared[0].Without(varying...).String(); common != "" {
			notes = append(notes, "All cells: "+common+".")
		}
		for _, axis := range analysis.Axes(both) {
			if slices.Contains(fixed, axis) && !slices.Contains(shared, axis) {
				notes = append(notes, fmt.Sprintf("Compared: %s %s against %s.", axis,
					strings.Join(analysis.Labels(compared, axis), ", "), strings.Join(analysis.Labels(bases, axis), ", ")))
			}
		}
		notes = append(notes, "Figures are medians; they and the changes have 95% intervals. Verdicts are corrected for "+analysis.Plural(t.Comparisons, "comparison")+".")
	}
	if len(unmatched) > 0 {
		notes = append(notes, "Not compared, for lack of a match: "+listCells(unmatched, nil)+".")
	}
	for _, warning := range t.Warnings {
		notes = append(notes, "Warning: "+warning.String())
	}
	fmt.Fprintln(w)
	for _, note := range notes {
		fmt.Fprintln(w, "-", markdown(note))
	}
}

func markdown(text string) string { return document.Markdown(plain(text)) }
