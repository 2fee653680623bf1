package cli

import (
	"fmt"
	"io"
	"strings"

	"github.com/gcfarm/gcfarm/internal/report/analysis"
	"github.com/gcfarm/gcfarm/internal/report/diagnosis"
	"github.com/gcfarm/gcfarm/store/trial"
)

// printImported writes what a log showed, for a person.
func printImported(w io.Writer, files []string, r trial.Record) error {
	if err := printFindings(w, r.Findings); err != nil {
		return err
	}
	table := newTable(w)
	if len(r.Findings) == 0 {
		fmt.Fprint(table, "No findings.\n\n")
	}
	row := namedRows(table)
	row("log", strings.Join(files, ", "))
	row("status", string(r.Status))
	row("collector", r.Collector)
	row("version", r.Runtime.Version)
	row("heap", r.Heap)
	if r.WallNS != nil {
		row("covers", diagnosis.Duration(*r.WallNS))
	}
	for _, figure := range diagnosis.Figures(&r) {
		row(figure.Name, figure.String())
	}
	row("collections", analysis.GroupDigits(*r.Collections))
	row("pauses", describeWaits(r.Pauses))
	for _, c := range r.PausesByCause {
		row("", fmt.Sprintf("  %s: %s, in all %s, longest %s", c.Cause, analysis.GroupDigits(c.Count),
			formatFigure(analysis.Nanoseconds, &c.TotalNS), formatFigure(analysis.Nanoseconds, &c.MaxNS)))
	}
	if r.TimeToSafepoint != nil {
		row("to safepoint", describeWaits(r.TimeToSafepoint))
	}
	row("stalls", describeWaits(r.Stalls))
	for _, warning := range r.Warnings {
		row("warning", warning.Message)
	}
	fmt.Fprintln(table)
	return table.Flush()
}

// printFindings writes each finding with its evidence and its remedy.
func printFindings(w io.Writer, findings []trial.Finding) error {
	for _, f := range findings {
		heading := f.Code
		if when := diagnosis.When(f); when != "" {
			heading += ", " + when
		}
		if _, err := fmt.Fprintf(w, "%s\n  %s\n  Remedy: %s\n\n", plain(heading), plain(f.Message), plain(f.Remedy)); err != nil {
			return err
		}
	}
	return nil
}

func describeWaits(d *trial.Distribution) string {
	switch {
	case d == nil:
		return "unknown"
	case d.Count == 0:
		return "none"
	}
	format := func(ns *int64) string { return analysis.Nanoseconds.Format(float64(*ns)) }
	return fmt.Sprintf("%s, in all %s; median %s, p99 %s, longest %s",
		analysis.GroupDigits(d.Count), format(d.TotalNS), format(d.P50NS), format(d.P99NS), format(d.MaxNS))
}
