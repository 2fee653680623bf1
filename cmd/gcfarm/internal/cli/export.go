package cli

import (
	"fmt"
	"io"
	"os"

	"github.com/spf13/cobra"

	"github.com/gcfarm/gcfarm/internal/report/export"
)

func newExportCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "export SWEEP",
		GroupID: groupAnalyse,
		Short:   "Print a sweep's trials as JSON Lines, CSV or benchfmt",
		Long: `Export streams a sweep's finished trials to standard output.

  jsonl     one whole trial record a line; the other commands read it as a SWEEP
  csv       the same names, dotted, without timelines and retainer censuses
  benchfmt  the ok trials in Go's benchmark format, for benchstat

` + sweepArgumentHelp,
		Example: `  gcfarm export latest > results.jsonl
  gcfarm export results.jsonl --format benchfmt | benchstat -col /collector -`,
		Args: cobra.ExactArgs(1),
	}
	server := addServerFlags(cmd)
	name := cmd.Flags().String("format", "jsonl", "`FORMAT`: jsonl, csv or benchfmt")
	_ = cmd.RegisterFlagCompletionFunc("format", // fails only for an unknown flag
		cobra.FixedCompletions([]string{"jsonl", "csv", "benchfmt"}, cobra.ShellCompDirectiveNoFileComp))
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		format, err := export.Lookup(*name)
		if err != nil {
			return usageError(err)
		}
		source, err := server.openSweep(cmd.Context(), args[0])
		if err != nil {
			return err
		}
		if format.Rereads && source.stored == nil && isStream(args[0]) {
			copied, err := spool(cmd, args[0])
			if err != nil {
				return err
			}
			defer os.Remove(copied)
			if source, err = server.openSweep(cmd.Context(), copied); err != nil {
				return err
			}
		}
		noteUnfinished(cmd, source.Source)
		return format.Write(cmd.OutOrStdout(), source.Trials(cmd.Context()))
	}
	return cmd
}

// spool copies a stream to a temporary file, which the caller removes.
func spool(cmd *cobra.Command, arg string) (string, error) {
	in, err := openInput(cmd, arg)
	if err != nil {
		return "", usageError(err)
	}
	defer in.Close()
	file, err := os.CreateTemp("", "gcfarm-input-*.jsonl")
	if err != nil {
		return "", err
	}
	_, err = io.Copy(file, in)
	if closeErr := file.Close(); err == nil {
		err = closeErr
	}
	if err != nil {
		os.Remove(file.Name())
		return "", fmt.Errorf("copying %s: %w", arg, err)
	}
	return file.Name(), nil
}
