package cli

import (
	"errors"
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"github.com/gcfarm/gcfarm/internal/report"
	"github.com/gcfarm/gcfarm/internal/report/analysis"
	"github.com/gcfarm/gcfarm/store/trial"
)

const sweepArgumentHelp = `SWEEP is an ID, a unique prefix of one, "latest", a file from 'gcfarm export' or a
GC log. A file needs no server, and "-" reads one from standard input.`

var errNoTrials = errors.New("no finished trials")

// analysisFlags are shared by the commands that analyse sweeps.
type analysisFlags struct {
	server *serverFlags
	query  report.Query
}

func addAnalysisFlags(cmd *cobra.Command) *analysisFlags {
	a := &analysisFlags{server: addServerFlags(cmd)}
	cmd.Flags().StringArrayVar(&a.query.Where, "where", nil, "use only the cells with `AXIS=VALUE`; may be repeated")
	return a
}

func addComparisonFlags(cmd *cobra.Command) *analysisFlags {
	a := addAnalysisFlags(cmd)
	cmd.Flags().StringVar(&a.query.Baseline, "baseline", "", "compare against the cells with `AXIS=VALUE`, such as collector=g1 or build=base (default the sweep's own)")
	cmd.Flags().StringSliceVar(&a.query.Metrics, "metric", nil, "the `METRIC` to judge; may be repeated (default wall, or what suits the cells, such as latency_p99 for a service)")
	cmd.Flags().StringArrayVar(&a.query.Require, "require", nil, "tolerate failed operations within a `BOUND` such as 'error_rate<1%'")
	return a
}

// load reads the last sweep that the arguments name. One before it is what the
// query is against.
func (a *analysisFlags) load(cmd *cobra.Command, args []string) (source report.Source, err error) {
	for i, arg := range args {
		if i > 0 {
			a.query.Against = new(source)
		}
		opened, err := a.server.openSweep(cmd.Context(), arg)
		if err != nil {
			return source, err
		}
		var records []trial.Record
		for r, err := range opened.Trials(cmd.Context()) {
			if err != nil {
				return source, err
			}
			r.Timeline, r.Retainers = nil, nil
			records = append(records, r)
		}
		source = opened.Source
		source.Cells = analysis.Group(records)
	}
	return source, nil
}

// ask puts a question to the sweeps that the arguments name, which must have trials.
func ask[T any](cmd *cobra.Command, args []string, a *analysisFlags, question func(report.Source, report.Query) (T, error)) (answer T, err error) {
	source, err := a.load(cmd, args)
	if err != nil {
		return answer, err
	}
	for _, s := range []*report.Source{a.query.Against, &source} {
		if s != nil && len(s.Cells) == 0 {
			return answer, fmt.Errorf("%s has %w", s.Name, errNoTrials)
		}
	}
	answer, err = question(source, a.query)
	return answer, blameFlag(err)
}

// blameFlag makes bad usage of a query's fault.
func blameFlag(err error) error {
	switch fault, ok := errors.AsType[report.QueryError](err); {
	case !ok:
		return err
	case fault.Flag == "":
		return usageError(err)
	default:
		return usageErrorf("--%s: %w", fault.Flag, err)
	}
}

// noteUnfinished is for output that has no room for the source's warnings.
func noteUnfinished(cmd *cobra.Command, s report.Source) {
	for _, w := range s.Warnings() {
		fmt.Fprintln(cmd.ErrOrStderr(), "note:", plain(w.Message))
	}
}

func completeMetrics(*cobra.Command, []string, string) ([]cobra.Completion, cobra.ShellCompDirective) {
	var names []cobra.Completion
	for _, m := range analysis.Metrics() {
		names = append(names, cobra.CompletionWithDesc(m.Name, m.Title))
	}
	return names, cobra.ShellCompDirectiveNoFileComp
}

func printWarnings(w io.Writer, warnings []analysis.Warning) {
	for i, warning := range warnings {
		if i == 0 {
			fmt.Fprintln(w)
		}
		fmt.Fprintln(w, "warning:", plain(warning.String()))
	}
}
