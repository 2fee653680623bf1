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

Under the best stand its flags, and a memory limit for a container. --format prints
only those: as words for a command line, as variables, or for Kubernetes.

A bound on pauses is one on stalls too. A cell with failed operations is ruled out,
unless a bound on error_rate tolerates them.

--price defines the metric cost: that of a run, or of an hour of a service, from CPUs
and peak RSS. It adds a ranking across the hardware classes that have a price.

` + sweepArgumentHelp,
		Example: `  gcfarm recommend latest --require 'latency_p99<=20ms' --minimize cpus,heap
  gcfarm recommend latest --require 'latency_p99<=20ms' --format k8s
  gcfarm recommend latest --require 'pause_max<10ms' --price epyc:cpu=0.03,gib=0.004`,
		Args: cobra.ExactArgs(1),
	}
	flags := addAnalysisFlags(cmd)
	addGoalFlags(cmd, &flags.query.Require, &flags.query.Minimize, &flags.query.Prices, "cpus,heap")
	asJSON := cmd.Flags().Bool("json", false, "print the recommendation as JSON")
	format := addFormatFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		r, err := ask(cmd, args, flags, report.Recommend)
		if err != nil {
			return err
		}
		switch {
		case *asJSON:
			err = printJSON(cmd.OutOrStdout(), r)
		case format.format != "":
			err = printOnly(cmd, r, format)
		default:
			err = printRecommendation(cmd.OutOrStdout(), r)
		}
		if err == nil && !r.Satisfied() {
			return errors.New("for some workload, no configuration meets the requirements")
		}
		return err
	}
	return cmd
}

// addGoalFlags adds the flags that say what is best. order is the default of --minimize.
func addGoalFlags(cmd *cobra.Command, require, minimize, prices *[]string, order string) {
	cmd.Flags().StringArrayVar(require, "require", nil, "a `BOUND` such as 'latency_p99<=20ms' or 'mmu_10ms>=50%'; may be repeated")
	cmd.Flags().StringSliceVar(minimize, "minimize", nil, "order by each of these `METRICS` in turn, best first (default "+order+"; cost with --price)")
	cmd.Flags().StringArrayVar(prices, "price", nil, "what a hardware class charges for an hour, as `CLASS:cpu=X,gib=Y`; may be repeated")
	_ = cmd.RegisterFlagCompletionFunc("minimize", completeMetrics) // fails only for an unknown flag
}

// printOnly prints the settings of the one answer, and on standard error what qualifies them.
func printOnly(cmd *cobra.Command, r *analysis.Recommendation, format *formatFlag) error {
	picks := r.Picks
	if len(r.Overall) > 0 {
		picks = r.Overall
	}
	if len(picks) > 1 {
		var names []string
		for _, pick := range picks {
			names = append(names, pickHeading(pick))
		}
		return usageErrorf("--format prints one answer, and there is one for each of %s; pick with --where, as in --where workload=NAME --where hardware=CLASS",
			strings.Join(names, "; "))
	}
	for _, unmet := range picks[0].Unmet {
		fmt.Fprintln(cmd.ErrOrStderr(), plain(unmet.Reason))
	}
	if picks[0].Best == nil {
		return errors.New("no configuration meets the requirements")
	}
	for _, w := range r.Warnings {
		fmt.Fprintln(cmd.ErrOrStderr(), "warning:", plain(w.String()))
	}
	return format.print(cmd.OutOrStdout(), picks[0].Deploy)
}

func pickHeading(pick analysis.Pick) string {
	return strings.TrimSuffix(pick.Workload+" on "+pick.Hardware, " on ")
}

func printGoal(w io.Writer, require, order []string) {
	if len(require) > 0 {
		fmt.Fprintln(w, "Required:  ", plain(strings.Join(require, ", ")))
	}
	fmt.Fprintln(w, "Ordered by:", plain(strings.Join(order, ", then ")))
}

func printRecommendation(w io.Writer, r *analysis.Recommendation) error {
	var out bytes.Buffer
	printGoal(&out, r.Require, r.Order)
	for _, pick := range r.Picks {
		printPick(&out, pickHeading(pick), pick, r.Metrics, []trial.Axis{trial.WorkloadAxis, trial.HardwareAxis})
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
	printSettings(w, pick.Deploy)
}
