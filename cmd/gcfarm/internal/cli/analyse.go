package cli

import (
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"

	"github.com/gcfarm/gcfarm/internal/report/analysis"
	"github.com/gcfarm/gcfarm/store/trial"
)

const sweepArgumentHelp = `SWEEP is an ID, a unique prefix of one, "latest", or a file from 'gcfarm export',
which needs no server ("-" reads one from standard input).`

var errNoTrials = errors.New("no finished trials")

// analysisFlags are shared by the commands that analyse sweeps.
type analysisFlags struct {
	server *serverFlags
	where  []string
}

func addAnalysisFlags(cmd *cobra.Command) *analysisFlags {
	a := &analysisFlags{server: addServerFlags(cmd)}
	cmd.Flags().StringArrayVar(&a.where, "where", nil, "use only the cells with `AXIS=VALUE`; may be repeated")
	return a
}

// loadedSweep is a sweep's trials in cells.
type loadedSweep struct {
	name     string
	finished bool
	cells    []*analysis.Cell
}

// load reads the sweeps that the arguments name, and applies --where.
func (a *analysisFlags) load(cmd *cobra.Command, args []string) ([]*loadedSweep, error) {
	var sweeps []*loadedSweep
	var all []*analysis.Cell
	for _, arg := range args {
		source, err := a.server.openSweep(cmd.Context(), arg)
		if err != nil {
			return nil, err
		}
		var records []trial.Record
		finished := source.Finished
		for r, err := range source.Trials(cmd.Context()) {
			if err != nil {
				return nil, err
			}
			finished = finished && r.Status != trial.Cancelled
			r.Timeline, r.Retainers = nil, nil
			records = append(records, r)
		}
		if len(records) == 0 {
			return nil, fmt.Errorf("%s has %w", source.Name, errNoTrials)
		}
		s := &loadedSweep{source.Name, finished, analysis.Group(records)}
		sweeps, all = append(sweeps, s), append(all, s.cells...)
	}
	var selectors []analysis.Selector
	for _, text := range a.where {
		s, err := analysis.ParseSelector(text, all)
		if err != nil {
			return nil, usageErrorf("--where: %w", err)
		}
		selectors = append(selectors, s)
	}
	for _, s := range sweeps {
		if s.cells = analysis.Filter(s.cells, selectors); len(s.cells) == 0 {
			return nil, usageErrorf("--where: no cell of %s has %s", s.name, strings.Join(a.where, " and "))
		}
	}
	return sweeps, nil
}

// noteUnfinished warns that figures may still change.
func noteUnfinished(w io.Writer, sweeps []*loadedSweep) {
	for _, s := range sweeps {
		if !s.finished {
			fmt.Fprintf(w, "note: sweep %s is unfinished; these are the trials so far\n", plain(s.name))
		}
	}
}

// comparisonFlags say what to compare.
type comparisonFlags struct {
	baseline string
	metrics  []string
}

func addComparisonFlags(cmd *cobra.Command) *comparisonFlags {
	c := &comparisonFlags{}
	cmd.Flags().StringVar(&c.baseline, "baseline", "", "compare against the cells with `AXIS=VALUE`, such as collector=g1 or build=base")
	cmd.Flags().StringSliceVar(&c.metrics, "metric", []string{"wall"}, "the `METRIC` to judge; may be repeated")
	_ = cmd.RegisterFlagCompletionFunc("metric", completeMetrics) // fails only for an unknown flag
	return c
}

func completeMetrics(*cobra.Command, []string, string) ([]cobra.Completion, cobra.ShellCompDirective) {
	var names []cobra.Completion
	for _, m := range analysis.Metrics() {
		names = append(names, cobra.CompletionWithDesc(m.Name, m.Title))
	}
	return names, cobra.ShellCompDirectiveNoFileComp
}

// options checks the metrics, which needs no sweep.
func (c *comparisonFlags) options() (analysis.CompareOptions, error) {
	metrics, err := analysis.LookupMetrics(c.metrics)
	if err != nil {
		return analysis.CompareOptions{}, usageErrorf("--metric: %w", err)
	}
	return analysis.CompareOptions{Metrics: metrics}, nil
}

// table compares within one sweep, or the second of two with the first.
func (c *comparisonFlags) table(sweeps []*loadedSweep, options analysis.CompareOptions) (*analysis.Table, error) {
	if c.baseline != "" {
		var err error
		if options.Baseline, err = analysis.ParseSelector(c.baseline, sweeps[0].cells); err != nil {
			return nil, usageErrorf("--baseline: %w", err)
		}
	}
	if len(sweeps) == 2 {
		return analysis.CompareSweeps(sweeps[0].cells, sweeps[1].cells, options), nil
	}
	return analysis.Compare(sweeps[0].cells, options), nil
}

func printWarnings(w io.Writer, warnings []analysis.Warning) {
	for i, warning := range warnings {
		if i == 0 {
			fmt.Fprintln(w)
		}
		fmt.Fprintln(w, "warning:", plain(warning.String()))
	}
}
