package cli

import "github.com/spf13/cobra"

func dashCommands() []*cobra.Command {
	return []*cobra.Command{
		newCompareCommand(), newRecommendCommand(), newGateCommand(), newChartCommand(), newExportCommand(),
	}
}
