package cli

import (
	"cmp"
	"fmt"
	"path/filepath"
	"slices"

	"github.com/spf13/cobra"

	"github.com/gcfarm/gcfarm/store/trial"
)

// saveTrials stores the records of 'submit --local' or 'export' as they are.
func (f *importFlags) saveTrials(cmd *cobra.Command, path string, records []trial.Record) error {
	switch {
	case !f.save:
		return usageErrorf("%s holds trial records, not a GC log; add --save to store them, or give the file to compare, recommend or report", path)
	case slices.ContainsFunc([]string{"each", "suggest", "json", "workload", "hardware"}, cmd.Flags().Changed):
		return usageErrorf("%s holds trial records, which are saved as they are; only --name goes with them", path)
	case records[0].Tuning != nil:
		return usageErrorf("%s holds the rounds of a tuning, which are not one sweep; 'gcfarm report' shows it, and 'gcfarm tune --server' keeps one on a farm", path)
	}
	c, err := f.server.client()
	if err != nil {
		return err
	}
	status, err := c.Import(cmd.Context(), cmp.Or(f.name, "import of "+filepath.Base(path)), records)
	if err != nil {
		return err
	}
	_, err = fmt.Fprintf(cmd.OutOrStdout(), "Saved as sweep %s: %s\n", plain(status.ID), plain(c.URL("/sweeps/"+status.ID)))
	return err
}
