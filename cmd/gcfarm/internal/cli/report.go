package cli

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/gcfarm/gcfarm/internal/gclog"
	"github.com/gcfarm/gcfarm/internal/report"
	"github.com/gcfarm/gcfarm/internal/report/analysis"
	"github.com/gcfarm/gcfarm/internal/report/document"
	"github.com/gcfarm/gcfarm/internal/tune"
	"github.com/gcfarm/gcfarm/store/trial"
)

func newReportCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "report (SWEEP | LOG...) -o FILE.html|FILE.md",
		GroupID: groupAnalyse,
		Short:   "Write a sweep, a tuning or a GC log as one file to pass on",
		Long: `Report writes one file that needs no server and loads nothing: findings, the
recommendation with its settings, the comparison, charts, warnings and method. The
flags are those of compare and recommend.

` + sweepArgumentHelp + ` The file may also be what
'gcfarm tune -o' kept, or a GC log, in one or several parts.`,
		Example: `  gcfarm report latest --require 'latency_p99<=20ms' -o report.html
  gcfarm report gc.log* -o report.md`,
		Args: cobra.MinimumNArgs(1),
	}
	flags := addAnalysisFlags(cmd)
	cmd.Flags().StringVar(&flags.query.Baseline, "baseline", "", "compare against the cells with `AXIS=VALUE`")
	cmd.Flags().StringSliceVar(&flags.query.Metrics, "metric", nil, "the `METRIC` to judge; may be repeated")
	addGoalFlags(cmd, &flags.query.Require, &flags.query.Minimize, &flags.query.Prices, "cpus,heap")
	output := cmd.Flags().StringP("output", "o", "", "the `FILE` to write, ending in .html or .md")
	title := cmd.Flags().String("title", "", "the report's `TITLE` (default: the name of the sweep or file)")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		write := (*document.Document).WriteHTML
		switch strings.ToLower(filepath.Ext(*output)) {
		case ".html", ".htm":
		case ".md", ".markdown":
			write = (*document.Document).WriteMarkdown
		default:
			return usageError(errors.New("-o must name a file that ends in .html or .md"))
		}
		d, err := flags.document(cmd, args)
		if err != nil {
			return err
		}
		d.Title = cmp.Or(*title, d.Title)
		var file bytes.Buffer
		if err := write(d, &file); err != nil {
			return err
		}
		return os.WriteFile(*output, file.Bytes(), 0o666)
	}
	return cmd
}

// document reports on whatever the arguments name.
func (a *analysisFlags) document(cmd *cobra.Command, args []string) (*document.Document, error) {
	name, partial := filepath.Base(args[0]), false
	var records []trial.Record
	var err error
	if _, statErr := os.Stat(args[0]); len(args) == 1 && !namesFile(args[0]) && statErr != nil {
		var opened *sweepSource
		if opened, err = a.server.openSweep(cmd.Context(), args[0]); err != nil {
			return nil, err
		}
		name, partial = cmp.Or(opened.stored.Name, "Sweep "+opened.Name), opened.Partial
		records, err = collectTrials(opened.Trials(cmd.Context()))
	} else {
		var runs []gclog.Run
		if records, runs, err = readTrialsOrLogs(cmd, args, false); len(runs) > 0 {
			records = []trial.Record{runs[0].Record}
		}
	}
	q := a.query
	asks := len(q.Where)+len(q.Baseline)+len(q.Metrics)+len(q.Require)+len(q.Minimize)+len(q.Prices) > 0
	log := len(records) == 1 && analysis.Imported(&records[0])
	switch {
	case err != nil:
		return nil, err
	case len(records) == 0:
		return nil, fmt.Errorf("%s has %w", name, errNoTrials)
	case asks && (tune.IsOne(records) || log):
		return nil, usageErrorf("%s is a tuning or a log, so its report takes no flags of compare or recommend", name)
	case tune.IsOne(records):
		results, err := tune.Read(records)
		return document.OfTuning(results), err
	case log:
		return document.OfLog(name, &records[0]), nil
	}
	d, err := document.OfSweep(name, report.Source{Name: name, Partial: partial, Cells: analysis.Group(records)}, q)
	return d, blameFlag(err)
}
