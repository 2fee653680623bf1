package cli

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/gcfarm/gcfarm/cmd/gcfarm/internal/client"
	"github.com/gcfarm/gcfarm/coordinator"
)

func newCancelCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "cancel SWEEP",
		GroupID: groupRun,
		Short:   "Stop a sweep, and keep the trials that have finished",
	}
	return changeSweep(cmd, func(c *client.Client, s coordinator.SweepStatus) (string, error) {
		if s.State != coordinator.Running {
			return "was already " + string(s.State), nil
		}
		s, err := c.Cancel(cmd.Context(), s.ID)
		return "is " + string(s.State), err
	})
}

func newDeleteCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "delete SWEEP",
		GroupID: groupOperate,
		Short:   "Delete a sweep that has ended, with its trials and artifacts",
		Long:    "Delete a sweep with its trials and artifacts, for good. A running sweep must be\ncancelled first. 'gcfarm export' keeps a copy of the trials.",
	}
	return changeSweep(cmd, func(c *client.Client, s coordinator.SweepStatus) (string, error) {
		return "is deleted", c.Delete(cmd.Context(), s.ID)
	})
}

// changeSweep completes a command that acts on one stored sweep. The sweep is
// looked up first, so that "latest" means one sweep from start to end.
func changeSweep(cmd *cobra.Command, change func(*client.Client, coordinator.SweepStatus) (outcome string, err error)) *cobra.Command {
	server := addServerFlags(cmd)
	cmd.Args = oneArgument("SWEEP: an ID, a unique prefix of one, or latest")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if namesFile(args[0]) {
			return usageErrorf("%s names a file; %s takes the ID of a sweep on the coordinator", args[0], cmd.Name())
		}
		c, err := server.client()
		if err != nil {
			return err
		}
		status, err := c.Sweep(cmd.Context(), args[0])
		if err != nil {
			return err
		}
		outcome, err := change(c, status)
		if err == nil {
			_, err = fmt.Fprintln(cmd.OutOrStdout(), "sweep", plain(status.ID), plain(outcome))
		}
		return err
	}
	return cmd
}

// oneArgument is cobra.ExactArgs(1) with an error that names the argument.
func oneArgument(what string) cobra.PositionalArgs {
	return func(cmd *cobra.Command, args []string) error {
		if len(args) != 1 || args[0] == "" {
			return fmt.Errorf("%s takes one %s", cmd.Name(), what)
		}
		return nil
	}
}
