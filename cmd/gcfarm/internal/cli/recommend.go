package cli

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"

	"github.com/gcfarm/gcfarm/internal/report"
	"github.com/gcfarm/gcfarm/internal/report/analysis"
	"github.com/gcfarm/gcfarm/store/trial"
)

func newRecommendCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "recommend SWEEP",
		GroupID: groupAnalyse,
		Short:   "Name the best configuration that meets your requirements",
		Long: `Recommend names, for each workload and hardware class, the best configuration that
meets every requirement across its whole 95% interval, with the runners-up that
the trials cannot tell from it. If nothing meets the requirements for some
workload, it says which and exits 1.

A bound on pauses is one on stalls too. A cell with failed operations is ruled out,
unless a bound on error_rate tolerates them.

--price defines the metric cost: that of a run, or of an hour of a service, from CPUs
and peak RSS. It adds a ranking across the hardware classes that have a price.

` + sweepArgumentHelp,
		Example: `  gcfarm recommend latest --require 'latency_p99<=20ms' --minimize cpus,heap
  gcfarm recommend latest --require 'pause_max<10ms' --price epyc:cpu=0.03,gib=0.004`,
		Args: cobra.ExactArgs(1),
	}
	flags := addAnalysisFlags(cmd)
	cmd.Flags().StringArrayVar(&flags.query.Require, "require", nil, "a `BOUND` such as 'latency_p99<=20ms' or 'mmu_10ms>=50%'; may be repeated")
	cmd.Flags().StringSliceVar(&flags.query.Minimize, "minimize", nil, "order by each of these `METRICS` in turn, best first (default cpus,heap, or cost with --price)")
	cmd.Flags().StringArrayVar(&flags.query.Prices, "price", nil, "what a hardware class charges for an hour, as `CLASS:cpu=X,gib=Y`; may be repeated")
	asJSON := cmd.Flags().Bool("json", false, "print the recommendation as JSON")
	_ = cmd.RegisterFlagCompletionFunc("minimize", completeMetrics) // fails only for an unknown flag
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		r, err := ask(cmd, args, flags, report.Recommend)
		if err != nil {
			return err
		}
		if *asJSON {
			err = printJSON(cmd.OutOrStdout(), r)
		} else {
			err = printRecommendation(cmd.OutOrStdout(), r)
		}
		if err == nil && !r.Satisfied() {
			return errors.New("for some workload, no configuration meets the requirements")
		}
		return err
	}
	return cmd
}

func printRecommendation(w io.Writer, r *analysis.Recommendation) error {
	var out bytes.Buffer
	if len(r.Require) > 0 {
		fmt.Fprintln(&out, "Required:  ", plain(strings.Join(r.Require, ", ")))
	}
	fmt.Fprintln(&out, "Ordered by:", plain(strings.Join(r.Order, ", then ")))
	for _, pick := range r.Picks {
		heading := pick.Workload
		if pick.Hardware != "" {
			heading += " on " + pick.Hardware
		}
		printPick(&out, heading, pick, r.Metrics, []trial.Axis{trial.WorkloadAxis, trial.HardwareAxis})
	}
	for _, pick := range r.Overall {
		printPick(&out, pick.Workload+" across the priced classes", pick, r.Metrics, []trial.Axis{trial.WorkloadAxis})
	}
	printWarnings(&out, r.Warnings)
	_, err := out.WriteTo(w)
	return err
}

func printPick(w io.Writer, heading string, pick analysis.Pick, metrics []analysis.Metric, fixed []trial.Axis) {
	fmt.Fprintf(w, "\n%s: %d of %s qualified\n", plain(heading), pick.Qualified, analysis.Plural(pick.Considered, "configuration"))
	for _, unmet := range pick.Unmet {
		fmt.Fprintln(w, " ", plain(unmet.Reason))
	}
	for _, out := range pick.RuledOut {
		fmt.Fprintln(w, "  ruled out:", plain(analysis.Name(out.Cell.Cell, fixed)+": "+out.Reason))
	}
	if pick.Best == nil {
		return
	}
	table := newTable(w)
	header := []string{"", "configuration"}
	for _, m := range metrics {
		header = append(header, pick.Heading(m, m.Name))
	}
	fmt.Fprintln(table, "  "+strings.ToUpper(tabbed(header)))
	for _, choice := range append([]analysis.Choice{*pick.Best}, pick.RunnersUp...) {
		fields := []string{pick.Standing(choice), analysis.Name(choice.Cell.Cell, fixed)}
		for _, m := range metrics {
			fields = append(fields, m.Unit.FormatEstimate(choice.Figures[m.Name]))
		}
		if choice.Change != nil {
			fields = append(fields, choice.Change.Words())
		}
		fmt.Fprintln(table, "  "+tabbed(fields))
	}
	table.Flush()
}
