package cli

import (
	"cmp"
	"errors"
	"fmt"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/gcfarm/gcfarm/internal/gclog"
	"github.com/gcfarm/gcfarm/internal/report"
	"github.com/gcfarm/gcfarm/store/trial"
)

type importFlags struct {
	json, save, each         bool
	name, workload, hardware string
	server                   *serverFlags
}

func newImportCommand() *cobra.Command {
	var flags importFlags
	cmd := &cobra.Command{
		Use:     "import LOG...",
		GroupID: groupAnalyse,
		Short:   "Read a GC log of HotSpot, Go or Mono as a trial",
		Long: `Import reads a GC log that you already have: HotSpot's unified log (JDK 11 and
later, any collector and decorators), Go's gctrace or Mono's GC log. Several
files are the parts of one rotated log, in any order. A file may be compressed
with gzip, and - is standard input.`,
		Example: `  gcfarm import gc.log*
  kubectl logs shop-0 | gcfarm import - --json
  gcfarm import --each --save --name "G1 or ZGC" g1-*.log zgc-*.log`,
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) == 0 {
				return usageErrorf("name a GC log, or - for standard input")
			}
			return nil
		},
		RunE: flags.run,
	}
	cmd.Flags().BoolVar(&flags.json, "json", false, "print the trial record")
	cmd.Flags().BoolVar(&flags.save, "save", false, "store it on the coordinator as a finished sweep")
	cmd.Flags().BoolVar(&flags.each, "each", false, "take each file as a run of its own, and so as one trial")
	cmd.Flags().StringVar(&flags.name, "name", "", "`NAME` of the saved sweep (default: that of the first file)")
	cmd.Flags().StringVar(&flags.workload, "workload", "imported", "`NAME` of the program; only trials of one workload are compared")
	cmd.Flags().StringVar(&flags.hardware, "hardware", "unknown", "`NAME` of the hardware class on which it ran")
	flags.server = addServerFlags(cmd)
	return cmd
}

func (f *importFlags) run(cmd *cobra.Command, paths []string) error {
	if f.workload == "" || f.hardware == "" {
		return usageErrorf("--workload and --hardware cannot be empty")
	}
	logs := [][]string{paths}
	if f.each {
		logs = nil
		for _, path := range paths {
			logs = append(logs, []string{path})
		}
	}
	var records []trial.Record
	for _, files := range logs {
		record, err := importLog(cmd, files)
		if err != nil {
			return err
		}
		record.Workload, record.Hardware = f.workload, f.hardware
		records = append(records, record)
	}
	report.NumberRepeats(records)
	for i, record := range records {
		var err error
		if f.json {
			err = printJSON(cmd.OutOrStdout(), record)
		} else {
			err = printImported(cmd.OutOrStdout(), logs[i], record)
		}
		if err != nil {
			return err
		}
	}
	if !f.save {
		return nil
	}
	c, err := f.server.client()
	if err != nil {
		return err
	}
	status, err := c.Import(cmd.Context(), cmp.Or(f.name, "import of "+filepath.Base(paths[0])), records)
	if err != nil {
		return err
	}
	// Under --json, standard output holds records alone.
	out := cmd.OutOrStdout()
	if f.json {
		out = cmd.ErrOrStderr()
	}
	_, err = fmt.Fprintf(out, "Saved as sweep %s: %s\n", plain(status.ID), plain(c.URL("/sweeps/"+status.ID)))
	return err
}

// importLog reads one log. A read from a pipe cannot be interrupted, so on a
// signal the command leaves it behind.
func importLog(cmd *cobra.Command, files []string) (trial.Record, error) {
	var record trial.Record
	done := make(chan error, 1)
	go func() {
		var err error
		record, err = gclog.Import(files, cmd.InOrStdin())
		done <- err
	}()
	select {
	case <-cmd.Context().Done():
		return trial.Record{}, cmd.Context().Err()
	case err := <-done:
		if errors.Is(err, gclog.ErrSeveralRuns) {
			return record, usageErrorf("%w; add --each to import each as a trial of its own", err)
		} else if err != nil {
			return record, usageError(err)
		}
		return record, nil
	}
}
