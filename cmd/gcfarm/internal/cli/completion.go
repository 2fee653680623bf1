package cli

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/gcfarm/gcfarm/gcengine"
	"github.com/gcfarm/gcfarm/internal/catalog"
)

// completionTimeout bounds the wait for a coordinator while the user types.
const completionTimeout = 2 * time.Second

// addCompletions teaches the shell the values of arguments and flags. Cobra's
// own "completion" command writes the scripts.
func addCompletions(root *cobra.Command) {
	root.InitDefaultCompletionCmd()
	for _, cmd := range root.Commands() {
		switch {
		case cmd.Name() == "completion":
			// Cobra would answer an unknown shell with help and status 0.
			cmd.RunE = func(*cobra.Command, []string) error {
				return usageErrorf("name a shell: bash, zsh, fish or powershell")
			}
		case cmd.Name() == "list":
			cmd.ValidArgsFunction = completeFrom(func(*cobra.Command) []string {
				return slices.Concat(catalog.Builtin().CollectorNames(), catalog.Builtin().WorkloadNames())
			})
		case cmd.ValidArgsFunction == nil && strings.Contains(cmd.Use, "SWEEP"):
			cmd.ValidArgsFunction = completeSweeps
		}
		for flag, complete := range map[string]cobra.CompletionFunc{
			"collector": completeFrom(func(*cobra.Command) []string { return catalog.Builtin().CollectorNames() }),
			"workload":  completeFrom(func(*cobra.Command) []string { return catalog.Builtin().WorkloadNames() }),
			"metric":    completeMetrics,
			"option":    completeOptions,
			"param":     completeParams,
		} {
			// This fails for a command that lacks the flag or completes it itself.
			_ = cmd.RegisterFlagCompletionFunc(flag, complete)
		}
	}
}

func completeFrom(names func(*cobra.Command) []string) cobra.CompletionFunc {
	return func(cmd *cobra.Command, _ []string, _ string) ([]cobra.Completion, cobra.ShellCompDirective) {
		return names(cmd), cobra.ShellCompDirectiveNoFileComp
	}
}

func completeOptions(cmd *cobra.Command, _ []string, typed string) ([]cobra.Completion, cobra.ShellCompDirective) {
	name, _ := cmd.Flags().GetString("collector")
	collector, _ := catalog.Builtin().Collector(name)
	return completeSetting(collector.Options, typed)
}

func completeParams(cmd *cobra.Command, _ []string, typed string) ([]cobra.Completion, cobra.ShellCompDirective) {
	name, _ := cmd.Flags().GetString("workload")
	workload, _ := catalog.Builtin().Workload(name)
	return completeSetting(workload.Params, typed)
}

// completeSetting offers NAME=, and after it the words that the name accepts.
func completeSetting(table []gcengine.Option, typed string) ([]cobra.Completion, cobra.ShellCompDirective) {
	var words []cobra.Completion
	for _, o := range table {
		if strings.HasPrefix(typed, o.Name+"=") {
			words = nil
			for _, choice := range o.Choices {
				words = append(words, o.Name+"="+choice)
			}
			return words, cobra.ShellCompDirectiveNoFileComp
		}
		words = append(words, cobra.CompletionWithDesc(o.Name+"=", o.Help))
	}
	return words, cobra.ShellCompDirectiveNoFileComp | cobra.ShellCompDirectiveNoSpace
}

// completeSweeps offers the newest sweeps. If none fits what is typed, the
// shell falls back to files.
func completeSweeps(cmd *cobra.Command, _ []string, typed string) ([]cobra.Completion, cobra.ShellCompDirective) {
	words := []cobra.Completion{"latest"}
	_ = applyEnv(cmd) // a bad setting is reported when the command runs
	var server serverFlags
	server.url, _ = cmd.Flags().GetString("server")
	server.token, _ = cmd.Flags().GetString("token")
	server.caFile, _ = cmd.Flags().GetString("server-ca")
	if c, err := server.client(); err == nil {
		ctx, cancel := context.WithTimeout(cmd.Context(), completionTimeout)
		defer cancel()
		sweeps, _, _ := c.Sweeps(ctx, 50)
		for _, s := range sweeps {
			words = append(words, cobra.CompletionWithDesc(plain(s.ID), plain(s.Name)))
		}
	}
	return slices.DeleteFunc(words, func(word string) bool { return !strings.HasPrefix(word, typed) }), cobra.ShellCompDirectiveDefault
}
