package cli

import (
	"bytes"
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"

	"github.com/gcfarm/gcfarm/internal/report/analysis"
	"github.com/gcfarm/gcfarm/internal/tune"
)

// print writes the answers, of which the best is first.
func (f *tuneFlags) print(cmd *cobra.Command, id string, results []*tune.Result) error {
	out, best := cmd.OutOrStdout(), results[0]
	switch {
	case f.json:
		answer := struct {
			Tuning string `json:"tuning"`
			*tune.Result
			Classes []*tune.Result `json:"classes,omitempty"`
		}{Tuning: id, Result: best}
		if len(results) > 1 {
			answer.Classes = results
		}
		return printJSON(out, answer)
	case f.format.format != "":
		fmt.Fprintln(cmd.ErrOrStderr(), plain(best.Verdict))
		printWarnings(cmd.ErrOrStderr(), best.Warnings)
		if best.Best == nil {
			return nil
		}
		return f.format.print(out, best.Best.Settings)
	}
	var text bytes.Buffer
	printGoal(&text, best.Require, best.Order)
	for _, r := range results {
		printTuned(&text, r)
	}
	_, err := text.WriteTo(out)
	return err
}

func printTuned(w io.Writer, r *tune.Result) {
	fmt.Fprintf(w, "\n%s on %s: %s\n", plain(r.Workload), plain(r.Hardware), r.Basis())
	header, rows := r.Table(func(m analysis.Metric) string { return m.Name })
	table := newTable(w)
	fmt.Fprintln(table, "  "+strings.ToUpper(tabbed(header)))
	for _, row := range rows {
		fmt.Fprintln(table, "  "+tabbed(row))
	}
	table.Flush()
	fmt.Fprintf(w, "\n  %s\n", plain(r.Verdict))
	if r.Best != nil {
		printSettings(w, r.Best.Settings)
	}
	var kept []string
	for _, e := range r.Effects {
		if e.Kept && r.Improved {
			kept = append(kept, fmt.Sprintf("%s=%s %s", e.Name, e.Value, analysis.FormatDelta(e.Delta)))
		}
	}
	if len(kept) > 0 {
		fmt.Fprintf(w, "\n  What each does to %s, by the search's estimate: %s\n", r.Key().Name, plain(strings.Join(kept, ", ")))
	}
	printWarnings(w, r.Warnings)
}
