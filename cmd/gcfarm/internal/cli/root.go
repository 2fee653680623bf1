// Package cli is the gcfarm command line. A command parses, calls and prints:
// data goes to standard output, and progress and logs to standard error.
package cli

import (
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"github.com/gcfarm/gcfarm/internal/catalog"
)

// The sections of the help text.
const (
	groupRun     = "run"
	groupAnalyse = "analyse"
	groupOperate = "operate"
)

// Main runs one command line and returns its exit status. Cancelling ctx asks
// the command to stop.
func Main(ctx context.Context, args []string, stdin io.Reader, stdout, stderr io.Writer) int {
	root := newRootCommand()
	root.SetArgs(append([]string{}, args...)) // cobra reads os.Args in place of nil
	root.SetIn(stdin)
	root.SetOut(stdout)
	root.SetErr(stderr)
	addCompletions(root) // after SetOut, since cobra keeps the writer that it finds

	for _, cmd := range root.Commands() {
		if cmd.RunE != nil {
			endOnInterrupt(cmd)
		}
	}

	// Whatever fails before a command starts is a mistake on the command line.
	started := false
	root.PersistentPreRunE = func(cmd *cobra.Command, _ []string) error {
		err := errors.Join(applyEnv(cmd), cmd.ValidateRequiredFlags(), cmd.ValidateFlagGroups())
		started = err == nil
		return err
	}
	cmd, err := root.ExecuteContextC(ctx)
	switch {
	case err == nil:
		return 0
	case ctx.Err() != nil && err.Error() == context.Canceled.Error():
		err = exitWith(interruptedStatus(cmd), errors.New("interrupted"))
	case !started:
		fmt.Fprintf(stderr, "gcfarm: %s\nRun '%s --help' for usage.\n", plainLines(err.Error()), cmd.CommandPath())
		return exitUsage
	}
	if message := err.Error(); message != "" {
		fmt.Fprintln(stderr, "gcfarm:", plainLines(message))
	}
	return exitStatus(err)
}

func newRootCommand() *cobra.Command {
	root := &cobra.Command{
		Use:   "gcfarm",
		Short: "Benchmark garbage collectors across heap sizes, CPU counts and machines",
		Long: `gcfarm measures which garbage collector suits a workload, at which heap size
and CPU count, on which hardware. Start with "gcfarm demo".`,
		Version:       catalog.Version(),
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	root.AddGroup(
		&cobra.Group{ID: groupRun, Title: "Run trials:"},
		&cobra.Group{ID: groupAnalyse, Title: "Analyse results:"},
		&cobra.Group{ID: groupOperate, Title: "Operate a farm:"},
	)
	root.AddCommand(
		newDemoCommand(), newRunCommand(), newSubmitCommand(), newTuneCommand(), newStatusCommand(), newCancelCommand(), newListCommand(),
		newCompareCommand(), newRecommendCommand(), newGateCommand(), newReportCommand(), newChartCommand(), newExportCommand(),
		newImportCommand(), newEventsCommand(),
		newServeCommand(), newWorkerCommand(), newWorkersCommand(), newDeleteCommand(),
		newBackupCommand(), newRestoreCommand(), newVersionCommand(),
	)
	return root
}
