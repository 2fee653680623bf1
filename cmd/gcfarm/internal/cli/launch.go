package cli

import (
	"context"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/gcfarm/gcfarm/internal/catalog"
	"github.com/gcfarm/gcfarm/worker"
)

// launchFlags say how the program after -- starts.
type launchFlags struct {
	command  bool
	flagsEnv string
}

func (f *launchFlags) add(cmd *cobra.Command) {
	cmd.Flags().BoolVar(&f.command, "command", false, "what follows -- is a whole command, such as a start script")
	cmd.Flags().StringVar(&f.flagsEnv, "flags-env", "", "`NAME` of the variable in which that takes a JVM's flags (default JAVA_TOOL_OPTIONS)")
}

func (f *launchFlags) check(cmd *cobra.Command, args []string) error {
	switch {
	case len(args) > 0 && cmd.ArgsLenAtDash() != 0:
		return fmt.Errorf("unexpected argument %q; a program's arguments go after --", args[0])
	case f.command && len(args) == 0:
		return errors.New("--command needs a command after --")
	case f.flagsEnv != "" && !f.command:
		return errors.New("--flags-env goes only with --command")
	}
	return nil
}

// direct returns what can run the program, or with no args a workload.
func (f *launchFlags) direct(ctx context.Context, config worker.Config, kind catalog.Kind, args []string) (*worker.Direct, error) {
	if !f.command {
		return worker.NewDirect(ctx, config, kind, args)
	}
	direct, err := worker.NewDirect(ctx, config, kind, nil)
	if err != nil {
		return nil, err
	}
	return direct, direct.Launch(kind, args, f.flagsEnv)
}
