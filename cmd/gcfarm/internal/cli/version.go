package cli

import (
	"fmt"
	"runtime"
	"runtime/debug"
	"slices"

	"github.com/spf13/cobra"

	"github.com/gcfarm/gcfarm/internal/catalog"
	"github.com/gcfarm/gcfarm/worker"
)

func newVersionCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "version",
		GroupID: groupOperate,
		Short:   "Print the version, and the build ID that trial records carry",
		Args:    cobra.NoArgs,
	}
	asJSON := cmd.Flags().Bool("json", false, "print JSON")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		id, err := worker.BuildID()
		if err != nil {
			return err
		}
		v := struct {
			Version  string `json:"version"`
			BuildID  string `json:"build_id"`
			Go       string `json:"go"`
			Platform string `json:"platform"`
			PGO      bool   `json:"pgo"`
		}{catalog.Version(), id, runtime.Version(), runtime.GOOS + "/" + runtime.GOARCH, builtWithPGO()}
		if *asJSON {
			return printJSON(cmd.OutOrStdout(), v)
		}
		profile := "without"
		if v.PGO {
			profile = "with"
		}
		_, err = fmt.Fprintf(cmd.OutOrStdout(), "gcfarm %s (build %s, %s, %s, %s profile-guided optimisation)\n",
			v.Version, v.BuildID, v.Go, v.Platform, profile)
		return err
	}
	return cmd
}

func builtWithPGO() bool {
	info, ok := debug.ReadBuildInfo()
	return ok && slices.ContainsFunc(info.Settings, func(s debug.BuildSetting) bool { return s.Key == "-pgo" && s.Value != "off" })
}
