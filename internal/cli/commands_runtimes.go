package cli

import "github.com/spf13/cobra"

func runtimesCommands() []*cobra.Command {
	return []*cobra.Command{newImportCommand()}
}
