package cli

import (
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/gcfarm/gcfarm/gcengine"
	"github.com/gcfarm/gcfarm/internal/catalog"
	"github.com/gcfarm/gcfarm/worker"
)

func newListCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "list [NAME...]",
		GroupID: groupRun,
		Short:   "List the collectors and workloads, with their options and parameters",
		Long:    "List the collectors with their options, and the workloads with their parameters.\nNames narrow the list. It needs no server.",
		Example: "  gcfarm list\n  gcfarm list marksweep splay",
	}
	programs := cmd.Flags().String("programs", "", "also list the programs of this `FILE`")
	buildFlags := cmd.Flags().StringArray("build", nil, "also list the workloads of this executable, as `NAME=PATH`; repeatable")
	asJSON := cmd.Flags().Bool("json", false, "print JSON")
	fromEnv(cmd, "programs")
	cmd.RunE = func(cmd *cobra.Command, names []string) error {
		builds, err := parseBuilds(*buildFlags)
		if err != nil {
			return err
		}
		known, err := worker.Catalog(worker.Config{Programs: *programs, Builds: builds})
		if err == nil && len(names) > 0 {
			known, err = narrowCatalog(known, names)
		}
		switch {
		case err != nil:
			return usageError(err)
		case *asJSON:
			return printJSON(cmd.OutOrStdout(), known)
		}
		return printCatalog(cmd.OutOrStdout(), known)
	}
	return cmd
}

func narrowCatalog(known catalog.Catalog, names []string) (catalog.Catalog, error) {
	valid := slices.Concat(known.CollectorNames(), known.WorkloadNames())
	narrow := catalog.Catalog{Collectors: []catalog.Collector{}, Workloads: []catalog.Workload{}}
	for _, name := range names {
		if _, err := catalog.Match("collector or workload", name, valid); err != nil {
			return narrow, err
		}
		if collector, err := known.Collector(name); err == nil {
			narrow.Collectors = append(narrow.Collectors, collector)
		}
		if workload, err := known.Workload(name); err == nil {
			narrow.Workloads = append(narrow.Workloads, workload)
		}
	}
	return narrow, nil
}

func printCatalog(w io.Writer, known catalog.Catalog) error {
	table := newTable(w)
	var shared []gcengine.Option
	if len(known.Collectors) > 0 {
		fmt.Fprint(table, "COLLECTORS (--collector NAME --option NAME=VALUE)\n\n")
		shared = sharedOptions(known.Collectors)
	}
	if len(shared) > 0 {
		fmt.Fprintln(table, "Every collector of the engine takes:")
		printOptions(table, shared)
	}
	for _, c := range known.Collectors {
		fmt.Fprintf(table, "%s: %s\n", c.Name, c.Summary)
		printOptions(table, slices.DeleteFunc(slices.Clone(c.Options), func(o gcengine.Option) bool { return hasOption(shared, o) }))
	}
	if len(known.Workloads) > 0 {
		fmt.Fprint(table, "WORKLOADS (--workload NAME --param NAME=VALUE)\n\n")
	}
	for _, workload := range known.Workloads {
		var kinds []string
		for _, kind := range workload.Kinds {
			kinds = append(kinds, string(kind))
		}
		fmt.Fprintf(table, "%s: %s\n  (default heap %s; runs on %s)\n", plain(workload.Name), workload.Summary,
			gcengine.FormatSize(workload.DefaultHeap), strings.Join(kinds, ", "))
		printOptions(table, workload.Params)
	}
	return table.Flush()
}

// sharedOptions returns the options that all the listed collectors of the
// engine have alike, if there are several.
func sharedOptions(collectors []catalog.Collector) []gcengine.Option {
	engine := slices.DeleteFunc(slices.Clone(collectors), func(c catalog.Collector) bool { return catalog.KindOf(c.Name) != catalog.Engine })
	if len(engine) < 2 {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(engine[0].Options), func(o gcengine.Option) bool {
		return slices.ContainsFunc(engine, func(c catalog.Collector) bool { return !hasOption(c.Options, o) })
	})
}

func hasOption(table []gcengine.Option, o gcengine.Option) bool {
	return slices.ContainsFunc(table, func(other gcengine.Option) bool {
		return other.Name == o.Name && other.Default == o.Default && other.Help == o.Help
	})
}

func printOptions(table io.Writer, options []gcengine.Option) {
	for _, o := range options {
		values := o.Choices
		if o.Kind != "choice" {
			values = append([]string{strings.ToUpper(o.Kind)}, o.Choices...)
		}
		fmt.Fprintf(table, "  %s=%s\t%s\n", plain(o.Name), plain(o.Default),
			plain(strings.TrimSpace(o.Help+" ["+strings.Join(values, "|")+"]")))
	}
	fmt.Fprintln(table)
}
