package cli

import (
	"fmt"
	"io"
	"slices"

	"github.com/spf13/cobra"

	"github.com/gcfarm/gcfarm/internal/catalog"
	"github.com/gcfarm/gcfarm/internal/report"
	"github.com/gcfarm/gcfarm/internal/report/analysis"
	"github.com/gcfarm/gcfarm/internal/sweep"
	"github.com/gcfarm/gcfarm/worker"
)

// plan is submit --dry-run: it shows what one hardware class would run.
func (f *submitFlags) plan(cmd *cobra.Command, file sweepFile) error {
	config, err := f.worker.config()
	if err != nil {
		return err
	}
	known, err := worker.Catalog(config)
	if err != nil {
		return usageError(err)
	}
	parsed, err := sweep.Parse(file.name, file.source, known)
	if err != nil {
		return usageError(err)
	}
	cells, err := parsed.Cells(nil)
	if err != nil {
		return file.locate(err)
	}
	// On a farm another worker may have the runtime, but this file is all that there is.
	for _, cell := range cells {
		if config.Programs != "" && cell.Runtime != "" && !slices.Contains(known.Runtimes, cell.Runtime) {
			return usageErrorf("%s: %v", file.name, catalog.Unknown("runtime", cell.Runtime, known.Runtimes))
		}
	}
	class := cells[0].Hardware
	cells = slices.DeleteFunc(cells, func(c sweep.Cell) bool { return c.Hardware != class })
	total := len(cells) * parsed.Repeats.Max

	out := cmd.OutOrStdout()
	defer warnOfFewRepeats(cmd.ErrOrStderr(), len(cells), total, parsed)
	if f.json {
		return printJSON(out, map[string]int{"cells": len(cells), "total": total})
	}
	for _, cell := range cells {
		line := cell.String()
		if cell.Unsupported != "" {
			line += " (unsupported: " + cell.Unsupported + ")"
		}
		fmt.Fprintln(out, plain(line))
	}
	_, err = fmt.Fprintln(out, describeSize(len(cells), total, parsed), "for one hardware class")
	return err
}

// describeSize counts a sweep's cells and trials. parsed is nil if only the
// coordinator could read the file.
func describeSize(cells, total int, parsed *sweep.Sweep) string {
	trials := analysis.Plural(total, "trial")
	if parsed != nil && parsed.Repeats.Min < parsed.Repeats.Max {
		trials = "at most " + trials
	}
	return analysis.Plural(cells, "cell") + ", " + trials
}

func warnOfFewRepeats(log io.Writer, cells, total int, parsed *sweep.Sweep) {
	if warning := report.FewRepeats(cells, total, parsed); warning != "" {
		fmt.Fprintln(log, "warning:", warning)
	}
}
