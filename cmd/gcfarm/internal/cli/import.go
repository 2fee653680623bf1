package cli

import (
	"cmp"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"

	"github.com/spf13/cobra"

	"github.com/gcfarm/gcfarm/internal/gclog"
	"github.com/gcfarm/gcfarm/internal/report"
	"github.com/gcfarm/gcfarm/internal/report/diagnosis"
	"github.com/gcfarm/gcfarm/store/trial"
)

type importFlags struct {
	json, save, each, suggest        bool
	name, workload, hardware, output string
	server                           *serverFlags
}

func newImportCommand() *cobra.Command {
	var flags importFlags
	cmd := &cobra.Command{
		Use:     "import LOG...",
		GroupID: groupAnalyse,
		Short:   "Read a GC log or a flight recording, and say what is wrong",
		Long: `Import reads a GC log that you already have, and prints its findings and figures.
It takes HotSpot's logs from JDK 7 on, flight recordings, Go's gctrace and Mono's
GC log, also from within JSON or CSV. Several files are the parts of one rotated
log, in any order. A file may be compressed with gzip, and - is standard input.

With --save it also takes the trial records that 'submit --local' or 'export' printed.`,
		Example: `  gcfarm import gc.log*
  kubectl logs shop-0 | gcfarm import - --json
  gcfarm import gc.log --workload shop --suggest -o sweep.yaml
  gcfarm import --each --workload shop --save --name "G1 or ZGC" g1-*.log zgc-*.log`,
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
	cmd.Flags().BoolVar(&flags.each, "each", false, "take each run in the files as a trial of its own")
	cmd.Flags().BoolVar(&flags.suggest, "suggest", false, "write a sweep file that would test the remedy")
	cmd.Flags().StringVarP(&flags.output, "output", "o", "", "the `FILE` for --suggest (default: standard output)")
	cmd.Flags().StringVar(&flags.name, "name", "", "`NAME` of the saved sweep (default: that of the first file)")
	cmd.Flags().StringVar(&flags.workload, "workload", gclog.UnknownWorkload, "`NAME` of the program; with --each, it makes like runs repeats of one cell")
	cmd.Flags().StringVar(&flags.hardware, "hardware", gclog.UnknownHardware, "`NAME` of the hardware class on which it ran")
	flags.server = addServerFlags(cmd)
	return cmd
}

func (f *importFlags) run(cmd *cobra.Command, paths []string) error {
	if f.workload == "" || f.hardware == "" {
		return usageErrorf("--workload and --hardware cannot be empty")
	}
	if err := f.checkSuggest(paths); err != nil {
		return err
	}
	records, runs, err := readTrialsOrLogs(cmd, paths, f.each)
	if err != nil {
		return err
	} else if records != nil {
		return f.saveTrials(cmd, paths[0], records)
	}
	if cmd.Flags().Changed("workload") {
		gclog.Label(runs, f.workload, f.hardware)
	} else {
		gclog.Label(runs, "", f.hardware)
	}
	for _, run := range runs {
		records = append(records, run.Record)
	}
	report.NumberRepeats(records)
	// What a program will read has standard output to itself.
	summaries, notes := cmd.OutOrStdout(), cmd.OutOrStdout()
	if f.suggest && f.output == "" {
		summaries, notes = cmd.ErrOrStderr(), cmd.ErrOrStderr()
	} else if f.json {
		notes = cmd.ErrOrStderr()
	}
	for i, record := range records {
		if f.json {
			err = printJSON(cmd.OutOrStdout(), record)
		} else {
			err = printImported(summaries, runs[i].Files, record)
		}
		if err != nil {
			return err
		}
	}
	if f.suggest {
		if err := f.writeSuggestion(cmd.OutOrStdout(), notes, &records[0]); err != nil {
			return err
		}
	}
	if !f.save {
		return nil
	}
	return f.store(cmd, notes, paths[0], records)
}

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
	return f.store(cmd, cmd.OutOrStdout(), path, records)
}

func (f *importFlags) store(cmd *cobra.Command, notes io.Writer, path string, records []trial.Record) error {
	c, err := f.server.client()
	if err != nil {
		return err
	}
	status, err := c.Import(cmd.Context(), cmp.Or(f.name, "import of "+filepath.Base(path)), records)
	if err != nil {
		return err
	}
	_, err = fmt.Fprintf(notes, "Saved as sweep %s: %s\n", plain(status.ID), plain(c.URL("/sweeps/"+status.ID)))
	return err
}

func (f *importFlags) checkSuggest(paths []string) error {
	switch {
	case !f.suggest && f.output != "":
		return usageErrorf("-o names the file for --suggest; redirect the output to keep a summary or a record")
	case !f.suggest:
		return nil
	case f.each:
		return usageErrorf("--suggest makes a sweep for one log, so it cannot go with --each")
	case f.json && f.output == "":
		return usageErrorf("--json and --suggest would both write to standard output; name the sweep file with -o")
	}
	output, _ := os.Stat(f.output) // It need not exist.
	for _, path := range paths {
		if ext := filepath.Ext(path); ext == ".yaml" || ext == ".yml" {
			return usageErrorf("%s would be read as a log; to write the sweep there, use --suggest -o %s", path, path)
		}
		if log, err := os.Stat(path); err == nil && os.SameFile(log, output) {
			return usageErrorf("-o would overwrite the log %s", path)
		}
	}
	return nil
}

func (f *importFlags) writeSuggestion(stdout, notes io.Writer, r *trial.Record) error {
	text, err := diagnosis.SweepFile(r)
	if err != nil {
		return err
	}
	if f.output == "" {
		_, err = io.WriteString(stdout, text)
		return err
	}
	if err := os.WriteFile(f.output, []byte(text), 0o666); err != nil {
		return err
	}
	_, err = fmt.Fprintf(notes, "Wrote %s. Its first lines say how to run it.\n", plain(f.output))
	return err
}
