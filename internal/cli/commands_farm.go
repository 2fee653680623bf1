package cli

import "github.com/spf13/cobra"

func farmCommands() []*cobra.Command {
	return []*cobra.Command{newServeCommand(), newWorkerCommand(), newBackupCommand(), newRestoreCommand()}
}
