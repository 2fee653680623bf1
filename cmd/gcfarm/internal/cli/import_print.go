package cli

import (
	"fmt"
	"io"
	"strings"

	"github.com/gcfarm/gcfarm/internal/report/analysis"
	"github.com/gcfarm/gcfarm/store/trial"
)

// printImported writes what a log showed, for a person.
func printImported(w io.Writer, files []string, r trial.Record) error {
	table := newTable(w)
	row := func(name, value string) {
		if value != "" {
			fmt.Fprintf(table, "%s\t%s\n", name, plain(value))
		}
	}
	row("log", strings.Join(files, ", "))
	row("collector", r.Collector)
	row("version", r.Runtime.Version)
	row("heap", r.Heap)
	if r.WallNS != nil {
		row("covers", analysis.Nanoseconds.Format(float64(*r.WallNS)))
	}
	row("collections", analysis.GroupDigits(*r.Collections))
	row("pauses", describeWaits(r.Pauses))
	row("stalls", describeWaits(r.Stalls))
	for _, warning := range r.Warnings {
		row("warning", warning.Message)
	}
	fmt.Fprintln(table)
	return table.Flush()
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
