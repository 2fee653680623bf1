package cli

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/gcfarm/gcfarm/internal/cpulist"
	"github.com/gcfarm/gcfarm/internal/wire"
)

func newWorkersCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "workers",
		GroupID: groupOperate,
		Short:   "List the live workers, and what each offers and runs",
		Args:    cobra.NoArgs,
	}
	server := addServerFlags(cmd)
	asJSON := cmd.Flags().Bool("json", false, "print JSON")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		c, err := server.client()
		if err != nil {
			return err
		}
		workers, err := c.Workers(cmd.Context())
		switch {
		case err != nil:
			return err
		case *asJSON:
			return printJSON(cmd.OutOrStdout(), workers)
		case len(workers) == 0:
			fmt.Fprintln(cmd.ErrOrStderr(), "No worker is live. Start one with 'gcfarm worker'.")
			return nil
		}
		table := newTable(cmd.OutOrStdout())
		fmt.Fprintln(table, "NAME\tHARDWARE\tCPUS\tBUILD\tALSO OFFERS\tDONE\tRUNNING")
		for _, w := range workers {
			fmt.Fprintf(table, "%s\t%s\t%s\t%s\t%s\t%d\t%s\n", plain(w.Name), plain(w.Hardware), cpulist.Format(w.CPUList),
				plain(w.BuildID), plain(describeOffer(w.Offer)), w.Completed, plain(describeActivity(w.Trial)))
		}
		return table.Flush()
	}
	return cmd
}

// describeOffer names what a worker has besides its own engine.
func describeOffer(offer wire.Offer) string {
	names := slices.Clone(offer.Builds)
	for _, runtime := range offer.Runtimes {
		names = append(names, cmp.Or(runtime.Name, string(runtime.Kind)))
	}
	for _, program := range offer.Programs {
		names = append(names, program.Name)
	}
	return cmp.Or(strings.Join(names, ","), "-")
}

func describeActivity(a *wire.Activity) string {
	if a == nil {
		return "idle"
	}
	text := fmt.Sprintf("%s: %s, %s, %s", a.ID, a.Spec.Collector, a.Spec.Workload, a.Spec.Heap)
	if len(a.CPUList) == 0 {
		return text + ", waiting for cores"
	}
	return text + ", on CPUs " + cpulist.Format(a.CPUList)
}
