package cli

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/gcfarm/gcfarm/internal/report"
	"github.com/gcfarm/gcfarm/internal/report/analysis"
	"github.com/gcfarm/gcfarm/internal/report/chart"
)

// maxPanels bounds a chart to what one page can show.
const maxPanels = 48

func newChartCommand() *cobra.Command {
	var kinds strings.Builder
	var names []string
	for _, k := range chart.Kinds() {
		fmt.Fprintf(&kinds, "  %-9s %s\n", k.Name, k.Help)
		names = append(names, k.Name)
	}
	fmt.Fprintf(&kinds, "  %-9s %s\n", timelineKind, "Pauses and the heap over time. It takes a GC log in place of SWEEP, and needs no server.")
	names = append(names, timelineKind)
	cmd := &cobra.Command{
		Use:     "chart SWEEP --kind KIND -o FILE.svg|FILE.pdf",
		GroupID: groupAnalyse,
		Short:   "Draw a sweep or a GC log as SVG or PDF",
		Long: `Chart draws a panel for each workload, hardware class and other setting that the
chart does not itself vary. Use --where to pick among them. KIND is one of

` + kinds.String() + "\n" + sweepArgumentHelp,
		Example: `  gcfarm chart latest --kind time -o time.pdf
  gcfarm chart latest --kind metric --metric pause_p99 --x pause-goal --where workload=splay -o goal.svg
  gcfarm chart gc.log --kind timeline -o gc.svg`,
		Args: cobra.MinimumNArgs(1),
	}
	flags := addAnalysisFlags(cmd)
	var request chart.Request
	cmd.Flags().StringVar(&request.Kind, "kind", "time", "the `KIND` of chart")
	cmd.Flags().StringVar(&request.Metric, "metric", "", "the `METRIC` to draw, or counters.NAME; for pareto, the measure of latency")
	cmd.Flags().StringVar(&request.X, "x", "", "the `AXIS`, option or parameter to draw the metric against (default heap)")
	output := cmd.Flags().StringP("output", "o", "", "the `FILE` to write, ending in .svg or .pdf")
	// This fails only for an unknown flag.
	_ = cmd.RegisterFlagCompletionFunc("kind", cobra.FixedCompletions(names, cobra.ShellCompDirectiveNoFileComp))
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		write := chart.WriteSVG
		switch strings.ToLower(filepath.Ext(*output)) {
		case ".svg":
		case ".pdf":
			write = chart.WritePDF
		default:
			return usageError(errors.New("-o must name a file that ends in .svg or .pdf"))
		}
		var figures []*chart.Figure
		var err error
		if strings.EqualFold(request.Kind, timelineKind) {
			figures, err = timelineFigures(cmd, args)
		} else {
			figures, err = sweepFigures(cmd, args, flags, request)
		}
		if err != nil {
			return err
		}
		var file bytes.Buffer
		if err := write(&file, figures...); err != nil {
			return err
		}
		return os.WriteFile(*output, file.Bytes(), 0o666)
	}
	return cmd
}

func sweepFigures(cmd *cobra.Command, args []string, flags *analysisFlags, request chart.Request) ([]*chart.Figure, error) {
	if len(args) > 1 {
		return nil, usageErrorf("name one sweep; only --kind timeline takes several files, as the parts of a rotated log")
	}
	if _, err := chart.LookupKind(request.Kind); err != nil {
		return nil, usageErrorf("%w, or %s for a log", err, timelineKind)
	}
	cells, err := ask(cmd, args, flags, func(s report.Source, q report.Query) ([]*analysis.Cell, error) {
		noteUnfinished(cmd, s)
		return report.Select(s, q)
	})
	if err != nil {
		return nil, err
	}
	plan, err := chart.NewPlan(cells, request)
	if err != nil {
		return nil, usageError(err)
	}
	if plan.Panels() > maxPanels {
		return nil, usageErrorf("the chart would have %d panels, and a page holds %d; pick some with --where, as in --where workload=splay", plan.Panels(), maxPanels)
	}
	figures := make([]*chart.Figure, plan.Panels())
	for i := range figures {
		if figures[i], err = plan.Figure(i); err != nil {
			return nil, err
		}
	}
	if !slices.ContainsFunc(figures, func(f *chart.Figure) bool { return !f.Empty() }) {
		return nil, fmt.Errorf("nothing to draw: %s", strings.Join(append([]string{"no trial has these figures"}, figures[0].Notes...), ". "))
	}
	return figures, nil
}
